"""Each repository's marker over time: who held it, from when until when."""

from collections import Counter

from msgspec import Struct

from radkit.trace.state import Fetch, NodeState

_RANK = {"nobody": 4, "failed": 3, "teardown": 2, "worker": 1}
"""Which holder to show where several share one column of a picture."""


class Hold(Struct):
    fetch: int
    holder: str
    """A place that holds markers; or `failed`, for the instant at which a fetch ended without success."""
    start: int
    end: int


class Timeline(Struct):
    rid: str
    holder: str
    """Who holds the marker now; empty if the repository is free."""
    fetch: int
    """The active fetch, or else the latest."""
    queued: int
    waiters: int
    holds: list[Hold]
    seq: int


def timelines(node: NodeState, now: int) -> list[Timeline]:
    """One for each repository that has had a fetch: leaked ones first, then active ones, then the latest."""
    fetches: dict[str, list[Fetch]] = {}
    for fetch in (*node.queued.values(), *node.ended.values(), *node.active.values()):
        fetches[fetch.rid] = [*fetches.pop(fetch.rid, []), fetch]
    queued = Counter(fetch.rid for fetch in node.queued.values())
    waiters = Counter(waiter.rid for waiter in node.waiters.values())
    lines = []
    for rid, attempts in reversed(fetches.items()):
        latest = attempts[-1]
        holder = latest.holder if latest.id in node.active else ""
        holds = [hold for fetch in attempts for hold in _holds(fetch, now)]
        seq = latest.leak.seq if latest.leak else latest.ended_seq or latest.seq
        lines.append(Timeline(rid, holder, latest.id, queued[rid], waiters[rid], holds, seq))
    return sorted(lines, key=lambda line: line.holder != "nobody")


def _holds(fetch: Fetch, now: int) -> list[Hold]:
    if fetch.started_at is None:
        return []
    changes = [(move.time, move.holder) for move in fetch.moves] or [(fetch.started_at, "unknown")]
    end = now if fetch.ended_at is None else fetch.ended_at
    ends = [time for time, _ in changes[1:]] + [end]
    holds = [
        Hold(fetch.id, holder, start, until) for (start, holder), until in zip(changes, ends, strict=True)
    ]
    if fetch.ended_at is not None and fetch.outcome not in ("", "success"):
        holds.append(Hold(fetch.id, "failed", end, end))
    return holds


def columns_of(holds: list[Hold], start: int, end: int, count: int) -> list[str]:
    """The holder to show in each of `count` equal parts of a time. Nothing is too brief to show."""
    columns = [""] * count
    scale = count / max(end - start, 1)
    visible = (hold for hold in holds if hold.end >= start and hold.start <= end)
    for hold in sorted(visible, key=lambda hold: _RANK.get(hold.holder, 0)):
        first, last = (min(max(int((time - start) * scale), 0), count - 1) for time in (hold.start, hold.end))
        columns[first : last + 1] = [hold.holder] * (last + 1 - first)
    return columns
