"""The one interface to everything that events come from.

A source is polled and has no thread of its own. It gives each node's events in order, on one timeline.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Self

from msgspec import Struct

from radkit.protocol.errors import RadkitError
from radkit.trace.events import Event
from radkit.trace.file import Header
from radkit.trace.state import Checkpoint

POLL_SECONDS = 0.05


class SourceError(RadkitError):
    """A source cannot be opened or read."""


class NoNodeError(SourceError):
    """No node is running where one was looked for."""


class About(Struct, frozen=True):
    """What a source is, for a view to show."""

    kind: str
    """`node`, `file`, `merged`, `memory`, `simulation`, `reference-socket` or `reference-log`."""
    title: str
    live: bool = False
    """Whether more may come, without end."""
    blind: tuple[str, ...] = ()
    """What it cannot know, a sentence each."""
    home: str = ""
    """The home of the running node, if there is one."""


class Source(ABC):
    about: About
    header: Header
    caught_up = False
    """Whether it has given everything up to the present, which is enough to judge by."""
    ended = False
    """Whether it has given all that it ever will."""
    status = ""
    """Anything unusual about it just now, in words."""

    @property
    def is_behind(self) -> bool:
        """Whether some of the past is still to come."""
        return not (self.caught_up or self.ended)

    @abstractmethod
    def read(self, timeout: float = 0.0) -> Sequence[Event]:
        """The next events. None if there are none within `timeout` seconds."""

    def now(self) -> int | None:
        """The present, on the trace's clock, if the source is in touch with a running node."""
        return None

    def homes(self) -> dict[str, Path]:
        """By node, the home of each running radkit node behind it. Those can be given commands."""
        return {}

    def close(self) -> None:  # noqa: B027 - Not every source holds something.
        """Let go of the file or socket."""

    def batches(self, follow: bool = False) -> Iterator[Sequence[Event]]:
        """Everything up to the present or, with `follow`, to the end. Nothing is kept."""
        while not (self.ended or (self.caught_up and not follow)):
            if batch := self.read(POLL_SECONDS):
                yield batch

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class CheckpointPlacer:
    """Puts a node's checkpoint at its `seq`: after the recent past, where it settles any earlier gap."""

    def __init__(self) -> None:
        self.seq = 0
        self.held: Checkpoint | None = None

    def place(self, events: Iterable[Event]) -> list[Event]:
        placed: list[Event] = []
        for event in events:
            if type(event) is Checkpoint:
                self.held = event
            elif not 0 < event.seq <= self.seq:  # After attaching again, the ring repeats what we have.
                if self.held and self.held.seq < event.seq:
                    placed.append(self.held)
                    self.held = None
                placed.append(event)
                self.seq = event.seq or self.seq
        if self.held and self.held.seq <= self.seq:
            placed.append(self.held)
            self.held = None
        return placed
