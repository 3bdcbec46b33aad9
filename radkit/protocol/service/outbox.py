"""Where the service's requests wait for `Wire`. It is the first place to hold a marker."""

from collections import deque
from collections.abc import Iterator

from radkit.protocol.service import io
from radkit.trace.events.fetcher import MarkerMoved
from radkit.trace.tracer import Tracer


class Outbox:
    def __init__(self, tracer: Tracer) -> None:
        self.tracer = tracer
        self.entries: deque[tuple[io.Io, int]] = deque()
        """Each request, with the event that caused it."""

    def push(self, request: io.Io) -> None:
        cause = self.tracer.cause
        if isinstance(request, io.Fetch):
            cause = self.tracer.emit(MarkerMoved("outbox", **request.request.labels))
        self.entries.append((request, cause))

    def drain(self) -> Iterator[io.Io]:
        """Hand out the requests, including those that are pushed meanwhile."""
        while self.entries:
            request, self.tracer.cause = self.entries.popleft()
            if isinstance(request, io.Fetch):
                self.tracer.step(MarkerMoved("reactor", **request.request.labels))
            yield request

    def __len__(self) -> int:
        return len(self.entries)
