"""The Bloom filter in which a subscriber says which repositories it wants to hear about.

It never misses a repository that was put in, and wrongly matches about one in a hundred of the others.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import Self

from msgspec import Struct
from siphash24 import siphash13  # type: ignore[import-not-found]

from radkit.protocol.ids import RepoId
from radkit.protocol.wire.errors import WireError

FILTER_SIZES = (1024, 4096, 16384)

_CAPACITIES = {1024: 855, 4096: 3419}
_PROBES = 7
_FIRST_KEY = bytes.fromhex("88a81cfb8def4526a6d162c902a992aa")
_SECOND_KEY = bytes.fromhex("67ecb1d4360b4205c25606fe525dcb25")
# Rust hashes a slice as its length, in a native word, and then its bytes.
_LENGTH_PREFIX = RepoId.SIZE.to_bytes(8, "little")


class Filter(Struct, frozen=True):
    bits: bytes

    def __post_init__(self) -> None:
        if len(self.bits) not in FILTER_SIZES:
            raise WireError(f"a filter has 1,024, 4,096 or 16,384 bytes, not {len(self.bits):,}")

    @classmethod
    def of(cls, rids: Iterable[RepoId]) -> Self:
        """The smallest filter that holds these repositories well."""
        distinct = set(rids)
        roomy_sizes = (size for size, capacity in _CAPACITIES.items() if len(distinct) <= capacity)
        bits = bytearray(min(roomy_sizes, default=FILTER_SIZES[-1]))
        for rid in distinct:
            for index, mask in _probes(rid, len(bits)):
                bits[index] |= mask
        return cls(bytes(bits))

    @classmethod
    def everything(cls) -> Self:
        return cls(b"\xff" * FILTER_SIZES[0])

    def __contains__(self, rid: RepoId) -> bool:
        bits = self.bits
        return all(bits[index] & mask for index, mask in _probes(rid, len(bits)))

    def __repr__(self) -> str:
        return f"<Filter: {int.from_bytes(self.bits).bit_count()} of {8 * len(self.bits)} bits set>"


# A relay tests each announced repository against every peer's filter, so the hashing is remembered.
@lru_cache(maxsize=1 << 12)
def _probes(rid: RepoId, size: int) -> tuple[tuple[int, int], ...]:
    """The bits that stand for `rid` in a filter of `size` bytes, each as a byte's index and a mask."""
    first = siphash13(_LENGTH_PREFIX + rid, key=_FIRST_KEY).intdigest()
    second = siphash13(_LENGTH_PREFIX + rid, key=_SECOND_KEY).intdigest()
    # Every size divides 2**64, so neither the hashes' sign nor 64-bit overflow changes the remainder.
    positions = [(first + probe * second + probe**3) % (8 * size) for probe in range(_PROBES)]
    return tuple((position // 8, 1 << position % 8) for position in positions)
