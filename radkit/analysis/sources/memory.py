"""The sources that live in this process: events that are at hand, and the rings of running nodes."""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import islice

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
    """The ring of a node in this process. `checkpoint` gives its state, at the start and after a gap."""

    def __init__(self, bus: Bus, checkpoint: Callable[[], Checkpoint] | None = None) -> None:
        self.header = Header(node=bus.node, origin_ns=bus.origin_ns)
        self.about = About("node", "a node in this process", live=True)
        self._bus = bus
        self._placer = CheckpointPlacer()
        self._checkpoint = checkpoint

    def read(self, timeout: float = 0.0) -> Sequence[Event]:
        bus, placer = self._bus, self._placer
        if timeout and self.caught_up and bus.seq == placer.seq:
            time.sleep(min(timeout, POLL_SECONDS))  # The ring wakes nobody; that is why it costs so little.
        events = placer.place(bus.since(placer.seq))
        if self._checkpoint and (not self.caught_up or (events and isinstance(events[0], Gap))):
            with suppress(RadkitError):  # A node that has stopped leaves only its ring.
                events += placer.place([self._checkpoint(), *bus.since(placer.seq)])
        self.caught_up = True
        return events

    def now(self) -> int:
        return self._bus.now()
