"""A trace in figures: how many events of each kind, how fetches ended, and how long things took."""

from collections import Counter
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Self

from msgspec import Struct

from radkit.trace.events import Event, fetcher, reactor, service
from radkit.trace.events.base import Gap


class Spread(Struct):
    """Durations, in nanoseconds."""

    count: int
    median_ns: int
    p99_ns: int
    longest_ns: int

    @classmethod
    def of(cls, durations: Sequence[int]) -> Self | None:
        ordered, count = sorted(durations), len(durations)
        return cls(count, ordered[count // 2], ordered[count * 99 // 100], ordered[-1]) if count else None


class Statistics(Struct):
    """Each table has the commonest first."""

    events: int
    lost: int
    first_ns: int | None
    last_ns: int | None
    by_event: dict[str, int]
    by_node: dict[str, int]
    outcomes: dict[str, int]
    """Of fetches: `success`, or the kind of failure."""
    skips: dict[str, int]
    """Why fetches were not started."""
    markers: Spread | None
    """From set to cleared."""
    turns: Spread | None


class _Tally:
    def __init__(self) -> None:
        self.lost = 0
        self.outcomes: Counter[str] = Counter()
        self.skips: Counter[str] = Counter()
        self.markers: list[int] = []
        self.turns: list[int] = []
        self._set_at: dict[tuple[str, int], int] = {}

    def take(self, event: Event) -> None:
        match event:
            case reactor.TurnEnded():
                self.turns.append(sum(event.steps_ns))
            case fetcher.MarkerSet():
                self._set_at[event.node, event.fetch] = event.time
            case fetcher.MarkerCleared() if (event.node, event.fetch) in self._set_at:
                self.markers.append(event.time - self._set_at.pop((event.node, event.fetch)))
            case service.FetchSucceeded():
                self.outcomes["success"] += 1
            case service.FetchFailed():
                self.outcomes[event.kind] += 1
            case service.FetchSkipped():
                self.skips[event.reason] += 1
            case Gap():
                self.lost += event.lost


_TALLIED = frozenset(
    {reactor.TurnEnded, fetcher.MarkerSet, fetcher.MarkerCleared, Gap}
    | {service.FetchSucceeded, service.FetchFailed, service.FetchSkipped}
)


def statistics(batches: Iterable[Sequence[Event]]) -> Statistics:
    names: Counter[str] = Counter()
    nodes: Counter[str] = Counter()
    tally, first, last = _Tally(), None, None
    for events in filter(None, batches):
        first, last = events[0].time if first is None else first, events[-1].time
        names.update(map(attrgetter("name"), events))
        nodes.update(map(attrgetter("node"), events))
        for event in events:
            if type(event) in _TALLIED:
                tally.take(event)
    by_event, by_node, outcomes, skips = (
        dict(c.most_common()) for c in (names, nodes, tally.outcomes, tally.skips)
    )
    markers, turns = Spread.of(tally.markers), Spread.of(tally.turns)
    return Statistics(
        names.total(), tally.lost, first, last, by_event, by_node, outcomes, skips, markers, turns
    )
