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

    def advance(self, epoch_ns: int) -> None:
        """Move the clock on. It never goes back, though threads log out of order and clocks get set."""
        self.time = max(self.time, epoch_ns - self.origin_ns)

    def emit(self, event: Event, cause: int = 0, thread: str = "reactor") -> int:
        event.seq = self._seqs[self.node] = self._seqs[self.node] + 1
        event.node, event.time, event.cause, event.thread = self.node, self.time, cause, thread
        self._events.append(event)
        return event.seq

    def take(self) -> list[Event]:
        """The events emitted since the last call."""
        events, self._events = self._events, []
        return events
