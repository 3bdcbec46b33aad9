"""A trace file as a source, also while it grows, is rotated or is started afresh."""

import os
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from radkit.analysis.sources.blocks import Block, Spool
from radkit.analysis.sources.source import POLL_SECONDS, About, Source, SourceError
from radkit.trace.events import Event
from radkit.trace.reading import TraceError, TraceReader, decode_header

OLD_FILES_KEPT = 16
"""How many rotated files stay open, so that their events can still be looked at."""

_OWN_RECORD = b'{"event":"trace.'
_HEADER = b'{"event":"trace.header"'
_CHECKPOINT = b'{"event":"trace.checkpoint"'
_OPENING_BYTES = 512


class FileSource(Source):
    """Gives `Block`s, so reading a file decodes nothing until the events are used."""

    def __init__(self, path: str | os.PathLike[str], follow: bool = False) -> None:
        self._path = Path(path)
        self._spool = Spool()
        self._files: deque[BinaryIO] = deque()
        self._ready: deque[Block] = deque()
        self._shift_ns = 0
        self._joined = False
        with self._naming_the_file():
            self._open()
        self.header = self._reader.header
        kind = "simulation" if self.header.source == "simulation" else "file"
        self.about = About(kind, self._path.name, follow, self.header.blind)

    def read(self, timeout: float = 0.0) -> Sequence[Event]:
        if not self._ready and not self.ended:
            with self._naming_the_file():
                self._read_more()
        if self._ready:
            return self._ready.popleft()
        if self.about.live:
            time.sleep(min(timeout, POLL_SECONDS))
        return []

    def close(self) -> None:
        self._spool.close()
        for file in self._files:
            file.close()

    def _open(self) -> None:
        file = self._path.open("rb")
        try:
            self._reader = TraceReader(file)
        except BaseException:
            file.close()
            raise
        self._files.append(file)
        self._opening = self._read_opening()
        if len(self._files) > OLD_FILES_KEPT:
            self._files.popleft()  # It closes with the last block that reads from it.

    def _read_more(self) -> None:
        offset = self._reader.offset
        # This is asked first, so that whatever was written to a file before its rotation is still read.
        replaced = self.about.live and self._was_replaced()
        overwritten = self.about.live and not self._read_opening().startswith(self._opening)
        if not overwritten and (lines := self._reader.read()):
            self._cut_into_blocks(lines, offset)
        elif replaced or overwritten:
            self._go_on_with_new_file()
        elif not self.about.live and (last_line := self._reader.finish()):
            self._ready.append(self._spool.add(last_line, self._shift_ns))
        else:
            self.caught_up, self.ended = True, not self.about.live

    def _cut_into_blocks(self, lines: bytes, offset: int) -> None:
        """Start a block at each checkpoint, and leave out the headers of files joined with `cat`."""
        start = 0
        while start < len(lines):
            if lines.startswith(_HEADER, start):
                end = lines.index(b"\n", start) + 1
                self._shift_ns = decode_header(lines[start:end]).origin_ns - self.header.origin_ns
                self._joined = True
            else:
                end = lines.find(b"\n" + _OWN_RECORD, start) + 1 or len(lines)
                self._add_block(lines[start:end], offset + start)
            start = end

    def _add_block(self, lines: bytes, offset: int) -> None:
        file = self._files[-1]
        if self._reader.compressed or not file.seekable():
            block = self._spool.add(lines, self._shift_ns)
        else:
            block = Block(file, offset, lines, self._shift_ns)
        if lines.startswith(_CHECKPOINT) and not self._joined:
            block.opens_with_summary = lines.find(b'"observed":true', 0, lines.index(b"\n")) < 0
        if block:
            self._ready.append(block)

    def _read_opening(self) -> bytes:
        file = self._files[-1]
        return os.pread(file.fileno(), _OPENING_BYTES, 0) if file.seekable() else b""

    def _was_replaced(self) -> bool:
        try:
            return not os.path.samestat(self._path.stat(), os.fstat(self._files[-1].fileno()))
        except FileNotFoundError:
            return False

    def _go_on_with_new_file(self) -> None:
        try:
            self._open()
        except (TraceError, OSError) as error:  # Most likely its header is still to be written.
            self.status, self.caught_up = f"waiting for {self._path.name} ({error})", True
        else:
            self.status = ""
            self._shift_ns = self._reader.header.origin_ns - self.header.origin_ns

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except TraceError as error:
            raise SourceError(f"{self._path}: {error}") from None
        except OSError as error:
            raise SourceError(f"{self._path}: {error.strerror or error}") from None
