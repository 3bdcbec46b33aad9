"""The one interface to everything that events come from, and the sources that live in this process.

A source is polled and has no thread of its own. It gives each node's events in order, on one timeline.
"""

import heapq
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from operator import attrgetter
from typing import Self

from msgspec import Struct

from radkit.protocol.errors import RadkitError
from radkit.trace.bus import Bus
from radkit.trace.events import Event
from radkit.trace.events.base import Gap
from radkit.trace.file import Header
from radkit.trace.state import Checkpoint

BATCH_EVENTS = 5_000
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

    @abstractmethod
    def read(self, timeout: float = 0.0) -> Sequence[Event]:
        """The next events. None if there are none within `timeout` seconds."""

    def now(self) -> int | None:
        """The present, on the trace's clock, if the source is in touch with a running node."""
        return None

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


class MemorySource(Source):
    """Events that are already at hand, such as a simulation's."""

    def __init__(self, events: Iterable[Event], header: Header | None = None) -> None:
        self.header = header or Header()
        simulated = self.header.source == "simulation"
        kind, title = ("simulation", "a simulation") if simulated else ("memory", "events in memory")
        self.about = About(kind, title, blind=self.header.blind)
        self._events = iter(events)

    def read(self, timeout: float = 0.0) -> Sequence[Event]:
        batch = list(islice(self._events, BATCH_EVENTS))
        self.caught_up = self.ended = len(batch) < BATCH_EVENTS
        return batch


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


class BusSource(Source):
    """The rings of nodes in this process. Several buses must share a clock, as in a simulation.

    `checkpoint` asks a single node for its state, at the start and after each gap.
    """

    def __init__(
        self, *buses: Bus, checkpoint: Callable[[], Checkpoint] | None = None, header: Header | None = None
    ) -> None:
        first = buses[0]
        self.header = header or Header(node=first.node if len(buses) == 1 else "", origin_ns=first.origin_ns)
        kind = "simulation" if self.header.source == "simulation" else "node"
        self.about = About(
            kind, "a node in this process" if len(buses) == 1 else "nodes in this process", True
        )
        self._rings = [(bus, CheckpointPlacer()) for bus in buses]
        self._checkpoint = checkpoint

    def read(self, timeout: float = 0.0) -> Sequence[Event]:
        if timeout and self.caught_up and all(bus.seq == placer.seq for bus, placer in self._rings):
            time.sleep(min(timeout, POLL_SECONDS))  # The ring wakes nobody; that is why it costs so little.
        batches = [self._read_ring(bus, placer) for bus, placer in self._rings]
        self.caught_up = True
        return batches[0] if len(batches) == 1 else list(heapq.merge(*batches, key=attrgetter("time")))

    def now(self) -> int:
        return self._rings[0][0].now()

    def _read_ring(self, bus: Bus, placer: CheckpointPlacer) -> list[Event]:
        events = placer.place(bus.since(placer.seq))
        if self._checkpoint and (not self.caught_up or (events and isinstance(events[0], Gap))):
            with suppress(RadkitError):  # A node that has stopped leaves only its ring.
                events += placer.place([self._checkpoint(), *bus.since(placer.seq)])
        return events
