"""`Wire`: the reactor's handler, and the only place where the service meets sockets and workers.

    reactions -> frames -> service.received        the service's outbox -> actions
    Io.Fetch -> Task                                TaskResult -> service.fetched
    a connection's end -> service.disconnected -> cancel

A marker passes through here twice, in `dispatch` and in `worker_result`. Both can find that the connection
has gone, and neither may then just return: every path out of them gives the marker to somebody.

The `Switchboard` brings connections up, and the `Multiplexer` sorts the frames on them.
"""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import count

from radkit.control.replies import PeerMetrics
from radkit.node.bugs import describe_bug
from radkit.node.connection import Connection, describe
from radkit.node.dialler import Dialled, Dialler
from radkit.node.disk import Disk, DiskAnswer
from radkit.node.handle import Abandon, Query, Request
from radkit.node.multiplexer import Multiplexer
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
    Send,
    SetTimer,
    Transport,
    TransportReaction,
    UnregisterListener,
    UnregisterTransport,
)
from radkit.node.scout import Scout
from radkit.node.stream import Post, Stream, StreamDrained, StreamOutput
from radkit.node.switchboard import Switchboard
from radkit.node.tasks import Task, TaskChannel, TaskResult
from radkit.protocol.address import Address
from radkit.protocol.ids import NodeId
from radkit.protocol.service import io
from radkit.protocol.service.service import Service
from radkit.protocol.service.session import DisconnectKind, DisconnectReason
from radkit.protocol.wire.errors import HandshakeError, WireError
from radkit.protocol.wire.handshake import Handshake
from radkit.protocol.worker import FetchError, FetchRequest, Served
from radkit.trace.events import wire as events
from radkit.trace.events.fetcher import MarkerMoved
from radkit.trace.events.node import Problem

ACCEPT_PAUSE_MS = 1_000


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
        scout: Scout | None = None,
    ) -> None:
        """`post` is the controller's `send`, and `wall_clock` gives milliseconds since 1970."""
        super().__init__()
        self.service = service
        self.tracer = service.tracer
        self.clock = service.context.clock
        self.workers = workers
        self.scout = scout
        self.connections: dict[int, Connection] = {}
        """By id, which is also the token that the reactor knows the connection's transport by."""
        self.established: dict[NodeId, Connection] = {}
        self.traffic: dict[NodeId, PeerMetrics] = {}
        self.post = post
        self.tokens = count(1)
        self.switchboard = Switchboard(self, dialler)
        self.multiplexer = Multiplexer(self)
        self._disk = disk
        self._wall_clock = wall_clock
        self._causes: deque[int] = deque()
        """One for each of `actions`."""
        self._unflushed: dict[int, Connection] = {}
        """Connections that may have something to write at the end of this turn."""

    def listen(self, listener: Listener, address: Address) -> None:
        self.tracer.emit(events.Listening(str(address)))
        self.service.peers.own_addresses.add(address)
        self.act(RegisterListener(next(self.tokens), listener))

    # What the reactor tells us

    def tick(self, now_ms: int) -> None:
        self.service.tick(now_ms, self._wall_clock())

    def timer_reacted(self) -> None:
        self.service.wake()

    def listener_reacted(self, token: int, reaction: ListenerReaction) -> None:
        if isinstance(reaction, Accepted):
            self.switchboard.accept(reaction)
        else:  # The listener stays ready, so the loop would spin if it stayed registered.
            self.tracer.step(Problem("listener", f"cannot accept a connection: {describe(reaction.error)}"))
            self.act(UnregisterListener(token))

    def transport_reacted(self, token: int, reaction: TransportReaction) -> None:
        connection = self.connections[token]
        if connection.state == "closing":
            return
        match reaction:
            case Received():
                self._receive(connection, reaction.data)
            case Drained():
                self._unflushed[token] = connection
            case Ended(error=OSError() as error):
                self.disconnect(connection, "reset", describe(error))
            case Ended():
                self.disconnect(connection, "eof", "the peer closed the connection")

    def handle_command(self, command: object) -> None:
        match command:
            case StreamOutput():
                self.multiplexer.send(command)
            case TaskResult():
                self.worker_result(command)
            case DiskAnswer(asked, answer, policies):
                self.service.disk_answered(asked, answer, policies)
            case Request(request, reply):
                self.service.callers.handle(request, reply)
            case StreamDrained(stream):
                if connection := self.live(stream.conn):
                    self.multiplexer.throttle(connection)
            case Dialled():
                self.switchboard.dialled(command)
            case Abandon(reply):
                self.service.callers.abandon(reply)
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
        """Empty the service's outbox, our own actions, and what connections have queued.

        Each of the three can give the others more to do, so go round until all are empty.
        """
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
                    self.multiplexer.watch_reader(connection)

    def _carry_out(self, request: io.Io) -> None:
        match request:
            case io.Write():
                if connection := self.live(request.conn):
                    connection.queue_messages(request.messages)
                    self.flush_soon(connection)
                else:
                    self.decline(f"{len(request.messages)} message(s)", "no such connection", request.conn)
            case io.Fetch():
                self.dispatch(request)
            case io.Disk():
                self._disk.submit(request, self.tracer.cause)
            case io.Wakeup():
                self.act(SetTimer(request.delay_ms))
            case io.Connect():
                self.switchboard.dial(request.peer)
            case io.Disconnect():
                if connection := self.connections.get(request.conn):
                    self.disconnect(connection, request.reason.kind, request.reason.text)
                else:
                    self.decline("disconnect", "no such connection", request.conn)

    # The marker's way out, and its way home

    def dispatch(self, fetch: io.Fetch) -> None:
        """Turn `Io.Fetch` into a task on a new stream."""
        request, connection = fetch.request, self.live(fetch.conn)
        if connection is None:
            self.fetch_without_connection(request)
            return
        stream_id, timeout = connection.next_stream_id(), request.options.timeout
        stream = Stream(stream_id, connection.id, connection.link, timeout, self.post, request)
        if self.workers.submit(Task(request.remote, stream)):
            connection.add_stream(stream)
            self.flush_soon(connection)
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
        connection = self.live(stream.conn)
        if connection is None:
            self.result_without_connection(done)
            return
        self.multiplexer.close(connection, stream)
        self.report(done)

    def result_without_connection(self, done: TaskResult) -> None:
        """To drop the result here, trusting that `cancel` has run or will, is Leak 2."""
        self.report(done)

    def report(self, done: TaskResult) -> None:
        if done.task.request and not isinstance(done.result, Served):
            self.service.fetched(done.task.request, done.result)

    # A connection's end

    def disconnect(self, connection: Connection, kind: DisconnectKind, why: str) -> None:
        """Begin the teardown. It ends in `cleanup`, once the reactor has handed the transport back."""
        if connection.state == "closing":
            return
        connection.state, connection.reason = "closing", DisconnectReason(kind, why)
        connection.traffic.disconnects += kind not in ("reset", "eof")  # It counts only our own decisions.
        self.switchboard.release(connection)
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
            if connection.handshake:
                data = self.switchboard.continue_handshake(connection, connection.handshake, data)
            if connection.nid and connection.state == "established":
                self.multiplexer.receive_frames(connection, connection.nid, data)
        except HandshakeError as error:
            self.disconnect(connection, "handshake", str(error))
        except WireError as error:
            self.disconnect(connection, "misbehaviour", f"the peer misbehaved: {error}")
        except Exception as error:
            self.bug(connection, error)

    def new_handshake(self, remote: NodeId | None) -> Handshake:
        """`remote` is whom we dialled, or `None` if the peer dialled us."""
        context = self.service.context
        return Handshake(context.signer, context.randomness.randbytes(32), remote)

    def bug(self, connection: Connection, error: Exception) -> None:
        """Our own code failed on a peer's input. That costs the connection, and not the node."""
        self.disconnect(connection, "internal", describe_bug(error))

    # For the switchboard and the multiplexer too

    def flush_soon(self, connection: Connection) -> None:
        """All that a turn has for one peer goes out in one write, at its end."""
        self._unflushed[connection.id] = connection

    def live(self, conn: int) -> Connection | None:
        """The connection with this id, if its handshake has ended and its teardown has not begun."""
        connection = self.connections.get(conn)
        return connection if connection and connection.state == "established" else None

    def decline(self, what: str, why: str, conn: int) -> None:
        self.tracer.emit(events.WireDeclined(what, why, conn=conn))
