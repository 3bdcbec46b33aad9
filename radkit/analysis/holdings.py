"""Who held each marker from when to when, as a timeline shows it."""

from itertools import pairwise
from math import inf
from typing import NamedTuple

from msgspec import Struct

from radkit.analysis.moments import Moment
from radkit.analysis.views import fetch_row
from radkit.trace.events.fetcher import FetchQueued
from radkit.trace.state import Fetch, NodeState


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
