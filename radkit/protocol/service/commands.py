"""What callers can ask of the service, and what it answers.

A command reaches the service with a `Reply`, which is called exactly once, with the answer that the
command's docstring names or with a `CommandError`.
"""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from radkit.protocol.address import Address, PeerAddress
from radkit.protocol.errors import RadkitError
from radkit.protocol.ids import NodeId, RepoId
from radkit.protocol.policy import Following, Seeding
from radkit.protocol.service.records import KnownAddress, SyncedAt
from radkit.protocol.wire.frames import Link
from radkit.protocol.worker import FeatureLevel

SessionState = Literal["initial", "attempted", "connected", "disconnected"]

Reply = Callable[[object], None]
"""Runs on the reactor thread, so it must not block."""


class CommandError(RadkitError):
    """A command could not be carried out."""


class ConnectError(CommandError):
    """A peer could not be reached."""


class SessionInfo(Struct, frozen=True):
    nid: NodeId
    link: Link
    address: Address
    state: SessionState
    since: int
    """When the state was entered, in milliseconds since 1970."""
    retry_at: int = 0
    persistent: bool = False
    alias: str = ""
    latency_ms: int | None = None


class SeedInfo(Struct, frozen=True):
    nid: NodeId
    addresses: tuple[KnownAddress, ...]
    session: SessionInfo | None
    local: SyncedAt | None
    """Our copy of the signed refs that were asked about, if we have one."""
    remote: SyncedAt | None
    """Which commit of them the seed holds, if it has said."""


class Connect(Struct, frozen=True):
    """Answers `None` once connected, or a `ConnectError`."""

    peer: PeerAddress
    persistent: bool = False


class Disconnect(Struct, frozen=True):
    """Answers whether there was a connection, once it is closed. A persistent peer is redialled."""

    nid: NodeId


class Fetch(Struct, frozen=True):
    """Answers a `Fetched` or a `FetchError`. Options that are left out come from the configuration."""

    rid: RepoId
    nid: NodeId
    timeout: float | None = None
    minimum_level: FeatureLevel | None = None


class SetSeeding(Struct, frozen=True):
    """Seed or block a repository, or unseed it with `None`. Answers whether anything changed."""

    rid: RepoId
    seeding: Seeding | None


class SetFollowing(Struct, frozen=True):
    """Follow or block a node, or forget it with `None`. Answers whether anything changed."""

    nid: NodeId
    following: Following | None


class AddInventory(Struct, frozen=True):
    """Answers whether the repository is now listed: it must be stored, public and seeded."""

    rid: RepoId


class AnnounceInventory(Struct, frozen=True):
    """Answers `None`."""


class AnnounceRefs(Struct, frozen=True):
    """Read these namespaces' signed refs afresh and announce them. Answers a tuple of `RefsAt`."""

    rid: RepoId
    namespaces: tuple[NodeId, ...]


class ListSessions(Struct, frozen=True):
    """Answers a list of `SessionInfo`."""


class ListSeeds(Struct, frozen=True):
    """Answers a list of `SeedInfo`: the other nodes that are known to seed the repository."""

    rid: RepoId
    namespaces: tuple[NodeId, ...] | None = None
    """Whose signed refs to compare with each seed's. By default, our own."""


Command = (
    Connect
    | Disconnect
    | Fetch
    | SetSeeding
    | SetFollowing
    | AddInventory
    | AnnounceInventory
    | AnnounceRefs
    | ListSessions
    | ListSeeds
)
