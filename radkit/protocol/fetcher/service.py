"""The middle layer of the onion: who is waiting for each fetch.

Requests for the same repository, peer and refs come out of `FetcherState` as one fetch, so their
subscribers are filed together, under that fetch's id. Every way in which a fetch can end leads through
`settle`, and so each subscriber is answered exactly once.
"""

from collections.abc import Callable
from itertools import count

from msgspec import Struct

from radkit.protocol.fetcher.state import FetcherState, Outcome, QueueAtCapacity
from radkit.protocol.ids import NodeId, RefsAt, RepoId
from radkit.protocol.worker import DEFAULT_OPTIONS, FetchError, FetchOptions, FetchRequest, FetchResult
from radkit.trace.events import fetcher as events

Subscriber = Callable[[FetchResult], None]


class Waiter(Struct, frozen=True):
    id: int
    request: FetchRequest
    subscriber: Subscriber
    added: events.WaiterAdded
    """Tells a viewer that comes late since when it has waited."""


class FetcherService:
    def __init__(self, state: FetcherState | None = None) -> None:
        self.state = state or FetcherState()
        self.tracer = self.state.tracer
        self.waiters: dict[int, list[Waiter]] = {}
        """By fetch id."""
        self._waiter_ids = count(1)

    def fetch(
        self,
        rid: RepoId,
        remote: NodeId,
        refs: frozenset[RefsAt] | None = None,
        options: FetchOptions = DEFAULT_OPTIONS,
        subscriber: Subscriber | None = None,
    ) -> Outcome:
        outcome = self.state.fetch(rid, remote, refs, options)
        request = outcome.request
        if subscriber is not None:
            added = events.WaiterAdded(next(self._waiter_ids), **request.labels)
            self.waiters.setdefault(request.id, []).append(Waiter(added.waiter, request, subscriber, added))
            self.tracer.emit(added)
        if isinstance(outcome, QueueAtCapacity):
            reason = f"fetch queue at capacity: {self.state.capacity} fetches already wait for {remote}"
            self.settle(request, FetchError("queue-full", reason))
        return outcome

    def fetched(self, request: FetchRequest, result: FetchResult) -> bool:
        """Clear the marker and pass the result on. Return false if the fetch had already ended."""
        if not self.state.fetched(request):
            return False
        self.settle(request, result)
        return True

    def cancel(self, remote: NodeId, reason: str) -> list[tuple[FetchRequest, FetchError]]:
        """Fail all that is active or queued from a peer that has gone."""
        cancelled = [
            (request, FetchError("reset", f"failed fetch to {request.rid}, peer disconnected: {reason}"))
            for request in self.state.cancel(remote)
        ]
        for request, error in cancelled:
            self.settle(request, error)
        return cancelled

    def settle(self, request: FetchRequest, result: FetchResult) -> None:
        """Answer those who wait for a request that is now neither active nor queued."""
        outcome = result.kind if isinstance(result, FetchError) else "success"
        for waiter in self.waiters.pop(request.id, ()):
            self.tracer.emit(events.WaiterAnswered(waiter.id, outcome, **request.labels))
            waiter.subscriber(result)

    def unsubscribe(self, subscriber: Subscriber) -> None:
        """Forget a caller that has left. Its fetch goes on."""
        for waiters in self.waiters.values():
            for waiter in [waiter for waiter in waiters if waiter.subscriber == subscriber]:
                waiters.remove(waiter)
                self.tracer.emit(events.WaiterLeft(waiter.id, **waiter.request.labels))
