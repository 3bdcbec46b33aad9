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
from radkit.git.pack.format import COMMIT
from radkit.git.pack.reader import Reader
from radkit.git.repository import Repository
from radkit.git.sigrefs import DowngradeError, SignedRefs, reaches
from radkit.protocol.ids import NodeId, Oid
from radkit.protocol.worker import FeatureLevel, FetchError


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
    def __init__(
        self,
        anchor: Document,
        own: NodeId,
        excluded: Collection[NodeId],
        minimum: FeatureLevel,
        announced: bool,
    ) -> None:
        """`anchor` names the delegates. Those who are `excluded` are not heard, but the threshold stays."""
        self.delegates = [nid for nid in anchor.delegates if nid not in excluded]
        self._needed = anchor.threshold - (own in anchor.delegates)
        self._minimum = minimum
        self._announced = announced

    def judge(self, repository: Repository, objects: Reader, offer: Offer) -> Judgement:
        nid, theirs = offer.nid, offer.sigrefs
        ours = repository.refs.get(refnames.namespace(nid) + refnames.SIGREFS)
        lost_level = _check_stored(repository, nid, ours) if ours else None
        if theirs is None:
            return self.reject(offer, ours, "the peer has no signed refs for it")
        try:
            signed = repository.signed_refs(nid, theirs, objects)
            self._check_acceptable(offer, signed)
        except SigrefsError as error:
            return self.reject(offer, ours, str(error))

        if lost_level:
            # What we hold was itself tampered with, so there is no sense in asking for a descendant of it.
            if not reaches(signed.level, lost_level):
                return Judgement(offer, ours, "dropped", f"its signed refs are below level {lost_level!r}")
        elif ours and not objects.is_ancestor(ours, theirs):
            if objects.is_ancestor(theirs, ours):
                return Judgement(offer, ours, "dropped", "the peer's copy is behind ours")
            self._refuse_delegates_fork(nid, "rad/sigrefs", ours, theirs)
            return Judgement(offer, ours, "dropped", f"its signed refs have diverged: {ours} -> {theirs}")
        return Judgement(offer, ours, "accepted", signed=signed)

    def reject(self, offer: Offer, stored: Oid | None, reason: str) -> Judgement:
        return Judgement(offer, stored, "failed" if offer.nid in self.delegates else "dropped", reason)

    def check_identity_ref(
        self, repository: Repository, objects: Reader, nid: NodeId, signed: dict[str, Oid]
    ) -> None:
        """A delegate's own view of the identity may not fork. This needs the data, so it comes later."""
        if self._announced or nid not in self.delegates:
            return
        ours = repository.refs.get(refnames.namespace(nid) + refnames.IDENTITY)
        theirs = signed.get(refnames.IDENTITY)
        if not ours or not theirs or not objects.kind(ours) == objects.kind(theirs) == COMMIT:
            return
        if not objects.is_ancestor(ours, theirs) and not objects.is_ancestor(theirs, ours):
            self._refuse_delegates_fork(nid, "rad/id", ours, theirs)

    def check_threshold(self, repository: Repository, judgements: dict[NodeId, Judgement]) -> None:
        faults = {}
        for nid in self.delegates:
            if judgement := judgements.get(nid):
                if judgement.verdict == "failed":
                    faults[nid] = judgement.reason
            elif not repository.refs.get(refnames.namespace(nid) + refnames.SIGREFS):
                faults[nid] = "we hold no signed refs for it"
        valid = len(self.delegates) - len(faults)
        if valid < self._needed:
            details = (
                "; ".join(f"{nid}: {reason}" for nid, reason in faults.items()) or "the others are blocked"
            )
            raise FetchError(
                "validation",
                f"only {valid} delegates are valid, below the threshold of {self._needed} ({details})",
            )

    def _check_acceptable(self, offer: Offer, signed: SignedRefs) -> None:
        if not reaches(signed.level, self._minimum):
            raise SigrefsError(
                f"its signed refs have feature level {signed.level!r}, below the minimum {self._minimum!r}"
            )
        if not self._announced and refnames.IDENTITY in offer.refs and refnames.IDENTITY not in signed.refs:
            raise SigrefsError(f"its {refnames.IDENTITY} is not signed")

    def _refuse_delegates_fork(self, nid: NodeId, ref: str, ours: Oid, theirs: Oid) -> None:
        if nid in self.delegates:
            raise FetchError("validation", f"delegate '{nid}' has diverged '{ref}': {ours} -> {theirs}")


def _check_stored(repository: Repository, nid: NodeId, ours: Oid) -> FeatureLevel | None:
    """If the signed refs that we hold are a downgrade, the level that they fell from."""
    try:
        repository.signed_refs(nid, ours, repository.objects)
    except DowngradeError as error:
        return error.earlier
    except SigrefsError as error:
        raise StorageError(f"our copy of namespace {nid} is damaged: {error}") from None
    return None
