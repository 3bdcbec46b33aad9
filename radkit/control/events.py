"""The twelve events that `subscribe` streams, in the reference's shapes.

They say far less than the trace: none has a time of its own or a cause, and none tells of a fetch that
started or failed. A `timestamp` is the announcement's, in milliseconds since 1970.
"""

import msgspec
from msgspec import Struct

from radkit.control.errors import ControlError
from radkit.control.replies import RefsAt, RefUpdate, raise_if_failure


class NodeEvent(Struct, frozen=True, tag_field="type"):
    pass


class PeerConnected(NodeEvent, frozen=True, tag="peerConnected"):
    nid: str


class PeerDisconnected(NodeEvent, frozen=True, tag="peerDisconnected"):
    """A connection ended, or a dial failed."""

    nid: str
    reason: str


class NodeAnnounced(NodeEvent, frozen=True, tag="nodeAnnounced"):
    nid: str
    alias: str
    timestamp: int
    features: int
    addresses: tuple[str, ...]


class InventoryAnnounced(NodeEvent, frozen=True, tag="inventoryAnnounced"):
    nid: str
    inventory: tuple[str, ...]
    timestamp: int


class RefsAnnounced(NodeEvent, frozen=True, tag="refsAnnounced"):
    """`nid` signed the announcement; another node may have relayed it."""

    nid: str
    rid: str
    refs: tuple[RefsAt, ...]
    timestamp: int


class LocalRefsAnnounced(NodeEvent, frozen=True, tag="localRefsAnnounced"):
    rid: str
    refs: RefsAt
    timestamp: int


class SeedDiscovered(NodeEvent, frozen=True, tag="seedDiscovered"):
    rid: str
    nid: str


class SeedDropped(NodeEvent, frozen=True, tag="seedDropped"):
    rid: str
    nid: str


class RefsFetched(NodeEvent, frozen=True, tag="refsFetched"):
    remote: str
    rid: str
    updated: tuple[RefUpdate, ...]


class CanonicalRefUpdated(NodeEvent, frozen=True, tag="canonicalRefUpdated"):
    rid: str
    refname: str
    target: str


class RefsSynced(NodeEvent, frozen=True, tag="refsSynced"):
    """`remote` holds our signed refs at `at`. `git push` and `rad sync` wait for this."""

    remote: str
    rid: str
    at: str


class Upload(Struct, frozen=True, omit_defaults=True):
    """A fetch that we serve. Which of the optional fields is set depends on the step."""

    rid: str
    remote: str
    progress: dict[str, dict[str, int]] | None = None
    transmitted: int | None = None
    err: str | None = None
    status: str | None = None


class UploadPack(NodeEvent, frozen=True, tag="uploadPack", rename="pascal", omit_defaults=True):
    """One step of serving a fetch. Exactly one field is set."""

    write: Upload | None = None
    pack_progress: Upload | None = None
    error: Upload | None = None
    done: Upload | None = None


EVENTS: dict[str, type[NodeEvent]] = {
    str(kind.__struct_config__.tag): kind for kind in NodeEvent.__subclasses__()
}
"""Each type by its name."""


class _Envelope(Struct):
    type: str


def decode_event(line: bytes | str) -> NodeEvent | None:
    """The event on a line, or `None` if it is of a type that was added after this was written."""
    try:
        kind = EVENTS.get(msgspec.json.decode(line, type=_Envelope).type)
        return msgspec.json.decode(line, type=kind) if kind else None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise_if_failure(line)
        raise ControlError(f"not an event of a Radicle node: {error}") from error
