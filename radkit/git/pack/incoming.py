"""The quarantine: what a fetch has received, readable by that fetch but not yet part of the repository.

An object is *complete* if it and all that it reaches are present, can be followed, and are of the kinds
that the links to them say. Only the `trusted` tips are taken to be so without a look.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Literal, Self

from radkit.git.pack.closure import Closure
from radkit.git.pack.files import Spool
from radkit.git.pack.format import Stream
from radkit.git.pack.history import Ancestry
from radkit.git.pack.index import encode_index
from radkit.git.pack.indexer import Indexer, Progress
from radkit.git.pack.limits import Limits
from radkit.git.pack.objects import Objects
from radkit.git.pack.packfile import Pack
from radkit.git.pack.reader import Reader
from radkit.git.pack.received import ReceivedPack, join_packs
from radkit.git.pack.walk import Walk
from radkit.protocol.worker import FetchError

_MANY_OBJECTS = 100
"""A pack with fewer objects is walked rather than judged as a whole."""
_SMALL_FETCH = 1 << 20
"""Up to this many bytes, joining all the packs of a fetch is quicker than storing two."""
_SMALL_PACK = 32 << 10
"""The packs of a fetch that have fewer bytes are stored as one, which saves files and waits for the disk."""
_WASTED_STEPS = 1_000_000
"""How many objects may be walked in vain, and `_WASTE_RATIO` more for each one received.

A walk that fails proves nothing, so each of many refs into one broken history would walk it all again.
"""
_WASTE_RATIO = 10

_Purpose = Literal["asking", "checking"]
"""Waste is counted apart, so that asking what is missing cannot spoil the check once it has arrived."""


class _Overlay(Reader):
    """A repository's objects with some received packs on top."""

    def __init__(self, objects: Objects, received: tuple[ReceivedPack, ...]) -> None:
        self._objects, self._received = objects, received

    def packs(self) -> Sequence[Pack]:
        return (*self._objects.packs(), *self._received)

    def refresh(self) -> None:
        self._objects.refresh()

    def unpacked(self, oid: bytes) -> Stream | None:
        return self._objects.unpacked(oid)


class Incoming(_Overlay):
    """The repository's objects together with those received. For one thread, in a `with` block."""

    def __init__(self, objects: Objects, trusted: Iterable[bytes] = (), limits: Limits | None = None) -> None:
        super().__init__(objects, ())
        self._trusted_tips = trusted
        self._limits = limits or Limits()
        self._kinds: dict[bytes, int] = {}
        """Of all that was received."""
        self._complete: dict[bytes, int] = {}
        """The kinds of the objects that have been proved complete."""
        self._complete_packs: set[ReceivedPack] = set()
        self._wasted: Counter[_Purpose] = Counter()
        objects.folder.sweep()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._discard()

    def kind(self, oid: bytes) -> int:
        return self._kinds.get(oid) or super().kind(oid)

    def receive(self, chunks: Iterable[bytes], progress: Progress = lambda *counts: None) -> tuple[int, int]:
        """Take in one pack, and return its size and its number of objects. On failure none of it is kept."""
        outside = _Overlay(self._objects, self._received)
        indexer = Indexer(self._objects.folder.path, outside, self._limits, progress)
        try:
            pack = indexer.run(chunks)
        except BaseException:
            indexer.pack.spool.close()
            raise
        self._received += (pack,)
        self._kinds = _merged(self._kinds, pack.kinds)
        if len(pack) >= _MANY_OBJECTS and (targets := indexer.links.targets()) is not None:
            self._judge_whole(pack, targets)
        return pack.spool.size, len(pack)

    def check(self, tips: Iterable[bytes]) -> None:
        """Raise a `FetchError` that names the object at fault, unless all of `tips` are complete."""
        self._prove(self._unproved(tips), "checking")

    def is_complete(self, tips: Iterable[bytes]) -> bool:
        """Yes is certain. After too many walks in vain, the answer is no for all that is not yet proved."""
        try:
            self._prove(self._unproved(tips), "asking")
        except FetchError:
            return False
        return True

    def accept(self) -> None:
        """Add what was received to the repository: all of it if all is complete, else what passed a check."""
        doubtful = {oid for pack in self._received if pack not in self._complete_packs for oid in pack.ids}
        unsound = set() if self.is_complete(doubtful) else doubtful.difference(self._complete)
        if not unsound and self._are_joinable():
            with Spool(self._objects.folder.path) as spool:
                self._objects.folder.install(spool, *join_packs(self._received, spool))
        else:
            self._store_all_but(unsound)
        self._discard()

    def _are_joinable(self) -> bool:
        is_small = sum(pack.spool.size for pack in self._received) <= _SMALL_FETCH
        has_each_once = 0 < len(self._kinds) == sum(map(len, self._received))
        return is_small and has_each_once and all(pack.stands_alone for pack in self._received)

    def _store_all_but(self, unsound: set[bytes]) -> None:
        """Large packs stay as they are if they can, and the rest is written as a new one."""
        as_they_are, rest = [], set[bytes]()
        for pack in self._received:
            if pack.spool.size >= _SMALL_PACK and pack.stands_alone and pack.kinds.keys().isdisjoint(unsound):
                as_they_are.append(pack)
            else:
                rest.update(pack.ids)
        if rest := rest - unsound:
            # A stored pack must hold the bases of its deltas. The next repack drops these second copies.
            bases = {oid for pack in self._received for oid in pack.borrowed if self._is_sound(oid)}
            self._objects.store(self, rest | bases)
        for pack in as_they_are:
            index = encode_index(pack.listing(), pack.crcs, pack.checksum)
            self._objects.folder.install(pack.spool, pack.checksum, index)

    @cached_property
    def _trusted(self) -> Ancestry:
        return Ancestry(self._objects, self._trusted_tips)

    def _unproved(self, tips: Iterable[bytes]) -> list[tuple[bytes, int]]:
        return [
            (oid, self.kind(oid))
            for oid in tips
            if oid not in self._complete and oid not in self._trusted.reached
        ]

    def _is_sound(self, base: bytes) -> bool:
        return base not in self._kinds or base in self._complete

    def _prove(self, tips: list[tuple[bytes, int]], purpose: _Purpose) -> None:
        if not tips:
            return
        if self._wasted[purpose] > _WASTED_STEPS + _WASTE_RATIO * len(self._kinds):
            raise FetchError(
                "limit", "too much of what the peer sent has proved incomplete to check any more"
            )
        walk = Walk(self, self._trusted, self._complete, received=self._kinds)
        try:
            self._complete |= walk.run(tips)
        except FetchError:
            self._wasted[purpose] += len(walk.found)
            raise

    def _judge_whole(self, pack: ReceivedPack, targets: dict[int, set[bytes]]) -> None:
        """Prove a pack complete without reading it again, from the links that were gathered as it came.

        Hashes allow no cycles. So if every link leads to the right kind of object in the pack, or to a
        complete one outside it, everything in the pack is complete. Otherwise `check` finds out what is.
        """
        kinds, tips = pack.kinds, []
        for oid, kind in kinds.items():
            try:
                targets[kind].remove(oid)
            except KeyError:
                tips.append(oid)
        outward = [(oid, kind) for kind, oids in targets.items() for oid in oids]
        if any(oid in kinds for oid, _ in outward):
            return
        try:
            self._prove(outward, "asking")
        except FetchError:
            return
        self._complete = _merged(self._complete, kinds)
        self._complete_packs.add(pack)
        # We also know just what the pack's unreferenced objects reach, which saves a walk when we serve it.
        self._objects.reach.remember(Closure(frozenset(tips), frozenset(oid for oid, _ in outward), kinds))

    def _discard(self) -> None:
        for pack in self._received:
            pack.spool.close()
        self._received, self._kinds, self._complete, self._complete_packs = (), {}, {}, set()


def _merged(ours: dict[bytes, int], new: dict[bytes, int]) -> dict[bytes, int]:
    """`ours` with `new` added. Copying a large dictionary is several times quicker than filling one."""
    if len(new) > len(ours):
        return new | ours
    ours |= new
    return ours
