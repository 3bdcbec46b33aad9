"""Where the wanted events of a history are, found a little at a time so that a viewer never has to wait."""

import time
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence

from radkit.analysis.history.history import History
from radkit.trace.events import Event

_SLICE_EVENTS = 1_000

Wanted = Callable[[int, Event], object]
"""Asked with a position and the event there."""


class Matches:
    """The search starts where the viewer is and spreads both ways, so what is on screen is found first."""

    def __init__(self, wanted: Wanted | None) -> None:
        self._wanted = wanted
        self._found = array("q")
        self._searched = range(0)
        self._span = range(0)

    @property
    def positions(self) -> Sequence[int]:
        """Those found so far, in order."""
        return self._span if self._wanted is None else self._found

    @property
    def progress(self) -> float:
        """The share of the history that has been searched."""
        return len(self._searched) / len(self._span) if self._wanted and self._span else 1.0

    def covers(self, position: int) -> bool:
        return position in self._searched

    def index_at(self, position: int) -> int:
        """The index of the last match that is not after `position`; -1 if there is none."""
        return bisect_right(self.positions, position) - 1

    def search(self, history: History, around: int, budget: float) -> None:
        """Search on for about `budget` seconds at most."""
        self._span = span = range(history.start, history.end)
        if self._wanted is None:
            return
        low, high = max(self._searched.start, span.start), min(self._searched.stop, span.stop)
        if low >= high or not low - 20 * _SLICE_EVENTS <= around <= high + 20 * _SLICE_EVENTS:
            low = high = min(max(around + 1, span.start), span.stop)
        del self._found[bisect_left(self._found, high) :]
        del self._found[: bisect_left(self._found, low)]

        deadline, earlier = time.monotonic() + budget, array("q")
        while low > span.start or high < span.stop:
            if high < span.stop and (high - around <= around - low or low == span.start):
                start, high = high, min(high + _SLICE_EVENTS, span.stop)
                self._found += _pick(history, start, high, self._wanted)
            else:
                low, end = max(low - _SLICE_EVENTS, span.start), low
                earlier[:0] = _pick(history, low, end, self._wanted)
            if time.monotonic() >= deadline:
                break
        self._found[:0] = earlier
        self._searched = range(low, high)


def _pick(history: History, start: int, end: int, wanted: Wanted) -> "array[int]":
    numbered = enumerate(history.events(start, end), start)
    return array("q", [position for position, event in numbered if wanted(position, event)])
