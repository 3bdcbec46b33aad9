"""The innermost layer of the onion: which fetches are running, and which are waiting.

    idle --fetch--> active --fetched or cancel--> idle

A repository's entry in `active` is its *marker*. While it is there no other fetch of that repository
starts, from any peer, so a marker that is never cleared stops the repository for good. The rules:

- A repository has at most one active fetch, and a peer at most `concurrency`.
- Each fetch has an id of its own, and only a result with that id ends it.
- A peer's queue has at most one entry for a repository. Further requests are merged into it.
"""

from collections import Counter
from itertools import count

from msgspec import Struct
from msgspec.structs import replace

from radkit.protocol.ids import NodeId, RefsAt, RepoId
from radkit.protocol.worker import DEFAULT_OPTIONS, FEATURE_LEVELS, FetchOptions, FetchRequest
from radkit.trace.events import Event
from radkit.trace.events import fetcher as events
from radkit.trace.tracer import Tracer

QUEUE_CAPACITY = 128


class Started(Struct, frozen=True):
    """The marker is set. Whoever gets this owes the fetcher a `fetched` or a `cancel`."""

    request: FetchRequest


class AlreadyFetching(Struct, frozen=True):
    """The same refs are being fetched from the same peer, by this request."""

    request: FetchRequest


class Queued(Struct, frozen=True):
    request: FetchRequest


class QueueAtCapacity(Struct, frozen=True):
    request: FetchRequest


Outcome = Started | AlreadyFetching | Queued | QueueAtCapacity


class FetcherState:
    def __init__(self, concurrency: int = 1, capacity: int = QUEUE_CAPACITY, tracer: Tracer | None = None):
        self.concurrency = concurrency
        self.capacity = capacity
        self.tracer = tracer or Tracer()
        self.active: dict[RepoId, FetchRequest] = {}
        self.queues: dict[NodeId, dict[RepoId, FetchRequest]] = {}
        """Oldest entry first. An empty queue is removed."""
        self.since: dict[int, Event] = {}
        """By id, the event that made each fetch active or queued, for a viewer that comes late."""
        self._load: Counter[NodeId] = Counter()
        self._ids = count(1)

    def fetch(
        self,
        rid: RepoId,
        remote: NodeId,
        refs: frozenset[RefsAt] | None = None,
        options: FetchOptions = DEFAULT_OPTIONS,
    ) -> Outcome:
        """Ask for `refs` of a repository, or for all of it."""
        running = self.active.get(rid)
        if running and running.remote == remote and running.refs == refs:
            self.tracer.emit(events.FetchJoined(**running.labels))
            return AlreadyFetching(running)

        request = FetchRequest(next(self._ids), rid, remote, refs, options)
        if running or self.is_busy(remote):
            return self._enqueue(request)
        return self.start(request)

    def start(self, request: FetchRequest) -> Started:
        """Set the marker, for a new request or for one that `dequeue` has just returned."""
        if request.rid in self.active:
            raise ValueError(f"{request.rid} already has an active fetch")
        self.active[request.rid] = request
        self._load[request.remote] += 1
        timeout_ms = round(request.options.timeout * 1000)
        self.since[request.id] = events.MarkerSet(len(request.refs or ()), timeout_ms, **request.labels)
        self.tracer.step(self.since[request.id])
        return Started(request)

    def fetched(self, request: FetchRequest) -> bool:
        """A fetch ended, well or badly. Return whether it still had its marker, which is now cleared."""
        running = self.active.get(request.rid)
        if running is None or running.id != request.id:
            self.tracer.emit(events.FetchNotFound(**request.labels))
            return False
        self._clear(running, by="fetched")
        return True

    def cancel(self, remote: NodeId) -> list[FetchRequest]:
        """A peer is gone. End and return all that was active or queued from it."""
        active = self.active_from(remote)
        queued = list(self.queues.pop(remote, {}).values())
        self.tracer.step(events.FetchesCancelled(len(active), len(queued), peer=str(remote)))
        for request in active:
            self._clear(request, by="cancel")
        for request in queued:
            del self.since[request.id]
            self.tracer.emit(events.FetchDequeued("cancel", **request.labels))
        return active + queued

    def dequeue(self, remote: NodeId) -> FetchRequest | None:
        """Take the oldest entry that can start now.

        The reference looks only at the front, where one busy repository holds up all the others.
        """
        if self.is_busy(remote):
            return None
        queue = self.queues.get(remote, {})
        request = next((entry for entry in queue.values() if entry.rid not in self.active), None)
        if request is not None:
            del queue[request.rid], self.since[request.id]
            if not queue:
                del self.queues[remote]
            self.tracer.step(events.FetchDequeued("turn", **request.labels))
        return request

    def is_busy(self, remote: NodeId) -> bool:
        return self._load[remote] >= self.concurrency

    def active_from(self, remote: NodeId) -> list[FetchRequest]:
        return [request for request in self.active.values() if request.remote == remote]

    def obstacle(self, request: FetchRequest) -> tuple[str, int]:
        """Why a queued request cannot start, and the id of the active fetch that is in its way."""
        if running := self.active.get(request.rid):
            return "repository-busy", running.id
        return "peer-busy", next((other.id for other in self.active_from(request.remote)), 0)

    def _enqueue(self, request: FetchRequest) -> Queued | QueueAtCapacity:
        queue = self.queues.get(request.remote, {})
        waiting = queue.get(request.rid)
        if waiting:
            request = _merge(waiting, request)
        elif len(queue) >= self.capacity:
            self.tracer.emit(events.FetchRefused(self.capacity, **request.labels))
            return QueueAtCapacity(request)
        queue[request.rid] = request
        self.queues[request.remote] = queue
        queued = events.FetchQueued(*self.obstacle(request), waiting is not None, **request.labels)
        self.since.setdefault(request.id, queued)
        self.tracer.emit(queued)
        return Queued(request)

    def _clear(self, request: FetchRequest, by: str) -> None:
        del self.active[request.rid], self.since[request.id]
        self._load[request.remote] -= 1
        if not self._load[request.remote]:
            del self._load[request.remote]
        self.tracer.emit(events.MarkerCleared(by, **request.labels))


def _merge(waiting: FetchRequest, new: FetchRequest) -> FetchRequest:
    """One request that serves both. It keeps the id, and so the subscribers, of the one that was waiting."""
    refs = None
    if waiting.refs is not None and new.refs is not None:
        newest = {entry.remote: entry for entry in (*waiting.refs, *new.refs)}
        refs = frozenset(newest.values())
    options = FetchOptions(
        timeout=max(waiting.options.timeout, new.options.timeout),
        max_bytes=max(waiting.options.max_bytes, new.options.max_bytes),
        minimum_level=min(waiting.options.minimum_level, new.options.minimum_level, key=FEATURE_LEVELS.index),
    )
    return replace(waiting, refs=refs, options=options)
