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
from radkit.git.apply import Applier, PrivateError, set_accepted, turn_private
from radkit.git.channel import Channel
from radkit.git.client import Conversation
from radkit.git.download import Download, Listing
from radkit.git.errors import IdentityError, as_fetch_error
from radkit.git.identity.document import Document
from radkit.git.identity.evaluate import Revision
from radkit.git.pack.incoming import Incoming
from radkit.git.pack.reader import Reader
from radkit.git.repository import Repository
from radkit.git.settle import evaluate_identity, lineage
from radkit.git.storage import Storage
from radkit.git.transaction import Transaction
from radkit.git.validation import Judge
from radkit.protocol.ids import NodeId, Oid
from radkit.protocol.policy import Policies
from radkit.protocol.worker import Fetched, FetchError, FetchRequest
from radkit.trace.events.worker import NamespaceJudged, StageBegan
from radkit.trace.tracer import Tracer


def fetch(
    storage: Storage, channel: Channel, request: FetchRequest, policies: Policies, tracer: Tracer
) -> Fetched:
    """Raises only `FetchError`, and then no ref has changed, unless the repository has turned private."""
    if not policies.is_seeded(request.rid):
        raise FetchError("not-seeded", f"{request.rid} is not seeded")
    with as_fetch_error():
        conversation = Conversation(channel, request.rid, request.options.max_bytes, tracer)
        if repository := storage.open(request.rid):
            repository.recover()
            return _Fetch(storage, repository, request, policies, tracer, clone=False).run(conversation)
        with storage.draft(request.rid) as draft:
            return _Fetch(storage, draft, request, policies, tracer, clone=True).run(conversation)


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
        self._request = request
        self._tracer = tracer
        self._clone = clone
        # Our own namespace is taken only in a clone, which is how a lost repository is restored.
        self._excluded = policies.nodes("block") | (set() if clone else {storage.signer.nid})
        self._announced = None if clone or request.refs is None else {refs.remote for refs in request.refs}
        self._followed = policies.nodes("allow") if policies.of(request.rid).scope == "followed" else None

    def run(self, conversation: Conversation) -> Fetched:
        ours = self._stored_identity()
        our_delegates = ours[1].delegates if ours else ()
        self._stage("handshake")
        listing = Listing(conversation, self._in_scope(our_delegates), announced=self._announced is not None)
        download = Download(conversation, self._repository, listing.nids())
        with download.incoming as incoming:
            self._stage("identity")
            download.identity(listing.identity)
            anchor = self._choose_anchor(incoming, ours, listing.identity)
            judge = self._appoint_judge(anchor)

            nids = self._in_scope(anchor.delegates)
            if not anchor.public:
                nids = {*anchor.delegates, *our_delegates} - self._excluded
            elif nids is None:
                nids = {*listing.nids(), *judge.delegates} - self._excluded
            self._take(listing, download, judge, nids)
            if conversation.usable and (former := self._former_delegates(incoming, judge, listing.identity)):
                self._take(listing, download, judge, former)
            conversation.end()
            self._validate(incoming, judge)
            incoming.accept()

        applier = Applier(self._storage, judge, listing.identity, self._tracer)
        return applier.clone(self._repository) if self._clone else applier.pull(self._repository)

    def _stored_identity(self) -> tuple[Oid, Document] | None:
        # The reference can leave a repository without an identity. The peer's then lets us mend it.
        if self._clone or not self._repository.refs.get(refnames.IDENTITY):
            return None
        revision, document = self._repository.identity()
        if not document.public:
            raise PrivateError(self._request.rid)
        return revision, document

    def _in_scope(self, delegates: Collection[NodeId]) -> set[NodeId] | None:
        """The namespaces to take, or `None` for all that the peer has."""
        if self._announced is not None:
            return self._announced - self._excluded
        if self._followed is not None:
            return {*delegates, *self._followed} - self._excluded
        return None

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
            raise PrivateError(self._request.rid)
        return document

    def _appoint_judge(self, anchor: Document) -> Judge:
        own, minimum = self._storage.signer.nid, self._request.options.minimum_level
        return Judge(anchor, own, self._excluded, minimum, announced=self._announced is not None)

    def _take(self, listing: Listing, download: Download, judge: Judge, nids: Collection[NodeId]) -> None:
        """Fetch and judge these namespaces. Of what may be private, only the identity is fetched."""
        self._stage("sigrefs")
        offers = listing.offers(sorted(nids, key=lambda nid: (nid not in judge.delegates, nid)))
        download.sigrefs(offers)
        wanted = []
        for offer in offers:
            if signed := judge.check_sigrefs(self._repository, download.incoming, offer):
                wanted.append((offer, signed.refs if judge.anchor.public else _identity_tips(signed.refs)))

        self._stage("data")
        download.data(wanted)
        for offer, refs in wanted:
            judge.check_data(self._repository, download.incoming, offer, refs)

    def _former_delegates(self, objects: Reader, judge: Judge, theirs: Oid) -> set[NodeId]:
        """Those whom the scope leaves out, if the peer's identity cannot be proved without their votes."""
        is_ours = theirs == self._repository.refs.get(refnames.IDENTITY)
        if is_ours or self._followed is None or self._announced is not None:
            return set()
        with suppress(IdentityError):
            if self._elected(objects, judge, theirs).id == theirs:
                return set()
        former: set[NodeId] = set()
        for commit in lineage(objects, theirs):
            with suppress(IdentityError):  # A vote holds no document.
                former.update(Document.at(objects, commit).delegates)
        return former - judge.judgements.keys() - self._excluded

    def _validate(self, incoming: Incoming, judge: Judge) -> None:
        self._stage("validate")
        for nid, judgement in judge.judgements.items():
            self._tracer.emit(NamespaceJudged(str(nid), judgement.verdict, judgement.reason))
        if judge.anchor.public:
            judge.check_threshold(self._repository)
            return
        # If the peer's word were enough, any peer could stop us from serving any repository.
        revision = self._elected(incoming, judge)
        if revision.document.public:
            raise PrivateError(self._request.rid, "is private, the peer says, but no vote shows it")
        incoming.accept()
        raise turn_private(self._repository, revision.id, self._tracer)

    def _elected(self, objects: Reader, judge: Judge, hint: Oid | None = None) -> Revision:
        """The revision that would be current if the accepted namespaces were stored."""
        trial = Transaction(self._repository.refs)
        set_accepted(self._repository, trial, judge)
        return evaluate_identity(objects, self._request.rid, trial, hint).current

    def _stage(self, stage: str) -> None:
        self._tracer.emit(StageBegan(stage))


def _identity_tips(refs: dict[str, Oid]) -> dict[str, Oid]:
    return {name: oid for name, oid in refs.items() if name.startswith(refnames.IDENTITY_COBS)}
