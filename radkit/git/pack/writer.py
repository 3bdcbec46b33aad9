"""Making a pack out of stored objects, for a peer or for our own disk.

Entries are copied as they are, still compressed, and a delta stays a delta whenever its base goes along or
the receiver has it. dulwich's `write_pack_objects` inflates and compresses everything again instead.
The only new deltas are those against an earlier version that the receiver has.
"""

import zlib
from bisect import bisect_left
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from hashlib import sha1
from itertools import chain
from typing import NamedTuple

from radkit.git.pack.compression import deflate
from radkit.git.pack.diff import make_delta
from radkit.git.pack.format import (
    CHUNK_SIZE,
    ID_DELTA,
    OFFSET_DELTA,
    PACK_HEADER,
    entry_header,
    pack_header,
    parse_entry_header,
)
from radkit.git.pack.index import Listing, encode_index
from radkit.git.pack.limits import MAX_DELTA_DEPTH, MAX_IN_MEMORY, LargeObjectError
from radkit.git.pack.packfile import Pack, StoredPack
from radkit.git.pack.reader import Reader
from radkit.git.pack.share import Share, claim

_WORTH_A_DELTA = 4096
"""A smaller object costs less to send than its base costs to find, at both ends."""


class Selection(NamedTuple):
    """What goes into a pack. The other fields tell of what its receiver has, and make the pack thin."""

    objects: Collection[bytes]
    bases: Container[bytes] = ()
    """Objects on which deltas may be built."""
    earlier: Mapping[bytes, bytes] = {}
    """For some of `objects`, the one of `bases` that is most like it."""


class PackWriter:
    """One pack, whose objects are copied from `packs` or, failing that, read from `reader`.

    Chains of deltas are cut at `max_depth`. `by_offset` is false if the receiver knows no offset deltas.
    """

    def __init__(
        self,
        reader: Reader,
        selection: Selection,
        *,
        packs: Sequence[Pack] | None = None,
        by_offset: bool = True,
        max_depth: int = MAX_DELTA_DEPTH,
    ) -> None:
        self.written = 0
        """How many objects have been written so far."""
        self.checksum = b""
        self._reader = reader
        self._objects, self._bases, self._earlier = selection
        self._packs = reader.packs() if packs is None else packs
        self._by_offset, self._max_depth = by_offset, max_depth
        self._size = PACK_HEADER.size
        self._placed: dict[bytes, int] = {}
        """The offset of each object written."""
        self._depths: dict[bytes, int] = {}
        self._crcs: list[int] = []
        self._unwritten = set(self._objects)
        self._waiting: dict[bytes, list[tuple[Share, int]]] = {}
        """Deltas that were stored before their bases, by base."""

    def chunks(self, *, indexed: bool = False) -> Iterator[bytes]:
        """The pack, in pieces that are worth a write each. Say `indexed` if `index` will be called."""
        checksum = sha1()
        batch, size = [pack_header(len(self._objects))], 0
        for piece in self._entries(indexed):
            batch.append(piece)
            size += len(piece)
            if size >= CHUNK_SIZE:
                chunk = b"".join(batch)
                batch, size = [], 0
                checksum.update(chunk)
                yield chunk
        chunk = b"".join(batch)
        checksum.update(chunk)
        self.checksum = checksum.digest()
        yield chunk + self.checksum

    def index(self) -> bytes:
        listing = Listing(list(self._placed), [*self._placed.values(), self._size])
        return encode_index(listing, self._crcs, self.checksum)

    def _entries(self, indexed: bool) -> Iterator[bytes]:
        unclaimed = dict.fromkeys(self._objects, True)
        for pack in self._packs:
            share = claim(pack, unclaimed) if unclaimed else None
            if share is None:
                continue
            if indexed or not self._by_offset or not isinstance(pack, StoredPack):
                yield from self._copy_entries(share)
            elif len(share.numbers) == len(share.listing.ids):
                # A stored pack holds all its own bases, so its entries can go as one block, unread.
                yield from self._copy_block(share, 0, len(share.numbers))
            else:
                yield from self._copy_blocks(share)

        for oid in unclaimed:
            yield from self._write_afresh(oid)
            yield from self._release(oid)
        while self._unwritten:  # Two packs may each hold one of a pair as a delta against the other.
            yield from self._write_afresh(next(iter(self._unwritten)))

    def _copy_blocks(self, share: Share) -> Iterator[bytes]:
        """Copy neighbouring entries together, as long as their deltas' distances stay right."""
        ids, offsets = share.listing
        first = last = 0  # The entries of the block that is being gathered, the last one excluded.
        unmoved_from = 0  # From this offset on, nothing has been left out or changed in length.
        for number, head in share.heads():
            start = offsets[number]
            if number != last or start - offsets[first] > CHUNK_SIZE:
                yield from self._copy_block(share, first, last)
                first, unmoved_from = number, unmoved_from if number == last else start
            last = number + 1
            kind, _, base, _ = parse_entry_header(head, 0)
            is_right = isinstance(base, int) and start - base >= unmoved_from
            if is_right and not self._waiting and (kind == OFFSET_DELTA or ids[number] not in self._earlier):
                continue

            yield from self._copy_block(share, first, number)
            first, before = last, self._size
            yield from self._copy_entry(share, number, head)
            is_same_length = self._size - before == offsets[last] - start
            if not is_same_length or self._waiting:
                unmoved_from = offsets[last]
            yield from self._release(ids[number])
        yield from self._copy_block(share, first, last)

    def _copy_block(self, share: Share, first: int, last: int) -> Iterator[bytes]:
        ids, offsets = share.listing
        shift, before = self._size - offsets[first], self.written
        for chunk in share.source.chunks(offsets[first], offsets[last]):
            self._size += len(chunk)
            self.written = before + bisect_left(offsets, self._size - shift, first, last) - first
            yield chunk
        if last - first == len(self._unwritten):
            self._unwritten.clear()  # No delta follows that could ask where these are.
            return
        placed = {ids[number]: offsets[number] + shift for number in range(first, last)}
        self._placed.update(placed)
        self._unwritten.difference_update(placed)

    def _copy_entries(self, share: Share) -> Iterator[bytes]:
        for number, head in share.heads():
            yield from self._copy_entry(share, number, head)
            if self._waiting:
                yield from self._release(share.listing.ids[number])

    def _copy_entry(self, share: Share, number: int, head: bytes) -> Iterable[bytes]:
        """Copy the entry that starts with `head`, which is all of it unless it is large."""
        ids, offsets = share.listing
        oid, start, end = ids[number], offsets[number], offsets[number + 1]
        kind, size, base, at = parse_entry_header(head, 0)
        depth, rest_at = 0, start + len(head)
        if kind >= OFFSET_DELTA:
            base_id = base if isinstance(base, bytes) else ids[share.listing.number_at(start - base)]
            if base_id in self._unwritten:
                self._waiting.setdefault(base_id, []).append((share, number))
                return ()
            base_offset, depth = self._placed.get(base_id, 0), self._depths.get(base_id, 0) + 1
            if depth > self._max_depth or not (base_id in self._objects or base_id in self._bases):
                return self._write_afresh(oid)
            if not (base_offset and self._by_offset):
                head = entry_header(ID_DELTA, size, base_id) + head[at:]
            elif base != self._size - base_offset:
                head = entry_header(OFFSET_DELTA, size, self._size - base_offset) + head[at:]
        elif oid in self._earlier and (pieces := self._write_difference(oid, size)):
            return pieces

        self._begin(oid, depth)
        if rest_at < end:
            return self._stream(chain([head], share.source.chunks(rest_at, end)))
        self._size += len(head)
        self._crcs.append(zlib.crc32(head))
        return (head,)

    def _release(self, base: bytes) -> Iterator[bytes]:
        """Write the deltas that were waiting for `base`, and those that were waiting for them."""
        ready = [] if base in self._unwritten else self._waiting.pop(base, [])
        while ready:
            share, number = ready.pop()
            start, end = share.listing.offsets[number : number + 2]
            yield from self._copy_entry(share, number, share.source.read(start, min(end - start, CHUNK_SIZE)))
            ready += self._waiting.pop(share.listing.ids[number], [])

    def _write_afresh(self, oid: bytes) -> Iterator[bytes]:
        kind, size, chunks = self._reader.stream(oid)
        if oid in self._earlier and (pieces := self._write_difference(oid, size)):
            return pieces
        self._begin(oid, depth=0)
        return self._stream(chain([entry_header(kind, size)], deflate(chunks)))

    def _write_difference(self, oid: bytes, size: int) -> Iterator[bytes] | None:
        """Write an object as a new delta against its earlier version, if that is worth while."""
        base = self._earlier[oid]
        if size < _WORTH_A_DELTA or size > MAX_IN_MEMORY or base in self._objects:
            return None
        try:
            delta = make_delta(self._reader.read(base)[1], self._reader.read(oid)[1])
        except LargeObjectError:
            return None
        if len(delta) > size // 4:
            return None
        self._begin(oid, depth=1)
        return self._stream([entry_header(ID_DELTA, len(delta), base), zlib.compress(delta)])

    def _begin(self, oid: bytes, depth: int) -> None:
        self._placed[oid], self._depths[oid] = self._size, depth
        self._unwritten.remove(oid)
        self.written += 1

    def _stream(self, pieces: Iterable[bytes]) -> Iterator[bytes]:
        crc = 0
        for piece in pieces:
            crc = zlib.crc32(piece, crc)
            self._size += len(piece)
            yield piece
        self._crcs.append(crc)
