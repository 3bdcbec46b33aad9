"""Cutting a pack into its entries as it arrives, while it is written to a spool and its checksum is taken."""

from collections.abc import Callable, Iterable, Iterator
from hashlib import sha1

from zlib_ng import zlib_ng

from radkit.git.pack.compression import SLACK, InflateError, inflate
from radkit.git.pack.files import Spool
from radkit.git.pack.format import (
    CHECKSUM_SIZE,
    CHUNK_SIZE,
    LONGEST_ENTRY_HEADER,
    PACK_HEADER,
    corrupt,
    exactly,
    parse_entry_header,
)
from radkit.git.pack.limits import MAX_IN_MEMORY, MAX_OBJECTS, Budget, check_blob_size
from radkit.protocol.worker import FetchError

Entry = tuple[int, int, int, int | bytes, bytes | Iterator[bytes]]
"""An entry's offset, kind, size, base and inflated bytes. Those of a large entry come in pieces."""


class Intake:
    """Reads `chunks` once, holding only a little of them. `arrived` is told the size of each."""

    def __init__(
        self, chunks: Iterable[bytes], spool: Spool, budget: Budget, arrived: Callable[[int], None]
    ) -> None:
        self._chunks = iter(chunks)
        self._spool, self._budget, self._arrived = spool, budget, arrived
        self._checksum = sha1()
        self._buffer = b""
        self._at = 0
        """How much of the buffer has been used."""
        self._buffer_offset = 0
        self._crc = 0

    def header(self) -> int:
        """The number of entries."""
        if not self._fill(PACK_HEADER.size):
            raise corrupt("it ends before its first object")
        signature, version, count = PACK_HEADER.unpack_from(self._buffer)
        if signature != b"PACK" or version not in (2, 3):
            raise corrupt("it does not start as a pack does")
        if count > MAX_OBJECTS:
            raise FetchError("limit", f"a pack of {count} objects passes the limit of {MAX_OBJECTS}")
        self._at = PACK_HEADER.size
        return int(count)

    def entries(self, count: int, note_crc: Callable[[int], None]) -> Iterator[Entry]:
        """Each entry in turn. The pieces of a large one must all be taken before the next is asked for."""
        while count:
            if len(self._buffer) - self._at < LONGEST_ENTRY_HEADER:
                self._fill(LONGEST_ENTRY_HEADER)
            small = self._cut_small(count, note_crc)
            yield from small or self._cut_slowly(note_crc)
            count -= len(small) or 1

    def _cut_small(self, most: int, note_crc: Callable[[int], None]) -> list[Entry]:
        """Nearly every entry is small and lies in the buffer, so that one call inflates it.

        This is `inflate_at_once` written out, as it must also learn where each stream ends.
        """
        buffer, start, origin = self._buffer, self._at, self._buffer_offset
        last_start = len(buffer) - LONGEST_ENTRY_HEADER
        entries: list[Entry] = []
        inflated = 0
        for _ in range(most):
            if start > last_start or inflated > CHUNK_SIZE:
                break
            kind, size, base, at = parse_entry_header(buffer, start)
            if size > CHUNK_SIZE:
                break
            inflater = zlib_ng.decompressobj()
            window = buffer[at : at + size + SLACK]
            try:
                data = inflater.decompress(window, size + 1)
            except InflateError:
                break  # The slow way will say what is wrong.
            if not inflater.eof or len(data) != size:
                break
            end = at + len(window) - len(inflater.unused_data)
            note_crc(zlib_ng.crc32(buffer[start:end]))
            entries.append((origin + start, kind, size, base, data))
            inflated += size
            start = end
        self._at = start
        self._budget.spend(inflated)
        return entries

    def _cut_slowly(self, note_crc: Callable[[int], None]) -> Iterator[Entry]:
        """One entry, of any size, for which we may have to wait."""
        start = self._at
        kind, size, base, at = parse_entry_header(self._buffer, start)
        check_blob_size(size)
        self._crc = 0
        self._use(at - start)
        offset, pieces = self._buffer_offset + start, self._paid_for(exactly(size, self._inflate()))
        yield offset, kind, size, base, b"".join(pieces) if size <= MAX_IN_MEMORY else pieces
        note_crc(self._crc)

    def trailer(self) -> tuple[int, bytes]:
        """Where the entries end, and the checksum after them, which must be right and must be the end."""
        more = self._fill(CHECKSUM_SIZE + 1)
        if more:
            raise corrupt("it goes on after its last object")
        if self._buffer != self._checksum.digest():
            raise corrupt("its checksum is wrong")
        return self._buffer_offset, self._buffer

    def _paid_for(self, pieces: Iterator[bytes]) -> Iterator[bytes]:
        for piece in pieces:
            self._budget.spend(len(piece))
            yield piece

    def _inflate(self) -> Iterator[bytes]:
        unused = yield from inflate(self._windows())
        self._use(len(self._window()) - unused)

    def _windows(self) -> Iterator[memoryview]:
        """The rest of the pack. A window counts as used when the next is asked for."""
        while self._at < len(self._buffer) or self._fill(1):
            yield (window := self._window())
            self._use(len(window))
        raise corrupt("it ends before its last object")

    def _window(self) -> memoryview:
        return memoryview(self._buffer)[self._at : self._at + CHUNK_SIZE]

    def _use(self, length: int) -> None:
        self._crc = zlib_ng.crc32(self._window()[:length], self._crc)
        self._at += length

    def _fill(self, wanted: int) -> bool:
        """Drop what has been used, and wait until `wanted` bytes are at hand. False if the pack ends."""
        used = memoryview(self._buffer)[: self._at]
        self._checksum.update(used)
        self._buffer_offset += len(used)
        self._buffer, self._at = self._buffer[self._at :], 0
        while len(self._buffer) < wanted:
            chunk = next(self._chunks, None)
            if chunk is None:
                return False
            self._spool.write(chunk)
            self._buffer += chunk
            self._arrived(len(chunk))
        return True
