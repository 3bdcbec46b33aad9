"""`Figure`: a picture of a trace, which can also be scrubbed through, or kept up with a running node."""

from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Self

from msgspec import Struct

from radkit.analysis.sources import HasBus, Source, Target
from radkit.analysis.trace import Trace
from radkit.analysis.views.moments import Moment, last_moment
from radkit.lab import Outcome, Simulation
from radkit.notebook.picture import Picture
from radkit.protocol.errors import InvalidValueError
from radkit.trace.bus import Bus
from radkit.trace.events import Event

if TYPE_CHECKING:
    from radkit.notebook.live import Live
    from radkit.notebook.scrubber import Scrubber

Subject = Target | Trace | Simulation | Outcome
"""Whatever has events: a node, a home, a file, a trace, a simulation."""


class Panel(Struct, frozen=True):
    """One view, apart from any trace."""

    draw: Callable[[Picture, Moment], None]
    matters: Callable[[Event], bool]
    """Whether an event may change the drawing. A slider stops only at those."""


def trace_of(subjects: Sequence[Subject]) -> Trace:
    match subjects:
        case [Trace() as trace]:
            return trace
        case [Simulation() as simulation]:
            return simulation.trace()
        case [Outcome() as outcome]:
            return outcome.trace
    return Trace.load(*map(target_of, subjects))


def target_of(subject: Subject) -> Target:
    if isinstance(subject, Simulation | Outcome):
        return subject.events
    if isinstance(subject, str | PathLike | Source | Bus | HasBus | Trace):
        return subject
    if isinstance(subject, Iterable):
        events = list(subject)
        if all(isinstance(event, Event) for event in events):
            return events
    raise InvalidValueError(f"a view needs a node, a path, a trace or events, not {type(subject).__name__}")


def draw(panels: Sequence[Panel], moment: Moment) -> Picture:
    picture = Picture()
    for panel in panels:
        panel.draw(picture, moment)
    return picture


class Figure:
    """It shows its subjects as they were when it was made. `one + other` puts two views of them together."""

    def __init__(self, subjects: Sequence[Subject], trace: Trace, *panels: Panel) -> None:
        self._subjects, self._panels = subjects, panels
        self.trace = trace
        self.picture = draw(panels, last_moment(trace))

    def scrub(self) -> "Scrubber":
        """A slider over the recording. It runs in the browser alone, so it also works in the saved file."""
        from radkit.notebook.scrubber import Scrubber

        return Scrubber(self.trace, self._panels)

    def live(self) -> "Live":
        """Show the figure now, and keep it up with its running nodes until it is stopped."""
        from radkit.notebook.live import Live

        if any(isinstance(subject, Trace | Simulation | Outcome) for subject in self._subjects):
            raise InvalidValueError("only a running node or a growing file can be followed: use scrub()")
        return Live([target_of(subject) for subject in self._subjects], self._panels)

    def save(self, path: str | PathLike[str]) -> Self:
        """Write the picture as an SVG file."""
        self.picture.save(path)
        return self

    def __add__(self, other: "Figure") -> "Figure":
        if not isinstance(other, Figure):
            return NotImplemented
        if tuple(self._subjects) != tuple(other._subjects):
            raise InvalidValueError("only views of the same nodes or the same trace can be put together")
        return Figure(self._subjects, other.trace, *self._panels, *other._panels)

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return self.picture.bundle()

    def __repr__(self) -> str:
        return str(self.picture)
