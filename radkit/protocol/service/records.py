"""What the service remembers across a restart. It is read once, and written behind as `Changes`.

Times are milliseconds since 1970.
"""

from typing import Literal

from msgspec import Struct
from msgspec.structs import astuple

from radkit.protocol.address import Address
from radkit.protocol.ids import NodeId, Oid, RepoId
from radkit.protocol.names import ANONYMOUS_AGENT
from radkit.protocol.wire.messages import PROTOCOL_VERSION, SEED, Announcement

AddressSource = Literal["peer", "bootstrap", "imported"]

GossipKey = tuple[NodeId, str, RepoId | None]
"""Announcer, kind (`node`, `inventory` or `refs`) and, for refs, the repository."""


class KnownAddress(Struct, frozen=True):
    address: Address
    source: AddressSource
    timestamp: int
    last_attempt: int | None = None
    last_success: int | None = None
    banned: bool = False


class KnownNode(Struct, frozen=True):
    """An entry of the address book."""

    nid: NodeId
    alias: str
    timestamp: int
    version: int = PROTOCOL_VERSION
    features: int = SEED
    agent: str = ANONYMOUS_AGENT
    penalty: int = 0
    banned: bool = False
    addresses: tuple[KnownAddress, ...] = ()


class KnownIp(Struct, frozen=True):
    """An IP address that a node has connected from."""

    nid: NodeId
    last_attempt: int
    banned: bool = False


class SyncedAt(Struct, frozen=True):
    """A commit of our own signed refs, and when a node was seen to hold it."""

    oid: Oid
    timestamp: int


class Memory(Struct):
    """Everything that was stored."""

    nodes: dict[NodeId, KnownNode] = {}
    ips: dict[str, KnownIp] = {}
    routes: dict[NodeId, dict[RepoId, int]] = {}
    announcements: list[Announcement] = []
    synced: dict[RepoId, dict[NodeId, SyncedAt]] = {}


class Changes(Struct):
    """Rows to write, in one transaction. `None` deletes a row."""

    nodes: dict[NodeId, KnownNode | None] = {}
    ips: dict[str, KnownIp] = {}
    routes: dict[NodeId, dict[RepoId, int | None]] = {}
    announcements: dict[GossipKey, Announcement | None] = {}
    synced: dict[tuple[RepoId, NodeId], SyncedAt] = {}
    sigrefs: dict[tuple[RepoId, NodeId], Oid] = {}
    """Tips of signed refs in storage. We never read these back, but the reference trusts them."""

    def followed_by(self, later: "Changes") -> "Changes":
        """One batch with the effect of both."""
        both = Changes(*(ours | theirs for ours, theirs in zip(astuple(self), astuple(later), strict=True)))
        for nid in self.routes.keys() & later.routes.keys():
            both.routes[nid] = self.routes[nid] | later.routes[nid]
        return both

    def __bool__(self) -> bool:
        return any(getattr(self, table) for table in self.__struct_fields__)
