"""A quicker way to read a great many commits and trees, for the walk that a first clone sets off.

`Reader` makes every read safe and cheap on its own. Once a walk has shown itself to be long, it pays to
list the packs first and then go straight to each entry, which takes a third off the walk.
"""

from collections.abc import Sequence
from contextlib import suppress

from dulwich.errors import ApplyDeltaError
from dulwich.pack import apply_delta
from zlib_ng import zlib_ng

from radkit.git.pack.cache import ITEM_WEIGHT
from radkit.git.pack.compression import SLACK, InflateError
from radkit.git.pack.files import Source
from radkit.git.pack.format import CHUNK_SIZE, Stream, parse_entry_header
from radkit.git.pack.packfile import Pack
from radkit.git.pack.reader import Reader

_READS_PER_LISTED_OBJECT = 1 / 64
_RECENT_BYTES = 16 << 20
_LONGEST_DELTA = 4096
_BLOCK_SIZE = 16 << 10


class _UnusualEntryError(Exception):
    """The ordinary reader will have to deal with this one."""


class Skimmer(Reader):
    """For one thread and one walk, over stored packs only: they were checked when they came in."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._reads = 0
        self._table: _Table | None = None

    def packs(self) -> Sequence[Pack]:
        return self._reader.packs()

    def refresh(self) -> None:
        self._reader.refresh()

    def unpacked(self, oid: bytes) -> Stream | None:
        return self._reader.unpacked(oid)

    def content(self, oid: bytes, kind: int) -> bytes:
        table = self._table
        if table is None:
            self._consider_listing()
        elif (offset := table.places.get(oid)) is not None:
            try:
                found, data = table.read_at(offset)
                if found == kind:
                    return data
            except (_UnusualEntryError, InflateError, ApplyDeltaError):
                pass
        return self._reader.content(oid, kind)

    def _consider_listing(self) -> None:
        """Packs grow geometrically, so the largest is the only one that matters."""
        self._reads += 1
        if self._reads % 16 == 0:
            with suppress(FileNotFoundError):
                largest = max(self.packs(), key=len, default=None)
                if largest and self._reads >= len(largest) * _READS_PER_LISTED_OBJECT:
                    self._table = _Table(largest)


class _Table:
    def __init__(self, pack: Pack) -> None:
        ids, offsets = pack.listing()
        self.places = dict(zip(ids, offsets, strict=False))
        self._source: Source = pack.source()
        self._recent: dict[int, tuple[int, bytes]] = {}
        self._recent_bytes = 0
        self._blocks: dict[int, bytes] = {}

    def read_at(self, offset: int) -> tuple[int, bytes]:
        """`Pack.read_at`, for small entries and offset deltas only."""
        deltas = []
        while (found := self._recent.get(offset)) is None:
            number, start = divmod(offset, _BLOCK_SIZE)
            block = self._blocks.get(number) or self._read_block(number)
            kind, size, base, at = parse_entry_header(block, start)
            if isinstance(base, bytes) or base >= offset or size > (_LONGEST_DELTA if base else CHUNK_SIZE):
                raise _UnusualEntryError
            data = zlib_ng.decompress(block[at : at + size + SLACK], zlib_ng.MAX_WBITS, size + 1)
            if not base:
                found = self._remember(offset, kind, data)
                break
            deltas.append((offset, data))
            offset -= base
        for offset, delta in reversed(deltas):
            found = self._remember(offset, found[0], b"".join(apply_delta(found[1], delta)))
        return found

    def _read_block(self, number: int) -> bytes:
        """Git puts commits together, and trees. Blocks overlap, so that few entries run past their end."""
        if len(self._blocks) * _BLOCK_SIZE > _RECENT_BYTES:
            self._blocks = {}
        self._blocks[number] = block = self._source.read(number * _BLOCK_SIZE, 2 * _BLOCK_SIZE)
        return block

    def _remember(self, offset: int, kind: int, data: bytes) -> tuple[int, bytes]:
        self._recent_bytes += len(data) + ITEM_WEIGHT
        if self._recent_bytes > _RECENT_BYTES:
            self._recent, self._recent_bytes = {}, 0
        self._recent[offset] = found = kind, data
        return found
