"""Everything that the service can ask of the world. `Wire` does the asking."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct

from radkit.protocol.address import PeerAddress
from radkit.protocol.ids import NodeId, RepoId
from radkit.protocol.policy import Following, Seeding
from radkit.protocol.service.records import Changes
from radkit.protocol.service.session import DisconnectReason
from radkit.protocol.wire.messages import Message
from radkit.protocol.worker import FetchRequest


class Write(Struct):
    conn: int
    messages: Sequence[Message]


class Connect(Struct):
    peer: PeerAddress


class Disconnect(Struct):
    conn: int
    reason: DisconnectReason


class Fetch(Struct):
    """Have a worker run this. The marker is already set, and travels with the request."""

    conn: int
    request: FetchRequest


class Wakeup(Struct):
    delay_ms: int


class ReadRepository(Struct):
    """Answered with a `RepoInfo`, or `None` if it is not in storage."""

    rid: RepoId


class ListRepositories(Struct):
    """Answered with the set of ids in storage."""


class ListRevised(Struct):
    """Answered with the set of ids whose identity may have changed since this was last asked."""


class ReadPolicies(Struct):
    """Answered with `None`, since every answer from the disk brings the current policies with it."""


class WriteSeeding(Struct):
    """Answered with whether anything changed."""

    rid: RepoId
    seeding: Seeding | None


class WriteFollowing(Struct):
    """Answered with whether anything changed."""

    nid: NodeId
    following: Following | None


class Save(Struct):
    """Answered with `None`, once these and all earlier changes are written."""

    changes: Changes


DiskRequest = (
    ReadRepository | ListRepositories | ListRevised | ReadPolicies | WriteSeeding | WriteFollowing | Save
)


class Disk(Struct):
    """Carry out a request away from the reactor, and bring the answer to `Service.disk_answered`."""

    request: DiskRequest
    then: Callable[[Any], object] | None = None
    otherwise: Callable[[Exception], None] | None = None


Io = Write | Connect | Disconnect | Fetch | Wakeup | Disk
