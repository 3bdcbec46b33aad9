"""A running radkit node as a source, through its control socket. It outlives the node's restarts."""

import time
from collections.abc import Sequence
from pathlib import Path

from radkit.analysis.sources.source import About, CheckpointPlacer, NoNodeError, Source, SourceError
from radkit.control.client import Client
from radkit.control.errors import ControlError, ControlTimeoutError, NotRunningError
from radkit.control.streams import LineStream
from radkit.trace.events import Event
from radkit.trace.file import Header
from radkit.trace.model import shifted
from radkit.trace.reading import TraceError, decode_header, decode_lines
from radkit.trace.state import Checkpoint

ANSWER_SECONDS = 5.0
RETRY_SECONDS = 0.25


class NodeSource(Source):
    def __init__(self, home: Path) -> None:
        self._home = home
        self._placer = CheckpointPlacer()
        self._stream: LineStream
        self._unread = b""
        self._retry_at, self._patience = 0.0, RETRY_SECONDS
        self._clock_offset_ns: int | None = None
        try:
            self.header = self._origin = self._attach(ANSWER_SECONDS)
        except NotRunningError:
            raise NoNodeError(f"no node is running in {home}") from None
        self.about = About("node", f"the radkit node in {home}", live=True, home=str(home))

    def read(self, timeout: float = 0.0) -> Sequence[Event]:
        if self.status and not self._attach_again(timeout):
            return []
        lines, self._unread = self._unread or self._stream.read(timeout), b""
        if not lines:
            self._note_silence()
            return []
        self._heard_at = time.monotonic()
        events = shifted(decode_lines(lines), self._origin.origin_ns - self.header.origin_ns)
        placed = self._placer.place(events)
        if self._clock_offset_ns is None:
            self._set_clock(placed)
        return placed

    def now(self) -> int | None:
        return None if self._clock_offset_ns is None else time.monotonic_ns() + self._clock_offset_ns

    def homes(self) -> dict[str, Path]:
        return {self.header.node: self._home}

    def close(self) -> None:
        self._stream.close()
        self.ended = True

    def _attach(self, timeout: float) -> Header:
        stream = Client.for_home(self._home, timeout).trace()
        first_line, _, self._unread = stream.read(timeout).partition(b"\n")
        try:
            header = decode_header(first_line)
        except TraceError as error:
            stream.close()
            raise SourceError(f"the node in {self._home} sent no trace that can be read: {error}") from None
        self._stream, self._heard_at = stream, time.monotonic()
        return header

    def _attach_again(self, timeout: float) -> bool:
        time.sleep(max(0.0, min(timeout, self._retry_at - time.monotonic())))
        if self.ended or time.monotonic() < self._retry_at:
            return False
        try:
            header = self._attach(self._patience)
        except (ControlError, SourceError) as error:
            # This blocks a view, so a node is given more time only once it has shown that it needs it.
            is_slow = isinstance(error, ControlTimeoutError)
            self._patience = min(self._patience * 2, ANSWER_SECONDS) if is_slow else RETRY_SECONDS
            self._retry_at = time.monotonic() + RETRY_SECONDS
            return False
        if header.origin_ns != self._origin.origin_ns:
            self._placer = CheckpointPlacer()  # A new process counts its events from 1 again.
        self._origin, self.status = header, ""
        return True

    def _set_clock(self, placed: list[Event]) -> None:
        """The first checkpoint marks the present. Unlike the wall clock, counting on from it cannot jump."""
        for event in placed:
            if isinstance(event, Checkpoint):
                self._clock_offset_ns = event.time - time.monotonic_ns()
                self.caught_up = True

    def _note_silence(self) -> None:
        if self._stream.ended:
            self._stream.close()
            self.status, self._clock_offset_ns = "the node has gone; waiting for it to come back", None
            self.caught_up = True
        elif not self.caught_up and time.monotonic() - self._heard_at > ANSWER_SECONDS:
            raise SourceError(f"the node in {self._home} does not report its state: its reactor may be stuck")
