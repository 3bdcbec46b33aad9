"""A node's state as the trace's model, taken from the live objects, so nothing is folded unwatched.

The fetcher only knows *that* a marker is set. Who holds it is found by looking in every place that can, which
is how a viewer that comes late still sees a leak whose events are long gone.

The live objects do not remember a marker's earlier holders, nor when a stream or a task began. Those count
from the checkpoint.
"""

from radkit.node.connection import Connection
from radkit.node.reactor.controller import Controller
from radkit.node.tasks import Task, TaskResult
from radkit.node.wire import Wire
from radkit.protocol.service import io
from radkit.protocol.service.service import Service
from radkit.protocol.service.session import Session
from radkit.protocol.worker import FetchRequest
from radkit.trace import state
from radkit.trace.bus import Bus
from radkit.trace.model.repositories import repository
from radkit.trace.model.rules import RULES

_UNHELD = (
    "The node looked in its outbox, task channel, workers, results and teardowns, and none has the marker. "
    "When and at which step it was lost is no longer among the node's recent events."
)
_IGNORED = "the connection is gone, and the session still says connected"


def checkpoint(wire: Wire, bus: Bus, controller: Controller) -> state.Checkpoint:
    """Call this on the reactor thread, between two commands or two turns, when no marker is in its hand."""
    node = _Survey(wire, bus, controller).node
    model = state.Model({node.id: node})
    return state.Checkpoint(model, observed=True, node=node.id, seq=node.seq, time=node.time, turn=node.turn)


class _Survey:
    def __init__(self, wire: Wire, bus: Bus, controller: Controller) -> None:
        self._wire, self._service = wire, wire.service
        config = wire.service.context.config.node
        # Workers go on meanwhile. With `seq` read first, whatever they do now is told again by a later event.
        self.node = state.NodeState(bus.node, config.alias, config.user_agent, seq=bus.seq, time=bus.now())
        self.node.reactor = state.Reactor(turn=bus.turn, rested=self.node.seq)
        self.node.pool_size = config.workers
        advertised_only = set(config.external_addresses) - set(config.listen)
        bound = wire.service.peers.own_addresses - advertised_only
        self.node.listening = sorted(str(address) for address in bound if address.port)
        with wire.workers.lock:
            self._waiting, self._running = list(wire.workers.lanes["fetch"]), dict(wire.workers.running)
        # A task leaves `running` only after its result is posted, so looking in this order misses none.
        self._results = [result for result, _ in list(controller.pending) if isinstance(result, TaskResult)]

        self._add_links()
        self._add_fetches()
        self._add_workers()
        _add_repositories(self.node, wire.service)

    def _instant(self, clock_ms: int) -> int:
        """A time on the service's clock, on the trace's."""
        return self.node.time - (self._wire.clock.now - clock_ms) * 1_000_000

    def _add_links(self) -> None:
        self.node.connections = {
            conn: self._connection(live) for conn, live in self._wire.connections.items()
        }
        self.node.sessions = {str(nid): self._session(live) for nid, live in self._service.sessions.items()}

    def _connection(self, live: Connection) -> state.Connection:
        connection = state.Connection(live.id, live.peer, live.link, str(live.address))
        if live.state in ("established", "closing"):
            connection.state = live.state
        connection.reason = live.reason.text if live.reason else ""
        connection.time = self._instant(live.opened_at)
        connection.received, connection.sent = live.received, live.sent
        connection.heard_at = self._instant(live.last_read) if live.received else None
        connection.paused = live.transport is not None and live.transport.paused
        for stream in live.streams.values():
            rid, fetch = (str(stream.request.rid), stream.request.id) if stream.request else ("", 0)
            connection.streams[stream.id] = state.Stream(
                stream.id, stream.role, rid, fetch, stream.received, stream.sent, self.node.time
            )
        return connection

    def _session(self, live: Session) -> state.Session:
        session = state.Session(str(live.nid), live.state, live.link, str(live.address), live.conn)
        session.persistent = live.nid in self._service.peers.persistent
        session.time, session.latency_ms = self._instant(live.entered), live.latency_ms
        if live.state == "disconnected":
            session.retry_at = self._instant(live.retry_at)
        if live.is_connected and live.conn not in self._wire.connections:
            session.lost = session.ignored = state.Note(_IGNORED, self.node.time, conn=live.conn)
        return session

    def _add_fetches(self) -> None:
        node, fetcher = self.node, self._service.fetcher
        holders = self._holders()
        for request in fetcher.state.active.values():
            node.active[request.id] = self._marker(request, holders.get(request.id))
        for queue in fetcher.state.queues.values():
            for request in queue.values():
                fetch = node.queued[request.id] = _fetch(request)
                fetch.queued_at = fetcher.state.since[request.id].time
                fetch.queue_reason, fetch.behind = fetcher.state.obstacle(request)
        for fetch_id, waiters in fetcher.waiters.items():
            for waiter in waiters:
                rid, peer = str(waiter.request.rid), str(waiter.request.remote)
                node.waiters[waiter.id] = state.Waiter(waiter.id, fetch_id, rid, peer, waiter.added.time)

    def _holders(self) -> dict[int, tuple[str, Task | None]]:
        """By fetch id. The places are in the marker's order, so if two have it the later counts."""
        outbox = (entry for entry, _ in self._service.outbox.entries if isinstance(entry, io.Fetch))
        holders: dict[int, tuple[str, Task | None]] = {entry.request.id: ("outbox", None) for entry in outbox}
        results = [result.task for result in self._results]
        for place, tasks in (("channel", self._waiting), ("worker", self._running), ("result", results)):
            holders |= {task.request.id: (place, task) for task in tasks if task.request}
        return holders

    def _marker(self, request: FetchRequest, held: tuple[str, Task | None] | None) -> state.Fetch:
        node, fetch = self.node, _fetch(request)
        closing = any(connection.state == "closing" for connection in node.connections_to(fetch.peer))
        fetch.holder, task = held or ("teardown" if closing else "nobody", None)
        fetch.started_at, fetch.moved_at = self._service.fetcher.state.since[request.id].time, node.time
        fetch.moves = [state.Move(fetch.holder, node.time, node.turn)]
        if fetch.holder == "nobody":
            fetch.leak = state.Leak("other", "proved", node.time, node.turn, evidence=_UNHELD)
        if task is not None:
            fetch.conn, fetch.stream, fetch.size = task.stream.conn, task.stream.id, task.stream.received
            fetch.worker = self._running.get(task, "")
            connection = node.connections.get(fetch.conn)
            if not fetch.size:
                fetch.moved_at = fetch.started_at
            elif connection and fetch.stream in connection.streams:
                fetch.moved_at = connection.heard_at  # Its stream has been silent for at least this long.
        return fetch

    def _add_workers(self) -> None:
        for task, thread in self._running.items():
            rid, fetch = (str(task.request.rid), task.request.id) if task.request else ("", 0)
            worker = state.Worker(thread, task.stream.role, str(task.remote), rid, fetch, time=self.node.time)
            self.node.workers[thread] = worker


def _fetch(request: FetchRequest) -> state.Fetch:
    fetch = state.Fetch(request.id, str(request.rid), str(request.remote), refs=len(request.refs or ()))
    fetch.timeout_ms = round(request.options.timeout * 1000)
    return fetch


def _add_repositories(node: state.NodeState, service: Service) -> None:
    context = service.context
    for report in service.reporter.latest.values():
        RULES[type(report)](node, report)
        repository(node, report.rid).stored = False  # That is for storage to say, below.
    for rid, info in (context.repos | context.private).items():
        known = repository(node, str(rid))
        known.stored, known.title = True, info.name
        known.public, known.namespaces = info.public, len(info.sigrefs)
    for rid, seeding in context.policies.seeding.items():
        known = repository(node, str(rid))
        known.policy, known.scope = seeding.policy, seeding.scope
    node.default_seeding, node.default_scope = context.policies.default.policy, context.policies.default.scope
    node.following = {str(nid): entry.policy for nid, entry in context.policies.following.items()}
    node.aliases = {str(nid): known.alias for nid, known in context.address_book.nodes.items() if known.alias}
