"""A thread that acts on chosen events of the bus, in batches, so that the node never waits for it."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Self

from radkit.trace.bus import Bus
from radkit.trace.events import Event

_LINGER = 0.05
"""Seconds to let a burst finish. Waking for each event would take the interpreter from the reactor."""

_LAST_BATCH = 5.0
"""Seconds that a stopping node gives a handler that is stuck, say on a pipe that nobody reads."""


class Observer(ABC):
    """A context manager: the thread runs while it is open."""

    def __init__(self, name: str, bus: Bus, kinds: Iterable[type[Event]]) -> None:
        self._subscription = bus.subscribe(kinds)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"radkit-{name}", daemon=True)

    @abstractmethod
    def handle(self, events: list[Event]) -> None:
        """Act on a batch, which ends in a `Gap` if events were lost."""

    def _run(self) -> None:
        while events := self._subscription.take():
            self._stopping.wait(_LINGER)
            self.handle(events + self._subscription.take(timeout=0))

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """What has been queued is still handled."""
        self._stopping.set()
        self._subscription.close()
        self._thread.join(_LAST_BATCH)
