"""One connection to one peer: its handshake, its streams, and what waits to be written to it.

dialling -> handshaking -> established -> closing         (an inbound one starts at the second)
"""

from collections import deque
from collections.abc import Iterable
from typing import Literal

from radkit.control.replies import PeerMetrics
from radkit.node.reactor import Transport
from radkit.node.stream import Stream
from radkit.protocol.address import Address
from radkit.protocol.ids import NodeId
from radkit.protocol.service.session import DisconnectReason
from radkit.protocol.wire.frames import (
    ControlFrame,
    FrameDecoder,
    GitFrame,
    GossipFrame,
    Link,
    Operation,
    control_stream,
    git_stream,
    gossip_stream,
)
from radkit.protocol.wire.handshake import Handshake
from radkit.protocol.wire.messages import Message
from radkit.trace.events import Event
from radkit.trace.events import wire as events
from radkit.trace.tracer import Tracer

HIGH_WATER = 128 << 10
"""While the socket has this much unwritten, the rest waits here, where it costs no copy."""

State = Literal["dialling", "handshaking", "established", "closing"]


class Connection:
    def __init__(
        self, conn: int, link: Link, address: Address, nid: NodeId | None, now: int, tracer: Tracer
    ) -> None:
        self.id = conn
        self.link = link
        self.address = address
        self.nid = nid
        """Known from the start if we dialled, and otherwise once the handshake ends."""
        self.state: State = "dialling"
        self.reason: DisconnectReason | None = None
        """Why it is closing."""
        self.transport: Transport | None = None
        self.handshake: Handshake | None = None
        self.decoder = FrameDecoder()
        self.streams: dict[int, Stream] = {}
        self.traffic = PeerMetrics()
        self.received = 0
        self.sent = 0
        self.opened_at = self.last_read = self.last_written = now
        self._tracer = tracer
        self._streams_opened = 0
        # Each waits with its cause. Gossip goes first, so that a pong is not stuck behind a pack.
        self._messages: deque[tuple[Message, int]] = deque()
        self._frames: deque[tuple[GitFrame | ControlFrame, int]] = deque()

    @property
    def peer(self) -> str:
        return str(self.nid) if self.nid else ""

    # Streams

    def next_stream_id(self) -> int:
        self._streams_opened += 1
        return git_stream(self.link, self._streams_opened)

    def add_stream(self, stream: Stream) -> None:
        self.streams[stream.id] = stream
        self.traffic.streams_opened += 1
        self._tracer.emit(self._about(stream, events.StreamOpened(stream.role)))
        if stream.request:
            self.traffic.sent_fetch_requests += 1
            self.queue_control("open", stream.id)
        else:
            self.traffic.received_fetch_requests += 1

    def has(self, stream: Stream) -> bool:
        return self.streams.get(stream.id) is stream

    def remove_stream(self, stream: Stream, reason: str) -> None:
        del self.streams[stream.id]
        stream.close()
        self._tracer.emit(self._about(stream, events.StreamClosed(reason, stream.received, stream.sent)))

    def lose_streams(self, reason: str) -> None:
        for stream in list(self.streams.values()):
            stream.lose(reason)
            self.remove_stream(stream, reason)

    def _about(self, stream: Stream, event: Event) -> Event:
        event.peer, event.conn, event.stream = self.peer, self.id, stream.id
        if stream.request:
            event.rid, event.fetch = str(stream.request.rid), stream.request.id
        return event

    # Output

    @property
    def queued(self) -> int:
        return len(self._messages) + len(self._frames)

    @property
    def can_write(self) -> bool:
        has_room = self.transport is not None and self.transport.backlog < HIGH_WATER
        return has_room and self.state == "established" and self.queued > 0

    def queue_messages(self, messages: Iterable[Message]) -> None:
        cause = self._tracer.cause
        self._messages.extend([(message, cause) for message in messages])

    def queue_frame(self, frame: GitFrame | ControlFrame) -> None:
        self._frames.append((frame, self._tracer.cause))

    def queue_control(self, operation: Operation, stream_id: int) -> None:
        self.queue_frame(ControlFrame(control_stream(self.link), operation, stream_id))

    def take_output(self) -> bytes:
        """Encode some of what is queued, for one write."""
        pieces, size = [], 0
        while size < HIGH_WATER and (self._messages or self._frames):
            piece = self._take_message() if self._messages else self._take_frame()
            pieces.append(piece)
            size += len(piece)
        self.sent += size
        self.traffic.sent_bytes += size
        return b"".join(pieces)

    def _take_message(self) -> bytes:
        message, cause = self._messages.popleft()
        data = message.encode()
        preview = data[: events.MESSAGE_PREVIEW]
        self._tracer.step(
            events.MessageSent(message.kind, len(data), preview, peer=self.peer, conn=self.id), cause
        )
        self.traffic.sent_gossip_messages += 1
        return GossipFrame(gossip_stream(self.link), data).encode()

    def _take_frame(self) -> bytes:
        frame, cause = self._frames.popleft()
        if isinstance(frame, GitFrame):
            sent = events.FrameSent("git", len(frame.data), stream=frame.stream)
            self.traffic.sent_git_bytes += len(frame.data)
            if stream := self.streams.get(frame.stream):
                stream.written(len(frame.data))
        else:
            sent = events.FrameSent(frame.operation, stream=frame.target)
        sent.peer, sent.conn = self.peer, self.id
        self._tracer.step(sent, cause)
        return frame.encode()


def describe(error: OSError) -> str:
    """A socket's error as the reason for a disconnect."""
    if isinstance(error, ConnectionResetError | BrokenPipeError):
        return "connection reset"
    text = str(error.strerror or error)
    return text[:1].lower() + text[1:]
