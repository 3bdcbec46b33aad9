"""A node's folder. It has Radicle's layout and formats, so `rad` and `radicle-node` can use it too.

    config.json            settings
    keys/radicle[.pub]     the node's key
    storage/<rid>/         the repositories
    node/                  the control socket, the key's fingerprint, and three databases
    cobs/cache.db          issues and patches, as `rad` has evaluated them

Making a `Home` object touches nothing. Only `create`, `prepare` and `pin_key` write.
"""

import fcntl
import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from time import time
from typing import Self, TypeVar

from radkit.control.paths import expand_user, socket_path, suggest
from radkit.node import keys
from radkit.node.stores import NodeStore, NotificationStore, PolicyStore, schemas
from radkit.node.stores.database import Database
from radkit.protocol.address import Address
from radkit.protocol.config import DEFAULT_LISTEN, Config, parse_config
from radkit.protocol.errors import RadkitError
from radkit.protocol.ids import NodeId
from radkit.protocol.service.records import Changes, KnownNode
from radkit.protocol.signing import Signer

T = TypeVar("T")

MAX_FILE_SIZE = 1 << 20
"""For the configuration and the key."""


class HomeError(RadkitError):
    """The home is missing, in use, or not what it should be."""


class Home:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = expand_user(path).absolute()
        self.config_path = self.path / "config.json"
        self.key_path = self.path / "keys" / "radicle"
        self.public_key_path = self.path / "keys" / "radicle.pub"
        self.storage_path = self.path / "storage"
        self.node_path = self.path / "node"
        self.fingerprint_path = self.node_path / "fingerprint"
        self.policies_path = self.node_path / "policies.db"
        self.node_database_path = self.node_path / "node.db"
        self.notifications_path = self.node_path / "notifications.db"
        self.cache_path = self.path / "cobs" / "cache.db"

    def __repr__(self) -> str:
        return f"Home({str(self.path)!r})"

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def socket_path(self) -> Path:
        return socket_path(self.path)

    def exists(self) -> bool:
        """Whether the folder holds anything that `create` would have to overwrite."""
        return self.config_path.exists() or self.key_path.exists()

    @classmethod
    def create(
        cls,
        path: str | os.PathLike[str],
        alias: str,
        *,
        join: bool = False,
        listen: Iterable[Address] = DEFAULT_LISTEN,
        passphrase: str | None = None,
        seed: bytes | None = None,
    ) -> Self:
        """Make a home with a new key, or with the key of a 32-byte `seed`. See `Config.new` for `join`."""
        home = cls(path)
        config = Config.new(alias, join=join, listen=listen)
        if not isinstance(seed, bytes | None):
            raise HomeError(f"a key's seed is {keys.SEED_SIZE} bytes, not a {type(seed).__name__}")
        if seed is not None and len(seed) != keys.SEED_SIZE:
            raise HomeError(f"a key's seed has {keys.SEED_SIZE} bytes, not {len(seed)}")
        signer = Signer(seed or os.urandom(keys.SEED_SIZE))
        if home.exists():
            raise HomeError(f"{home.path} is already a home; its key and configuration are left as they are")
        home.prepare()
        home.key_path.parent.mkdir(mode=0o700, exist_ok=True)
        _write_new(home.key_path, keys.private_key_text(signer, passphrase), mode=0o600)
        home.public_key_path.write_bytes(keys.public_key_text(signer.nid))
        _write_new(home.config_path, _config_text(config))
        # `rad init` records a route to its own node, and a route needs its node in the address book.
        with home.open_nodes(config) as nodes:
            nodes.save(Changes(nodes={signer.nid: KnownNode(signer.nid, alias, int(time() * 1000))}))
        return home

    def prepare(self) -> None:
        """Make whichever folders and databases are missing. `rad` fails without them."""
        for folder in (self.storage_path, self.node_path, self.cache_path.parent):
            folder.mkdir(parents=True, exist_ok=True)
        for path, schema in (
            (self.policies_path, schemas.POLICIES),
            (self.node_database_path, schemas.NODE),
            (self.notifications_path, schemas.NOTIFICATIONS),
            (self.cache_path, schemas.CACHE),
        ):
            if not path.exists():
                Database(path, schema).close()

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Keep other radkit nodes out. The kernel lifts the lock when the process ends, however it ends.

        `radicle-node` knows nothing of this lock; only its control socket shows that it is running.
        """
        descriptor = os.open(self.path, os.O_RDONLY | os.O_DIRECTORY)
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise HomeError(f"a node is already running in {self.path}") from None
            yield
        finally:
            os.close(descriptor)

    def load_config(self) -> Config:
        return parse_config(self._read(self.config_path), str(self.config_path))

    def load_signer(self, passphrase: str | None = None, *, secret: str | Path | None = None) -> Signer:
        """The node's key: the one at `secret` if the configuration names such a path, else the home's own."""
        return self._read_key(secret, lambda text: keys.read_signer(text, passphrase))

    def load_node_id(self, *, secret: str | Path | None = None) -> NodeId:
        """The node's id, which needs no passphrase."""
        return self._read_key(secret, keys.read_node_id)

    def pin_key(self, nid: NodeId) -> None:
        """Remember the key with which a node first starts here, and from then on refuse any other."""
        actual = keys.fingerprint(nid)
        if not self.fingerprint_path.exists():
            self.fingerprint_path.touch()
        pinned = self._read(self.fingerprint_path).decode("utf-8-sig", errors="replace").strip()
        if not pinned:
            self.fingerprint_path.write_text(actual)
        elif pinned != actual:
            raise HomeError(
                f"{self.fingerprint_path}: this home belongs to the key with the fingerprint {pinned[:60]!r},"
                f" not {actual!r}. Restore that key, or delete this file to go on under a new node id"
            )

    def open_policies(self, config: Config) -> PolicyStore:
        return PolicyStore(self.policies_path, config.node.seeding_policy)

    def open_nodes(self, config: Config) -> NodeStore:
        return NodeStore(self.node_database_path, config.node.database.sqlite.pragma)

    def open_notifications(self) -> NotificationStore:
        return NotificationStore(self.notifications_path)

    def _read_key(self, secret: str | Path | None, read: Callable[[bytes], T]) -> T:
        path = self.key_path if secret is None else expand_user(secret)
        try:
            return read(self._read(path))
        except keys.KeyFileError as error:
            raise type(error)(f"{path}: {error}") from None

    def _read(self, path: Path) -> bytes:
        try:
            with path.open("rb") as file:
                content = file.read(MAX_FILE_SIZE + 1)
        except OSError as error:
            if isinstance(error, FileNotFoundError) and not self.exists():
                init = suggest("init", self.path)
                raise HomeError(f"there is no home at {self.path}; {init} makes one") from None
            raise HomeError(f"{path}: {error.strerror}") from None
        if len(content) > MAX_FILE_SIZE:
            raise HomeError(f"{path}: the file is over the limit of {MAX_FILE_SIZE >> 20} MiB")
        return content


def _config_text(config: Config) -> bytes:
    document = config.to_json()
    # Written out, it would keep this release's number through upgrades, and `radicle-node` would use it too.
    del document["node"]["userAgent"]
    return json.dumps(document, indent=2, ensure_ascii=False).encode() + b"\n"


def _write_new(path: Path, content: bytes, mode: int = 0o644) -> None:
    """Write a file that must not exist yet, all the way to the disk."""
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
