"""A filter and a time range, applied to a stream of events that need not fit in memory."""

from collections.abc import Iterable, Sequence

from radkit.analysis.filter.matching import parse
from radkit.trace.events import Event
from radkit.trace.events.node import NodeStarted
from radkit.trace.events.service import NodeLearned, RepositoryKnown
from radkit.trace.state import Checkpoint, Model
from radkit.trace.words import Names

_NAMING = frozenset({NodeStarted, NodeLearned, RepositoryKnown, Checkpoint})


class Selection:
    """`since` and `until` are in nanoseconds of the trace's clock, and both belong to the range.

    Names are learnt from the events as they pass. Call `foresee` first if the end of the trace is known, so
    that a name also finds the events from before it was announced.
    """

    def __init__(self, text: str = "", *, since: int | None = None, until: int | None = None) -> None:
        self.since = since
        self.until = until
        self.names: dict[str, str] = {}
        self.foreseen: Model | None = None
        self.now = 0
        """The time from which ages count: the latest that is known."""
        self.filter = parse(text, names=self.names, now=lambda: self.now)

    def foresee(self, end: Model, now: int) -> None:
        self.names |= Names(end).by_id()
        self.foreseen, self.now = end, now

    def up_to_end(self, events: Sequence[Event]) -> Sequence[Event]:
        """The events that are not after the range."""
        until = self.until
        return events if until is None else [event for event in events if event.time <= until]

    def pick(self, events: Sequence[Event]) -> list[Event]:
        """The next batch's events that are in range and pass the filter. Checkpoints are left out."""
        events = list(events)  # A file's batch is decoded each time that it is looked at.
        if self.filter.uses_names:
            self._learn(event for event in events if type(event) in _NAMING)
        if events:
            self.now = max(self.now, events[-1].time)
        picked = [event for event in self.up_to_end(events) if type(event) is not Checkpoint]
        if (since := self.since) is not None:
            picked = [event for event in picked if event.time >= since]
        return list(filter(self.filter.test, picked)) if self.filter else picked

    def _learn(self, events: Iterable[Event]) -> None:
        for event in events:
            match event:
                case NodeStarted(alias=alias) if alias:
                    self.names[event.node] = alias
                case NodeLearned(alias=alias):
                    self.names[event.peer] = alias
                case RepositoryKnown(title=title):
                    self.names[event.rid] = title
                case Checkpoint(model=model):
                    self.names |= Names(model).by_id()
