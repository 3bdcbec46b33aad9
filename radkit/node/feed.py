"""A running node's trace, record by record, as a trace file would hold it."""

import threading
import time
from bisect import bisect_right
from collections.abc import Callable, Iterator
from typing import Self

from radkit.protocol.errors import RadkitError
from radkit.trace.bus import Bus
from radkit.trace.events import Event
from radkit.trace.events.base import Gap
from radkit.trace.file import Header, encode

POLL_INTERVAL = 0.05
"""Seconds between looks at the ring. Readers poll, so that emitting an event never has to wake one."""


class RingReader:
    """Follows the ring from `seq` on. Where it fell behind, it gives a gap and then a fresh checkpoint."""

    def __init__(self, bus: Bus, checkpoint: Callable[[], Event], seq: int = 0) -> None:
        self._bus = bus
        self._checkpoint = checkpoint
        self._seq = seq

    def take(self) -> list[Event]:
        events = self._bus.since(self._seq)
        if events and isinstance(events[0], Gap):
            events = self._with_checkpoint() or events
        if events:
            self._seq = events[-1].seq
        return events

    def _with_checkpoint(self) -> list[Event]:
        try:
            checkpoint = self._checkpoint()
        except RadkitError:
            return []  # The node has stopped, so there is no state left to ask for.
        events = self._bus.since(self._seq)
        events.insert(bisect_right(events, checkpoint.seq, key=lambda event: event.seq), checkpoint)
        return events


class TraceFeed:
    """A header, a checkpoint, the recent past if that is wanted, and then each event as it happens."""

    def __init__(
        self, bus: Bus, header: Header, checkpoint: Callable[[], Event], *, past: bool = True
    ) -> None:
        present = checkpoint()
        recent = bus.since(0 if past else present.seq)
        self._opening: list[Header | Event] = [header, present, *recent]
        self._ring = RingReader(bus, checkpoint, recent[-1].seq if recent else present.seq)
        self._closed = threading.Event()
        self.ended = False
        """Whether the feed was closed, as it is when the node stops, and everything has been read."""

    def read(self, timeout: float | None = None) -> list[Header | Event]:
        """The next records, waiting for at least one. Empty after a timeout, or at the end."""
        deadline = float("inf") if timeout is None else time.monotonic() + timeout
        records, self._opening = self._opening, []
        while not records and not self.ended:
            # Waiting first gathers a busy node's events into batches.
            self.ended = self._closed.wait(min(POLL_INTERVAL, max(deadline - time.monotonic(), 0)))
            records += self._ring.take()
            if time.monotonic() >= deadline:
                break
        return records

    def read_lines(self, timeout: float | None = None) -> bytes:
        """Like `read`, but as the lines of a trace file."""
        return encode(self.read(timeout))

    def close(self) -> None:
        """End the feed, from any thread. One more `read` gives what had happened until then."""
        self._closed.set()

    def __iter__(self) -> Iterator[Header | Event]:
        while records := self.read():
            yield from records

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
