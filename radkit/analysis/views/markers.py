"""Each repository's marker over time: who held it, from when until when."""

from collections import Counter
from itertools import pairwise
from math import inf
from typing import NamedTuple

from msgspec import Struct

from radkit.analysis.moments import Moment
from radkit.analysis.views.fetcher import fetch_row
from radkit.trace.events.fetcher import FetchQueued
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


class Instant(NamedTuple):
    """A simulated clock stands still during a turn, so the time alone does not give the order."""

    time: int
    node: str
    seq: float


class Holding(Struct):
    holder: str
    """A place that holds markers, `nobody`, `queued`, or `active` if the trace shows no places."""
    start: Instant
    end: Instant


class MarkerRow(Struct):
    node: str
    fetch: Fetch
    state: str
    """`queued`, or as in `views.FetchRow`."""
    holdings: list[Holding]


def marker_rows(moment: Moment, count: int) -> tuple[list[MarkerRow], int]:
    """Up to `count` fetches in the order in which they began, and how many more there are.

    Leaked markers are chosen first, then the other active ones, and then the latest.
    """
    fetches = [
        (node, fetch)
        for node in map(moment.node, moment.cast)
        for fetch in (*node.ended.values(), *node.active.values(), *node.queued.values())
        if fetch.ended_at is None or fetch.ended_at >= moment.since
    ]
    fetches.sort(key=lambda pair: (bool(pair[1].leak), bool(pair[1].holder), _began(pair[1])))
    # The model remembers when a fetch was queued, but not by which event.
    queued = {(e.node, e.fetch): e.seq for e in moment.events if type(e) is FetchQueued and not e.merged}
    rows = [
        _row(node, fetch, queued.get((node.id, fetch.id), fetch.seq), moment.now)
        for node, fetch in fetches[-count:]
    ]
    rows.sort(key=lambda row: (_began(row.fetch), row.fetch.id))
    return rows, len(fetches) - len(rows)


def _began(fetch: Fetch) -> int:
    return (fetch.started_at or 0) if fetch.queued_at is None else fetch.queued_at


def _row(node: NodeState, fetch: Fetch, queued_seq: int, now: int) -> MarkerRow:
    changes: list[tuple[str, Instant]] = []
    if fetch.queued_at is not None:
        changes.append(("queued", Instant(fetch.queued_at, node.id, queued_seq)))
    # The reactor has the marker in hand between any two holders, for microseconds.
    moves = [move for move in fetch.moves if move.holder != "reactor"]
    changes += [(move.holder, Instant(move.time, node.id, move.seq)) for move in moves]
    if not moves and (fetch.started_at is not None or not changes):
        changes.append(("active", Instant(fetch.started_at or 0, node.id, fetch.seq)))

    if fetch.ended_at is None:
        end = Instant(now, "~", inf)  # After every node's events.
    else:
        end = Instant(fetch.ended_at, node.id, fetch.ended_seq)
    holdings = [
        Holding(holder, start, stop) for (holder, start), (_, stop) in pairwise([*changes, ("", end)])
    ]
    state = "queued" if fetch.id in node.queued else fetch_row(node, fetch, now).state
    return MarkerRow(node.id, fetch, state, holdings)
