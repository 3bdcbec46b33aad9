"""What somebody saved of a reference node: its log, or the output of `rad node debug`."""

import codecs
import os
import time
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import TypeVar

import msgspec

from radkit.analysis.reference.blind_spots import BLIND_SPOTS, MID_RUN, ONE_REPLY
from radkit.analysis.reference.log.file import LogFile
from radkit.analysis.reference.log.lines import parse_lines
from radkit.analysis.reference.log.reader import UNKNOWN_NODE, LogReader, log_kind, opens_with_start, own_id
from radkit.analysis.reference.observed.emitter import OBSERVER
from radkit.analysis.reference.observed.node import ObservedNode
from radkit.analysis.reference.socket.leaks import LeakJudge
from radkit.analysis.reference.socket.polls import Poll, record_changes
from radkit.analysis.sources import POLL_SECONDS, About, MemorySource, Source, SourceError
from radkit.control.replies import Debug, Session
from radkit.trace.events import Event
from radkit.trace.events.base import Gap
from radkit.trace.file import Header
from radkit.trace.reading import LineReader, TraceError

LARGEST_REPLY = 64 << 20

_T = TypeVar("_T")


def looks_like_log(head: bytes) -> bool:
    """Whether a file that starts with these bytes has a line of the reference's log in them."""
    lines = LineReader(BytesIO(head))
    try:
        return any(parse_lines(lines.read() + lines.finish()))
    except TraceError:
        return False


def looks_like_debug_reply(head: bytes) -> bool:
    return head.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{") and b'"fetching"' in head[:4096]


class LogSource(Source):
    """A log in either format. With `follow` it is read as it grows, across rotations and restarts."""

    def __init__(self, path: str | os.PathLike[str], follow: bool = False) -> None:
        self._file = LogFile(Path(path))
        try:
            head = self._unread = self._file.read() or (b"" if follow else self._file.finish())
            first = next(parse_lines(head), None)
            if first is None:
                raise SourceError(f"{path} has no line of a radicle-node log near its start")
        except SourceError:
            self._file.close()
            raise
        mid_run = not opens_with_start(head)
        # A later run may log at another level, and shows that itself.
        opening = head.partition(b"Starting node..")[0] if mid_run else head
        node, kind = own_id(head), log_kind(opening)
        blind = BLIND_SPOTS[kind] + (MID_RUN,) * mid_run
        self.header = Header(
            source="reference-log", node=node, origin_ns=first.timestamp * 10**6, blind=blind
        )
        self.about = About("reference-log", self._file.path.name, follow, blind)
        self._observed = ObservedNode(node, self.header.origin_ns)
        self._observed.watch(kind)
        if mid_run:
            self._observed.emitter.emit(Gap(0), thread=OBSERVER)
        self._reader = LogReader(self._observed)

    def read(self, timeout: float = 0.0) -> Sequence[Event]:
        if self.ended:
            return []
        if not self.about.live:
            self._read_on()
        elif not self._follow():
            self.caught_up = True
            time.sleep(min(timeout, POLL_SECONDS))
        return self._observed.emitter.take()

    def close(self) -> None:
        self._file.close()

    def _read_on(self) -> None:
        self._reader.feed(self._unread)
        self._unread = self._file.read()
        if not self._unread:
            self._reader.feed(self._file.finish())
            self._reader.finish()
            self.caught_up = self.ended = True

    def _follow(self) -> bool:
        """Returns whether there was anything new."""
        lines = self._unread or self._file.follow()
        self._reader.feed(lines)
        self._unread = self._file.follow() if lines else b""
        if not self._unread:
            self._reader.flush()
        return bool(lines)


class ReplySource(MemorySource):
    """A saved `debug` reply. A `sessions.json` in the same folder is read with a `debug.json`."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        path = Path(path)
        beside = path.with_name("sessions.json")
        sessions = _load(beside, list[Session]) if path.name == "debug.json" and beside.is_file() else None
        poll = Poll(_load(path, Debug), sessions)
        blind = (*BLIND_SPOTS["socket"], ONE_REPLY)
        header = Header(
            source="reference-socket", node=UNKNOWN_NODE, origin_ns=path.stat().st_mtime_ns, blind=blind
        )
        observed = ObservedNode(header.node, header.origin_ns)
        observed.watch("socket")
        record_changes(observed, poll)
        LeakJudge(observed).take_saved(poll)
        super().__init__(observed.emitter.take(), header)
        self.about = About("reference-socket", path.name, blind=blind)


def _load(path: Path, kind: type[_T]) -> _T:
    if path.stat().st_size > LARGEST_REPLY:
        raise SourceError(f"{path} is too large for a reply of a node (over {LARGEST_REPLY >> 20} MiB)")
    try:
        return msgspec.json.decode(path.read_text("utf-8-sig"), type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise SourceError(f"{path} is not a whole reply of a Radicle node: {error}") from None
