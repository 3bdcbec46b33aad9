"""`Trace`: a recording, for use from Python.

trace = Trace.load("node.jsonl")
for finding in trace.findings():
    print(finding)
print(trace.filter("event=marker.*"))
"""

import weakref
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from itertools import compress, islice
from os import PathLike
from typing import Any, Self, overload

import msgspec

from radkit.analysis.causes import Chain, why
from radkit.analysis.checks import Finding, findings
from radkit.analysis.explain import Explanation, explain
from radkit.analysis.filter import parse
from radkit.analysis.history import MEMORY_EVENTS, History
from radkit.analysis.reasons import gravity
from radkit.analysis.sources import MemorySource, Source, Target, open_source
from radkit.protocol.errors import InvalidValueError
from radkit.trace.events import Event
from radkit.trace.file import Header
from radkit.trace.state import Checkpoint, Model
from radkit.trace.words import Names, counted

_LINES_SHOWN = 40


class Trace(Sequence[Event]):
    """A sequence of events that can say what they mean.

    Filtering or slicing gives a narrower view of the same recording. Its `model`, findings and causes still
    come from all of it, so hiding events never changes a verdict.
    """

    def __init__(self, events: Iterable[Event] | History = (), header: Header | None = None) -> None:
        if not isinstance(events, History):
            events = History(MemorySource(events, header), limit=None)
        self.history = events.catch_up()
        self._taken_at = events.source.now() or 0
        """A running node goes on, but its silence since this moment must not count against it."""
        self._span = range(events.start, events.end)
        self._positions: Sequence[int] = self._span

    @classmethod
    def load(cls, *targets: Target) -> Self:
        """Read trace files, a log of the reference, or what a running node has now (by its home or itself).

        Several are merged onto one timeline.
        """
        source = open_source(*targets)
        history = History(source, None if source.about.live else MEMORY_EVENTS)
        weakref.finalize(history, source.close)
        trace = cls(history)
        if source.about.live and not any(isinstance(target, Source) for target in targets):
            source.close()  # Or the node would go on sending to nobody.
        return trace

    @property
    def header(self) -> Header:
        return self.history.source.header

    @property
    def positions(self) -> Sequence[int]:
        """Where each of these events is in the `history`."""
        return self._positions

    @property
    def span(self) -> range:
        """The stretch of the `history` that this view covers, with whatever it hides."""
        return self._span

    @property
    def model(self) -> Model:
        """The state at the end."""
        return self.history.model

    @property
    def names(self) -> Names:
        return self.history.names

    def findings(self, healed: bool = False) -> list[Finding]:
        """What is wrong at the end. `healed` adds the leaks that were cleared before it."""
        return findings(self.model, self._now, healed)

    def explain(self, repo: object, node: str | None = None) -> Explanation:
        """Why a repository (id, prefix or name) is or is not up to date.

        Of several nodes it is the one named, or else the first on which the repository is behind.
        """
        explanations = explain(self.model, repo, node, self._now)
        if not explanations:
            raise InvalidValueError("the trace has no " + ("repository" if self.model.nodes else "events"))
        return max(explanations, key=lambda explanation: gravity(explanation.cause))

    def why(self, subject: Event | Finding | Explanation) -> Chain:
        """The causes that led to an event, a finding or an explanation."""
        before = self.history.position_at(subject.time + 1) if isinstance(subject, Event) else None
        position = self.history.position_of(subject.node, subject.seq, before)
        if position is None:
            position = self.history.position_of(subject.node, subject.seq)
        return Chain([], complete=False) if position is None else why(self.history, position)

    def state_after(self, index: int) -> Model:
        """The state just after `self[index]`."""
        return self.history.model_at(self._positions[index])

    def filter(self, wanted: str | type[Event] | Callable[[Event], bool]) -> Self:
        """The events that match a text in the filter language, are of a type, or pass a test."""
        if isinstance(wanted, str):
            now = self._now
            test = parse(wanted, names=self.names.by_id(), now=lambda: now).test
        elif isinstance(wanted, type):
            test = wanted.__instancecheck__
        else:
            test = wanted
        return self._view(array("q", compress(self._positions, map(test, self))), self._span)

    def counts(self) -> Counter[str]:
        """How many events there are of each name."""
        return Counter(event.name for event in self)

    def rows(self) -> list[dict[str, Any]]:
        """A flat dictionary for each event, as `pandas.DataFrame` and its like take them."""
        names = self.names
        return [
            {"event": event.name, "level": event.level, "says": names.say(event)}
            | msgspec.structs.asdict(event)
            for event in self
            if not isinstance(event, Checkpoint)
        ]

    def lines(self) -> Iterator[str]:
        """Each event in words, with its time in seconds and its node."""
        names = self.names
        for event in self:
            yield f"{event.time / 1e9:10.6f}  {names.alias(event.node)}  {event.name:<22} {names.say(event)}"

    def save(self, path: str | PathLike[str]) -> None:
        """Write these events as a trace file, gzipped if the name ends in `.gz`."""
        self.history.save(path, self._span.start, self._span.stop, positions=sorted(self._positions))

    def __len__(self) -> int:
        return len(self._positions)

    def __iter__(self) -> Iterator[Event]:
        positions = self._positions
        if isinstance(positions, range) and positions.step == 1:
            return self.history.events(positions.start, positions.stop)
        return map(self.history.__getitem__, positions)

    @overload
    def __getitem__(self, index: int) -> Event: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> Event | Self:
        if isinstance(index, slice):
            positions = self._positions[index]
            span = range(min(positions), max(positions) + 1) if positions else self._span[:0]
            return self._view(positions, span)
        return self.history[self._positions[index]]

    def __repr__(self) -> str:
        return f"<Trace of {counted(len(self), 'event')} from {self.history.source.about.title}>"

    def __str__(self) -> str:
        more = [f"… and {len(self) - _LINES_SHOWN:,} more"] if len(self) > _LINES_SHOWN else []
        return "\n".join([*islice(self.lines(), _LINES_SHOWN), *more])

    @property
    def _now(self) -> int:
        return max(self._taken_at, self.model.time)

    def _view(self, positions: Sequence[int], span: range) -> Self:
        view = copy(self)
        view._positions, view._span = positions, span
        return view
