"""One connection carries gossip and many Git streams. This sorts its frames, and keeps both ends in step."""

from typing import TYPE_CHECKING

from radkit.node.connection import Connection
from radkit.node.reactor import RegisterTransport
from radkit.node.stream import Stream, StreamOutput
from radkit.node.tasks import Task
from radkit.protocol.ids import NodeId
from radkit.protocol.wire.errors import WireError
from radkit.protocol.wire.frames import ControlFrame, GitFrame, GossipFrame, is_git_stream_of
from radkit.protocol.wire.messages import decode_message
from radkit.trace.events import wire as events

if TYPE_CHECKING:
    from radkit.node.wire import Wire

UNREAD_DEADLINE_MS = 120_000
"""A peer that reads nothing of what waits for it for this long is dropped."""
MAX_QUEUED_OUTPUT = 500_000
"""Messages and frames for one peer. The replay of a full gossip store fits."""
MAX_SERVED_STREAMS = 64
BURST_SIZE = 16 << 10
"""A read of this much gossip is worth the scout's while."""


class Multiplexer:
    def __init__(self, wire: "Wire") -> None:
        self.wire = wire
        self.service, self.tracer, self.clock = wire.service, wire.tracer, wire.clock
        self._watched: set[int] = set()

    # From workers

    def send(self, output: StreamOutput) -> None:
        connection = self.wire.live(output.stream.conn)
        if connection and connection.has(output.stream):
            for frame in output.frames:
                connection.queue_frame(frame)
            self.wire.flush_soon(connection)

    def close(self, connection: Connection, stream: Stream) -> None:
        """Our side's task has ended. The peer is told, unless it has closed the stream first."""
        if connection.has(stream):
            connection.queue_control("close", stream.id)
            self._end_stream(connection, stream, "its task ended")
            self.wire.flush_soon(connection)

    # From the peer

    def receive_frames(self, connection: Connection, nid: NodeId, data: bytes) -> None:
        read, peer = self.tracer.cause, connection.peer
        frames = connection.decoder.feed(data)
        if len(data) >= BURST_SIZE and not connection.streams:
            self._send_scout(connection, nid)
        for frame in frames:
            if isinstance(frame, GossipFrame):
                message, size = decode_message(frame.data), len(frame.data)
                preview = frame.data[: events.MESSAGE_PREVIEW]
                self.tracer.step(
                    events.MessageReceived(message.kind, size, preview, peer=peer, conn=connection.id), read
                )
                connection.traffic.received_gossip_messages += 1
                self.service.received(nid, message)
            elif isinstance(frame, GitFrame):
                seen = events.FrameReceived(
                    "git", len(frame.data), peer=peer, conn=connection.id, stream=frame.stream
                )
                self.tracer.step(seen, read)
                self._receive_git(connection, nid, frame)
            else:
                seen = events.FrameReceived(
                    frame.operation, peer=peer, conn=connection.id, stream=frame.target
                )
                self.tracer.step(seen, read)
                self._receive_control(connection, nid, frame)
        if connection.decoder.buffered:  # On a slow link one frame can take longer than a stream's timeout.
            for stream in connection.streams.values():
                stream.stir()

    def _send_scout(self, connection: Connection, nid: NodeId) -> None:
        """Not for a peer under the rate limit, which would get work done for messages that are dropped."""
        session = self.service.context.connected(nid)
        if self.wire.scout and session and not self.service.peers.is_rate_limited(session):
            self.wire.scout.look_ahead(connection.decoder.peek())

    def _receive_git(self, connection: Connection, nid: NodeId, frame: GitFrame) -> None:
        connection.traffic.received_git_bytes += len(frame.data)
        self.service.heard_from(nid)
        if stream := connection.streams.get(frame.stream):
            stream.deliver(frame.data)
            if stream.is_full:
                self.throttle(connection)
        else:
            self.wire.decline("git frame", f"stream {frame.stream} is not open", connection.id)

    def _receive_control(self, connection: Connection, nid: NodeId, frame: ControlFrame) -> None:
        stream = connection.streams.get(frame.target)
        if frame.operation == "open" and stream is None:
            self._serve(connection, nid, frame.target)
        elif frame.operation == "eof" and stream:
            stream.end_input()
        elif frame.operation == "close" and stream:
            self._end_stream(connection, stream, "the peer closed it")
        else:
            state = "already open" if stream else "not open"
            self.wire.decline(frame.operation, f"stream {frame.target} is {state}", connection.id)

    def _serve(self, connection: Connection, nid: NodeId, stream_id: int) -> None:
        if is_git_stream_of(stream_id, connection.link):
            raise WireError(f"it opened stream {stream_id}, which is ours to open")
        timeout = self.service.fetch_options.timeout
        stream = Stream(stream_id, connection.id, connection.link, timeout, self.wire.post, None)
        workers = self.wire.workers
        if workers.serves[nid] < MAX_SERVED_STREAMS and workers.submit(Task(nid, stream)):
            connection.add_stream(stream)
        else:
            self.wire.decline("open", "too many fetches are waiting to be served", connection.id)
            connection.queue_control("close", stream_id)
            self.wire.flush_soon(connection)

    def _end_stream(self, connection: Connection, stream: Stream, why: str) -> None:
        connection.remove_stream(stream, why)
        self.throttle(connection)

    # Back-pressure

    def throttle(self, connection: Connection) -> None:
        """Read from a connection only while all its workers keep up."""
        transport = connection.transport
        must_pause = any(stream.is_full for stream in connection.streams.values())
        if transport and transport.paused != must_pause:
            transport.paused = must_pause
            state = "paused" if must_pause else "resumed"
            why = "a worker is behind" if must_pause else "its workers caught up"
            self.tracer.step(events.Throttled(state, why, peer=connection.peer, conn=connection.id))
            self.wire.act(RegisterTransport(connection.id, transport))

    def watch_reader(self, connection: Connection) -> None:
        """The peer is not keeping up. Drop it if it falls too far behind, or has stopped reading."""
        conn = connection.id

        def look_again() -> None:
            self._watched.discard(conn)
            if (slow := self.wire.live(conn)) and slow.queued:
                if self.clock.now - slow.last_written >= UNREAD_DEADLINE_MS:
                    self.wire.disconnect(slow, "limit", "the peer has stopped reading")
                self.wire.flush_soon(slow)

        if connection.queued > MAX_QUEUED_OUTPUT:
            self.wire.disconnect(connection, "limit", f"the peer left {MAX_QUEUED_OUTPUT:,} messages unread")
        elif conn not in self._watched:
            self._watched.add(conn)
            self.clock.after(UNREAD_DEADLINE_MS, "deadline", look_again)
