"""The observer's record of active markers and queued fetches."""

from collections.abc import Iterator

from msgspec import Struct

from radkit.analysis.reference.observed.emitter import Emitter
from radkit.trace.events import Event, fetcher, observer, service, worker


class Fetch(Struct, eq=False):
    """As much of a fetch as it takes to emit its next event. The trace's model keeps the rest."""

    id: int
    rid: str
    peer: str
    last: int = 0
    """The `seq` of its latest event, which is the cause of its next."""
    holder: str = "reactor"
    verdict: str = ""
    """`likely` or `proved`, once it is thought to have leaked."""
    doubted: bool = False


class Markers:
    def __init__(self, emitter: Emitter, ids: Iterator[int]) -> None:
        self._emitter = emitter
        self._ids = ids
        self.active: dict[str, Fetch] = {}
        """By repository."""
        self.queued: dict[tuple[str, str], Fetch] = {}
        """By repository and peer."""

    def new(self, rid: str, peer: str, cause: int = 0) -> Fetch:
        return Fetch(next(self._ids), rid, peer, cause)

    def find(self, rid: str, peer: str) -> Fetch | None:
        fetch = self.active.get(rid)
        return fetch if fetch and fetch.peer == peer else None

    def is_active(self, fetch: Fetch) -> bool:
        return self.active.get(fetch.rid) is fetch

    def emit(self, fetch: Fetch, event: Event, thread: str = "reactor") -> None:
        """Emit the next event in the story of a fetch."""
        event.rid, event.peer, event.fetch = fetch.rid, fetch.peer, fetch.id
        fetch.last = self._emitter.emit(event, fetch.last, thread)

    def set(self, fetch: Fetch, refs: int = 0) -> None:
        self._emitter.changed.add(fetch.rid)
        self.active[fetch.rid] = fetch
        self.emit(fetch, fetcher.MarkerSet(refs))

    def adopt(self, fetch: Fetch, refs: int = 0) -> None:
        """Record a marker that is there, though nobody saw it being set."""
        self.set(fetch, refs)
        self.move(fetch, "unknown")

    def move(self, fetch: Fetch, to: str, thread: str = "reactor") -> None:
        """A cancelled fetch's worker runs on, but it has no marker to move."""
        if self.is_active(fetch):
            fetch.holder, fetch.verdict, fetch.doubted = to, "", False
            self.emit(fetch, fetcher.MarkerMoved(to), thread)

    def report_leak(self, fetch: Fetch, certainty: str, evidence: str) -> None:
        """Say so once for each certainty, and never go back from `proved`."""
        if self.is_active(fetch) and fetch.verdict not in (certainty, "proved"):
            fetch.verdict = certainty
            self.emit(fetch, observer.MarkerUnheld(certainty, evidence))

    def doubt(self, fetch: Fetch, evidence: str) -> None:
        """The marker may have leaked, but a harmless explanation is at least as good."""
        if not (fetch.doubted or fetch.verdict):
            fetch.doubted = True
            self.emit(fetch, observer.MarkerDoubted(evidence))

    def progress(self, fetch: Fetch, received: int) -> None:
        fetch.doubted = False
        self.emit(fetch, worker.Progressed(received))

    def clear(self, fetch: Fetch, by: str) -> None:
        """Only `cancel` heals a leak. A marker that ends in any other way was held all along."""
        if fetch.verdict and by != "cancel":
            self.move(fetch, "unknown")
        self._emitter.changed.add(fetch.rid)
        del self.active[fetch.rid]
        self.emit(fetch, fetcher.MarkerCleared(by))

    def enqueue(self, rid: str, peer: str, cause: int = 0) -> None:
        waiting = self.queued.get((rid, peer))
        fetch = self.queued[rid, peer] = waiting or self.new(rid, peer, cause)
        blocker = self.active.get(rid) or next((f for f in self.active.values() if f.peer == peer), None)
        reason = "repository-busy" if rid in self.active else "peer-busy"
        self._emitter.changed.add(rid)
        self.emit(fetch, fetcher.FetchQueued(reason, blocker.id if blocker else 0, merged=bool(waiting)))

    def dequeue(self, rid: str, peer: str, why: str = "turn") -> Fetch | None:
        self._emitter.changed.add(rid)
        if fetch := self.queued.pop((rid, peer), None):
            self.emit(fetch, fetcher.FetchDequeued(why))
        return fetch

    def cancel(self, peer: str, reason: str, cause: int) -> None:
        active = [fetch for fetch in self.active.values() if fetch.peer == peer]
        queued = [fetch for fetch in self.queued.values() if fetch.peer == peer]
        if not active and not queued:
            return
        cause = self._emitter.emit(fetcher.FetchesCancelled(len(active), len(queued), peer=peer), cause)
        for fetch in active + queued:
            fetch.last = cause
            if self.is_active(fetch):
                self.clear(fetch, "cancel")
            else:
                self.dequeue(fetch.rid, peer, "cancel")
            self.emit(fetch, service.FetchFailed("reset", f"peer disconnected: {reason}"))
