"""A pack's `.idx` file, version 2: which objects the pack holds, and where.

After a signature come 256 running totals (how many ids start with each byte or a lower one), the sorted ids,
their entries' CRCs, their offsets, a table for offsets past 2 GiB, and two checksums.
"""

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
        data, places = self._data, [_IDS_AT + number * ID_SIZE for number in self._order]
        return iter([data[at : at + ID_SIZE] for at in places])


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
    """The same bytes as dulwich's `write_pack_index_v2` gives, in under half the time."""
    ids = listing.ids
    # Sorting by the first byte first gives the totals, and no single sort holds the GIL for long.
    buckets: list[list[int]] = [[] for _ in range(256)]
    for number, oid in enumerate(ids):
        buckets[oid[0]].append(number)
    order = [number for bucket in buckets if bucket for number in sorted(bucket, key=ids.__getitem__)]

    offsets = [listing.offsets[number] for number in order]
    far: list[int] = []
    if listing.offsets[-1] >= _FAR:
        for place, offset in enumerate(offsets):
            if offset >= _FAR:
                offsets[place] = _FAR + len(far)
                far.append(offset)

    parts = [
        _SIGNATURE,
        _TOTALS.pack(*accumulate(map(len, buckets))),
        *[ids[number] for number in order],
        struct.pack(f">{len(order)}I", *[crcs[number] for number in order]),
        struct.pack(f">{len(order)}I{len(far)}Q", *offsets, *far),
        pack_checksum,
    ]
    body = b"".join(parts)
    return body + sha1(body).digest()
