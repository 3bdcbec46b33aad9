"""Working out the id of every object in a pack, while the rest of the pack is still on its way.

Ids are computed from the bytes that were received, so no object can pass for another. A whole object is
hashed as it comes. Deltas are put aside, and resolved a *family* at a time: a base, the deltas on it, the
deltas on those, and so on. That way each base is at hand just when it is needed, however far apart the
family lies in the pack. We turn to the deltas whenever the network leaves us idle, or too many have piled up.

dulwich's `add_thin_pack` waits for the whole pack, and then takes over twice as long as this does together
with checking the links.
"""

from array import array
from collections import deque
from collections.abc import Callable, Iterable
from hashlib import sha1
from pathlib import Path

from radkit.git.pack.cache import ITEM_WEIGHT
from radkit.git.pack.delta import patch
from radkit.git.pack.files import Source, spill
from radkit.git.pack.format import BLOB, OFFSET_DELTA, PREAMBLES, Stream, corrupt
from radkit.git.pack.intake import Entry, Intake
from radkit.git.pack.limits import MAX_DELTA_DEPTH, MAX_IN_MEMORY, LargeObjectError, Limits
from radkit.git.pack.links import Links
from radkit.git.pack.reader import Reader
from radkit.git.pack.received import ReceivedPack
from radkit.protocol.worker import FetchError

Progress = Callable[[int, int, int], None]
"""Is told the bytes so far, the objects so far, and the number of objects in all."""

Place = int | bytes
"""How a delta names its base: by its offset in the pack, or by its id."""

Content = bytes | Source
"""A resolved object. One that is too large for memory is in a temporary file."""

_UNRESOLVED = b""
_HELD_BYTES = 32 << 20
"""For the entries that are put aside, and again for a family's bases. The rest is read from the spool."""
_FILE_WEIGHT = _HELD_BYTES // 32
"""What a base in a temporary file counts for, so that only so many are open."""
_EAGER_BYTES = 512 << 20
"""Pauses are used until deltas have cost this much. A family that is resolved in parts has its bases built
again for each part, and a slow link must not run up a cost that gets an honest pack refused."""


class Indexer:
    """Fills in `pack` and `links`. Temporary files go in `scratch`, and thin deltas draw on `outside`."""

    def __init__(self, scratch: Path, outside: Reader, limits: Limits, progress: Progress) -> None:
        self.pack = ReceivedPack(scratch, outside, limits.deltas)
        self.links = Links(limit=0)
        self._scratch, self._outside, self._limits, self._progress = scratch, outside, limits, progress
        self._count = 0
        self._depths = array("H")
        self._waiting: dict[Place, list[int]] = {}
        """The numbers of the unresolved deltas, by their base."""
        self._awaited: list[Place] = []
        """The keys that `_waiting` has gained since we last turned to the deltas."""
        self._held: dict[int, bytes] = {}
        """The inflated entries that have come since then, by number."""
        self._held_bytes = 0

    def run(self, chunks: Iterable[bytes]) -> ReceivedPack:
        """An empty chunk says that the next one has yet to arrive."""
        pack = self.pack
        intake = Intake(chunks, pack.spool, self._limits.inflation, self._arrived)
        self._count = intake.header()
        # A pack that points mostly out of itself is quicker to walk than to judge as a whole.
        self.links = Links(limit=2 * self._count)
        self._take(intake.entries(self._count, pack.crcs.append))
        end, pack.checksum = intake.trailer()
        pack.offsets.append(end)
        self._resolve_deltas(list(self._waiting))
        self._resolve_thin_deltas()
        return pack

    def _arrived(self, size: int) -> None:
        if size:
            self._limits.earn(size)
            self._progress(self.pack.spool.size, len(self.pack.ids), self._count)
        elif self._limits.deltas.spent < _EAGER_BYTES:
            self._resolve_deltas(self._awaited)

    def _take(self, entries: Iterable[Entry]) -> None:
        ids, offsets, waiting = self.pack.ids, self.pack.offsets, self._waiting
        for number, (offset, kind, size, base, data) in enumerate(entries):
            ids.append(_UNRESOLVED)
            offsets.append(offset)
            self._depths.append(0)
            if not isinstance(data, bytes):
                self._take_large(number, Stream(kind, size, data))
            else:
                self._held[number] = data
                self._held_bytes += size + ITEM_WEIGHT
                if kind < OFFSET_DELTA:
                    self._record(number, kind, data, number)

            if kind >= OFFSET_DELTA:
                place = offset - base if isinstance(base, int) else base
                if place in waiting:
                    waiting[place].append(number)
                else:
                    waiting[place] = [number]
                    self._awaited.append(place)
            if self._held_bytes > _HELD_BYTES:
                self._resolve_deltas(self._awaited)

    def _take_large(self, number: int, stream: Stream) -> None:
        if stream.kind >= OFFSET_DELTA:
            deque(stream.chunks, maxlen=0)  # It will be read again from the spool.
            return
        if stream.kind != BLOB:
            raise LargeObjectError(stream.size)
        digest = sha1(PREAMBLES[BLOB] % stream.size)
        for chunk in stream.chunks:
            digest.update(chunk)
        self.pack.identify(number, digest.digest(), BLOB)

    def _resolve_deltas(self, places: Iterable[Place]) -> None:
        """Resolve what waits for those of `places` that are known by now, and let go of all that is held."""
        pack, listing = self.pack, self.pack.listing()
        not_held = set()
        for place in places:
            if place not in self._waiting:
                continue
            offset = pack.find(place) if isinstance(place, bytes) else place
            if offset is None or pack.ids[base := listing.number_at(offset)] is _UNRESOLVED:
                continue
            if base in self._held:
                self._resolve_family(base, self._held[base])
            else:
                not_held.add(base)
        for base in sorted(not_held):  # In the order of the file, each is likely built on the last.
            self._resolve_family(base, self._read_again(base))
        self._awaited, self._held, self._held_bytes = [], {}, 0

    def _resolve_thin_deltas(self) -> None:
        """Only at the end is it certain that a base is not in the pack, and has to be borrowed."""
        for place in list(self._waiting):
            if isinstance(place, bytes) and place in self._waiting and place in self._outside:
                self.pack.borrowed.add(place)
                for number in self._waiting.pop(place):
                    self._depths[number] = 1
                    stream = self.pack.stream_at(self.pack.offsets[number])
                    self._resolve_family(number, self._take_result(number, stream))
        for place in self._waiting:
            if isinstance(place, bytes):  # Whatever waits for an offset waits in the end for one of these.
                raise corrupt(f"a delta's base {place.hex()} is missing, or its deltas form a loop")

    def _resolve_family(self, root: int, root_content: Content) -> None:
        """Resolve the deltas that wait for the entry `root`, then those that wait for them, and so on."""
        ids, offsets, waiting = self.pack.ids, self.pack.offsets, self._waiting
        kind = self.pack.kinds[ids[root]]
        bases: list[tuple[int, Content | None, int]] = [(root, root_content, 0)]
        while bases:
            base, content, weight = bases.pop()  # The weight is that of the bases that are left.
            if content is None:
                content = self._read_again(base)
            depth = self._depths[base] + 1
            for number in waiting.pop(offsets[base], []) + waiting.pop(ids[base], []):
                if depth > MAX_DELTA_DEPTH:
                    raise FetchError("limit", f"a chain of deltas passes the limit of {MAX_DELTA_DEPTH}")
                self._depths[number] = depth
                result = self._patch(number, kind, content, root)
                if offsets[number] not in waiting and ids[number] not in waiting:
                    continue
                if bases and bases[-1][2] >= _HELD_BYTES:  # Past the limit, only the next base is kept.
                    bases[-1] = (bases[-1][0], None, weight)
                bases.append((number, result, weight))
                weight += len(result) if isinstance(result, bytes) else _FILE_WEIGHT

    def _patch(self, number: int, kind: int, base: Content, family: int) -> Content:
        """Resolve a delta: in memory, unless it, its base or its result is large."""
        pack, held = self.pack, self._held.pop(number, None)
        offset = pack.offsets[number]
        if isinstance(base, bytes):
            try:
                data = patch(base, pack.delta_at(offset) if held is None else held)
            except LargeObjectError:
                base = spill(self._scratch, [base])
            else:
                self._limits.deltas.spend(len(data))
                self._record(number, kind, data, family)
                if held is None or not pack.checksum:  # It may be read soon, or be the base of what follows.
                    pack.remember(offset, kind, data)
                return data
        return self._take_result(number, Stream(kind, *pack.patch_large_at(offset, base)))

    def _take_result(self, number: int, stream: Stream) -> Content:
        """Identify what a delta yields, whatever its size."""
        result = self._gather(stream)
        if isinstance(result, bytes):
            self._record(number, stream.kind, result, number)
        else:
            self._take_large(number, Stream(stream.kind, result.size, result.chunks(0, result.size)))
        return result

    def _read_again(self, number: int) -> Content:
        return self._gather(self.pack.stream_at(self.pack.offsets[number]))

    def _gather(self, stream: Stream) -> Content:
        is_small = stream.size <= MAX_IN_MEMORY
        return b"".join(stream.chunks) if is_small else spill(self._scratch, stream.chunks)

    def _record(self, number: int, kind: int, data: bytes, family: int) -> None:
        digest = sha1(PREAMBLES[kind] % len(data))
        digest.update(data)
        self.pack.identify(number, digest.digest(), kind)
        if kind != BLOB:
            self.links.add(kind, data, family)
