"""The sources that live in this process: events that are at hand, and the rings of running nodes."""

import heapq
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import islice
from operator import attrgetter

from radkit.analysis.sources.source import POLL_SECONDS, About, CheckpointPlacer, Source, SourceError
from radkit.protocol.errors import RadkitError
from radkit.trace.bus import Bus
from radkit.trace.events import Event
from radkit.trace.events.base import Gap
from radkit.trace.file import Header
from radkit.trace.state import Checkpoint

BATCH_EVENTS = 5_000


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
        if batch and not isinstance(batch[0], Event):
            kind = type(batch[0]).__name__
            raise SourceError(f"expected events, not {kind}: to read files, use Trace.load(path, path, ...)")
        self.caught_up = self.ended = len(batch) < BATCH_EVENTS
        return batch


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
