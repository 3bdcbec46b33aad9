"""Reading objects out of one pack, by following each chain of deltas down to a whole object and back up."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from radkit.git.pack.cache import ITEM_WEIGHT, Cache
from radkit.git.pack.compression import SLACK, inflate, inflate_at_once
from radkit.git.pack.delta import patch, patch_large
from radkit.git.pack.files import Source, spill
from radkit.git.pack.format import (
    LONGEST_ENTRY_HEADER,
    OFFSET_DELTA,
    MissingObjectError,
    Stream,
    corrupt,
    exactly,
    parse_entry_header,
)
from radkit.git.pack.index import Listing, PackIndex
from radkit.git.pack.limits import MAX_DELTA_DEPTH, MAX_IN_MEMORY, LargeObjectError, check_blob_size
from radkit.protocol.worker import FetchError

# These are shared by all repositories, so that memory and descriptors do not grow with their number.
_contents: Cache[tuple[int, bytes]] = Cache(8 << 20)
_indexes: Cache[PackIndex] = Cache(4 << 20)
_sources: Cache[Source] = Cache(4 << 20)
_DESCRIPTOR_WEIGHT = 512 << 10  # So at most 16 files are open.
_HEAVIEST_INDEX = 512 << 10  # A few huge indexes must not keep pushing each other out.

_keys = count(0, 1 << 48)
"""Each pack's key in the caches. Adding an offset gives the key of one entry."""

_FIRST_READ = 1024
"""Enough for most commits and deltas, so that one read gets both the header and the rest."""


class Pack(ABC):
    """Entries, and a way to find them. `scratch` is a folder for the temporary files of large objects."""

    def __init__(self, scratch: Path, contents: Cache[tuple[int, bytes]]) -> None:
        self._key = next(_keys)
        self._contents = contents
        self._scratch = scratch

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def find(self, oid: bytes) -> int | None:
        """The offset of an object's entry."""

    @abstractmethod
    def listing(self) -> Listing: ...

    @abstractmethod
    def source(self) -> Source:
        """The pack's bytes. They stay readable while this is held, even if the file is deleted."""

    def kind_at(self, offset: int) -> int:
        _, bottom = self._chain(offset)
        return self._stream_entry(bottom).kind

    def read_at(self, offset: int) -> tuple[int, bytes]:
        """An object's kind and content. Raises `LargeObjectError` where only `stream_at` will do."""
        deltas: list[tuple[int, bytes]] = []
        held = 0
        while (found := self._contents.get(self._key + offset)) is None:
            kind, base, data = self._inflate_entry(offset)
            if kind < OFFSET_DELTA:
                found = self.remember(offset, kind, data)
                break
            held += len(data)
            deltas.append((offset, data if held <= MAX_IN_MEMORY else b""))  # The rest are read again.
            below = self._base_offset(offset, base, len(deltas))
            if isinstance(below, bytes):
                found = self._read_outside(below)
                self._spend(len(found[1]))
                break
            offset = below

        while deltas:
            offset, delta = deltas.pop()
            found = self.remember(offset, found[0], patch(found[1], delta or self.delta_at(offset)))
            self._spend(len(found[1]))
        return found

    def delta_at(self, offset: int) -> bytes:
        """The delta itself, and not what it yields."""
        return self._inflate_entry(offset)[2]

    def remember(self, offset: int, kind: int, data: bytes) -> tuple[int, bytes]:
        """Keep an object for a while, as it may be the base of the next."""
        found = kind, data
        self._contents.put(self._key + offset, found, len(data) + ITEM_WEIGHT)
        return found

    def stream_at(self, offset: int) -> Stream:
        try:
            kind, data = self.read_at(offset)
        except LargeObjectError:
            deltas, bottom = self._chain(offset)
            stream = self._stream_entry(bottom)
            for offset in reversed(deltas):
                base = spill(self._scratch, stream.chunks)
                stream = Stream(stream.kind, *self.patch_large_at(offset, base))
            return stream
        return Stream(kind, len(data), iter([data]))

    def patch_large_at(self, offset: int, base: Source) -> tuple[int, Iterator[bytes]]:
        """Apply the delta at `offset` to `base`, with both of them on disk."""
        size, pieces = patch_large(base, spill(self._scratch, self._stream_entry(offset).chunks))
        check_blob_size(size)
        return size, self._paid_for(pieces)

    def _paid_for(self, pieces: Iterator[bytes]) -> Iterator[bytes]:
        for piece in pieces:
            self._spend(max(len(piece), 4096))  # However short a piece is, it takes a turn of this loop.
            yield piece

    def _inflate_entry(self, offset: int) -> tuple[int, int | bytes, bytes]:
        source = self.source()
        head = source.read(offset, _FIRST_READ)
        kind, size, base, at = parse_entry_header(head, 0)
        if size > MAX_IN_MEMORY:
            raise LargeObjectError(size)
        length = size + size // 1024 + SLACK
        data = inflate_at_once(
            head[at:] if at + length <= _FIRST_READ else source.read(offset + at, length), size
        )
        if data is None:
            data = b"".join(self._stream_entry(offset).chunks)
        self._spend(size)
        return kind, base, data

    def _stream_entry(self, place: int | bytes) -> Stream:
        """The entry at an offset as it is, delta or not; or, given an id, an object outside the pack."""
        if isinstance(place, bytes):
            kind, size, pieces = self._stream_outside(place)
            return Stream(kind, size, self._paid_for(pieces))
        source = self.source()
        kind, size, _, at = parse_entry_header(source.read(place, LONGEST_ENTRY_HEADER), 0)
        # The compressed bytes are paid for too, as they may be many and yield nothing.
        compressed = self._paid_for(source.chunks(place + at, source.size))
        return Stream(kind, size, self._paid_for(exactly(size, inflate(compressed))))

    def _chain(self, offset: int) -> tuple[list[int], int | bytes]:
        """The offsets of the deltas from `offset` down, and the place of the whole object under them."""
        source = self.source()
        deltas: list[int] = []
        place: int | bytes = offset
        while isinstance(place, int):
            kind, _, base, _ = parse_entry_header(source.read(place, LONGEST_ENTRY_HEADER), 0)
            if kind < OFFSET_DELTA:
                break
            deltas.append(place)
            place = self._base_offset(place, base, len(deltas))
        return deltas, place

    def _base_offset(self, offset: int, base: int | bytes, depth: int) -> int | bytes:
        """Where the base of the delta at `offset` is, or its id if it is not in this pack."""
        if depth > MAX_DELTA_DEPTH:
            raise FetchError("limit", f"a chain of deltas loops, or passes the limit of {MAX_DELTA_DEPTH}")
        if isinstance(base, bytes):
            return self._find_base(base) or base
        if base >= offset:
            raise corrupt("a delta's base lies outside the pack")
        return offset - base

    # A pack that is still arriving overrides the rest. It may be thin, and its sender pays for our work.

    def _find_base(self, oid: bytes) -> int | None:
        return self.find(oid)

    def _read_outside(self, oid: bytes) -> tuple[int, bytes]:
        raise MissingObjectError(oid)

    def _stream_outside(self, oid: bytes) -> Stream:
        raise MissingObjectError(oid)

    def _spend(self, produced: int) -> None:
        return


class StoredPack(Pack):
    """A pack of the repository. Its methods raise `FileNotFoundError` once a repack has removed it."""

    def __init__(self, path: Path) -> None:
        super().__init__(path.parent, _contents)
        self.path = path
        status = path.stat()
        self.size, self.written_at = status.st_size, status.st_mtime_ns

    def __len__(self) -> int:
        return self._index().count

    def find(self, oid: bytes) -> int | None:
        return (_indexes.get(self._key) or self._index()).find(oid)

    def listing(self) -> Listing:
        return self._index().listing

    def source(self) -> Source:
        source = _sources.get(self._key)
        if source is None:
            source = Source.open(str(self.path))
            weight = source.size + ITEM_WEIGHT if source.descriptor is None else _DESCRIPTOR_WEIGHT
            _sources.put(self._key, source, weight)
        return source

    def close(self) -> None:
        _indexes.discard(self._key)
        _sources.discard(self._key)

    def _index(self) -> PackIndex:
        index = _indexes.get(self._key)
        if index is None:
            data = self.path.with_suffix(".idx").read_bytes()
            try:
                index = PackIndex(data, self.size)
            except FetchError as error:
                raise FetchError("storage", f"{self.path}: {error}") from None
            _indexes.put(self._key, index, min(len(data) + 4096, _HEAVIEST_INDEX))
        return index
