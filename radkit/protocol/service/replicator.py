"""When to fetch. Gossip, the sync task and retries all end in `Service.fetch`, which decides the rest.

The reference acts on an announcement only at the moment it arrives, so one that comes at a bad time, or
whose fetch fails, leaves it behind for good. Here the stored gossip is looked at again (`catch_up`) whenever
what stood in the way may have gone.
"""

from collections.abc import Callable, Collection, Iterable

from msgspec import Struct

from radkit.protocol.fetcher import Outcome, QueueAtCapacity
from radkit.protocol.ids import NodeId, RefsAt, RepoId
from radkit.protocol.service.clock import HOUR, back_off_ms
from radkit.protocol.service.context import Context
from radkit.protocol.service.wants import wanted
from radkit.protocol.worker import FetchError, FetchRequest
from radkit.trace.events.service import FetchSkipped, RetryScheduled

AskFetcher = Callable[[RepoId, NodeId, Collection[RefsAt] | None, str], Outcome | None]


class Retry(Struct):
    attempt: int = 0
    is_waiting: bool = False


class Replicator:
    def __init__(self, context: Context, fetch: AskFetcher) -> None:
        self.context = context
        self.tracer = context.tracer
        self._fetch = fetch
        self._retries: dict[tuple[RepoId, NodeId], Retry] = {}
        self._taken: dict[tuple[RepoId, NodeId], set[RefsAt]] = {}
        """Offers that we fetched and still differ from, because the peer is behind us or has bad refs."""
        self._overflowed: set[NodeId] = set()
        """Peers that had more to offer than their queue could hold."""

    def offered_refs(self, rid: RepoId, remote: NodeId, refs: Collection[RefsAt]) -> None:
        self._ask(rid, remote, refs, "refs")

    def offered_inventory(self, remote: NodeId, rids: Iterable[RepoId]) -> None:
        """An inventory can only tell us of repositories that we lack altogether."""
        for rid in sorted(self._seeded(rids), key=self.context.shuffle_key):
            if self.context.is_missing(rid) and remote not in self._overflowed:
                self._ask(rid, remote, None, "inventory")

    def catch_up(self, remote: NodeId, trigger: str) -> None:
        """Fetch whatever the stored gossip says that this peer has and we lack."""
        self._overflowed.discard(remote)
        for rid in self._seeded(self.context.routing.of(remote)):
            retry = self._retries.get((rid, remote))
            if not (retry and retry.is_waiting) and remote not in self._overflowed:
                self._catch_up_on(rid, remote, trigger)

    def catch_up_with_everyone(self) -> None:
        """The sync task."""
        for session in self.context.all_connected():
            self.catch_up(session.nid, "sync")
        for rid in self._seeded(self.context.policies.seeding):
            if self.context.is_missing(rid) and not self._has_connected_seed(rid):
                self.tracer.emit(FetchSkipped("sync", "no-seed", rid=str(rid)))

    def queue_emptied(self, remote: NodeId) -> None:
        if remote in self._overflowed:
            self.catch_up(remote, "sync")

    def disconnected(self, remote: NodeId) -> None:
        self._overflowed.discard(remote)

    def succeeded(self, request: FetchRequest) -> None:
        key = request.rid, request.remote
        self._retries.pop(key, None)
        if request.refs and (announcement := self.context.gossip_store.refs(request.remote, request.rid)):
            taken = (self._taken.pop(key, set()) | request.refs).intersection(announcement.refs)
            held = self.context.repos[request.rid].sigrefs if request.rid in self.context.repos else {}
            if differing := {entry for entry in taken if held.get(entry.remote) != entry.at}:
                self._taken[key] = differing

    def policies_changed(self) -> None:
        """What a worker would not take before, it may take now."""
        self._taken.clear()

    def failed(self, request: FetchRequest, error: FetchError) -> None:
        """Look again later, and twice as late after each further failure."""
        rid, remote = request.rid, request.remote
        retry = self._retries.setdefault((rid, remote), Retry())
        if retry.is_waiting:
            return
        delay_ms = HOUR if error.kind == "private" else back_off_ms(retry.attempt)
        retry.attempt, retry.is_waiting = retry.attempt + 1, True
        self.tracer.step(RetryScheduled(delay_ms, retry.attempt, **request.labels))
        self.context.clock.after(delay_ms, "retry", lambda: self._retry(rid, remote, retry))

    def _retry(self, rid: RepoId, remote: NodeId, retry: Retry) -> None:
        retry.is_waiting = False
        if self._retries.get((rid, remote)) is retry and not self._catch_up_on(rid, remote, "retry"):
            del self._retries[rid, remote]

    def _catch_up_on(self, rid: RepoId, remote: NodeId, trigger: str) -> bool:
        """Return whether there was anything to ask for."""
        context = self.context
        announcement = context.gossip_store.refs(remote, rid)
        if self.context.is_missing(rid) and rid in context.routing.of(remote):
            refs = None
        elif announcement:
            refs = set(announcement.refs).difference(self._taken.get((rid, remote), ()))
        else:
            return False
        # Nothing new has been heard, so there is no news in a decision not to fetch.
        if isinstance(wanted(context, rid, remote, refs), str):
            return False
        self._ask(rid, remote, refs, trigger)
        return True

    def _ask(self, rid: RepoId, remote: NodeId, refs: Collection[RefsAt] | None, trigger: str) -> None:
        cause = self.tracer.cause
        if isinstance(self._fetch(rid, remote, refs, trigger), QueueAtCapacity):
            self._overflowed.add(remote)
        self.tracer.cause = cause

    def _seeded(self, rids: Iterable[RepoId]) -> list[RepoId]:
        policies = self.context.policies
        if policies.default.policy == "block":
            rids = filter(policies.seeding.__contains__, rids)  # Most of an inventory goes no further.
        return [rid for rid in rids if policies.is_seeded(rid)]

    def _has_connected_seed(self, rid: RepoId) -> bool:
        return any(rid in self.context.routing.of(session.nid) for session in self.context.all_connected())
