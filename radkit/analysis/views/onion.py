"""One fetch in the layers of its node, which wrap each other like those of an onion.

`hops` gives its way through them, and the first hop that it missed. `custody` gives where it is now.
"""

from msgspec import Struct

from radkit.trace.state import Fetch, Move, NodeState

ROUTE = (
    ("FetcherState", "fetch sets the marker"),
    ("Service", "Io.Fetch goes into the outbox"),
    ("Wire", "takes Io.Fetch"),
    ("Wire", "puts a Task in the channel"),
    ("Worker", "takes the Task and runs the fetch"),
    ("Worker", "sends the TaskResult"),
    ("Wire", "takes the TaskResult"),
    ("Service", "fetched clears the marker"),
)
"""Layer and step."""

_SET, _OUTBOX, _DISPATCH, _CHANNEL, _WORKER, _RESULT, _RETURN, _CLEARED = range(len(ROUTE))
_HOP_OF_HOLDER = {"outbox": _OUTBOX, "channel": _CHANNEL, "worker": _WORKER, "result": _RESULT}
_HOP_BEFORE_LEAK = {"leak-1": _DISPATCH, "channel-full": _DISPATCH, "leak-2": _RETURN}


class Hop(Struct):
    layer: str
    step: str
    state: str = "pending"
    """`done`, `current`, `pending`, `missing` (where a marker leaked), `skipped` (the fetch ended another
    way) or `unknown` (the source did not see it)."""
    time: int | None = None
    seq: int = 0


def hops(fetch: Fetch) -> list[Hop]:
    """The hops of `ROUTE`, and one more if the fetch was ended by something other than its result."""
    route = [Hop(layer, step) for layer, step in ROUTE]
    reached = _mark_seen(route, fetch)
    if fetch.leak:
        reached = max(reached, _HOP_BEFORE_LEAK.get(fetch.leak.cause, reached))
    for hop in route[: reached + 1]:
        hop.state = "unknown" if hop.time is None else "done"
    ahead = route[reached + 1 :]

    if fetch.ended_at is not None:
        for hop in ahead:
            hop.state = "unknown" if fetch.ended_by == "unknown" or fetch.outcome == "success" else "skipped"
        _add_ending(route, fetch)
    elif fetch.unsure or _last_holder(fetch) == "unknown":
        for hop in ahead:
            hop.state = "unknown"
    elif fetch.holder == "teardown":
        route.append(Hop("Wire", "the teardown is to call cancel", "current"))
    elif fetch.holder and not fetch.leak:
        route[reached].state = "current"

    if fetch.leak and not fetch.unsure:
        missed = route[_CLEARED] if fetch.leak.cause not in _HOP_BEFORE_LEAK else route[reached + 1]
        missed.state, missed.time, missed.seq = "missing", fetch.leak.time, fetch.leak.seq
    return route


def _last_holder(fetch: Fetch) -> str:
    """For a leaked marker, the one before nobody."""
    return next((move.holder for move in reversed(fetch.moves) if move.holder != "nobody"), fetch.holder)


def _mark_seen(route: list[Hop], fetch: Fetch) -> int:
    """Note the time of each hop that was seen, and return the furthest; -1 if the fetch never started."""
    reached = -1 if fetch.started_at is None else _SET
    route[_SET].time, route[_SET].seq = fetch.started_at, fetch.seq
    for move in fetch.moves:
        index = _hop_of(move, reached)
        if index > reached:
            route[index].time, route[index].seq, reached = move.time, move.seq, index
    return reached


def _hop_of(move: Move, reached: int) -> int:
    if move.holder == "reactor":
        return {_OUTBOX: _DISPATCH, _WORKER: _RETURN, _RESULT: _RETURN}.get(reached, reached)
    return _HOP_OF_HOLDER.get(move.holder, reached)


def _add_ending(route: list[Hop], fetch: Fetch) -> None:
    if fetch.ended_by == "fetched":
        route[_CLEARED] = Hop(*ROUTE[_CLEARED], "done", fetch.ended_at, fetch.ended_seq)
        return
    steps = {
        "cancel": "cancel ends the fetch",
        "queue": "dequeue finds nothing left to do",
        "restart": "a restart forgets the fetch",
    }
    if step := steps.get(fetch.ended_by):
        route.append(Hop("FetcherState", step, "done", fetch.ended_at, fetch.ended_seq))


class Custody(Struct):
    """A marker beside all that could be holding it, each in a word or two. A leak leaves only the marker."""

    marker: str
    """Its holder, or `cleared`."""
    stream: str
    worker: str
    connection: str
    """The one that the fetch was sent on, whatever the peer has now."""
    session: str


def custody(node: NodeState, fetch: Fetch) -> Custody:
    connection, session = node.connections.get(fetch.conn), node.sessions.get(fetch.peer)
    streams = connection.streams.values() if connection else ()
    stream = next((stream for stream in streams if stream.fetch == fetch.id), None)
    worker = next((w for w in node.workers.values() if w.role and w.fetch == fetch.id), None)
    # An observer sees that some worker has the fetch, but not always which, nor on what stream.
    unseen = "unseen" if node.watched_through and fetch.ended_at is None and not fetch.leak else "none"
    gone = f"{fetch.conn} closed" if fetch.conn else unseen
    # A worker reports that it has the marker just before it reports the start of its task.
    no_worker = (
        "starting" if fetch.holder == "worker" and not (fetch.worker or node.watched_through) else unseen
    )
    return Custody(
        marker=fetch.holder if fetch.ended_at is None else "cleared",
        stream=f"{stream.id} open" if stream else unseen,
        worker=worker.thread if worker else no_worker,
        connection=f"{connection.id} {connection.state}" if connection else gone,
        session=f"{session.state} {session.link}" if session else "none",
    )
