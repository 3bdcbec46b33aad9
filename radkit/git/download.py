"""Asking one peer for refs and objects, with as few commands as can safely be done.

Nothing here decides whom to trust. What arrives stays in quarantine, and whether it was all that was
needed is for the caller to find out.
"""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from itertools import islice

from radkit.git import refnames
from radkit.git.client import Conversation, NotOurRefError
from radkit.git.pack.incoming import Incoming
from radkit.git.refs import owner
from radkit.git.repository import Repository
from radkit.git.validation import Offer
from radkit.protocol.ids import NodeId, Oid
from radkit.protocol.worker import FetchError

MAX_PREFIXES = 256
"""For more namespaces than this, the peer is asked to list them all."""
MAX_SPARE_HAVES = 256
"""Beyond the old value of each ref that moves, how many other tips we mention to keep a pack small."""


class Listing:
    """What the peer says it has."""

    def __init__(
        self, conversation: Conversation, nids: Collection[NodeId] | None, *, announced: bool
    ) -> None:
        """List the identity and the namespaces of `nids`, or all of them, in one round trip."""
        # A full listing keeps one bad namespace from spoiling the others' pack, so a lone one needs none.
        self._inner_prefix = refnames.SIGREFS if announced and nids and len(nids) == 1 else ""
        self._conversation = conversation
        self._namespaces: dict[NodeId, dict[str, Oid]] = {}
        self._is_whole = False
        identity = self._list(nids, refnames.IDENTITY).get(refnames.IDENTITY)
        if identity is None:
            raise FetchError("corrupt", f"the peer lists no {refnames.IDENTITY}")
        self.identity = identity

    def nids(self) -> list[NodeId]:
        """The namespaces listed so far. Without signed refs, a folder of refs is not one."""
        return [nid for nid, refs in self._namespaces.items() if refnames.SIGREFS in refs]

    def offers(self, nids: Collection[NodeId]) -> list[Offer]:
        if not self._is_whole and (unknown := [nid for nid in nids if nid not in self._namespaces]):
            self._list(unknown)
        return [Offer(nid, self._namespaces.get(nid, {})) for nid in nids]

    def _list(self, nids: Collection[NodeId] | None, *also: str) -> dict[str, Oid]:
        if nids is None or len(nids) > MAX_PREFIXES:
            self._is_whole, prefixes = True, [refnames.NAMESPACES]
        else:
            self._namespaces |= {nid: {} for nid in nids}
            prefixes = [refnames.namespace(nid) + self._inner_prefix for nid in nids]
        listed = self._conversation.ls_refs([*also, *prefixes])
        for name, oid in listed.items():
            folder, _, inner = name.removeprefix(refnames.NAMESPACES).partition("/")
            if nid := owner(folder):
                self._namespaces.setdefault(nid, {})[inner] = oid
        return listed


class Download:
    def __init__(self, conversation: Conversation, repository: Repository, nids: Collection[NodeId]) -> None:
        """`nids` are the namespaces that are likely to be fetched."""
        self._conversation = conversation
        self._repository = repository
        self._stored: dict[NodeId, dict[str, Oid]] = {}
        self._common = [
            oid for name in (refnames.IDENTITY, refnames.HEAD) if (oid := repository.refs.get(name))
        ]
        self.incoming = Incoming(repository.objects, trusted=self._stored_tips(nids))

    def identity(self, revision: Oid) -> None:
        self._fetch([revision], self._common)
        self.incoming.check([revision])
        self._common.append(revision)

    def sigrefs(self, offers: Sequence[Offer]) -> None:
        moved = {offer.nid: tip for offer in offers if (tip := offer.sigrefs) and self._lacks(tip)}
        self._fetch(moved.values(), filter(None, (self._held(nid).get(refnames.SIGREFS) for nid in moved)))

    def data(self, wanted: Sequence[tuple[Offer, dict[str, Oid]]]) -> None:
        """Fetch signed refs' objects, for the namespaces in order of importance.

        Git stops talking when it is asked for an object that it lacks. So what the peer has listed comes
        first, in one pack; then the rest, by namespace, so that a bad list spoils no earlier one.
        """
        listed = {oid for offer, _ in wanted for oid in offer.refs.values()}
        missing = [(offer.nid, moved) for offer, refs in wanted if (moved := self._missing(offer.nid, refs))]
        haves = self._haves(missing)
        self._fetch((oid for _, refs in missing for oid in refs.values() if oid in listed), haves)
        for nid, refs in missing:
            if self._conversation.usable and not listed.issuperset(refs.values()):
                with suppress(NotOurRefError):  # The namespace will be found incomplete.
                    self._fetch(refs.values(), self._haves([(nid, refs)]))

    def _fetch(self, tips: Iterable[Oid], haves: Iterable[Oid]) -> None:
        if wants := [oid for oid in dict.fromkeys(tips) if self._lacks(oid)]:
            self._conversation.fetch(wants, list(dict.fromkeys(haves)), self.incoming)

    def _missing(self, nid: NodeId, refs: dict[str, Oid]) -> dict[str, Oid]:
        held = self._held(nid)
        return {name: oid for name, oid in refs.items() if held.get(name) != oid and self._lacks(oid)}

    def _haves(self, missing: Sequence[tuple[NodeId, dict[str, Oid]]]) -> list[Oid]:
        replaced = [old for nid, refs in missing for name in refs if (old := self._held(nid).get(name))]
        spare = (
            oid
            for nid, _ in missing
            for name, oid in self._held(nid).items()
            if name.startswith(refnames.BRANCHES)
        )
        return [*replaced, *self._common, *islice(spare, MAX_SPARE_HAVES)]

    def _lacks(self, oid: Oid) -> bool:
        return not self.incoming.is_complete([oid])

    def _held(self, nid: NodeId) -> dict[str, Oid]:
        if nid not in self._stored:
            self._stored[nid] = self._repository.refs.of(nid)
        return self._stored[nid]

    def _stored_tips(self, nids: Collection[NodeId]) -> list[Oid]:
        return [*self._common, *(oid for nid in nids for oid in self._held(nid).values())]
