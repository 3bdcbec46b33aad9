"""The service's sense of time, which it is told at each turn, and the alarms that it sets."""

import heapq
from collections.abc import Callable
from itertools import count

from radkit.protocol.service import io
from radkit.protocol.service.outbox import Outbox
from radkit.trace.events.service import TaskRan

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR


def back_off_ms(doublings: int) -> int:
    """1 s, 2 s, 4 s and so on, up to an hour."""
    return min(SECOND << min(doublings, 16), HOUR)


class Clock:
    """Two times, both in milliseconds, so that setting the system's clock cannot stall or rush a timer."""

    def __init__(self, outbox: Outbox) -> None:
        self.now = 0
        """Monotonic. For intervals and deadlines."""
        self.wall = 0
        """Since 1970. For timestamps that others will read."""
        self._outbox = outbox
        self._alarms: list[tuple[int, int, str, Callable[[], None], int]] = []
        self._order = count()

    def after(self, delay_ms: int, task: str, action: Callable[[], None]) -> None:
        """Run `action` later. An alarm cannot be unset, so the action checks that it is still wanted."""
        alarm = (self.now + delay_ms, next(self._order), task, action, self._outbox.tracer.cause)
        heapq.heappush(self._alarms, alarm)
        self._outbox.push(io.Wakeup(delay_ms))

    def every(self, interval_ms: int, task: str, action: Callable[[], None], first_ms: int) -> None:
        def repeat() -> None:
            action()
            self._outbox.tracer.cause = 0  # One round is not the cause of the next; the timer is.
            self.after(interval_ms, task, repeat)

        self.after(first_ms, task, repeat)

    def run_due(self) -> None:
        """Run the alarms that are due, earliest first."""
        tracer = self._outbox.tracer
        timer = tracer.cause
        while self._alarms and self._alarms[0][0] <= self.now:
            _, _, task, action, cause = heapq.heappop(self._alarms)
            tracer.step(TaskRan(task), cause=cause or timer)
            action()
