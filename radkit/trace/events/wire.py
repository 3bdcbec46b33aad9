"""Events of `Wire`: the truth about connections and streams."""

from radkit.trace.events.base import Event

MESSAGE_PREVIEW = 1100
"""How many bytes of a gossip message an event keeps. Enough for all but long lists and padding."""


class Listening(Event, tag="wire.listening"):
    """A listener was registered."""

    says = "listening on {address}"
    level = "info"
    address: str


class ConnectionOpened(Event, tag="wire.opened"):
    """A dial began, or a socket was accepted. An inbound connection has no peer until its handshake ends."""

    says = "{link} connection {conn} opened ({address})"
    link: str
    """`inbound` or `outbound`."""
    address: str


class ConnectionEstablished(Event, tag="wire.established"):
    """The handshake ended, and this is now the one connection to the peer."""

    says = "handshake with {peer} done on {link} connection {conn}"
    link: str
    address: str


class ConflictSettled(Event, tag="wire.conflict"):
    """Two connections led to one peer. `conn` is the one that has to go."""

    says = "two connections to {peer}: keeping {kept}, closing {conn}"
    level = "info"
    kept: int


class TeardownBegan(Event, tag="wire.closing"):
    """A connection is to be closed. Until it is, its teardown holds the markers of this peer's fetches."""

    says = "closing connection {conn}: {reason}"
    kind: str
    """`dial`, `reset`, `eof`, `handshake`, `misbehaviour`, `stale`, `conflict`, `command`, `policy`, `self`,
    `limit`, `shutdown` or `internal`."""
    reason: str


class TeardownEnded(Event, tag="wire.closed"):
    """The socket is closed and the service has been told, so any `cancel` has run by now."""

    says = "connection {conn} closed"


class MessageReceived(Event, tag="wire.message-in"):
    """A gossip frame arrived."""

    says = "{kind} from {peer} ({size} bytes)"
    level = "trace"
    kind: str
    """`node`, `inventory`, `refs`, `subscribe`, `ping`, `pong` or `info`."""
    size: int
    data: bytes = b""
    """The encoded message, cut at 1,100 bytes."""


class MessageSent(Event, tag="wire.message-out"):
    """A gossip frame was written. The fields are those of `wire.message-in`."""

    says = "{kind} to {peer} ({size} bytes)"
    level = "trace"
    kind: str
    size: int
    data: bytes = b""


class FrameReceived(Event, tag="wire.frame-in"):
    """A control or Git frame arrived. Git data is recorded by its length alone."""

    says = "{kind} frame from {peer} on stream {stream} ({size} bytes)"
    level = "trace"
    kind: str
    """`open`, `close`, `eof` or `git`."""
    size: int = 0


class FrameSent(Event, tag="wire.frame-out"):
    """A control or Git frame was written. The fields are those of `wire.frame-in`."""

    says = "{kind} frame to {peer} on stream {stream} ({size} bytes)"
    level = "trace"
    kind: str
    size: int = 0


class StreamOpened(Event, tag="wire.stream-opened"):
    """A Git stream began."""

    says = "stream {stream} opened to {role} ({peer})"
    role: str
    """`fetch` if we opened it, `serve` if the peer did."""


class StreamClosed(Event, tag="wire.stream-closed"):
    """A Git stream ended. A fetch goes on without one while it validates and stores."""

    says = "stream {stream} closed: {reason}"
    reason: str
    received: int = 0
    sent: int = 0


class Throttled(Event, tag="wire.throttled"):
    """Back-pressure: reading from a connection stopped or went on."""

    says = "connection {conn} {state}: {reason}"
    state: str
    """`paused` or `resumed`."""
    reason: str


class WireDeclined(Event, tag="wire.declined"):
    """The wire layer chose not to act on something."""

    says = "{what} ignored: {reason}"
    what: str
    reason: str
