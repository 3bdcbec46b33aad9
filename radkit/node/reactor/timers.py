"""The reactor's timers: a heap of deadlines, in nanoseconds."""

import heapq


class Timers:
    def __init__(self) -> None:
        self._deadlines: list[int] = []

    def set(self, deadline_ns: int) -> None:
        heapq.heappush(self._deadlines, deadline_ns)

    @property
    def next_deadline_ns(self) -> int | None:
        return self._deadlines[0] if self._deadlines else None

    def expire(self, now_ns: int) -> int:
        """Forget the timers that have run out, and count them."""
        expired = 0
        while self._deadlines and self._deadlines[0] <= now_ns:
            heapq.heappop(self._deadlines)
            expired += 1
        return expired
