"""`Wire`: the reactor's handler, and the only place where the service meets sockets and workers.

    reactions -> frames -> service.received        the service's outbox -> actions
    Io.Fetch -> Task                                TaskResult -> service.fetched
    a connection's end -> service.disconnected -> cancel

A marker passes through here twice, in `dispatch` and in `worker_result`. Both can find that the connection
has gone, and neither may then just return: every path out of them gives the marker to somebody.
"""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import count

from radkit.node.bugs import describe_bug
from radkit.node.connection import Connection, Traffic
from radkit.node.dialler import Dialler
from radkit.node.disk import Disk, DiskAnswer
from radkit.node.reactor import (
    Accepted,
    Action,
    Drained,
    Ended,
    Listener,
    ListenerReaction,
    ReactionHandler,
    Received,
    RegisterListener,
    RegisterTransport,
    Send,
    SetTimer,
    Transport,
    TransportReaction,
    UnregisterListener,
    UnregisterTransport,
)
from radkit.node.requests import Abandon, Dialled, Query, Request
from radkit.node.stream import Post, Stream, StreamDrained, StreamOutput
from radkit.node.tasks import Task, TaskChannel, TaskResult
from radkit.protocol.address import Address, PeerAddress
from radkit.protocol.ids import NodeId
from radkit.protocol.service import io
from radkit.protocol.service.service import Service
from radkit.protocol.service.session import DisconnectKind, DisconnectReason
from radkit.protocol.wire.errors import HandshakeError, WireError
from radkit.protocol.wire.frames import ControlFrame, GitFrame, GossipFrame, Link, is_git_stream_of
from radkit.protocol.wire.handshake import Handshake
from radkit.protocol.wire.messages import decode_message
from radkit.protocol.worker import FetchError, FetchRequest, Served
from radkit.trace.events import wire as events
from radkit.trace.events.fetcher import MarkerMoved
from radkit.trace.events.node import Problem

DIAL_DEADLINE_MS = 60_000
HANDSHAKE_DEADLINE_MS = 15_000
UNREAD_DEADLINE_MS = 120_000
"""A peer that reads nothing of what waits for it for this long is dropped."""
ACCEPT_PAUSE_MS = 1_000
MAX_QUEUED_OUTPUT = 500_000
"""Messages and frames for one peer. The replay of a full gossip store fits."""
MAX_SERVED_STREAMS = 64
MAX_TRAFFIC_RECORDS = 10_000


class Wire(ReactionHandler):
    def __init__(
        self,
        service: Service,
        *,
        workers: TaskChannel,
        dialler: Dialler,
        disk: Disk,
        post: Post,
        wall_clock: Callable[[], int],
    ) -> None:
        """`post` is the controller's `send`, and `wall_clock` gives milliseconds since 1970."""
        super().__init__()
        self.service = service
        self.tracer = service.tracer
        self.clock = service.context.clock
        self.workers = workers
        self.connections: dict[int, Connection] = {}
        self.established: dict[NodeId, Connection] = {}
        self.dialling: dict[NodeId, Connection] = {}
        """Outbound connections whose handshake has yet to end."""
        self.traffic: dict[NodeId, Traffic] = {}
        self._dialler = dialler
        self._disk = disk
        self._post = post
        self._wall_clock = wall_clock
        self._tokens = count(1)
        self._causes: deque[int] = deque()
        """One for each of `actions`."""
        self._unflushed: dict[int, Connection] = {}
        self._watched: set[int] = set()

    def listen(self, listener: Listener, address: Address) -> None:
        self.tracer.emit(events.Listening(str(address)))
        self.service.peers.own_addresses.add(address)
        self.act(RegisterListener(next(self._tokens), listener))

    # What the reactor tells us

    def tick(self, now_ms: int) -> None:
        self.service.tick(now_ms, self._wall_clock())

    def timer_reacted(self) -> None:
        self.service.wake()

    def listener_reacted(self, token: int, reaction: ListenerReaction) -> None:
        if not isinstance(reaction, Accepted):
            # The listener stays ready, so the loop would spin if it stayed registered.
            self.tracer.step(Problem("listener", f"cannot accept a connection: {reaction.error.strerror}"))
            self.act(UnregisterListener(token))
        elif self.service.accepts(address := Address(reaction.host, reaction.port)):
            connection = self._open("inbound", address, None, HANDSHAKE_DEADLINE_MS)
            self._shake_hands(connection, reaction.transport)
        else:
            reaction.transport.abort()

    def transport_reacted(self, token: int, reaction: TransportReaction) -> None:
        connection = self.connections[token]
        if connection.state == "closing":
            return
        match reaction:
            case Received():
                self._receive(connection, reaction.data)
            case Drained():
                self._unflushed[token] = connection
            case Ended(error=None):
                self.disconnect(connection, "eof", "the peer closed the connection")
            case Ended(error=error):
                self.disconnect(connection, "reset", _describe(error))

    def handle_command(self, command: object) -> None:
        match command:
            case StreamOutput(stream, frame):
                if connection := self._connection_of(stream):
                    connection.queue_frame(frame)
                    self._flush_soon(connection)
            case TaskResult():
                self.worker_result(command)
            case DiskAnswer(asked, answer, policies):
                self.service.disk_answered(asked, answer, policies)
            case Request(request, reply):
                self.service.desk.handle(request, reply)
            case StreamDrained(stream):
                if connection := self._connection_of(stream):
                    self._throttle(connection)
            case Dialled():
                self._dialled(command)
            case Abandon(reply):
                self.service.desk.abandon(reply)
            case Query(run):
                run(self)

    def shutdown(self) -> None:
        self.service.stop()
        for connection in list(self.connections.values()):
            self.disconnect(connection, "shutdown", "the node is stopping")

    def handover_listener(self, token: int, listener: Listener) -> None:
        """Listeners belong to whoever passed them to `listen`. We only give them a rest."""
        self.clock.after(ACCEPT_PAUSE_MS, "listen", lambda: self.act(RegisterListener(token, listener)))

    def handover_transport(self, token: int, transport: Transport) -> None:
        transport.abort()  # The reference notices a reset at once, but spins on an orderly close.
        self.cleanup(self.connections[token])

    # What we tell the reactor

    def act(self, action: Action) -> None:
        self.actions.append(action)
        self._causes.append(self.tracer.cause)

    def __iter__(self) -> Iterator[Action]:
        """Each of the three can give the others more to do, so go round until all are empty."""
        outbox = self.service.outbox
        while outbox.entries or self.actions or self._unflushed:
            for request in outbox.drain():
                self._carry_out(request)
            while self.actions:
                self.tracer.cause = self._causes.popleft()
                yield self.actions.popleft()
            unflushed, self._unflushed = self._unflushed, {}
            for connection in unflushed.values():
                while connection.can_write:
                    connection.last_written = self.clock.now
                    yield Send(connection.id, connection.take_output())
                if connection.queued:
                    self._watch_reader(connection)

    def _carry_out(self, request: io.Io) -> None:
        match request:
            case io.Write():
                if connection := self._live(request.conn):
                    connection.queue_messages(request.messages)
                    self._flush_soon(connection)
                else:
                    self._decline(f"{len(request.messages)} message(s)", "no such connection", request.conn)
            case io.Fetch():
                self.dispatch(request)
            case io.Disk():
                self._disk.submit(request, self.tracer.cause)
            case io.Wakeup():
                self.act(SetTimer(request.delay_ms))
            case io.Connect():
                self._dial(request.peer)
            case io.Disconnect():
                if connection := self.connections.get(request.conn):
                    self.disconnect(connection, request.reason.kind, request.reason.text)
                else:
                    self._decline("disconnect", "no such connection", request.conn)

    # The marker's way out, and its way home

    def dispatch(self, fetch: io.Fetch) -> None:
        """Turn `Io.Fetch` into a task on a new stream."""
        request, connection = fetch.request, self._live(fetch.conn)
        if connection is None:
            self.fetch_without_connection(request)
            return
        stream_id, timeout = connection.next_stream_id(), request.options.timeout
        stream = Stream(stream_id, connection.id, connection.link, timeout, self._post, request)
        if self.workers.submit(Task(request.remote, stream)):
            connection.add_stream(stream)
            self._flush_soon(connection)
        else:
            self.fetch_without_worker(request)

    def fetch_without_connection(self, request: FetchRequest) -> None:
        """To drop the request here is Leak 1."""
        reason = f"peer {request.remote} is not connected; cannot initiate fetch"
        self.service.fetched(request, FetchError("not-connected", reason))

    def fetch_without_worker(self, request: FetchRequest) -> None:
        self.service.fetched(request, FetchError("queue-full", "the workers' task channel is full"))

    def worker_result(self, done: TaskResult) -> None:
        """Close the task's stream and, if it was our own fetch, turn the result into `service.fetched`."""
        stream, request = done.task.stream, done.task.request
        if request:
            self.tracer.step(MarkerMoved("reactor", **request.labels))
        connection = self._live(stream.conn)
        if connection is None:
            self.result_without_connection(done)
            return
        if connection.has(stream):
            connection.queue_control("close", stream.id)
            self._end_stream(connection, stream, "its task ended")
            self._flush_soon(connection)
        self.report(done)

    def result_without_connection(self, done: TaskResult) -> None:
        """To drop the result here, trusting that `cancel` has run or will, is Leak 2."""
        self.report(done)

    def report(self, done: TaskResult) -> None:
        if done.task.request and not isinstance(done.result, Served):
            self.service.fetched(done.task.request, done.result)

    # A connection's beginning

    def _dial(self, peer: PeerAddress) -> None:
        if peer.nid in self.established:
            self._decline("dial", "the peer has just dialled us", self.established[peer.nid].id)
            return
        connection = self.dialling.get(peer.nid)
        if connection is None:
            connection = self.dialling[peer.nid] = self._open(
                "outbound", peer.address, peer.nid, DIAL_DEADLINE_MS
            )
            self._traffic_of(peer.nid).outbound_connection_attempts += 1
            conn, cause = connection.id, self.tracer.cause
            self._dialler.dial(peer.address, lambda outcome: self._post(Dialled(conn, outcome), cause))
        self.service.attempted(peer.nid, connection.id)

    def _dialled(self, dialled: Dialled) -> None:
        connection, outcome = self.connections.get(dialled.conn), dialled.outcome
        if connection and isinstance(outcome, OSError):
            self.disconnect(connection, "dial", _describe(outcome))
        elif connection and isinstance(outcome, Transport):
            self._shake_hands(connection, outcome)
        elif isinstance(outcome, Transport):
            outcome.abort()

    def _open(self, link: Link, address: Address, nid: NodeId | None, deadline_ms: int) -> Connection:
        connection = Connection(next(self._tokens), link, address, nid, self.clock.now, self.tracer)
        self.connections[connection.id] = connection
        self.tracer.step(
            events.ConnectionOpened(link, str(address), peer=connection.peer, conn=connection.id)
        )
        conn = connection.id

        def enforce_deadline() -> None:
            if (late := self.connections.get(conn)) and late.state != "established":
                self.disconnect(late, "handshake", f"no handshake within {deadline_ms // 1000} s")

        self.clock.after(deadline_ms, "deadline", enforce_deadline)
        return connection

    def new_handshake(self, remote: NodeId | None) -> Handshake:
        context = self.service.context
        return Handshake(context.signer, context.randomness.randbytes(32), remote)

    def _shake_hands(self, connection: Connection, transport: Transport) -> None:
        connection.transport, connection.state = transport, "handshaking"
        self.act(RegisterTransport(connection.id, transport))
        try:
            connection.handshake = self.new_handshake(connection.nid)
            if first_act := connection.handshake.start():
                self.act(Send(connection.id, first_act))
        except HandshakeError as error:
            self.disconnect(connection, "handshake", str(error))

    def _establish(self, connection: Connection, nid: NodeId) -> None:
        connection.nid, connection.handshake = nid, None
        if nid == self.service.nid:
            self.disconnect(connection, "self", "attempted connection to self")
            return
        if rival := self.established.get(nid):
            loser = self._loser(nid, rival, connection)
            winner = rival if loser is connection else connection
            self.tracer.step(events.ConflictSettled(winner.id, peer=connection.peer, conn=loser.id))
            self.disconnect(loser, "conflict", "conflict")
            if loser is connection:
                self.service.probe(nid)
                return
        if self.dialling.get(nid) is connection:
            del self.dialling[nid]
        connection.state, connection.traffic = "established", self._traffic_of(nid)
        connection.traffic.inbound_connection_attempts += connection.link == "inbound"
        self.established[nid] = connection
        link, address = connection.link, connection.address
        self.tracer.step(
            events.ConnectionEstablished(link, str(address), peer=connection.peer, conn=connection.id)
        )
        self.service.connected(nid, connection.id, link, address)

    def _loser(self, nid: NodeId, older: Connection, newer: Connection) -> Connection:
        """Both ends must pick the same one, so the connection dialled by the larger key wins."""
        preferred: Link = "outbound" if self.service.nid > nid else "inbound"
        return older if newer.link == preferred and older.link != preferred else newer

    def _traffic_of(self, nid: NodeId) -> Traffic:
        if nid not in self.traffic and len(self.traffic) >= MAX_TRAFFIC_RECORDS:
            del self.traffic[next(iter(self.traffic))]
        return self.traffic.setdefault(nid, Traffic())

    # A connection's end

    def disconnect(self, connection: Connection, kind: DisconnectKind, why: str) -> None:
        """Begin the teardown. It ends in `cleanup`, once the reactor has handed the transport back."""
        if connection.state == "closing":
            return
        connection.state, connection.reason = "closing", DisconnectReason(kind, why)
        connection.traffic.disconnects += kind not in ("reset", "eof")
        for index in (self.established, self.dialling):
            if connection.nid and index.get(connection.nid) is connection:
                del index[connection.nid]
        self.tracer.step(events.TeardownBegan(kind, why, peer=connection.peer, conn=connection.id))
        connection.lose_streams(why)
        if connection.transport is None:
            self.cleanup(connection)
        else:
            self.act(UnregisterTransport(connection.id))

    def cleanup(self, connection: Connection) -> None:
        """Forget a connection and tell the service, which cancels the peer's fetches."""
        if connection.reason is None:  # The reactor itself has failed, and is handing everything back.
            connection.lose_streams("the reactor stopped")
            return
        del self.connections[connection.id]
        if connection.nid:
            self.service.disconnected(connection.nid, connection.id, connection.link, connection.reason)
        self.tracer.emit(events.TeardownEnded(peer=connection.peer, conn=connection.id))

    # Input

    def _receive(self, connection: Connection, data: bytes) -> None:
        """Whatever a peer sends, the worst that it can do is lose this connection."""
        connection.received += len(data)
        connection.traffic.received_bytes += len(data)
        connection.last_read = self.clock.now
        try:
            if handshake := connection.handshake:
                if act := handshake.feed(data):
                    self.act(Send(connection.id, act))
                if not (handshake.done and handshake.remote):
                    return
                self._establish(connection, handshake.remote)
                data = handshake.leftover
            if connection.nid and connection.state == "established":
                self._receive_frames(connection, connection.nid, data)
        except HandshakeError as error:
            self.disconnect(connection, "handshake", str(error))
        except WireError as error:
            self.disconnect(connection, "misbehaviour", f"the peer misbehaved: {error}")
        except Exception as error:
            self.bug(connection, error)

    def bug(self, connection: Connection, error: Exception) -> None:
        self.disconnect(connection, "internal", describe_bug(error))

    def _receive_frames(self, connection: Connection, nid: NodeId, data: bytes) -> None:
        read, peer = self.tracer.cause, connection.peer
        for frame in connection.decoder.feed(data):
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

    def _receive_git(self, connection: Connection, nid: NodeId, frame: GitFrame) -> None:
        connection.traffic.received_git_bytes += len(frame.data)
        self.service.heard_from(nid)
        if stream := connection.streams.get(frame.stream):
            stream.deliver(frame.data)
            if stream.is_full:
                self._throttle(connection)
        else:
            self._decline("git frame", f"stream {frame.stream} is not open", connection.id)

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
            self._decline(frame.operation, f"stream {frame.target} is {state}", connection.id)

    def _serve(self, connection: Connection, nid: NodeId, stream_id: int) -> None:
        if is_git_stream_of(stream_id, connection.link):
            raise WireError(f"it opened stream {stream_id}, which is ours to open")
        timeout = self.service.fetch_options.timeout
        stream = Stream(stream_id, connection.id, connection.link, timeout, self._post, None)
        served = sum(other.role == "serve" for other in connection.streams.values())
        if served < MAX_SERVED_STREAMS and self.workers.submit(Task(nid, stream)):
            connection.add_stream(stream)
        else:
            self._decline("open", "too many fetches are waiting to be served", connection.id)
            connection.queue_control("close", stream_id)
            self._flush_soon(connection)

    def _end_stream(self, connection: Connection, stream: Stream, why: str) -> None:
        connection.remove_stream(stream, why)
        self._throttle(connection)

    # Back-pressure

    def _throttle(self, connection: Connection) -> None:
        """Read from a connection only while all its workers keep up."""
        transport, must_pause = (
            connection.transport,
            any(stream.is_full for stream in connection.streams.values()),
        )
        if transport and transport.paused != must_pause:
            transport.paused = must_pause
            state, why = (
                ("paused", "a worker is behind") if must_pause else ("resumed", "its workers caught up")
            )
            self.tracer.step(events.Throttled(state, why, peer=connection.peer, conn=connection.id))
            self.act(RegisterTransport(connection.id, transport))

    def _flush_soon(self, connection: Connection) -> None:
        """All that a turn has for one peer goes out in one write, at its end."""
        self._unflushed[connection.id] = connection

    def _watch_reader(self, connection: Connection) -> None:
        """The peer is not keeping up. Drop it if it falls too far behind, or has stopped reading."""
        conn = connection.id

        def look_again() -> None:
            self._watched.discard(conn)
            if (slow := self._live(conn)) and slow.queued:
                if self.clock.now - slow.last_written >= UNREAD_DEADLINE_MS:
                    self.disconnect(slow, "limit", "the peer has stopped reading")
                self._flush_soon(slow)

        if connection.queued > MAX_QUEUED_OUTPUT:
            self.disconnect(connection, "limit", f"the peer left {MAX_QUEUED_OUTPUT:,} messages unread")
        elif conn not in self._watched:
            self._watched.add(conn)
            self.clock.after(UNREAD_DEADLINE_MS, "deadline", look_again)

    def _live(self, conn: int) -> Connection | None:
        connection = self.connections.get(conn)
        return connection if connection and connection.state == "established" else None

    def _connection_of(self, stream: Stream) -> Connection | None:
        connection = self._live(stream.conn)
        return connection if connection and connection.has(stream) else None

    def _decline(self, what: str, why: str, conn: int) -> None:
        self.tracer.emit(events.WireDeclined(what, why, conn=conn))


def _describe(error: OSError | None) -> str:
    if isinstance(error, ConnectionResetError | BrokenPipeError):
        return "connection reset"
    text = str(error.strerror or error) if error else ""
    return text[:1].lower() + text[1:]
