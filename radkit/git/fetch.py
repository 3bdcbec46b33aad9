"""Fetching a repository from one peer: a clone, a full pull, or a pull of announced namespaces.

The peer is trusted with nothing. Each stage gives us the means to check the next:

1. **identity**: the document says who the delegates are, and how many must pass.
2. **sigrefs**: each node's signature says what its namespace holds.
3. **data**: the objects, which are named by their hashes and must be complete.

Only then does anything change, and all of it in one transaction.
"""

from collections.abc import Collection
from contextlib import suppress

from radkit.git import refnames
from radkit.git.channel import Channel
from radkit.git.client import Conversation
from radkit.git.download import Download, Listing
from radkit.git.errors import IdentityError, as_fetch_error
from radkit.git.identity.document import Document
from radkit.git.pack.reader import Reader
from radkit.git.repository import Repository
from radkit.git.settle import evaluate_identity, lineage, set_namespace, settle
from radkit.git.storage import AlreadyStoredError, Storage
from radkit.git.transaction import Transaction
from radkit.git.validation import Judge, Judgement
from radkit.protocol.ids import NodeId, Oid
from radkit.protocol.policy import Policies
from radkit.protocol.worker import Fetched, FetchError, FetchRequest, RefUpdate
from radkit.trace.events.worker import NamespaceJudged, RefUpdated, StageBegan, WorkerWarned
from radkit.trace.tracer import Tracer


def fetch(
    storage: Storage, channel: Channel, request: FetchRequest, policies: Policies, tracer: Tracer
) -> Fetched:
    """Raises only `FetchError`, and then no ref has changed, except as `_Fetch._turn_private` says."""
    if not policies.is_seeded(request.rid):
        raise FetchError("not-seeded", f"{request.rid} is not seeded")
    with as_fetch_error():
        conversation = Conversation(channel, request.rid, request.options.max_bytes, tracer)
        if repository := storage.open(request.rid):
            repository.recover()
            return _Fetch(storage, repository, request, policies, tracer, clone=False).run(conversation)
        with storage.draft(request.rid) as draft:
            return _Fetch(storage, draft, request, policies, tracer, clone=True).run(conversation)


class _TurnedPrivateError(Exception):
    """The votes make the repository private. Raised to abandon the transaction in which that was found."""


class _Fetch:
    def __init__(
        self,
        storage: Storage,
        repository: Repository,
        request: FetchRequest,
        policies: Policies,
        tracer: Tracer,
        *,
        clone: bool,
    ) -> None:
        self._storage = storage
        self._repository = repository
        self._tracer = tracer
        self._clone = clone
        self._minimum = request.options.minimum_level
        self._own = storage.signer.nid
        # Our own namespace is taken only in a clone, which is how a lost repository is restored.
        self._excluded = policies.nodes("block") | (set() if clone else {self._own})
        self._announced = None if clone or request.refs is None else {refs.remote for refs in request.refs}
        self._followed = policies.nodes("allow") if policies.of(request.rid).scope == "followed" else None
        self._judgements: dict[NodeId, Judgement] = {}

    def run(self, conversation: Conversation) -> Fetched:
        ours = self._stored_identity()
        self._stage("handshake")
        listing = Listing(conversation, self._in_scope(ours[1].delegates if ours else ()))
        download = Download(conversation, self._repository, listing.nids())
        with download.incoming as incoming:
            self._stage("identity")
            download.identity(listing.identity)
            anchor = self._choose_anchor(incoming, ours, listing.identity)
            judge = Judge(anchor, self._own, self._excluded, self._minimum, self._announced is not None)

            nids = self._in_scope(anchor.delegates)
            if not anchor.public:
                nids = {*anchor.delegates, *(ours[1].delegates if ours else ())} - self._excluded
            elif nids is None:
                nids = {*listing.nids(), *anchor.delegates} - self._excluded
            self._take(listing, download, judge, nids, anchor.public)
            if conversation.usable and (former := self._former_delegates(incoming, listing.identity)):
                self._take(listing, download, judge, former, anchor.public)
            conversation.end()

            self._stage("validate")
            for nid, judgement in self._judgements.items():
                self._tracer.emit(NamespaceJudged(str(nid), judgement.verdict, judgement.reason))
            if not anchor.public:
                raise self._hear_claim_of_privacy(download)
            judge.check_threshold(self._repository, self._judgements)
            incoming.accept()
        return self._store(judge, listing.identity)

    # Stage 1: the identity.

    def _stored_identity(self) -> tuple[Oid, Document] | None:
        # The reference can leave a repository without an identity. The peer's then lets us mend it.
        if self._clone or not self._repository.refs.get(refnames.IDENTITY):
            return None
        revision, document = self._repository.identity()
        if not document.public:
            raise self._private("is private")
        return revision, document

    def _choose_anchor(self, objects: Reader, ours: tuple[Oid, Document] | None, theirs: Oid) -> Document:
        """The document that steers this fetch: the peer's if it builds on ours.

        Its votes cannot be counted yet, so it may be a forgery. That is why it never becomes our identity.
        """
        if ours and ours[0] == theirs:
            return ours[1]
        document = Document.at(objects, theirs)
        if ours and not objects.is_ancestor(ours[0], theirs):
            return ours[1]
        if not ours and not document.public:
            raise self._private("is private")
        return document

    def _in_scope(self, delegates: Collection[NodeId]) -> set[NodeId] | None:
        """The namespaces to take, or `None` for all that the peer has."""
        if self._announced is not None:
            return self._announced - self._excluded
        if self._followed is not None:
            return {*delegates, *self._followed} - self._excluded
        return None

    # Stages 2 and 3: signed refs, and the data that they name.

    def _take(
        self, listing: Listing, download: Download, judge: Judge, nids: Collection[NodeId], public: bool
    ) -> None:
        """Fetch and judge these namespaces. Of what may be private, only the identity is fetched."""
        incoming = download.incoming
        self._stage("sigrefs")
        offers = listing.offers(sorted(nids, key=lambda nid: (nid not in judge.delegates, nid)))
        download.sigrefs(offers)
        wanted = []
        for offer in offers:
            judgement = self._judgements[offer.nid] = judge.judge(self._repository, incoming, offer)
            if signed := judgement.signed:
                wanted.append((offer, signed.refs if public else _identity_tips(signed.refs)))

        self._stage("data")
        download.data(wanted)
        for offer, refs in wanted:
            try:
                incoming.check([*refs.values(), *filter(None, [offer.sigrefs])])
            except FetchError as error:
                stored = self._judgements[offer.nid].stored
                self._judgements[offer.nid] = judge.reject(offer, stored, f"its data is incomplete: {error}")
            else:
                judge.check_identity_ref(self._repository, incoming, offer.nid, refs)

    def _former_delegates(self, objects: Reader, theirs: Oid) -> set[NodeId]:
        """Those whom the scope leaves out, if the peer's identity cannot be proved without their votes."""
        if self._followed is None or self._announced is not None:
            return set()
        with suppress(IdentityError):
            if theirs == self._repository.refs.get(refnames.IDENTITY) or theirs == self._elected(
                objects, theirs
            ):
                return set()
        former: set[NodeId] = set()
        for commit in lineage(objects, theirs):
            with suppress(IdentityError):  # A vote holds no document.
                former.update(Document.at(objects, commit).delegates)
        return former - self._judgements.keys() - self._excluded

    def _elected(self, objects: Reader, hint: Oid | None = None) -> Oid:
        """The revision that would be current if the accepted namespaces were stored."""
        trial = Transaction(self._repository.refs)
        self._set_namespaces(trial)
        return evaluate_identity(objects, self._repository.rid, trial, hint).current.id

    # Private repositories.

    def _hear_claim_of_privacy(self, download: Download) -> FetchError:
        revision = self._elected(download.incoming)
        if Document.at(download.incoming, revision).public:
            return self._private(
                "is private according to the peer, though its delegates' votes do not show it"
            )
        download.incoming.accept()
        return self._turn_private(revision)

    def _turn_private(self, revision: Oid) -> FetchError:
        """Record only the revision that makes the repository private, so that we stop serving it."""
        if self._clone:
            return self._private("is private")
        old = self._repository.refs.get(refnames.IDENTITY)
        self._repository.change(lambda refs: refs.set(refnames.IDENTITY, revision))
        self._report(RefUpdate(refnames.IDENTITY, old, revision))
        return self._private("has become private")

    def _private(self, finding: str) -> FetchError:
        return FetchError(
            "private", f"{self._repository.rid} {finding}; radkit fetches only public repositories"
        )

    # The transaction.

    def _store(self, judge: Judge, hint: Oid) -> Fetched:
        warnings: list[str] = []

        def plan(refs: Transaction) -> tuple[list[RefUpdate], list[RefUpdate]]:
            self._stage("apply")
            self._judge_again_if_overtaken(judge)
            updates = self._set_namespaces(refs)
            self._stage("canonical")
            warnings.clear()
            everything = self._announced is None or not refs.get(refnames.IDENTITY)
            if not settle(self._repository, refs, warnings.append, everything=everything, hint=hint).public:
                raise _TurnedPrivateError(refs.get(refnames.IDENTITY))
            return updates, refs.updates()

        self._stage("lock")
        try:
            updates, changes = self._repository.change(plan)
        except _TurnedPrivateError as turn:
            raise self._turn_private(*turn.args) from None
        if self._clone and not self._admit():
            return self._store(judge, hint)

        for change in changes:
            self._report(change)
        for warning in warnings:
            self._tracer.emit(WorkerWarned(warning))
        accepted = tuple(nid for nid, judgement in self._judgements.items() if judgement.signed)
        canonical = tuple(change for change in changes if not change.name.startswith(refnames.RESERVED))
        return Fetched(self._repository.info(), self._clone, accepted, tuple(updates), canonical)

    def _judge_again_if_overtaken(self, judge: Judge) -> None:
        """A fetch that was cancelled may have run on, and stored something newer since we judged."""
        for nid, judgement in self._judgements.items():
            stored = judgement.signed and self._repository.refs.get(
                refnames.namespace(nid) + refnames.SIGREFS
            )
            if judgement.signed and stored != judgement.stored:
                self._judgements[nid] = judge.judge(
                    self._repository, self._repository.objects, judgement.offer
                )

    def _set_namespaces(self, refs: Transaction) -> list[RefUpdate]:
        updates = []
        for nid, judgement in self._judgements.items():
            if signed := judgement.signed:
                wanted = {refnames.SIGREFS: signed.at} | signed.refs
                updates += set_namespace(refs, nid, self._repository.refs.of(nid), wanted)
        return updates

    def _admit(self) -> bool:
        """Move the clone into place. If another got there first, carry on as a pull into that one."""
        draft = self._repository
        try:
            self._repository = self._storage.admit(draft)
        except AlreadyStoredError:
            if (existing := self._storage.open(draft.rid)) is None:
                raise
            existing.objects.copy_from(draft.objects, draft.refs.starting_with("refs/").values())
            self._judgements.pop(self._own, None)
            self._repository, self._clone = existing, False
        return self._clone

    def _stage(self, stage: str) -> None:
        self._tracer.emit(StageBegan(stage))

    def _report(self, update: RefUpdate) -> None:
        self._tracer.emit(RefUpdated(update.name, str(update.old or ""), str(update.new or "")))


def _identity_tips(refs: dict[str, Oid]) -> dict[str, Oid]:
    return {name: oid for name, oid in refs.items() if name.startswith(refnames.IDENTITY_COBS)}
