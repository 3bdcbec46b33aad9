"""Stamping the observer's events, as a node's bus and tracer would."""

from collections import Counter

from radkit.trace.events import Event

OBSERVER = "observer"
"""The thread of events that stand for nothing that the node did."""


class Emitter:
    """Its clock is that of the evidence: a log line's stamp, or the moment of a poll."""

    def __init__(self, node: str, origin_ns: int) -> None:
        self.node = node
        self.origin_ns = origin_ns
        self.time = 0
        self.changed: set[str] = set()
        """The peers and repositories whose session or marker changed since this was last emptied."""
        self._seqs: Counter[str] = Counter()
        self._events: list[Event] = []
        self._held_from = self._held_until = 0

    def advance(self, epoch_ns: int) -> None:
        """Move the clock on. It never goes back, though threads log out of order and clocks get set."""
        self.time = max(self.time, epoch_ns - self.origin_ns)

    def emit(self, event: Event, cause: int = 0, thread: str = "reactor") -> int:
        event.seq = self._seqs[self.node] = self._seqs[self.node] + 1
        event.node, event.time, event.cause, event.thread = self.node, self.time, cause, thread
        self._events.append(event)
        return event.seq

    def hold_back(self, for_ns: int) -> None:
        """The next event may still be changed. Keep it, and all after it, from `take` for so long."""
        self._held_from, self._held_until = len(self._events), self.time + for_ns

    def release(self) -> None:
        self._held_until = 0

    def take(self) -> list[Event]:
        """The events emitted since the last call, but for those that are held back."""
        cut = self._held_from if self.time < self._held_until else len(self._events)
        events, self._events, self._held_from = self._events[:cut], self._events[cut:], 0
        return events
