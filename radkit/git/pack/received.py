"""A pack that has come from a peer and is not part of the repository yet."""

from array import array
from collections.abc import Sequence
from hashlib import sha1
from pathlib import Path

from radkit.git.pack.cache import Cache
from radkit.git.pack.files import Spool
from radkit.git.pack.format import PACK_HEADER, Stream, pack_header
from radkit.git.pack.index import Listing, encode_index
from radkit.git.pack.limits import Budget
from radkit.git.pack.packfile import Pack
from radkit.git.pack.reader import Reader

_RECENT_BYTES = 16 << 20
_STEP_BYTES = 1024
"""What any step of a read costs, so that a long chain of tiny deltas cannot be followed again for free."""


class ReceivedPack(Pack):
    """The pack's bytes, and the tables that `Indexer` fills in. Thin deltas have their bases `outside`."""

    def __init__(self, scratch: Path, outside: Reader, budget: Budget) -> None:
        super().__init__(scratch, Cache(_RECENT_BYTES))
        self.spool = Spool(scratch)
        self.checksum = b""

        # By entry, in the order of the file.
        self.ids: list[bytes] = []
        self.offsets = array("Q")
        self.crcs = array("I")

        # By id. Of two entries with one id, these have the one that was resolved first.
        self.places: dict[bytes, int] = {}
        self.kinds: dict[bytes, int] = {}

        self.borrowed: set[bytes] = set()
        """The bases that were taken from outside."""
        self._outside, self._budget = outside, budget

    @property
    def stands_alone(self) -> bool:
        """Whether Git would take the file as it is: not thin, and with no object twice."""
        return not self.borrowed and len(self.places) == len(self.ids)

    def __len__(self) -> int:
        return len(self.ids)

    def identify(self, number: int, oid: bytes, kind: int) -> None:
        self.ids[number] = oid
        self.places.setdefault(oid, self.offsets[number])
        self.kinds[oid] = kind

    def find(self, oid: bytes) -> int | None:
        return self.places.get(oid)

    def listing(self) -> Listing:
        return Listing(self.ids, self.offsets)

    def source(self) -> Spool:
        return self.spool

    def _find_base(self, oid: bytes) -> int | None:
        # A borrowed base may turn up later in the pack, even as a delta against what was built on it.
        return None if oid in self.borrowed else self.find(oid)

    def _read_outside(self, oid: bytes) -> tuple[int, bytes]:
        return self._outside.read(oid)

    def _stream_outside(self, oid: bytes) -> Stream:
        return self._outside.stream(oid)

    def _spend(self, produced: int) -> None:
        self._budget.spend(produced + _STEP_BYTES)


def join_packs(packs: Sequence[ReceivedPack], spool: Spool) -> tuple[bytes, bytes]:
    """Write small packs that stand alone, and share no object, as one. Return its checksum and its index.

    A delta's distance from its base stays the same, so no entry needs to be looked at.
    """
    body = bytearray(pack_header(sum(map(len, packs))))
    ids, offsets, crcs = list[bytes](), list[int](), list[int]()
    for pack in packs:
        *starts, end = pack.offsets
        shift = len(body) - PACK_HEADER.size
        ids += pack.ids
        offsets += [start + shift for start in starts]
        crcs += pack.crcs
        body += pack.spool.read(PACK_HEADER.size, end - PACK_HEADER.size)
    checksum = sha1(body).digest()
    spool.write(bytes(body) + checksum)
    return checksum, encode_index(Listing(ids, [*offsets, len(body)]), crcs, checksum)
