"""Bytes that can be read at any offset, whether they are in memory or in a file.

Files are read with `pread` and never mapped. A page fault would hold the GIL, and so make the reactor wait
for the disk.
"""

import fcntl
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Self

from radkit.git.pack.format import CHUNK_SIZE

TEMPORARY_PREFIX = "tmp_radkit_"
_SMALL_FILE = 256 << 10


class Source:
    """Bytes in memory or behind a descriptor, which is closed when the last reader lets go of this."""

    def __init__(self) -> None:
        self.size = 0
        self.descriptor: int | None = None
        self._memory = b""

    @classmethod
    def open(cls, path: str) -> "Source":
        """A small file is read at once, so that it costs no descriptor."""
        source = Source()
        source.descriptor = os.open(path, os.O_RDONLY)
        source.size = os.fstat(source.descriptor).st_size
        if source.size <= _SMALL_FILE:
            source._memory = source.read(0, source.size)
            source.close()
        return source

    def read(self, offset: int, length: int) -> bytes:
        """Fewer than `length` bytes only at the end."""
        if self.descriptor is None:
            return self._memory[offset : offset + length]
        return os.pread(self.descriptor, length, offset)

    def chunks(self, start: int, end: int) -> Iterator[bytes]:
        for offset in range(start, end, CHUNK_SIZE):
            yield self.read(offset, min(CHUNK_SIZE, end - offset))

    def close(self) -> None:
        if self.descriptor is not None:
            descriptor, self.descriptor = self.descriptor, None
            os.close(descriptor)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()


class Spool(Source):
    """A source that is still being written. It moves from memory to a temporary file in `folder` as it grows.

    The file is locked while it is in use, so one that is not locked was left by a process that died.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder
        self._path: Path | None = None
        self._synced = -1

    def write(self, data: bytes) -> None:
        self.size += len(data)
        if self.descriptor is None and self.size <= _SMALL_FILE:
            self._memory += data
        else:
            _write_all(self._file(), data)

    def sync(self) -> None:
        """Wait until all that was written is on the disk."""
        if self._synced != self.size:
            os.fsync(self._file())
            self._synced = self.size

    def save_as(self, path: Path, *, durably: bool = True) -> None:
        """Give the file its name, which is the end of the spool."""
        self._file()
        if durably:
            self.sync()
        if self._path is not None:
            self._path.replace(path)
            self._path = None
        self.close()

    def unlink(self) -> None:
        """Take the file's name away, if it has one. It stays usable until it is closed."""
        if self._path is not None:
            self._path.unlink(missing_ok=True)
            self._path = None

    def close(self) -> None:
        self.unlink()
        super().close()

    def _file(self) -> int:
        while self.descriptor is None:
            self._path = self._folder / (TEMPORARY_PREFIX + os.urandom(8).hex())
            self.descriptor = _create(self._path)
            fcntl.flock(self.descriptor, fcntl.LOCK_EX)
            if not os.fstat(self.descriptor).st_nlink:
                self.close()  # It was swept away in the instant before we locked it.
        if self._memory:
            _write_all(self.descriptor, self._memory)
            self._memory = b""
        return self.descriptor


def spill(folder: Path, chunks: Iterable[bytes]) -> Source:
    """`chunks`, readable at any offset and leaving no trace in `folder`."""
    spool = Spool(folder)
    for chunk in chunks:
        spool.write(chunk)
        spool.unlink()
    return spool


def remove_if_abandoned(path: Path) -> None:
    """Delete a spool's file unless somebody is still writing it."""
    with suppress(BlockingIOError, FileNotFoundError, PermissionError), path.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        path.unlink()


def _create(path: Path) -> int:
    flags, read_only = os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o444
    try:
        return os.open(path, flags, read_only)
    except FileNotFoundError:
        path.parent.mkdir(exist_ok=True)
        return os.open(path, flags, read_only)


def _write_all(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]
