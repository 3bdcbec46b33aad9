"""Telling the trace how far a pack has got, without flooding it."""

import time

from radkit.trace.events.worker import Progressed
from radkit.trace.tracer import Tracer

_INTERVAL_SECONDS = 0.1


class ProgressMeter:
    """For one pack, in either direction."""

    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer
        self._due = time.monotonic() + _INTERVAL_SECONDS

    def update(self, size: int, objects: int, total: int) -> None:
        if time.monotonic() >= self._due:
            self.report(size, objects, total)

    def report(self, size: int, objects: int, total: int) -> None:
        self._tracer.emit(Progressed(size=size, objects=objects, total=total))
        self._due = time.monotonic() + _INTERVAL_SECONDS
