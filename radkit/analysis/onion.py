"""The way of one fetch through the layers, hop by hop, and the first hop that it missed."""

from msgspec import Struct

from radkit.trace.state import Fetch, Move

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
