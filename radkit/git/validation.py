"""Judging what a peer offers: each namespace on its own, and then whether enough delegates have passed.

A namespace that does not pass is left exactly as it is, and the others go ahead. Only three things stop a
whole fetch: too few delegates, a delegate whose history has forked, and damage to what we already hold.
"""

from collections.abc import Collection
from typing import Literal

from msgspec import Struct

from radkit.git import refnames
from radkit.git.errors import SigrefsError, StorageError
from radkit.git.identity.document import Document
from radkit.git.pack.format import COMMIT, MissingObjectError
from radkit.git.pack.incoming import Incoming
from radkit.git.pack.reader import Reader
from radkit.git.repository import Repository
from radkit.git.sigrefs import DowngradeError, SignedRefs, reaches
from radkit.protocol.ids import NodeId, Oid
from radkit.protocol.worker import FeatureLevel, FetchError

MAX_SIGNED_REFS = 1_000_000
"""Once a fetch has read this many, it takes no more namespaces. Thousands of keys can sign one long list."""
MAX_LIST_BYTES = 2 << 30
"""Of all the lists that one fetch verifies. A hundred bytes add a commit that repeats a list of megabytes."""


class Offer(Struct, frozen=True):
    """What the peer lists for one namespace. None of it is believed: only signed refs are."""

    nid: NodeId
    refs: dict[str, Oid]

    @property
    def sigrefs(self) -> Oid | None:
        return self.refs.get(refnames.SIGREFS)


class Judgement(Struct, frozen=True):
    offer: Offer
    stored: Oid | None
    """Our own tip of the namespace's signed refs, on which this judgement rests."""
    verdict: Literal["accepted", "dropped", "failed"]
    """A delegate that has `failed` also counts against the threshold."""
    reason: str = ""
    signed: SignedRefs | None = None
    """What is to be stored, if the namespace is accepted."""


class Judge:
    """The judgements of one fetch."""

    def __init__(
        self,
        anchor: Document,
        own: NodeId,
        excluded: Collection[NodeId],
        minimum: FeatureLevel,
        *,
        announced: bool,
    ) -> None:
        """`anchor` is the document that names the delegates for this fetch.

        Those who are `excluded` are not heard, but the threshold stays. A fetch is `announced` if it is for
        just the namespaces that an announcement named.
        """
        self.anchor = anchor
        self.announced = announced
        self.delegates = frozenset(anchor.delegates).difference(excluded)
        self.judgements: dict[NodeId, Judgement] = {}
        self._needed = anchor.threshold - (own in anchor.delegates)  # We vouch for ourselves.
        self._minimum = minimum
        self._refs_read = self._bytes_read = 0

    def accepted(self) -> dict[NodeId, SignedRefs]:
        return {nid: judgement.signed for nid, judgement in self.judgements.items() if judgement.signed}

    def check_sigrefs(self, repository: Repository, objects: Reader, offer: Offer) -> SignedRefs | None:
        """Judge a namespace by its signed refs, and return them if they are accepted."""
        ours = _stored_sigrefs(repository, offer.nid)
        try:
            judgement = self._judge(repository, objects, offer, ours)
        except (SigrefsError, MissingObjectError) as error:
            judgement = self._reject(offer, ours, str(error))
        self.judgements[offer.nid] = judgement
        return judgement.signed

    def check_data(
        self, repository: Repository, incoming: Incoming, offer: Offer, refs: dict[str, Oid]
    ) -> None:
        """Take an acceptance back, unless the whole history of `refs` has arrived."""
        try:
            incoming.check(filter(None, [offer.sigrefs, *refs.values()]))
        except FetchError as error:
            stored = self.judgements[offer.nid].stored
            self.judgements[offer.nid] = self._reject(offer, stored, f"its data is incomplete: {error}")
            return
        if offer.nid in self.delegates and not self.announced:
            ours = repository.refs.get(refnames.namespace(offer.nid) + refnames.IDENTITY)
            theirs = refs.get(refnames.IDENTITY)
            if ours and theirs and _have_diverged(incoming, ours, theirs):
                raise _fork(offer.nid, "rad/id", ours, theirs)

    def check_threshold(self, repository: Repository) -> None:
        """Fail the fetch unless enough delegates have valid signed refs, be they new or stored before."""
        faults = {}
        for nid in sorted(self.delegates):
            if judgement := self.judgements.get(nid):
                if judgement.verdict == "failed":
                    faults[nid] = judgement.reason
            elif not _stored_sigrefs(repository, nid):
                faults[nid] = "we hold no signed refs for it"
        valid = len(self.delegates) - len(faults)
        if valid < self._needed:
            causes = "; ".join(f"{nid}: {reason}" for nid, reason in faults.items()) or "the rest are blocked"
            shortfall = f"{valid} valid delegates do not meet the threshold of {self._needed}"
            raise FetchError("validation", f"{shortfall} ({causes})")

    def review(self, repository: Repository) -> None:
        """Judge anew what has moved since: a fetch that was cancelled may have run on beside this one."""
        for nid in self.accepted():
            judgement = self.judgements[nid]
            if _stored_sigrefs(repository, nid) != judgement.stored:
                self.check_sigrefs(repository, repository.objects, judgement.offer)

    def _judge(self, repository: Repository, objects: Reader, offer: Offer, ours: Oid | None) -> Judgement:
        nid, theirs = offer.nid, offer.sigrefs
        lost_level = _check_stored(repository, nid, ours) if ours else None
        if theirs is None:
            raise SigrefsError("the peer has no signed refs for it")
        if self._refs_read >= MAX_SIGNED_REFS:
            raise SigrefsError(f"this fetch has reached the limit of {MAX_SIGNED_REFS:,} signed refs")
        self._spend(0)  # Once that limit is passed, not even one more list is read.
        signed = repository.signed_refs(nid, theirs, objects, self._spend)
        self._refs_read += len(signed.refs)
        self._check_acceptable(offer, signed)

        if lost_level:
            # What we hold was itself tampered with, so there is no sense in asking for a descendant of it.
            if not reaches(signed.level, lost_level):
                return Judgement(offer, ours, "dropped", f"its signed refs are below level {lost_level!r}")
        elif ours and not objects.is_ancestor(ours, theirs):
            if objects.is_ancestor(theirs, ours):
                return Judgement(offer, ours, "dropped", "the peer's copy is behind ours")
            if nid in self.delegates:
                raise _fork(nid, "rad/sigrefs", ours, theirs)
            return Judgement(offer, ours, "dropped", f"its signed refs have diverged: {ours} -> {theirs}")
        return Judgement(offer, ours, "accepted", signed=signed)

    def _spend(self, size: int) -> None:
        self._bytes_read += size
        if self._bytes_read > MAX_LIST_BYTES:
            raise SigrefsError(f"this fetch has passed the limit of {MAX_LIST_BYTES:,} bytes of signed lists")

    def _check_acceptable(self, offer: Offer, signed: SignedRefs) -> None:
        if not reaches(signed.level, self._minimum):
            raise SigrefsError(
                f"its signed refs have feature level {signed.level!r}, below the minimum {self._minimum!r}"
            )
        if not self.announced and refnames.IDENTITY in offer.refs and refnames.IDENTITY not in signed.refs:
            raise SigrefsError(f"its {refnames.IDENTITY} is not signed")

    def _reject(self, offer: Offer, stored: Oid | None, reason: str) -> Judgement:
        return Judgement(offer, stored, "failed" if offer.nid in self.delegates else "dropped", reason)


def _stored_sigrefs(repository: Repository, nid: NodeId) -> Oid | None:
    return repository.refs.get(refnames.namespace(nid) + refnames.SIGREFS)


def _have_diverged(objects: Reader, ours: Oid, theirs: Oid) -> bool:
    if ours == theirs or not objects.kind(ours) == objects.kind(theirs) == COMMIT:
        return False
    return not objects.is_ancestor(ours, theirs) and not objects.is_ancestor(theirs, ours)


def _fork(delegate: NodeId, ref: str, ours: Oid, theirs: Oid) -> FetchError:
    return FetchError("validation", f"delegate '{delegate}' has diverged '{ref}': {ours} -> {theirs}")


def _check_stored(repository: Repository, nid: NodeId, ours: Oid) -> FeatureLevel | None:
    """If the signed refs that we hold are a downgrade, the level that they fell from."""
    try:
        repository.signed_refs(nid, ours, repository.objects)
    except DowngradeError as error:
        return error.earlier
    except SigrefsError as error:
        raise StorageError(f"our copy of namespace {nid} is damaged: {error}") from None
    return None
