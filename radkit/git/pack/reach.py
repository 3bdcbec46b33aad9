"""Choosing the objects to send, and remembering large choices so that the next clone need not walk again."""

import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import count

from radkit.git.pack.cache import Cache
from radkit.git.pack.closure import Closure, ClosureFile
from radkit.git.pack.history import Ancestry
from radkit.git.pack.reader import Reader
from radkit.git.pack.skimmer import Skimmer
from radkit.git.pack.walk import Walk
from radkit.git.pack.writer import Selection

MAX_PREPARED = 300_000
"""A repository with more objects is not walked until a peer asks, because of the memory that it takes."""

# In objects. Walking takes about 5 µs for each, and loading a saved closure about 0.1 µs.
_WORTH_KEEPING = 200
_WORTH_SAVING_UNASKED = 2000
_SHORT_WALK = 300
_LOADED_PER_STEP = 50

_PATIENCE_SECONDS = 10

_NOTHING = Closure(frozenset(), frozenset(), {})
_closures: Cache[list[Closure]] = Cache(150_000)  # Weighed in objects, of about 100 bytes each.
_keys = count()


class _LongWalkError(Exception):
    """A walk that was tried in the hope that it would be short is not."""


class Reach:
    """One repository's closures: the newest, the two largest, and one in `file`."""

    def __init__(self, file: ClosureFile) -> None:
        self.file = file
        self._key = next(_keys)
        self._walking = threading.Lock()
        self._unsaved: Closure | None = None

    def select(
        self,
        reader: Reader,
        wants: Collection[bytes],
        haves: Collection[bytes],
        pulse: Callable[[], None] = lambda: None,
    ) -> Selection:
        """`wants` themselves, and what they reach that `haves` do not. All `haves` must be present."""
        saved = self.file.size()
        is_unread = saved > 2 * max(map(_size, self._kept()), default=0)
        if is_unread or self._walking.locked():
            # A small pull is over sooner than the file is read, or than another peer's walk ends.
            steps = min(_SHORT_WALK, saved // _LOADED_PER_STEP) if is_unread else _SHORT_WALK
            with suppress(_LongWalkError):
                return self._select(reader, wants, haves, _giving_up_after(steps))
        with self._turn(pulse):
            if is_unread:
                self._keep(self.file.load() or _NOTHING)
            return self._select(reader, wants, haves, pulse)

    def is_worth_preparing(self, reader: Reader) -> bool:
        """Whether to walk before anybody has asked."""
        return not self.file.size() and _WORTH_KEEPING <= sum(map(len, reader.packs())) <= MAX_PREPARED

    def remember(self, closure: Closure) -> None:
        """Take note of a closure that was worked out elsewhere."""
        self._keep(closure)
        if _size(closure) >= _WORTH_SAVING_UNASKED:
            self._mark_unsaved(closure)

    def save(self) -> None:
        """Write down what took long to work out. Only for repositories that are the node's to write to."""
        closure, self._unsaved = self._unsaved, None
        if closure is not None:
            self.file.save(closure)

    def forget(self) -> None:
        _closures.discard(self._key)
        self._unsaved = None

    @contextmanager
    def _turn(self, pulse: Callable[[], None]) -> Iterator[None]:
        """Peers that hear one announcement all clone at once. One walk can do for them all, if they wait."""
        for _ in range(_PATIENCE_SECONDS):
            if self._walking.acquire(timeout=1):
                try:
                    yield
                finally:
                    self._walking.release()
                return
            pulse()
        yield

    def _select(
        self, reader: Reader, wants: Collection[bytes], haves: Collection[bytes], pulse: Callable[[], None]
    ) -> Selection:
        skimmer = Skimmer(reader)

        def walk_from(tips: Collection[bytes], settled: dict[bytes, int]) -> Walk:
            walk = Walk(skimmer, Ancestry(reader, haves), settled, pulse=pulse)
            walk.run([(oid, reader.kind(oid)) for oid in tips])
            return walk

        # A closure can stand in for a part of the walk if the peer lacks it, and wants each of its tips.
        lacking = [known for known in self._kept() if known.objects.keys().isdisjoint(haves)]
        lacking.sort(key=lambda known: (known.tips.issubset(wants), _size(known)), reverse=True)
        for known in [*lacking, _NOTHING]:
            above = walk_from(wants, known.objects)
            if not above.met or known.tips <= above.met:
                break
        known = known if above.met else _NOTHING
        below = walk_from(known.edge, {})

        found = above.found | below.found
        objects = known.objects | found if found else known.objects
        if already_had := [oid for oid in wants if oid not in objects]:
            return Selection({*objects, *already_had}, above.had, above.earlier)
        if found:
            closure = Closure(frozenset(wants), frozenset(above.edge | below.edge), objects)
            self._keep(closure, instead_of=known)
            if len(found) >= _WORTH_KEEPING:
                self._mark_unsaved(closure)
        return Selection(objects, above.had, above.earlier)

    def _kept(self) -> list[Closure]:
        return _closures.get(self._key) or []

    def _keep(self, closure: Closure, instead_of: Closure = _NOTHING) -> None:
        if _size(closure) >= _WORTH_KEEPING:
            replaced = [(each.tips, each.edge) for each in (closure, instead_of)]
            others = [known for known in self._kept() if (known.tips, known.edge) not in replaced]
            kept = [closure, *sorted(others, key=_size, reverse=True)[:2]]
            _closures.put(self._key, kept, sum(map(_size, kept)))

    def _mark_unsaved(self, closure: Closure) -> None:
        # A pull's closure must not displace a clone's.
        if 2 * _size(closure) > self.file.size():
            self._unsaved = closure


def _size(closure: Closure) -> int:
    return len(closure.objects)


def _giving_up_after(steps: int) -> Callable[[], None]:
    taken = count()

    def pulse() -> None:
        if next(taken) > steps:
            raise _LongWalkError

    return pulse
