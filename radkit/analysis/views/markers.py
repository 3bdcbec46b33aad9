"""Markers over time, arranged in two ways.

`timelines` gives the inspector a strip for each repository, to scale. `marker_rows` gives a notebook a row
for each fetch, in the order of events.
"""

from collections import Counter
from itertools import pairwise
from math import inf
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from radkit.analysis.checks import Scene
from radkit.analysis.spans import Span, marker_span, queue_span
from radkit.analysis.views.fetcher import seq_of, state_of
from radkit.analysis.views.moments import Moment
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


def timelines(scene: Scene) -> list[Timeline]:
    """One for each repository that has had a fetch: those with an active one first, then the latest."""
    node = scene.node
    fetches: dict[str, list[Fetch]] = {}
    for fetch in (*node.queued.values(), *node.ended.values(), *node.active.values()):
        fetches[fetch.rid] = [*fetches.pop(fetch.rid, []), fetch]
    queued = Counter(fetch.rid for fetch in node.queued.values())
    waiters = Counter(waiter.rid for waiter in node.waiters.values())
    lines = []
    for rid, attempts in reversed(fetches.items()):
        latest = attempts[-1]
        holder = latest.holder if latest.id in node.active else ""
        holds = [hold for fetch in attempts for hold in _holds(fetch, scene.now)]
        lines.append(Timeline(rid, holder, latest.id, queued[rid], waiters[rid], holds, seq_of(latest)))
    return lines


def _holds(fetch: Fetch, now: int) -> list[Hold]:
    marker = marker_span(fetch, 0, now, with_reactor=True)
    if marker is None:
        return []
    holds = [Hold(fetch.id, span.name, span.start, span.end) for span in marker.children]
    holds = holds or [Hold(fetch.id, "unknown", marker.start, marker.end)]
    if marker.finished and fetch.outcome not in ("", "success"):
        holds.append(Hold(fetch.id, "failed", marker.end, marker.end))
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
    """As in `FetchRow`."""
    holdings: list[Holding]


def marker_rows(moment: Moment, count: int) -> tuple[list[MarkerRow], int]:
    """Up to `count` fetches in the order in which they began, and how many more there are.

    Leaked markers are chosen first, then the other active ones, and then the latest.
    """
    fetches = [
        (node, fetch)
        for node in map(moment.node, moment.node_ids)
        for fetch in (*node.ended.values(), *node.unfinished())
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
    """Each bar reaches to the next: the moment between two holders is not worth a step of the axis."""
    queue, marker = queue_span(fetch, 0, now), marker_span(fetch, 0, now)
    spans = [replace(queue, seq=queued_seq)] if queue else []
    if marker:
        spans += marker.children or [replace(marker, name="active")]
    spans = spans or [Span("queued", 0, now, seq=fetch.seq)]  # The source does not say since when.
    instants = [Instant(span.start, node.id, span.seq) for span in spans]
    if fetch.ended_at is None:
        instants.append(Instant(now, "~", inf))  # After every node's events.
    else:
        instants.append(Instant(fetch.ended_at, node.id, fetch.ended_seq))
    holdings = [Holding(span.name, *ends) for span, ends in zip(spans, pairwise(instants), strict=True)]
    return MarkerRow(node.id, fetch, state_of(node, fetch, now), holdings)
