"""What a `Node` can be told for one run, beyond what its home's `config.json` says."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, TextIO, get_args

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from radkit.node.home import Home
from radkit.node.keys import PassphraseError
from radkit.protocol.address import Address, PeerAddress
from radkit.protocol.config import Config, parse_config
from radkit.protocol.errors import InvalidValueError
from radkit.protocol.names import check_alias
from radkit.protocol.settings import choose
from radkit.protocol.signing import Signer
from radkit.trace.events.base import Level

DEFAULT_ALIAS = "radkit"
SMALLEST_TRACE_FILE = 4096
TRACE_FILE_SIZE = 64 << 20
TRACE_FILES = 4

Passphrase = str | Callable[[], str | None] | None
"""A key's passphrase, or a function that asks for it, which is called only if the key is locked."""


class Logging(Struct, frozen=True):
    stream: TextIO
    level: Level = "info"
    format: Literal["human", "json"] = "human"

    def __post_init__(self) -> None:
        choose(self.level, get_args(Level))
        choose(self.format, ("human", "json"))


class Recording(Struct, frozen=True):
    """Where to record the trace. On disk it takes about `files` times `file_size` bytes at most."""

    path: str | os.PathLike[str]
    file_size: int = TRACE_FILE_SIZE
    files: int = TRACE_FILES

    def __post_init__(self) -> None:
        if self.file_size < SMALLEST_TRACE_FILE or self.files < 1:
            raise InvalidValueError(
                f"a trace needs at least one file, of {SMALLEST_TRACE_FILE} bytes or more"
            )


def unlock(home: Home, secret: str | None, passphrase: Passphrase) -> Signer:
    if not callable(passphrase):
        return home.load_signer(passphrase, secret=secret)
    try:
        return home.load_signer(secret=secret)
    except PassphraseError:
        return home.load_signer(passphrase(), secret=secret)


def configure(
    home: Home,
    settings: Config | Mapping[str, Any] | None,
    alias: str | None,
    listen: Iterable[Address] | None,
    connect: Iterable[PeerAddress],
) -> Config:
    """The configuration for one run. `listen` replaces the configured addresses, and `connect` adds peers."""
    config = settings if isinstance(settings, Config) else _changed(home.load_config(), settings or {})
    node = replace(
        config.node,
        alias=config.node.alias if alias is None else check_alias(alias),
        listen=config.node.listen if listen is None else tuple(listen),
        connect=(*config.node.connect, *connect),
    )
    return replace(config, node=node)


def _changed(config: Config, settings: Mapping[str, Any]) -> Config:
    """`config` with some keys of its `node` object changed. They are checked as the file's are."""
    if not settings:
        return config
    node = _merged(config.node.to_json(), settings)
    changed = parse_config(msgspec.json.encode({"node": node}, enc_hook=str), "config")
    return replace(config, node=changed.node, warnings=config.warnings + changed.warnings)


def _merged(base: Any, changes: Any) -> Any:
    if not isinstance(base, Mapping) or not isinstance(changes, Mapping):
        return changes
    return {**base, **{key: _merged(base.get(key), value) for key, value in changes.items()}}
