"""Rows for the panes of a view, worked out from a node's state, so that views only have to draw.

Ids are in full; `Names` shortens them. Texts are harmless to print. `msgspec.to_builtins` gives JSON.
"""

from msgspec import Struct

from radkit.analysis.checks.finding import Scene
from radkit.analysis.checks.pace import lagging_turns, rate, recent_spin, slowness
from radkit.analysis.checks.sessions import compare, established_connections
from radkit.analysis.checks.waiting import is_stranded
from radkit.trace.model.reactor import SECOND_NS
from radkit.trace.state import Connection, Fetch, NodeState, Second, Session, SlowTurn, Waiter
from radkit.trace.words import Names, harmless

HISTORY_SECONDS = 60


class PeerRow(Struct):
    """The service's belief about a peer beside the wire's knowledge. Either may be empty."""

    peer: str
    address: str
    session: str
    session_link: str
    persistent: bool
    conn: int
    wire: str
    wire_link: str
    received: int
    sent: int
    streams: int
    silent_ns: int | None
    """Since the last byte came."""
    ended: bool
    latency_ms: int | None
    retry_in_ns: int | None
    reason: str
    mismatch: str
    """How the two disagree; empty if they do not."""
    seq: int


class FetchRow(Struct):
    id: int
    rid: str
    peer: str
    trigger: str
    state: str
    """`running`, `slow`, `leaked` or `unknown` while active; then its outcome."""
    holder: str
    worker: str
    conn: int
    stream: int
    stage: str
    size: int
    objects: int
    total: int
    rate: float
    """Bytes a second."""
    age_ns: int
    """How long it has been, or was, active."""
    left_ns: int | None
    """Until it times out, if the peer stays silent."""
    queued: int
    waiters: int
    reason: str
    seq: int


class QueueRow(Struct):
    id: int
    rid: str
    peer: str
    trigger: str
    reason: str
    """`repository-busy`, `peer-busy`, or `nothing` if it could start."""
    behind: int
    behind_rid: str
    behind_leaked: bool
    age_ns: int
    waiters: int
    seq: int


class WaiterRow(Struct):
    id: int
    fetch: int
    rid: str
    peer: str
    state: str
    """`waiting`, `stranded`, `left`, or the answer that it got."""
    age_ns: int
    seq: int


class WorkerRow(Struct):
    thread: str
    role: str
    """`fetch`, `serve` or `idle`."""
    rid: str
    peer: str
    fetch: int
    stage: str
    size: int
    age_ns: int
    tasks: int
    seq: int


class ReactorHealth(Struct):
    state: str
    """`idle`, `healthy`, `slow`, `spinning`, `stopped`, or `unknown` if the source shows no turns."""
    turn: int
    turns_per_second: float
    busy: float
    """The share of the last seconds that was spent in turns, from 0 to 1."""
    seconds: list[Second]
    """Each of the last sixty, oldest first."""
    slow: list[SlowTurn]


def peers(node: NodeState, now: int) -> list[PeerRow]:
    """A row for each session, and for each connection that no session accounts for."""
    scene, established = Scene(node, Names(), now), established_connections(node)
    pairs: list[tuple[Session | None, Connection | None]] = [
        (session, established.get(peer) or node.connections.get(session.conn))
        for peer, session in node.sessions.items()
    ]
    shown = {connection.id for _, connection in pairs if connection}
    pairs += [(None, connection) for connection in node.connections.values() if connection.id not in shown]
    return [_peer_row(scene, session, connection) for session, connection in pairs]


def _peer_row(scene: Scene, session: Session | None, connection: Connection | None) -> PeerRow:
    mismatch = compare(
        scene, session, connection if connection and connection.state == "established" else None
    )
    belief, fact = session or Session("", state=""), connection or Connection(0, state="")
    if scene.node.watched_through == "socket":  # It reports sessions, from which the rest is only guessed.
        fact = Connection(0, fact.peer, address=fact.address, state="unknown")
    return PeerRow(
        peer=belief.peer or fact.peer,
        address=harmless(fact.address or belief.address),
        session=harmless(belief.state),
        session_link=harmless(belief.link),
        persistent=belief.persistent,
        conn=fact.id,
        wire=harmless(fact.state),
        wire_link=harmless(fact.link),
        received=fact.received,
        sent=fact.sent,
        streams=len(fact.streams),
        silent_ns=None if fact.heard_at is None else scene.now - fact.heard_at,
        ended=fact.ended,
        latency_ms=belief.latency_ms,
        retry_in_ns=None if belief.retry_at is None else max(belief.retry_at - scene.now, 0),
        reason=harmless(fact.reason or belief.reason),
        mismatch=harmless(mismatch.evidence) if mismatch else "",
        seq=mismatch.seq if mismatch else belief.seq or fact.seq,
    )


def fetches(node: NodeState, now: int) -> list[FetchRow]:
    """The active fetches, leaked ones first, and then the ended ones, newest first."""
    active = sorted(node.active.values(), key=lambda fetch: fetch.leak is None)
    return [fetch_row(node, fetch, now) for fetch in (*active, *reversed(node.ended.values()))]


def fetch_row(node: NodeState, fetch: Fetch, now: int) -> FetchRow:
    over = fetch.ended_at is not None
    timed = fetch.holder == "worker" and fetch.timeout_ms and fetch.moved_at is not None
    deadline = (fetch.moved_at or 0) + fetch.timeout_ms * 1_000_000
    return FetchRow(
        id=fetch.id,
        rid=fetch.rid,
        peer=fetch.peer,
        trigger=harmless(fetch.trigger),
        state=harmless(_state_of(node, fetch, now)),
        holder=harmless(fetch.holder),
        worker=harmless(fetch.worker),
        conn=fetch.conn,
        stream=fetch.stream,
        stage=harmless(fetch.stage),
        size=fetch.size,
        objects=fetch.objects,
        total=fetch.total,
        rate=rate(fetch, now),
        age_ns=0 if fetch.started_at is None else ((fetch.ended_at or 0) if over else now) - fetch.started_at,
        left_ns=max(deadline - now, 0) if timed else None,
        queued=0 if over else sum(other.rid == fetch.rid for other in node.queued.values()),
        waiters=0 if over else _waiters_of(node, fetch),
        reason=harmless(fetch.reason),
        seq=fetch.leak.seq if fetch.leak else fetch.ended_seq or fetch.seq,
    )


def _state_of(node: NodeState, fetch: Fetch, now: int) -> str:
    if fetch.ended_at is not None:
        outcome = fetch.outcome or ("cancelled" if fetch.ended_by == "cancel" else "ended")
        return "healed" if fetch.leak else outcome
    if fetch.unsure or fetch.doubt:
        return "unknown"
    if fetch.leak:
        return "leaked"
    return "slow" if slowness(node, fetch, now) else "running"


def _waiters_of(node: NodeState, fetch: Fetch) -> int:
    return sum(waiter.fetch == fetch.id for waiter in node.waiters.values())


def obstacle(node: NodeState, fetch: Fetch) -> tuple[str, Fetch | None]:
    """What a queued fetch waits for now, which may not be what it was first queued behind."""
    if marker := node.marker(fetch.rid):
        return "repository-busy", marker
    other = next((active for active in node.active.values() if active.peer == fetch.peer), None)
    return "peer-busy" if other else "nothing", other


def queue(node: NodeState, now: int) -> list[QueueRow]:
    return [_queue_row(node, fetch, now) for fetch in node.queued.values()]


def _queue_row(node: NodeState, fetch: Fetch, now: int) -> QueueRow:
    reason, ahead = obstacle(node, fetch)
    return QueueRow(
        id=fetch.id,
        rid=fetch.rid,
        peer=fetch.peer,
        trigger=harmless(fetch.trigger),
        reason=reason,
        behind=ahead.id if ahead else 0,
        behind_rid=ahead.rid if ahead else "",
        behind_leaked=bool(ahead and ahead.leak),
        age_ns=0 if fetch.queued_at is None else now - fetch.queued_at,
        waiters=_waiters_of(node, fetch),
        seq=fetch.seq,
    )


def waiters(node: NodeState, now: int) -> list[WaiterRow]:
    """Those who still wait, and then the latest of those who no longer do."""
    scene = Scene(node, Names(), now)
    return [_waiter_row(scene, waiter) for waiter in (*node.waiters.values(), *reversed(node.answered))]


def _waiter_row(scene: Scene, waiter: Waiter) -> WaiterRow:
    fetch = scene.node.fetch(waiter.fetch)
    ahead = obstacle(scene.node, fetch)[1] if fetch and fetch.id in scene.node.queued else fetch
    stranded = not scene.node.unsure and (is_stranded(scene, waiter) or bool(ahead and ahead.leak))
    state = harmless(waiter.outcome) or ("stranded" if stranded else "waiting")
    until = scene.now if waiter.ended_at is None else waiter.ended_at
    return WaiterRow(waiter.id, waiter.fetch, waiter.rid, waiter.peer, state, until - waiter.time, waiter.seq)


def workers(node: NodeState, now: int) -> list[WorkerRow]:
    """Every worker that has been seen at work. `node.pool_size` says how many there may be."""
    return [
        WorkerRow(
            thread=harmless(worker.thread),
            role=harmless(worker.role) or "idle",
            rid=worker.rid,
            peer=worker.peer,
            fetch=worker.fetch,
            stage=harmless(worker.stage),
            size=worker.size,
            age_ns=now - worker.time,
            tasks=worker.tasks,
            seq=worker.seq,
        )
        for worker in sorted(node.workers.values(), key=lambda worker: (len(worker.thread), worker.thread))
    ]


def reactor(node: NodeState, now: int) -> ReactorHealth:
    stats = node.reactor
    seen = {second.time // SECOND_NS: second for second in stats.seconds}
    present = now // SECOND_NS
    numbers = range(present - HISTORY_SECONDS + 1, present + 1)
    seconds = [seen.get(number) or Second(number * SECOND_NS) for number in numbers]
    latest = seconds[-3:]
    span_ns = max(now - max(latest[0].time, node.started_at or 0), SECOND_NS)
    turns = sum(second.turns for second in latest)
    busy = min(sum(second.busy_ns for second in latest) / span_ns, 1.0)
    state = _reactor_state(node, now, turns)
    return ReactorHealth(state, stats.turn, turns * SECOND_NS / span_ns, busy, seconds, list(stats.slow))


def _reactor_state(node: NodeState, now: int, recent_turns: int) -> str:
    if not node.running:
        return "stopped"
    if recent_spin(node, now):
        return "spinning"
    if lagging_turns(node, now):
        return "slow"
    if node.watched_through:
        return "unknown"
    return "healthy" if recent_turns else "idle"
