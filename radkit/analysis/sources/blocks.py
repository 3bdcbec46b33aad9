"""Events that stay on disk until somebody looks at them. This is how a huge trace opens quickly."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from typing import IO, overload

from radkit.analysis.sources.source import SourceError
from radkit.trace.events import Event
from radkit.trace.model import shifted
from radkit.trace.reading import count_records, decode_lines
from radkit.trace.state import Unknown

SPOOL_LIMIT = 16 << 30
_FINGERPRINT_BYTES = 256


class Block(Sequence[Event]):
    """Some whole lines of a file. They are decoded anew on each use, so take `list(block)` to look twice."""

    def __init__(self, file: IO[bytes], offset: int, lines: bytes, shift_ns: int = 0) -> None:
        self._file, self._offset, self._size = file, offset, len(lines)
        self._fingerprint = lines[-_FINGERPRINT_BYTES:]
        self._count = count_records(lines)
        self._shift_ns = shift_ns
        self.opens_with_summary = False
        """Whether its first event is a checkpoint that makes everything before it unnecessary."""

    def decode(self) -> Sequence[Event]:
        if self._file.closed:
            raise SourceError("the trace has been closed")
        lines = os.pread(self._file.fileno(), self._size, self._offset)
        events = decode_lines(lines) if lines.endswith(self._fingerprint) else []
        if len(events) != self._count:
            return [Unknown("lost event", "the file was overwritten after it was opened")] * self._count
        return shifted(events, self._shift_ns)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Event]:
        return iter(self.decode())

    @overload
    def __getitem__(self, index: int) -> Event: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Event]: ...
    def __getitem__(self, index: int | slice) -> Event | Sequence[Event]:
        return self.decode()[index]


class Spool:
    """A temporary file for lines that have no seekable file of their own: unzipped or merged ones."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._size = 0

    def add(self, lines: bytes, shift_ns: int = 0) -> Block:
        if self._size + len(lines) > SPOOL_LIMIT:
            raise SourceError(f"the trace unpacks to more than {SPOOL_LIMIT >> 30} GiB: open a slice of it")
        if self._file is None:
            self._file = tempfile.TemporaryFile(prefix="radkit-trace-")  # noqa: SIM115 - `close` does that.
        self._file.write(lines)
        self._file.flush()
        self._size += len(lines)
        return Block(self._file, self._size - len(lines), lines, shift_ns)

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
