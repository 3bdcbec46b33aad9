"""Virtual time: what is due when, and the record of what has happened."""

import heapq
from collections.abc import Callable
from itertools import count

from radkit.trace.events import Event

MICROSECOND = 1_000
MILLISECOND = 1_000_000
SECOND = 1_000_000_000

EVENT_COST_NS = MICROSECOND
"""Each event moves the clock a little, so that a turn has a length and no two events share a time."""


class Timeline:
    def __init__(self) -> None:
        self.now = 0
        """Nanoseconds since the start."""
        self.events: list[Event] = []
        """Those of all nodes, in the order in which they happened."""
        self._agenda: list[tuple[int, int, Callable[[], None]]] = []
        self._order = count()

    def clock(self) -> int:
        return self.now

    def at(self, time_ns: int, action: Callable[[], None]) -> None:
        """Actions that are due at the same time run in the order in which they were added."""
        heapq.heappush(self._agenda, (time_ns, next(self._order), action))

    def advance(self, limit_ns: int) -> bool:
        """Jump to the next action and run it. If none is due before `limit_ns`, jump there instead."""
        if not self._agenda or self._agenda[0][0] >= limit_ns:
            self.now = max(self.now, limit_ns)
            return False
        due, _, action = heapq.heappop(self._agenda)
        if due > self.now:
            self.now = due
        action()
        return True


class SimulatedBus:
    """Takes the place of one node's bus. It numbers the node's events, across its restarts."""

    def __init__(self, timeline: Timeline, node: str) -> None:
        self.turn = 0
        self.seq = 0
        self._timeline = timeline
        self._node = node

    def publish(self, event: Event) -> int:
        timeline = self._timeline
        event.time = timeline.now = timeline.now + EVENT_COST_NS
        event.seq = self.seq = self.seq + 1
        event.node = self._node
        event.turn = self.turn
        timeline.events.append(event)
        return self.seq

    def wants(self, kind: type[Event]) -> bool:
        return False

    def offer(self, event: Event) -> None:
        """Nobody subscribes to a simulated node."""
