"""How each attempt to fetch turned out, told to the trace and to callers."""

from radkit.protocol.ids import NodeId, RepoId
from radkit.protocol.service.context import Context
from radkit.protocol.service.wants import Skip
from radkit.protocol.worker import Fetched, FetchError, FetchRequest, FetchResult
from radkit.trace.events import Event
from radkit.trace.events.service import FetchFailed, FetchListed, FetchSkipped, FetchSucceeded

MAX_REMEMBERED = 50_000


class Reporter:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._tracer = context.tracer
        self.latest: dict[RepoId, Event] = {}
        """The last report on each repository, for those who ask after the ring has moved on."""

    def skipped(self, rid: RepoId, remote: NodeId, trigger: str, why: Skip, fetch: int = 0) -> None:
        self._record(rid, FetchSkipped(trigger, why, peer=str(remote), rid=str(rid), fetch=fetch))

    def failed(self, request: FetchRequest, error: FetchError) -> None:
        self._record(request.rid, FetchFailed(error.kind, error.reason, **request.labels))

    def succeeded(self, request: FetchRequest, fetched: Fetched) -> None:
        changed = sum(update.changed for update in fetched.updates)
        self._record(request.rid, FetchSucceeded(fetched.clone, changed, **request.labels))
        if self._tracer.wants(FetchListed):
            updates = tuple(update.as_text() for update in fetched.updates)
            canonical = tuple(update.as_text() for update in fetched.canonical)
            self._tracer.offer(FetchListed(updates, canonical, **request.labels))

    def _record(self, rid: RepoId, report: Event) -> None:
        self._tracer.step(report)
        # Peers can name any number of repositories, which must not crowd out those that we care about.
        is_ours = rid in self._context.repos or rid in self._context.policies.seeding
        if is_ours or rid in self.latest or len(self.latest) < MAX_REMEMBERED:
            self.latest[rid] = report


def result_of_skip(context: Context, rid: RepoId, remote: NodeId, why: Skip) -> FetchResult:
    """What to tell a caller whose fetch will not run."""
    if why == "private":
        return FetchError("private", f"{rid} is private, and radkit does not fetch private repositories")
    if not context.policies.is_seeded(rid):
        return FetchError("not-seeded", f"cannot fetch {rid} as it is not seeded")
    if why in ("up-to-date", "out-of-scope") and rid in context.repos:
        return Fetched(context.repos[rid], clone=False, namespaces=())
    state = "blocked" if why == "blocked" else "not connected"
    return FetchError("not-connected", f"peer {remote} is {state}; cannot initiate fetch")
