"""A log file's bytes, in runs of whole lines. The file may be gzipped, cut off, growing or replaced."""

import mmap
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from radkit.analysis.sources import SourceError
from radkit.trace.reading import LineReader, TraceError

CHUNK_SIZE = 1 << 18

RECENT_SIZE = 4 << 20
"""How much of a running node's log is replayed. That takes well under a second."""
SEARCHED_SIZE = 1 << 30
"""How far back before that the story of a marker that is still active is looked for."""


class LogFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._open()

    def _open(self) -> None:
        self._file = self.path.open("rb")
        self._lines = LineReader(self._file, CHUNK_SIZE)

    def read(self) -> bytes:
        """The next whole lines; none at the file's present end."""
        try:
            return self._lines.read()
        except TraceError as error:
            raise SourceError(f"cannot read {self.path}: {error}") from None

    def finish(self) -> bytes:
        """The last line of a file that will not grow, if it has no newline."""
        return self._lines.finish()

    def follow(self) -> bytes:
        """Like `read`, but go on to the new file if this one was rotated or emptied."""
        if lines := self.read():
            return lines
        try:
            named = self.path.stat()
        except FileNotFoundError:
            return b""
        if os.path.samestat(named, os.fstat(self._file.fileno())) and named.st_size >= self._file.tell():
            return b""
        self.close()
        self._open()
        return self.read()

    def skip_to_recent(self, markers: Iterable[tuple[str, str]]) -> bytes:
        """Move to the start of the node's present run, or as near to it as is quick to replay.

        If that leaves out the start of one of `markers` (repository and peer), return the lines that tell
        what became of it: a leak is often looked into days after it happened.
        """
        with mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ) as log:
            recent = max(len(log) - RECENT_SIZE, 0)
            run = log.rfind(b"Starting node..", recent)
            start = _line_start(log, run if run >= 0 else recent)
            stories = (_story(log, rid, peer, start) for rid, peer in markers if run < 0)
            lines = dict(line for story in stories for line in story)
        self._file.seek(start)
        self._lines = LineReader(self._file, CHUNK_SIZE)
        return b"".join(lines[offset] for offset in sorted(lines))

    def close(self) -> None:
        self._file.close()


def _line_start(log: mmap.mmap, offset: int) -> int:
    return log.rfind(b"\n", 0, offset) + 1


def _story(log: mmap.mmap, rid: str, peer: str, end: int) -> Iterator[tuple[int, bytes]]:
    """The lines about a fetch and its peer, by offset, from when the peer last connected before it."""
    oldest = max(end - SEARCHED_SIZE, 0)
    started = log.rfind(f"Starting fetch for {rid} from {peer}".encode(), oldest)
    if not 0 <= started < end:
        return
    connected = log.rfind(f"Connected to {peer}".encode(), max(started - RECENT_SIZE, 0), started)
    offset = _line_start(log, connected if connected >= 0 else started)
    concerns = re.compile(f"{re.escape(rid)}|{re.escape(peer)}".encode()).search
    for line in log[offset : min(started + RECENT_SIZE, end)].splitlines(keepends=True):
        if line.endswith(b"\n") and concerns(line):
            yield offset, line
        offset += len(line)
