"""Choosing the objects to send, and remembering large choices so that the next clone need not walk again.

What some tips reach is fixed by their ids. So nothing here goes stale, whatever happens to the refs or packs.
"""

from collections.abc import Callable, Collection, Container
from itertools import count
from typing import NamedTuple

from radkit.git.pack.cache import Cache
from radkit.git.pack.history import Ancestry
from radkit.git.pack.reader import Reader
from radkit.git.pack.walk import Walk

_WORTH_KEEPING = 200
_KEPT_PER_REPOSITORY = 3


class Closure(NamedTuple):
    """`objects` are reached by `tips`, and are all that they reach apart from what `edge` does."""

    tips: frozenset[bytes]
    edge: frozenset[bytes]
    objects: dict[bytes, int]


class Selection(NamedTuple):
    """What goes into a pack, and some objects that its receiver has, on which deltas may be built."""

    objects: Collection[bytes]
    bases: Container[bytes] = ()


_closures: Cache[list[Closure]] = Cache(150_000)  # Weighed in objects, of about 100 bytes each.
_keys = count()


class Reach:
    """One repository's memory of closures."""

    def __init__(self) -> None:
        self._key = next(_keys)

    def select(
        self,
        reader: Reader,
        wants: Collection[bytes],
        haves: Collection[bytes],
        pulse: Callable[[], None] = lambda: None,
    ) -> Selection:
        """`wants` themselves, and what they reach that `haves` do not. All `haves` must be present."""
        tips = [(oid, reader.kind(oid)) for oid in wants]
        for known in self._usable(frozenset(haves)):
            walk = Walk(reader, Ancestry(reader, haves), known.objects, pulse=pulse)
            walk.run(tips)
            if not walk.met:
                objects, edge = walk.found, frozenset(walk.edge)
                break
            # Sending all of a closure is right only if the wants reach each of its tips.
            if known.tips <= walk.met:
                objects = known.objects | walk.found if walk.found else known.objects
                edge = known.edge | walk.edge
                break

        if objects is not known.objects:
            self.remember(Closure(frozenset(oid for oid in wants if oid in objects), edge, objects))
        already_had = [oid for oid in wants if oid not in objects]
        return Selection({*objects, *already_had} if already_had else objects, walk.had)

    def remember(self, closure: Closure) -> None:
        if len(closure.objects) >= _WORTH_KEEPING:
            kept = [closure, *(_closures.get(self._key) or [])]
            # Those with an edge suit only a peer that is at the same point, so they go first.
            kept = sorted(kept, key=lambda closure: bool(closure.edge))[:_KEPT_PER_REPOSITORY]
            _closures.put(self._key, kept, sum(len(closure.objects) for closure in kept))

    def forget(self) -> None:
        _closures.discard(self._key)

    def _usable(self, haves: frozenset[bytes]) -> list[Closure]:
        """Closures that leave out nothing which this peer lacks, and last an empty one, which always fits."""
        usable = [
            closure
            for closure in _closures.get(self._key) or []
            if closure.edge <= haves and closure.objects.keys().isdisjoint(haves)
        ]
        usable.sort(key=lambda closure: -len(closure.objects))
        return [*usable, Closure(frozenset(), frozenset(), {})]
