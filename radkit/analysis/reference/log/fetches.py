"""Log lines that set, queue, clear and drop markers.

A leak is proved when the log shows the one result that could have cleared a marker being thrown away, with
no cancel since the marker was set. A transfer that is merely slow never gets that far.
"""

import math
from collections import deque

from radkit.analysis.reference.log.gossip import GossipRules
from radkit.analysis.reference.log.rules import on
from radkit.analysis.reference.log.tasks import MOST_TASKS, Task, TaskRules
from radkit.analysis.reference.observed.markers import Fetch
from radkit.analysis.reference.observed.node import ObservedNode
from radkit.trace.events import fetcher, service, wire, worker

TURN_NS = 500 * 10**6
"""What a line sets off within its reactor turn has been logged by this much later."""
_QUEUE_CAPACITY = 128
_DISCARDED = 'The log shows its result thrown away ("ignoring fetch result"), and no cancel since it began.'


class FetchRules:
    def __init__(self, observed: ObservedNode, gossip: GossipRules, tasks: TaskRules) -> None:
        self._observed = observed
        self._markers = observed.markers
        self._emitter = observed.emitter
        self._gossip = gossip
        self._tasks = tasks
        self._dequeued: Fetch | None = None
        self._unreported: deque[Fetch] = deque(maxlen=MOST_TASKS)
        """Fetches whose marker has gone, though the line with their result is still to come."""
        self._dropped: deque[tuple[int, Fetch, str]] = deque()
        """When each was dropped, and the evidence to give if nothing follows."""
        self._success: tuple[Fetch, service.FetchSucceeded] | None = None
        """The latest, whose changed refs are still being listed."""

    def settle(self, certainty: str, before: float = math.inf) -> None:
        """The turn is over, so a dropped fetch that still has its marker is going to keep it."""
        while self._dropped and self._dropped[0][0] <= before:
            _, fetch, evidence = self._dropped.popleft()
            self._markers.report_leak(fetch, certainty, evidence)

    def _want(self, rid: str, peer: str) -> int:
        """Emit the service's decision to fetch, which has no line of its own. Returns its `seq`."""
        motive = self._gossip.take_motive(rid)
        wanted = service.FetchWanted(motive.trigger if motive else "sync", rid=rid, peer=peer)
        return self._emitter.emit(wanted, motive.seq if motive else 0)

    def _make_way(self, rid: str) -> None:
        """The reference logs the next fetch of a repository before the result that freed it."""
        if previous := self._markers.active.get(rid):
            if task := self._tasks.find(rid, previous.peer):
                self._tasks.finish(task, task.failure or "unknown")
            self._markers.move(previous, "reactor")
            self._markers.clear(previous, "fetched")
            self._unreported.append(previous)

    @on("Starting fetch for {RID} from {NID}")
    def started(self, rid: str, peer: str) -> None:
        self._make_way(rid)
        fetch, self._dequeued = self._dequeued, None
        if fetch is None or (fetch.rid, fetch.peer) != (rid, peer):
            fetch = self._markers.new(rid, peer)
        fetch.last = self._want(rid, peer)
        self._markers.set(fetch)
        self._markers.move(fetch, "outbox")

    @on("Queued fetch for {RID} from {NID}")
    def queued(self, rid: str, peer: str) -> None:
        self._markers.enqueue(rid, peer, self._want(rid, peer))

    @on("Already fetching {RID} from {NID}")
    def joined(self, rid: str, peer: str) -> None:
        cause = self._want(rid, peer)
        if rid not in self._markers.active:  # It started before the log does.
            self._markers.adopt(self._markers.new(rid, peer))
        self._emitter.emit(fetcher.FetchJoined(rid=rid, peer=peer, fetch=self._markers.active[rid].id), cause)

    @on("Queue at capacity for {NID}, rejected {RID}")
    def refused(self, peer: str, rid: str) -> None:
        cause = self._emitter.emit(
            fetcher.FetchRefused(_QUEUE_CAPACITY, rid=rid, peer=peer), self._want(rid, peer)
        )
        self._emitter.emit(
            service.FetchFailed("queue-full", "fetch queue at capacity", rid=rid, peer=peer), cause
        )

    @on("Dequeued fetch for {RID} from {NID}")
    def dequeued(self, rid: str, peer: str) -> None:
        self._dequeued = self._markers.dequeue(rid, peer)
        self._gossip.expect("queue", rid, peer, self._dequeued.last if self._dequeued else 0)

    @on("Repository {RID} no longer seeded, skipping")
    def unseeded(self, rid: str) -> None:
        peer = next((peer for queued_rid, peer in self._markers.queued if queued_rid == rid), "")
        fetch = self._markers.dequeue(rid, peer)
        skipped = service.FetchSkipped("queue", "not-seeded", rid=rid, peer=peer)
        self._emitter.emit(skipped, fetch.last if fetch else 0)

    @on("Fetched {RID} from {NID} successfully")
    def succeeded(self, rid: str, peer: str) -> None:
        task = self._tasks.find(rid, peer)
        fetch = self._end(rid, peer, "success")
        lists_refs = self._observed.has_debug_log
        success = service.FetchSucceeded(clone=bool(task and task.clone), changed=0 if lists_refs else None)
        self._emitter.hold_back(TURN_NS)  # Its refs are on the lines that follow, and are counted from those.
        self._markers.emit(fetch, success)
        self._success = fetch, success

    @on("Ref updated: {WORD} {WORD} {WORD} for {RID}")
    def ref_updated(self, _: str, change: str, name: str, rid: str) -> None:
        old, new = (oid if oid.strip("0") else "" for oid in change.partition("..")[::2])
        if self._success and self._success[0].rid == rid:
            fetch, success = self._success
            success.changed = (success.changed or 0) + 1
            self._markers.emit(fetch, worker.RefUpdated(name, old, new))

    @on("Fetch failed for {RID} from {NID}: {TEXT}")
    def failed(self, rid: str, peer: str, reason: str) -> None:
        kind = self._tasks.failure_of(self._tasks.find(rid, peer), reason)
        self._markers.emit(self._end(rid, peer, kind, reason), service.FetchFailed(kind, reason))

    def _end(self, rid: str, peer: str, outcome: str, reason: str = "") -> Fetch:
        """Results pair with starts first in, first out."""
        if task := self._tasks.find(rid, peer):
            self._tasks.retire(task, outcome, reason)
        if earlier := next((f for f in self._unreported if (f.rid, f.peer) == (rid, peer)), None):
            self._unreported.remove(earlier)
            return earlier
        if fetch := self._markers.find(rid, peer):
            self._markers.clear(fetch, "fetched")
        return fetch or self._markers.new(rid, peer)

    @on("Unexpected fetch result for {RID} from {NID}")
    def late(self, rid: str, peer: str) -> None:
        task = self._tasks.find(rid, peer)
        if task:
            self._tasks.retire(task, "unknown")
        self._emitter.emit(
            fetcher.FetchNotFound(rid=rid, peer=peer, fetch=task.fetch.id if task and task.fetch else 0)
        )

    @on("Peer {NID} not found; ignoring fetch result")
    def result_discarded(self, peer: str) -> None:
        self._observed.peers.lost(peer)
        task = self._discard(peer)
        if task and task.fetch:
            # A log that missed the start of the connection may have missed an upload, whose result this was.
            certain = task.conn or task.failure
            self._markers.report_leak(task.fetch, "proved" if certain else "likely", _DISCARDED)

    @on("Peer {NID} is not connected; ignoring fetch result")
    def result_discarded_in_teardown(self, peer: str) -> None:
        """Older versions only. The teardown's cancel may yet follow."""
        task = self._discard(peer)
        if task and task.fetch:
            self._dropped.append((self._emitter.time, task.fetch, _DISCARDED))

    def _discard(self, peer: str) -> Task | None:
        """The line is the same for uploads. Unless a fetch is known to be done, they get the blame first."""
        tasks = [task for task in self._tasks.tasks if task.peer == peer and task.thread]
        task = min(tasks, key=lambda task: (not task.done, task.fetch is not None), default=None)
        declined = wire.WireDeclined("result", "there is no connection to its peer", peer=peer)
        if task:
            self._tasks.retire(task, "reset", "the connection ended")
        if task and task.fetch:
            self._markers.emit(task.fetch, declined)
        else:
            self._emitter.emit(declined)
        return task

    @on("Peer {NID} is not connected: dropping fetch")
    def fetch_dropped(self, peer: str) -> None:
        """Version 0.21.1 goes on to report a failure. Older ones leave the marker where it is."""
        self._observed.peers.lost(peer)
        waiting = (f for f in self._markers.active.values() if (f.peer, f.holder) == (peer, "outbox"))
        if fetch := next(waiting, None):
            self._markers.move(fetch, "reactor")
            self._markers.emit(fetch, wire.WireDeclined("fetch", "there is no connection to its peer"))
            evidence = (
                'The log shows it dropped before it reached a worker ("dropping fetch"), and no result.'
            )
            self._dropped.append((self._emitter.time, fetch, evidence))

    @on("Worker pool failed to accept outgoing fetch request")
    def channel_full(self) -> None:
        task = next((task for task in reversed(self._tasks.tasks) if task.fetch and not task.thread), None)
        if task and task.fetch:
            self._tasks.retire(task, "internal")
            self._markers.report_leak(
                task.fetch, "proved", "The log shows that no worker could be given its task."
            )
