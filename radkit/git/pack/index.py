"""A pack's `.idx` file, version 2: which objects the pack holds, and where.

After a signature come 256 running totals (how many ids start with each byte or a lower one), the sorted ids,
their entries' CRCs, their offsets, a table for offsets past 2 GiB, and two checksums.
"""

import re
import struct
from array import array
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property
from hashlib import sha1
from itertools import accumulate
from typing import NamedTuple

from radkit.git.pack.format import CHECKSUM_SIZE, ID_SIZE, corrupt

_SIGNATURE = b"\xfftOc\0\0\0\2"
_TOTALS = struct.Struct(">256I")
_ROW = struct.Struct(">20sII")
_ID = re.compile(rb".{20}", re.DOTALL)
_IDS_AT = len(_SIGNATURE) + _TOTALS.size
_FAR = 1 << 31
"""Set in an offset that is really a place in the table of far offsets."""


class Listing(NamedTuple):
    """A pack's entries in the order of the file. `offsets` has one more item: where the last entry ends."""

    ids: Sequence[bytes]
    offsets: Sequence[int]

    def number_at(self, offset: int) -> int:
        """Which entry starts at `offset`."""
        number = bisect_left(self.offsets, offset)
        if self.offsets[number] != offset:
            raise corrupt("a delta's base is not an entry")
        return number


class _Ids(Sequence[bytes]):
    """The ids of an index in another order, cut out only when they are asked for."""

    def __init__(self, data: bytes, order: Sequence[int]) -> None:
        self._data, self._order = data, order

    def __len__(self) -> int:
        return len(self._order)

    def __getitem__(self, number: int) -> bytes:  # type: ignore[override]  # Nobody takes a slice.
        at = _IDS_AT + self._order[number] * ID_SIZE
        return self._data[at : at + ID_SIZE]

    def __iter__(self) -> Iterator[bytes]:
        by_id = _ID.findall(self._data, _IDS_AT, _IDS_AT + len(self) * ID_SIZE)
        return map(by_id.__getitem__, self._order)


class PackIndex:
    def __init__(self, data: bytes, pack_size: int) -> None:
        if not data.startswith(_SIGNATURE) or len(data) < _IDS_AT:
            raise corrupt("its index is not of version 2")
        self._data = data
        self._pack_size = pack_size
        self._totals = (0, *_TOTALS.unpack_from(data, len(_SIGNATURE)))
        self.count: int = self._totals[-1]
        self._offsets_at = _IDS_AT + self.count * (ID_SIZE + 4)
        if len(data) < self._offsets_at + self.count * 4 + 2 * CHECKSUM_SIZE:
            raise corrupt("its index is cut short")

    def find(self, oid: bytes) -> int | None:
        """The offset of an object's entry."""
        data = self._data
        low, high = self._totals[oid[0]], self._totals[oid[0] + 1]
        while high - low > 128:  # Below that, one scan in C beats more halving in Python.
            middle = (low + high) // 2
            at = _IDS_AT + middle * ID_SIZE
            low, high = (low, middle) if oid < data[at : at + ID_SIZE] else (middle, high)

        at, end = _IDS_AT + low * ID_SIZE, _IDS_AT + high * ID_SIZE
        while (at := data.find(oid, at, end)) >= 0:
            number, astride = divmod(at - _IDS_AT, ID_SIZE)
            if not astride:
                at = self._offsets_at + number * 4
                offset = int.from_bytes(data[at : at + 4])
                return offset if offset < _FAR else self._far_offset(offset)
            at += 1
        return None

    @cached_property
    def listing(self) -> Listing:
        """Held in arrays, since it stays in memory for as long as the index does."""
        near = struct.unpack_from(f">{self.count}I", self._data, self._offsets_at)
        offsets = [offset if offset < _FAR else self._far_offset(offset) for offset in near]
        order = sorted(range(self.count), key=offsets.__getitem__)
        in_order = array("Q", [offsets[number] for number in order])
        in_order.append(self._pack_size - CHECKSUM_SIZE)
        return Listing(_Ids(self._data, array("I", order)), in_order)

    def _far_offset(self, marked: int) -> int:
        at = self._offsets_at + self.count * 4 + (marked - _FAR) * 8
        return int.from_bytes(self._data[at : at + 8])


def encode_index(listing: Listing, crcs: Sequence[int], pack_checksum: bytes) -> bytes:
    """The same bytes as dulwich's `write_pack_index_v2` gives, in a sixth of the time."""
    ids, offsets = listing
    far: list[int] = []
    if offsets[-1] >= _FAR:
        far = [offset for _, offset in sorted(zip(ids, offsets, strict=False)) if offset >= _FAR]
        marks = {offset: _FAR + place for place, offset in enumerate(far)}
        offsets = [marks.get(offset, offset) for offset in offsets]

    # Sorting by the first byte first gives the totals, and no single sort holds the GIL for long.
    buckets: list[list[bytes]] = [[] for _ in range(256)]
    for row in map(_ROW.pack, ids, crcs, offsets):
        buckets[row[0]].append(row)
    # A row is seven words. The file has all the ids, then all the CRCs, then all the offsets.
    words = array("I", b"".join([b"".join(sorted(bucket)) for bucket in buckets if bucket]))
    crc_column, offset_column = words[5::7], words[6::7]
    del words[6::7], words[5::6]

    totals = _TOTALS.pack(*accumulate(map(len, buckets)))
    far_table = struct.pack(f">{len(far)}Q", *far)
    body = b"".join([_SIGNATURE, totals, words, crc_column, offset_column, far_table, pack_checksum])
    return body + sha1(body).digest()
