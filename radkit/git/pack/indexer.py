"""Working out the id of every object in a pack, while the rest of the pack is still on its way.

Ids are computed from the bytes that were received, so no object can pass for another. A delta's base has
nearly always just gone by and is still in memory, which makes one pass enough. dulwich's `add_thin_pack`
waits for the whole pack, and then takes 1.4 times as long as this does together with checking the links.
"""

from array import array
from collections.abc import Callable, Iterable, Iterator
from hashlib import sha1
from pathlib import Path

from radkit.git.pack.cache import ITEM_WEIGHT, Cache
from radkit.git.pack.delta import patch
from radkit.git.pack.files import Source, spill
from radkit.git.pack.format import BLOB, OFFSET_DELTA, PREAMBLES, Stream, corrupt
from radkit.git.pack.intake import Intake
from radkit.git.pack.limits import MAX_DELTA_DEPTH, MAX_IN_MEMORY, LargeObjectError, Limits
from radkit.git.pack.links import Links
from radkit.git.pack.reader import Reader
from radkit.git.pack.received import ReceivedPack
from radkit.protocol.worker import FetchError

Progress = Callable[[int, int, int], None]
"""Is told the bytes so far, the objects so far, and the number of objects in all."""

_UNRESOLVED = b""
_RECENT_BYTES = 16 << 20

Base = tuple[int, bytes, int, int]
"""An object's kind and content, its depth, and its family: the offset of the whole object under its chain."""


class Indexer:
    """Fills in `pack` and `links`. Temporary files go in `scratch`, and thin deltas draw on `outside`."""

    def __init__(self, scratch: Path, outside: Reader, limits: Limits, progress: Progress) -> None:
        self.pack = ReceivedPack(scratch, outside, limits.deltas)
        self.links = Links(limit=0)
        self._scratch, self._outside, self._limits, self._progress = scratch, outside, limits, progress
        self._listing = self.pack.listing()
        self._count = 0
        self._depths = array("H")
        self._recent: Cache[Base] = Cache(_RECENT_BYTES)
        self._recent_large: Cache[Source] = Cache(2)
        self._waiting: dict[int | bytes, list[int]] = {}
        """The numbers of deltas whose base is not known yet, by the offset or the id of that base."""

    def run(self, chunks: Iterable[bytes]) -> ReceivedPack:
        pack = self.pack
        intake = Intake(chunks, pack.spool, self._limits.inflation, self._arrived)
        self._count = intake.header()
        # A pack that points mostly out of itself is quicker to walk than to judge as a whole.
        self.links = Links(limit=2 * self._count)
        entries = intake.entries(self._count, pack.crcs.append)
        for number, (offset, kind, size, base, data) in enumerate(entries):
            pack.ids.append(_UNRESOLVED)
            pack.offsets.append(offset)
            self._depths.append(0)
            if kind >= OFFSET_DELTA:
                self._take_delta(number, offset - base if isinstance(base, int) else base, data)
            elif isinstance(data, bytes):
                self._resolve(number, (kind, data, 0, offset))
            else:
                self._resolve_large(number, Stream(kind, size, data), 0)
        end, pack.checksum = intake.trailer()
        pack.offsets.append(end)
        self._resolve_waiting()
        return pack

    def _arrived(self, size: int) -> None:
        self._limits.earn(size)
        self._progress(self.pack.spool.size, len(self.pack.ids), self._count)

    def _take_delta(self, number: int, place: int | bytes, delta: bytes | Iterator[bytes]) -> None:
        """Resolve a delta whose base is at an offset or has an id, or else leave it for the end."""
        if not isinstance(delta, bytes):
            for _ in delta:  # It is too large to keep, and will be read again from the spool.
                pass
            delta = b""
        offset = place if isinstance(place, int) else self.pack.places.get(place)
        base = None if offset is None else self._recent.get(offset)
        if base is not None and delta:
            kind, data, depth, family = base
            try:
                data = patch(data, delta)
            except LargeObjectError:
                pass
            else:
                self._limits.deltas.spend(len(data))
                self._resolve(number, (kind, data, depth + 1, family))
                return
        if offset is None or self.pack.ids[self._listing.number_at(offset)] is _UNRESOLVED:
            self._waiting.setdefault(place, []).append(number)
        else:
            self._rebuild(number, offset)

    def _resolve_waiting(self) -> None:
        """Deal with deltas that came before their bases, and then with those of a thin pack."""
        pack = self.pack
        place: int | bytes
        for place in [place for place in self._waiting if place in pack.places]:
            self._release(place)
        for place in list(self._waiting):
            if isinstance(place, bytes) and place in self._waiting and place in self._outside:
                pack.borrowed.add(place)
                self._release(place)
        for place in self._waiting:
            if isinstance(place, bytes):
                raise corrupt(f"a delta's base {place.hex()} is missing, or its deltas form a loop")

    def _release(self, base: int | bytes) -> None:
        """Resolve all that waits for `base`, depth first, so that each base is still in the cache."""
        pack = self.pack
        ready = [(number, base) for number in self._waiting.pop(base, [])]
        while ready:
            number, base = ready.pop()
            self._rebuild(number, pack.places.get(base) if isinstance(base, bytes) else base)
            for place in (pack.offsets[number], pack.ids[number]):
                ready += [(waiter, place) for waiter in self._waiting.pop(place, [])]

    def _rebuild(self, number: int, base_offset: int | None) -> None:
        """Resolve a delta the slow way, from the spool. A base without an offset is a borrowed one."""
        offset = self.pack.offsets[number]
        depth = 1 if base_offset is None else self._depths[self._listing.number_at(base_offset)] + 1
        large_base = None if base_offset is None else self._recent_large.get(base_offset)
        if large_base is not None:
            stream = Stream(BLOB, *self.pack.patch_large_at(offset, large_base))
        else:
            stream = self.pack.stream_at(offset)
        if stream.size <= MAX_IN_MEMORY:
            self._resolve(number, (stream.kind, b"".join(stream.chunks), depth, offset))
        else:
            # Keep the result on disk, or each link of a chain would start again from the bottom.
            copy = spill(self._scratch, stream.chunks)
            self._recent_large.put(offset, copy, 1)
            self._resolve_large(number, Stream(stream.kind, copy.size, copy.chunks(0, copy.size)), depth)

    def _resolve(self, number: int, resolved: Base) -> None:
        kind, data, depth, family = resolved
        digest = sha1(PREAMBLES[kind] % len(data))
        digest.update(data)
        offset = self._record(number, digest.digest(), kind, depth)
        self._recent.put(offset, resolved, len(data) + ITEM_WEIGHT)
        if kind != BLOB:
            self.links.add(kind, data, family)

    def _resolve_large(self, number: int, stream: Stream, depth: int) -> None:
        if stream.kind != BLOB:
            raise LargeObjectError(stream.size)
        digest = sha1(PREAMBLES[BLOB] % stream.size)
        for chunk in stream.chunks:
            digest.update(chunk)
        self._record(number, digest.digest(), BLOB, depth)

    def _record(self, number: int, oid: bytes, kind: int, depth: int) -> int:
        """Enter an object in the pack's tables, and return its offset."""
        if depth > MAX_DELTA_DEPTH:
            raise FetchError("limit", f"a chain of deltas passes the limit of {MAX_DELTA_DEPTH}")
        pack = self.pack
        offset = pack.offsets[number]
        pack.ids[number] = oid
        pack.places.setdefault(oid, offset)
        pack.kinds[oid] = kind
        self._depths[number] = depth
        return offset
