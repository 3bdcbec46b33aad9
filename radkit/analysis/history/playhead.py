"""A place in a history that can be paused, stepped, moved and played, while the capture goes on.

It is in one of three states. *Following*, it stays on the newest event. *Paused*, it stays where it was put.
*Playing*, it moves on with a clock of its own, and follows again once it has caught up.
"""

import re
from collections.abc import Callable

from radkit.analysis.history.history import History
from radkit.analysis.history.when import When
from radkit.trace.events import Event
from radkit.trace.model import fold
from radkit.trace.state import Model

SPEEDS = (0.0001, 0.001, 0.01, 0.1, 1.0, 10.0, 100.0)
LONGEST_WAIT_SECONDS = 1.0
"""Playing skips whatever silence would keep the viewer waiting for longer."""

_FOLD_ON_EVENTS = 5_000
"""Up to this far ahead, carrying the model forward is cheaper than starting from a landmark."""
_CONTEXT_EVENTS = 5_000
"""How many events on each side of a paused position are worth keeping."""


PLACES = "a time (1:02.5 or 90s), a step (+5s, -200ms), a share (50%) or an event's number (#1200)"
_SHARE = re.compile(r"([0-9]{1,3}(?:\.[0-9]+)?) ?%")
_COUNT = re.compile(r"#([0-9][0-9,]{0,24})")


class Playhead:
    def __init__(self, capture: History) -> None:
        self.capture = capture
        self.history = capture
        """What is looked at: the capture, or a frozen copy once the capture has forgotten this place."""
        self.state = "following"
        self.speed = 1.0
        self._position = -1
        self._now = 0
        self._model: Model | None = None
        self._folded = -1
        self._spare: History | None = None

    @property
    def position(self) -> int:
        """The last event that has happened, seen from here; -1 if there is none."""
        return self.history.end - 1 if self.state == "following" else self._position

    @property
    def now(self) -> int:
        return self.history.now if self.state == "following" else self._now

    @property
    def model(self) -> Model:
        """The state at this place. It may be changed in place by the next move."""
        if self.state == "following":
            return self.history.model
        if self._model is not None and 0 <= self._position - self._folded <= _FOLD_ON_EVENTS:
            fold(self.history.events(self._folded + 1, self._position + 1), self._model)
        else:
            self._model = self.history.model_at(self._position)
        self._folded = self._position
        return self._model

    def pull(self, budget: float) -> int:
        """Go on capturing, without losing the events around a place that is being looked at."""
        capture = self.capture
        if self.state == "following" or self.history is not capture or not capture.source.about.live:
            return capture.pull(budget)
        if self._spare is None or self._spare.end < min(self._position + _CONTEXT_EVENTS, capture.end):
            self._spare = capture.frozen()
        count = capture.pull(budget)
        if capture.start > max(self._position - _CONTEXT_EVENTS, self._spare.start):
            self.history, self._spare = self._spare, None
        return count

    def follow(self) -> None:
        self.state, self.history, self._model, self._spare = "following", self.capture, None, None

    def pause(self) -> None:
        self._position, self._now, self.state = self.position, self.now, "paused"

    def play(self) -> None:
        """Play on from here, or from the start if there is nothing after here."""
        if self.position >= self.capture.end - 1:
            self.seek(self.history.start)
        if len(self.history):
            self.state = "playing"

    def change_speed(self, direction: int) -> None:
        self.speed = SPEEDS[min(max(SPEEDS.index(self.speed) + direction, 0), len(SPEEDS) - 1)]

    def seek(self, position: int) -> None:
        """Pause just after an event, or after the nearest one that there is."""
        if position >= self.history.end and self.history is not self.capture:
            self.history, self._model = self.capture, None
        if len(self.history):
            self._position = min(max(position, self.history.start), self.history.end - 1)
            self._now, self.state = self.history[self._position].time, "paused"

    def seek_time(self, time: int) -> None:
        """Pause at an instant, which may lie between two events."""
        latest = self.capture.now
        self.seek(self.history.position_at(time + 1) - 1)
        self._now = max(self._now, min(time, latest))

    def seek_share(self, share: float) -> None:
        self.seek(self.history.start + round(share * (len(self.history) - 1)))

    def go_to(self, place: str) -> None:
        """Pause at one of the `PLACES`."""
        if found := _SHARE.fullmatch(place):
            self.seek_share(min(float(found[1]) / 100, 1.0))
        elif found := _COUNT.fullmatch(place):
            self.seek(int(found[1].replace(",", "")) - 1)
        else:
            self.seek_time(When.parse(place, PLACES).on(self.history, self.now))

    @property
    def share(self) -> float:
        """How much of the history lies behind, by count of events, from 0 to 1."""
        last = len(self.history) - 1
        return (self.position - self.history.start) / last if last > 0 else 1.0

    def step(self, direction: int, wanted: Callable[[Event], bool]) -> bool:
        """Go to the next wanted event, or with -1 the one before. False if there is none nearby."""
        found = self.history.find(wanted, self.position + direction, direction)
        if found is not None:
            self.seek(found)
        return found is not None

    def advance(self, seconds: float) -> None:
        """Let some of the viewer's time pass."""
        if self.state != "playing":
            return
        if self._position >= self.capture.end - 1:
            self.follow()
            return
        rate = self.speed * 1e9
        target = self._now + round(seconds * rate)
        before, self._now = self._now, target
        if self._position + 1 >= self.history.end:
            self.seek(self.history.end)
        elif (upcoming := self.history[self._position + 1].time) <= target:
            # Times may go back a little where threads or nodes meet, so insist on some progress.
            self._position = max(self.history.position_at(target + 1) - 1, self._position + 1)
        else:
            self._now = max(target, before, upcoming - round(LONGEST_WAIT_SECONDS * rate))
        self.state = "playing"
