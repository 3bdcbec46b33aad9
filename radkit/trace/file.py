"""Writing a trace: JSON Lines, a header first. `radkit.trace.reading` is the other half.

Nothing but the header and the events decides the bytes, gzipped or not, so a seeded run always gives the same
file.
"""

import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO, Self

import msgspec

from radkit.trace.events import Event
from radkit.trace.model import copy_of, fold
from radkit.trace.state import Checkpoint, Model
from radkit.version import __version__

FORMAT = "radkit-trace"
VERSION = 1
"""Rises only when an older reader would misread a file. New events and fields leave it alone."""

CHECKPOINT_EVENTS = 20_000
"""How many events come between checkpoints, at least."""
CHECKPOINT_SHARE = 10
"""A large state is saved less often, so that checkpoints are at most one part in this many of a file."""
GZIP_WINDOW = 16 + zlib.MAX_WBITS

_BATCH = 2_000
_encoder = msgspec.json.Encoder()


class Header(msgspec.Struct, kw_only=True, tag_field="event", tag="trace.header"):
    """The first line of a trace."""

    format: str = FORMAT
    version: int = VERSION
    radkit: str = __version__
    source: str = "node"
    """`node`, `simulation`, `reference-socket`, `reference-log` or `merged`."""
    node: str = ""
    """Whose trace it is; empty if it holds several nodes."""
    origin_ns: int = 0
    """The time from which events count, in nanoseconds since 1970; 0 for a virtual clock."""
    seed: int | None = None
    settings: dict[str, Any] = {}
    """Whatever else it takes to run a simulation again."""
    blind: tuple[str, ...] = ()
    """What the source could not know, a sentence each."""


def encode(records: Iterable[Header | Event]) -> bytes:
    """A line for each."""
    return _encoder.encode_lines(records)


def summary_of(model: Model) -> Checkpoint:
    """A checkpoint that sums up a model that has at least one node."""
    latest = max(model.nodes.values(), key=lambda node: node.time)
    return Checkpoint(copy_of(model), node=latest.id, seq=latest.seq, time=latest.time, turn=latest.turn)


class TraceWriter:
    """Writes events as they come, and adds the checkpoints that let a reader start in the middle.

    A file whose name ends in `.gz` is compressed. `model` is the state before the first event, for a file
    that continues another or is a slice of one.
    """

    def __init__(
        self, target: str | PathLike[str] | BinaryIO, header: Header, model: Model | None = None
    ) -> None:
        self._compressor = None
        self._borrowed = not isinstance(target, str | PathLike)
        if isinstance(target, str | PathLike):
            if Path(target).suffix == ".gz":
                self._compressor = zlib.compressobj(level=3, wbits=GZIP_WINDOW)
            target = Path(target).open("wb")  # noqa: SIM115 - `close` does that.
        self._file = target
        self.model = Model() if model is None else copy_of(model)
        """The state after the events written so far."""
        self.size = 0
        """The bytes in the file so far."""
        self._events_due = CHECKPOINT_EVENTS
        self._bytes_due = 0
        self._put(encode([header]))
        if self.model.nodes:
            self._checkpoint()
        self.flush()

    def write(self, events: Iterable[Event]) -> None:
        remaining = iter(events)
        # Batches end where a checkpoint may be due, so the bytes do not depend on how the events arrive.
        while batch := list(islice(remaining, self._events_due % _BATCH or _BATCH)):
            self._events_due -= len(batch)
            self._write_batch(batch)
            is_due = self._events_due <= 0 and self._bytes_due <= 0
            if is_due and self._events_due % _BATCH == 0 and self.model.nodes:
                self._checkpoint()

    def flush(self) -> None:
        """Make everything so far readable by someone who follows the file."""
        if self._compressor:
            self.size += self._file.write(self._compressor.flush(zlib.Z_SYNC_FLUSH))
        self._file.flush()

    def close(self) -> None:
        compressor, self._compressor = self._compressor, None
        try:
            if compressor:
                self.size += self._file.write(compressor.flush())
        finally:
            if self._borrowed:
                self._file.flush()
            else:
                self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _write_batch(self, batch: list[Event]) -> None:
        start = 0
        for index, event in enumerate(batch):
            # Readers trust a summary to cover every node of *this* file, so another file's is made anew.
            if type(event) is Checkpoint and not event.observed and event.model.nodes:
                self._write_events(batch[start:index])
                fold([event], self.model)
                self._checkpoint()
                start = index + 1
        self._write_events(batch[start:])

    def _write_events(self, events: list[Event]) -> None:
        fold(events, self.model)
        self._bytes_due -= self._put(encode(events))

    def _checkpoint(self) -> None:
        self._events_due = CHECKPOINT_EVENTS
        self._bytes_due = self._put(encode([summary_of(self.model)])) * CHECKPOINT_SHARE

    def _put(self, data: bytes) -> int:
        self.size += self._file.write(self._compressor.compress(data) if self._compressor else data)
        return len(data)


def write_trace(target: str | PathLike[str] | BinaryIO, header: Header, events: Iterable[Event]) -> None:
    with TraceWriter(target, header) as writer:
        writer.write(events)


@contextmanager
def replacing(path: str | PathLike[str]) -> Iterator[Path]:
    """Where to write a file, so that a failure leaves no half of it, and an older one as it was.

    The older one is replaced and not overwritten, so whoever has it open can read on.
    """
    path, target = Path(path), Path(os.path.realpath(path))
    if path.exists() and not target.is_file():  # A pipe or a device.
        yield path
        return
    is_new = not target.exists()
    draft = path if is_new else target.with_name(f".{os.getpid()}-{path.name}")
    try:
        yield draft
        if not is_new:
            draft.chmod(target.stat().st_mode)
            draft.replace(target)
    except BaseException:
        with suppress(OSError):
            (target if is_new else draft).unlink()
        raise
