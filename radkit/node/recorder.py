"""The flight recorder: a node's whole trace, in a bounded set of files.

`trace.jsonl` is the newest, `trace.1.jsonl` the one before, and so on. Each begins with a checkpoint, so it
can be read alone, and a marker that leaked long ago still shows in it. An earlier run's file is rotated
like any other, since a restart should not destroy the evidence of why it was needed.
"""

import threading
from contextlib import suppress
from pathlib import Path
from typing import Self

from radkit.control.paths import expand_user
from radkit.node.feed import POLL_INTERVAL, RingReader
from radkit.node.options import Recording
from radkit.trace.events import Event
from radkit.trace.events.node import Problem
from radkit.trace.file import Header, TraceWriter
from radkit.trace.tracer import Tracer

_EVENTS_PER_WRITE = 256
"""A file passes its size by at most this many events."""


class Recorder:
    def __init__(self, recording: Recording, header: Header, ring: RingReader, tracer: Tracer) -> None:
        self._path = expand_user(recording.path)
        self._recording = recording
        self._header = header
        self._ring = ring
        self._tracer = tracer
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="radkit-recorder", daemon=True)
        self._shift_files()
        self._writer = TraceWriter(self._path, header)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()

    def _run(self) -> None:
        try:
            while not self._stopping.wait(POLL_INTERVAL):
                self._write(self._ring.take())
            self._write(self._ring.take())
        except OSError as error:
            self._tracer.emit(Problem(str(self._path), f"the trace is no longer recorded: {error.strerror}"))
        finally:
            with suppress(OSError):
                self._writer.close()

    def _write(self, events: list[Event]) -> None:
        for start in range(0, len(events), _EVENTS_PER_WRITE):
            if self._writer.size >= self._recording.file_size and self._path.is_file():
                self._rotate()
            self._writer.write(events[start : start + _EVENTS_PER_WRITE])
        if events:
            self._writer.flush()

    def _rotate(self) -> None:
        self._writer.close()
        self._shift_files()
        self._writer = TraceWriter(self._path, self._header, model=self._writer.model)

    def _shift_files(self) -> None:
        """Make each file one older. The oldest is overwritten."""
        if not self._path.is_file() or not self._path.stat().st_size:
            return
        for age in reversed(range(self._recording.files - 1)):
            with suppress(FileNotFoundError):
                self._aged(age).replace(self._aged(age + 1))

    def _aged(self, age: int) -> Path:
        """The number goes before the suffixes, which say how to read the file."""
        if not age:
            return self._path
        stem = Path(self._path.name.removesuffix(".gz")).stem
        return self._path.with_name(f"{stem}.{age}{self._path.name.removeprefix(stem)}")
