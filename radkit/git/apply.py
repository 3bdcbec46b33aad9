"""The end of a fetch: the namespaces that were accepted become refs, in one transaction."""

from collections.abc import Iterable

from radkit.git import refnames
from radkit.git.repository import Repository
from radkit.git.settle import set_namespace, settle
from radkit.git.storage import AlreadyStoredError, Storage
from radkit.git.transaction import Transaction
from radkit.git.validation import Judge
from radkit.protocol.ids import Oid, RepoId
from radkit.protocol.worker import Fetched, FetchError, RefUpdate
from radkit.trace.events.worker import RefUpdated, StageBegan, WorkerWarned
from radkit.trace.tracer import Tracer


class PrivateError(FetchError):
    def __init__(self, rid: RepoId, finding: str = "is private") -> None:
        super().__init__("private", f"{rid} {finding}; radkit fetches only public repositories")


class Applier:
    def __init__(self, storage: Storage, judge: Judge, hint: Oid, tracer: Tracer) -> None:
        """`hint` is the peer's revision of the identity."""
        self._storage = storage
        self._judge = judge
        self._hint = hint
        self._tracer = tracer
        # What the latest plan came to. It is made anew if `rad` or Git moves a ref meanwhile.
        self._updates: list[RefUpdate] = []
        self._changes: list[RefUpdate] = []
        self._warnings: list[str] = []
        self._revision: Oid | None = None

    def clone(self, draft: Repository) -> Fetched:
        self._change(draft)
        try:
            return self._report(self._storage.admit(draft), clone=True)
        except AlreadyStoredError:
            if (existing := self._storage.open(draft.rid)) is None:
                raise
        # A clone that was cancelled has run on and finished first. This one becomes a pull into it.
        existing.objects.copy_from(draft.objects, draft.refs.starting_with("refs/").values())
        self._judge.judgements.pop(self._storage.signer.nid, None)
        return self.pull(existing)

    def pull(self, repository: Repository) -> Fetched:
        try:
            self._change(repository)
        except PrivateError:
            raise turn_private(repository, self._revision, self._tracer) from None
        return self._report(repository, clone=False)

    def _change(self, repository: Repository) -> None:
        self._tracer.emit(StageBegan("lock"))
        repository.change(lambda refs: self._plan(repository, refs))

    def _plan(self, repository: Repository, refs: Transaction) -> None:
        self._tracer.emit(StageBegan("apply"))
        self._judge.review(repository)
        self._updates = set_accepted(repository, refs, self._judge)

        self._tracer.emit(StageBegan("canonical"))
        self._warnings = []
        # Only an announced pull is in a hurry. The others also mend whatever another program left undone.
        everything = not self._judge.announced or not refs.get(refnames.IDENTITY)
        document = settle(repository, refs, self._warnings.append, everything=everything, hint=self._hint)
        if not document.public:
            self._revision = refs.get(refnames.IDENTITY)
            raise PrivateError(repository.rid)
        self._changes = refs.updates()

    def _report(self, repository: Repository, *, clone: bool) -> Fetched:
        _emit_changes(self._changes, self._tracer)
        for warning in self._warnings:
            self._tracer.emit(WorkerWarned(warning))
        canonical = tuple(change for change in self._changes if not change.name.startswith(refnames.RESERVED))
        info = repository.info(self._storage.signer.nid)
        return Fetched(info, clone, tuple(self._judge.accepted()), tuple(self._updates), canonical)


def set_accepted(repository: Repository, refs: Transaction, judge: Judge) -> list[RefUpdate]:
    """Give each accepted namespace its signed refs. Whatever else the peer listed is not copied."""
    updates = []
    for nid, signed in judge.accepted().items():
        updates += set_namespace(
            refs, nid, repository.refs.of(nid), {refnames.SIGREFS: signed.at} | signed.refs
        )
    return updates


def turn_private(repository: Repository, revision: Oid | None, tracer: Tracer) -> PrivateError:
    """Record the revision that makes a repository private, and nothing else, so that we stop serving it."""

    def plan(refs: Transaction) -> list[RefUpdate]:
        refs.set(refnames.IDENTITY, revision)
        return refs.updates()

    _emit_changes(repository.change(plan), tracer)
    return PrivateError(repository.rid, "has become private")


def _emit_changes(changes: Iterable[RefUpdate], tracer: Tracer) -> None:
    for change in changes:
        tracer.emit(RefUpdated(*change.as_text()))
