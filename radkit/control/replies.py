"""What a node answers, in the reference's shapes. Times are seconds since 1970.

A reply is one line of bare JSON. Where the reference writes `{"variant": {...}}`, the type here has a field
for each variant, of which exactly one is set.
"""

from typing import Literal

import msgspec
from msgspec import Struct

from radkit.control.errors import NotUnderstoodError, RefusedError
from radkit.protocol.worker import FailureKind

MALFORMED = "(de)serialization failed: "
"""How the text of a `Failure` begins if the request was not understood."""

FAILED = "runtime error: "
"""How it begins if the request could not be carried out."""


class Failure(Struct, frozen=True):
    """The reply to a request that could not be understood or carried out."""

    error: str


def raise_if_failure(line: bytes | str) -> None:
    try:
        failure = msgspec.json.decode(line, type=Failure)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return
    if failure.error.startswith(MALFORMED):
        raise NotUnderstoodError(f"the node did not understand: {failure.error.removeprefix(MALFORMED)}")
    raise RefusedError(failure.error.removeprefix(FAILED).removeprefix("command failed: "))


class Changed(Struct, frozen=True, omit_defaults=True):
    updated: bool = False


class RefsAt(Struct, frozen=True):
    remote: str
    at: str


class Connected(Struct, frozen=True, tag_field="status", tag="connected"):
    pass


class Disconnected(Struct, frozen=True, tag_field="status", tag="disconnected"):
    reason: str


ConnectReply = Connected | Disconnected


class Since(Struct, frozen=True, rename="camel", omit_defaults=True):
    since: int
    retry_at: int | None = None


class TimedState(Struct, frozen=True, omit_defaults=True):
    connected: Since | None = None
    disconnected: Since | None = None


State = Literal["initial", "attempted"] | TimedState


class Session(Struct, frozen=True, omit_defaults=True):
    nid: str
    link: Literal["inbound", "outbound"]
    addr: str
    state: State
    alias: str | None = None
    """Only radkit says, and only if it is asked."""

    @property
    def phase(self) -> Literal["initial", "attempted", "connected", "disconnected"]:
        """The state as one word."""
        if isinstance(self.state, str):
            return self.state
        return "connected" if self.state.connected else "disconnected"

    @property
    def times(self) -> Since | None:
        """When the state was entered and when it will be left, as far as the node says."""
        return None if isinstance(self.state, str) else self.state.connected or self.state.disconnected


class RefAt(Struct, frozen=True):
    name: str
    oid: str


class RefMoved(Struct, frozen=True):
    name: str
    old: str
    new: str


class RefUpdate(Struct, frozen=True, omit_defaults=True):
    created: RefAt | None = None
    updated: RefMoved | None = None
    deleted: RefAt | None = None
    skipped: RefAt | None = None

    @classmethod
    def of(cls, name: str, old: str, new: str) -> "RefUpdate":
        """From a ref's id before and after, each empty if the ref did not exist."""
        if old == new:
            return cls(skipped=RefAt(name, new))
        if not old:
            return cls(created=RefAt(name, new))
        if not new:
            return cls(deleted=RefAt(name, old))
        return cls(updated=RefMoved(name, old, new))

    @property
    def change(self) -> tuple[str, str, str]:
        """The arguments of `of`: name, old id and new id."""
        if self.created:
            return self.created.name, "", self.created.oid
        if self.updated:
            return self.updated.name, self.updated.old, self.updated.new
        if self.deleted:
            return self.deleted.name, self.deleted.oid, ""
        if self.skipped:
            return self.skipped.name, self.skipped.oid, self.skipped.oid
        return "", "", ""


class FetchSucceeded(Struct, frozen=True, tag_field="status", tag="success"):
    updated: tuple[RefUpdate, ...]
    namespaces: tuple[str, ...]
    clone: bool = False


class FetchFailed(Struct, frozen=True, tag_field="status", tag="failed", omit_defaults=True):
    reason: str
    kind: FailureKind = "unknown"
    """Only radkit says, and only if it is asked."""


FetchReply = FetchSucceeded | FetchFailed


class SeedAddress(Struct, frozen=True, rename="camel"):
    addr: str
    source: Literal["peer", "bootstrap", "imported"]
    last_success: int | None = None
    last_attempt: int | None = None
    banned: bool = False


class SyncedAt(Struct, frozen=True):
    oid: str
    timestamp: int


class Synced(Struct, frozen=True, tag_field="status", tag="synced"):
    at: SyncedAt


class OutOfSync(Struct, frozen=True, tag_field="status", tag="outOfSync"):
    local: SyncedAt
    remote: SyncedAt


class Seed(Struct, frozen=True, omit_defaults=True):
    nid: str
    addrs: tuple[SeedAddress, ...]
    state: State | None = None
    sync: Synced | OutOfSync | None = None


class ActiveFetch(Struct, frozen=True, rename={"nid": "from", "refs_at": "refsAt"}):
    """An active marker. No `refs_at` means every ref."""

    rid: str
    nid: str
    refs_at: tuple[RefsAt, ...] = ()


class QueuedFetch(Struct, frozen=True, rename="camel"):
    nid: str
    rid: str
    refs_at: tuple[RefsAt, ...] = ()


class Fetching(Struct, frozen=True):
    active: tuple[ActiveFetch, ...] = ()
    queued: tuple[QueuedFetch, ...] = ()


class Bucket(Struct, frozen=True, rename="camel"):
    rate: float
    capacity: float
    tokens: float
    refilled_at: int


class RateLimit(Struct, frozen=True):
    host: str
    bucket: Bucket


class Subscribers(Struct, frozen=True):
    subscribers: int = 0
    pending: int | None = None


class PeerMetrics(Struct, rename="camel"):
    """Totals since the node started, across connections. The node counts in one of these for each peer."""

    received_git_bytes: int = 0
    received_fetch_requests: int = 0
    received_bytes: int = 0
    received_gossip_messages: int = 0
    sent_bytes: int = 0
    sent_fetch_requests: int = 0
    sent_git_bytes: int = 0
    sent_gossip_messages: int = 0
    streams_opened: int = 0
    inbound_connection_attempts: int = 0
    outbound_connection_attempts: int = 0
    disconnects: int = 0


class Metrics(Struct, frozen=True, rename="camel"):
    peers: dict[str, PeerMetrics] = {}
    worker_queue_size: int = 0
    open_channels: int = 0


class Debug(Struct, frozen=True, rename="camel"):
    outbox_size: int
    fetching: Fetching
    rate_limiter: tuple[RateLimit, ...]
    events: Subscribers
    metrics: Metrics
