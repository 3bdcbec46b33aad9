"""Everyday work with a node, written once for Python and for the command line.

A subclass says how to reach the service: `Node` has it in this process, and `AttachedNode` goes through the
control socket. Storage and policies are files, and are read directly either way.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from msgspec.structs import replace

from radkit.control.paths import expand_user
from radkit.control.requests import LONGEST_WAIT
from radkit.git.storage import Storage
from radkit.node.home import Home
from radkit.node.progress import OnProgress, Progress
from radkit.node.results import Repo, Status
from radkit.protocol.address import Address, PeerAddress
from radkit.protocol.config import Config
from radkit.protocol.errors import InvalidValueError, RadkitError
from radkit.protocol.ids import NodeId, RepoId
from radkit.protocol.names import check_alias
from radkit.protocol.policy import Following, Policies, Scope, Seeding
from radkit.protocol.service import commands
from radkit.protocol.service.commands import ConnectError, SeedInfo, SessionInfo
from radkit.protocol.settings import choose
from radkit.protocol.worker import FEATURE_LEVELS, FeatureLevel, Fetched, FetchError

if TYPE_CHECKING:
    from radkit.git.checkout import CheckedOut
    from radkit.git.publish import Published

CONNECT_TIMEOUT = 10.0
MOST_SOURCES = 16
"""How many peers and addresses a fetch tries when none is named."""


class Operations(ABC):
    """Ids are taken as text or as their types. A peer is a node id, `NID@HOST:PORT`, or another node."""

    home: Home
    config: Config
    nid: NodeId

    @property
    @abstractmethod
    def listen_addresses(self) -> tuple[Address, ...]: ...

    @property
    @abstractmethod
    def storage(self) -> Storage: ...

    @abstractmethod
    def policies(self) -> Policies:
        """What is seeded, followed and blocked."""

    @abstractmethod
    def is_running(self) -> bool: ...

    @abstractmethod
    def _complete(self, status: Status) -> Status:
        """Add to a running node's status what only that node can tell."""

    @abstractmethod
    def _ask(self, command: commands.Command, timeout: float | None = None) -> Any:
        """Carry out a command of the service, and return its answer or raise its error."""

    @abstractmethod
    def _reporting(self, rid: RepoId, report: OnProgress) -> AbstractContextManager[object]:
        """Report the progress of fetches of `rid` for the length of a block."""

    @property
    def address(self) -> PeerAddress:
        """Where a node on this machine can dial this one."""
        if not self.listen_addresses:
            raise RadkitError(f"the node in {self.home.path} does not listen, so it cannot be dialled")
        first = self.listen_addresses[0]
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(first.host, first.host)
        return PeerAddress(self.nid, Address(host, first.port))

    def status(self) -> Status:
        stored, running = len(self.storage.rids()), self.is_running()
        status = Status(self.nid, self.config.node.alias, self.home.path, running, repositories=stored)
        if not running:
            return status
        return self._complete(replace(status, listening=self.listen_addresses, peers=len(self._connected())))

    def peers(self) -> list[SessionInfo]:
        """Every session: connected, being dialled, or waiting to be redialled."""
        return list(self._ask(commands.ListSessions()))

    def connect(self, peer: "Peer", *, persistent: bool = False, timeout: float = CONNECT_TIMEOUT) -> None:
        """Return once connected, or raise `ConnectError`. A persistent peer is redialled if it is lost."""
        address, timeout = peer_address(peer), _seconds(timeout)
        try:
            self._ask(commands.Connect(address, persistent), timeout)
        except TimeoutError:
            raise ConnectError(f"could not connect to {address}: no handshake within {timeout:g} s") from None
        except ConnectError as error:
            raise ConnectError(f"could not connect to {address}: {error}") from None

    def disconnect(self, peer: "Peer") -> bool:
        """Returns whether there was a connection."""
        return bool(self._ask(commands.Disconnect(node_id(peer))))

    def follow(self, peer: "Peer", alias: str | None = None) -> bool:
        """Copy this node's work where the scope is `followed`. Returns whether that is a change."""
        following = Following("allow", "" if alias is None else check_alias(alias))
        return bool(self._ask(commands.SetFollowing(node_id(peer), following)))

    def unfollow(self, peer: "Peer") -> bool:
        """Neither follow nor block a node. Returns whether that is a change."""
        return bool(self._ask(commands.SetFollowing(node_id(peer), None)))

    def block(self, peer: "Peer") -> bool:
        """Refuse a node's connections and its work. Returns whether that is a change."""
        return bool(self._ask(commands.SetFollowing(node_id(peer), Following("block"))))

    def seed(self, rid: RepoId | str, scope: Scope = "all") -> bool:
        """Keep a repository up to date and serve it. Returns whether that is a change."""
        rid = repo_id(rid)
        changed = self._ask(commands.SetSeeding(rid, Seeding("allow", choose(scope, get_args(Scope)))))
        if self.storage.open(rid):
            self._ask(commands.AddInventory(rid))
        return bool(changed)

    def unseed(self, rid: RepoId | str) -> bool:
        """Return a repository to the default policy; its copy stays. Returns whether that is a change."""
        return bool(self._ask(commands.SetSeeding(repo_id(rid), None)))

    def seeds(self, rid: RepoId | str) -> list[SeedInfo]:
        """The other nodes that are known to seed a repository."""
        return list(self._ask(commands.ListSeeds(repo_id(rid))))

    def repos(self) -> list[Repo]:
        """Everything that is stored or has a policy, by name."""
        policies = self.policies()
        rids = {*self.storage.rids(), *policies.seeding}
        repos = [Repo.read(self.storage, rid, policies.of(rid)) for rid in rids]
        return sorted(repos, key=lambda repo: (not repo.name, repo.name.casefold(), repo.rid))

    def fetch(
        self,
        rid: RepoId | str,
        peer: "Peer | None" = None,
        *,
        seed: bool = True,
        timeout: float | None = None,
        minimum_level: FeatureLevel | None = None,
        progress: OnProgress | None = None,
    ) -> Fetched:
        """Fetch a repository into storage from `peer`, or from the first node that has it.

        A node fetches only what it seeds. So a repository with no policy of its own is seeded first, unless
        `seed` is false, and unseeded again if the fetch fails. `timeout` limits silence, not the whole fetch.
        """
        rid, timeout = repo_id(rid), None if timeout is None else _seconds(timeout)
        if minimum_level is not None:
            choose(minimum_level, FEATURE_LEVELS)
        sources = self._sources(rid) if peer is None else [self._reach(peer)]
        with self._reporting(rid, progress) if progress else nullcontext():
            seeded_here = seed and self._seed_if_undecided(rid)
            try:
                return self._fetch_from_any(sources, rid, timeout, minimum_level)
            except RadkitError:
                if seeded_here:
                    self.unseed(rid)
                raise

    def clone(
        self,
        rid: RepoId | str,
        directory: str | os.PathLike[str] | None = None,
        peer: "Peer | None" = None,
        *,
        timeout: float | None = None,
        progress: OnProgress | None = None,
    ) -> "CheckedOut":
        """Seed and fetch a repository, and make a working copy in `directory`, by default named after it.

        One that is already in storage is not fetched again, unless a `peer` is named.
        """
        from radkit.git.checkout import checkout, ensure_vacant

        rid = repo_id(rid)
        target = None if directory is None else expand_user(directory)
        if target:
            ensure_vacant(target)
        stored = self.storage.inspect(rid)
        if stored is None or peer is not None:
            stored = self.fetch(rid, peer, timeout=timeout, progress=progress).repo
        self._seed_if_undecided(rid)
        if progress:
            progress(Progress("checkout"))
        return checkout(self.storage, rid, target or Path(_folder_name(stored.name) or rid.bare))

    def publish(
        self,
        source: str | os.PathLike[str] = ".",
        *,
        name: str | None = None,
        description: str = "",
        default_branch: str | None = None,
        refs: Sequence[str] | str = (),
        rid: RepoId | str | None = None,
        force: bool = False,
    ) -> "Published":
        """Publish a Git repository, or what is new in it, and tell the peers.

        `refs` are the branches and tags to publish, by default the branch that is checked out.
        """
        from radkit.git.publish import publish

        published = publish(
            self.storage,
            expand_user(source),
            name=name,
            description=description,
            default_branch=default_branch,
            rid=None if rid is None else repo_id(rid),
            refs=each(refs),
            force=force,
        )
        self._seed_if_undecided(published.rid)
        if self._ask(commands.AddInventory(published.rid)):
            self._ask(commands.AnnounceRefs(published.rid, (self.nid,)))
        return published

    def _seed_if_undecided(self, rid: RepoId) -> bool:
        """Seed a repository, unless that is already so or would override a policy. Returns whether it did."""
        policies = self.policies()
        return rid not in policies.seeding and not policies.is_seeded(rid) and self.seed(rid)

    def _reach(self, peer: "Peer") -> NodeId:
        """Connect to `peer`, if it comes with an address and is not connected yet."""
        nid = node_id(peer)
        has_address = isinstance(peer, PeerAddress | Operations) or (isinstance(peer, str) and "@" in peer)
        if has_address and nid not in self._connected():
            self.connect(peer)
        return nid

    def _connected(self) -> list[NodeId]:
        return [session.nid for session in self.peers() if session.state == "connected"]

    def _sources(self, rid: RepoId) -> list["Peer"]:
        """Whom to ask, likeliest first. Any peer may have the repository: its inventory may be on its way."""
        connected, seeds = self._connected(), self.seeds(rid)
        near: list[Peer] = [seed.nid for seed in seeds if seed.nid in connected]
        far = [
            PeerAddress(seed.nid, known.address)
            for seed in seeds
            if seed.nid not in connected
            for known in seed.addresses
            if not known.banned
        ]
        return [*near, *far, *(nid for nid in connected if nid not in near)]

    def _fetch_from_any(
        self,
        sources: Sequence["Peer"],
        rid: RepoId,
        timeout: float | None,
        minimum_level: FeatureLevel | None,
    ) -> Fetched:
        failures: list[tuple[Peer, FetchError]] = []
        for source in sources[:MOST_SOURCES]:
            try:
                fetched: Fetched = self._ask(commands.Fetch(rid, self._reach(source), timeout, minimum_level))
            except ConnectError as error:
                failures.append((source, FetchError("not-connected", str(error))))
            except FetchError as error:
                if len(sources) == 1 or error.kind == "not-seeded":
                    raise
                failures.append((source, error))
            else:
                return fetched
        if not failures:
            problem = f"no peer is connected, and none is known to seed {rid}"
            raise FetchError("not-connected", f"{problem}: connect to a node that has it")
        reasons = "".join(f"\n  {node_id(source)}: {error}" for source, error in failures)
        raise FetchError(failures[0][1].kind, f"could not fetch {rid} from any peer:{reasons}")


def _seconds(timeout: object) -> float:
    if not (isinstance(timeout, int | float) and timeout > 0):
        raise InvalidValueError(f"a timeout is a number of seconds above 0, not {timeout!r}")
    return min(timeout, LONGEST_WAIT)


def _folder_name(name: str) -> str:
    """A repository's name comes from a stranger, so it is used only if it is plainly one visible folder."""
    is_plain = all(letter.isalnum() or letter in "-_." for letter in name) and not name.startswith((".", "-"))
    return name if is_plain else ""


Peer = Operations | PeerAddress | NodeId | str


def each(values: object) -> list[Any]:
    """An argument that is a list, for which one value alone will do."""
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str | bytes) else [values]


def repo_id(rid: RepoId | str) -> RepoId:
    return rid if isinstance(rid, RepoId) else RepoId.parse(str(rid).strip())


def node_id(peer: Peer) -> NodeId:
    if isinstance(peer, Operations | PeerAddress):
        return peer.nid
    return peer if isinstance(peer, NodeId) else NodeId.parse(str(peer).strip().partition("@")[0])


def peer_address(peer: Peer) -> PeerAddress:
    if isinstance(peer, Operations):
        return peer.address
    return peer if isinstance(peer, PeerAddress) else PeerAddress.parse(str(peer).strip())
