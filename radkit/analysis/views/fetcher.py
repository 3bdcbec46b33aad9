"""Rows for a node's fetches, its queue, and the callers that wait for either."""

from msgspec import Struct

from radkit.analysis.checks import Scene
from radkit.analysis.checks.pace import age, rate, slowness
from radkit.analysis.checks.waiting import is_stranded, obstacle
from radkit.trace.state import Fetch, NodeState, Waiter
from radkit.trace.words import harmless


class FetchRow(Struct):
    id: int
    rid: str
    peer: str
    trigger: str
    state: str
    """`running`, `slow`, `leaked` or `unknown` while active; before that `queued`, and then its outcome."""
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


def fetch_rows(scene: Scene) -> list[FetchRow]:
    """The active fetches, and then the ended ones, newest first."""
    ended = reversed(scene.node.ended.values())
    return active_rows(scene) + [_fetch_row(scene.node, fetch, scene.now) for fetch in ended]


def active_rows(scene: Scene) -> list[FetchRow]:
    """Leaked ones first."""
    active = sorted(scene.node.active.values(), key=lambda fetch: fetch.leak is None)
    return [_fetch_row(scene.node, fetch, scene.now) for fetch in active]


def _fetch_row(node: NodeState, fetch: Fetch, now: int) -> FetchRow:
    over = fetch.ended_at is not None
    timed = fetch.holder == "worker" and fetch.timeout_ms and fetch.moved_at is not None
    deadline = (fetch.moved_at or 0) + fetch.timeout_ms * 1_000_000
    return FetchRow(
        id=fetch.id,
        rid=fetch.rid,
        peer=fetch.peer,
        trigger=harmless(fetch.trigger),
        state=state_of(node, fetch, now),
        holder=harmless(fetch.holder),
        worker=harmless(fetch.worker),
        conn=fetch.conn,
        stream=fetch.stream,
        stage=harmless(fetch.stage),
        size=fetch.size,
        objects=fetch.objects,
        total=fetch.total,
        rate=rate(fetch, now),
        age_ns=age(fetch, now),
        left_ns=max(deadline - now, 0) if timed else None,
        queued=0 if over else sum(other.rid == fetch.rid for other in node.queued.values()),
        waiters=0 if over else _waiters_of(node, fetch),
        reason=harmless(fetch.reason),
        seq=seq_of(fetch),
    )


def seq_of(fetch: Fetch) -> int:
    """The event from which to ask "why?" about a fetch."""
    return fetch.leak.seq if fetch.leak else fetch.ended_seq or fetch.seq


def state_of(node: NodeState, fetch: Fetch, now: int) -> str:
    if fetch.id in node.queued:
        return "queued"
    if fetch.ended_at is not None:
        outcome = harmless(fetch.outcome) or ("cancelled" if fetch.ended_by == "cancel" else "ended")
        return "healed" if fetch.leak else outcome
    if fetch.unsure or fetch.doubt:
        return "unknown"
    if fetch.leak:
        return "leaked"
    return "slow" if slowness(node, fetch, now) else "running"


def _waiters_of(node: NodeState, fetch: Fetch) -> int:
    return sum(waiter.fetch == fetch.id for waiter in node.waiters.values())


def queue_rows(scene: Scene) -> list[QueueRow]:
    return [_queue_row(scene.node, fetch, scene.now) for fetch in scene.node.queued.values()]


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


def waiter_rows(scene: Scene) -> list[WaiterRow]:
    """Those who still wait, and then the latest of those who no longer do."""
    node = scene.node
    return [_waiter_row(scene, waiter) for waiter in (*node.waiters.values(), *reversed(node.answered))]


def _waiter_row(scene: Scene, waiter: Waiter) -> WaiterRow:
    fetch = scene.node.fetch(waiter.fetch)
    ahead = obstacle(scene.node, fetch)[1] if fetch and fetch.id in scene.node.queued else fetch
    stranded = not scene.node.unsure and (is_stranded(scene, waiter) or bool(ahead and ahead.leak))
    state = harmless(waiter.outcome) or ("stranded" if stranded else "waiting")
    until = scene.now if waiter.ended_at is None else waiter.ended_at
    return WaiterRow(waiter.id, waiter.fetch, waiter.rid, waiter.peer, state, until - waiter.time, waiter.seq)
