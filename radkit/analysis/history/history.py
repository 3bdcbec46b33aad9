"""Everything that a source has given, and the state at any point of it.

The state at a position is found by folding on from the nearest *landmark* before it: a checkpoint in the
file, or a snapshot that this history took. So seeking costs the same anywhere in a trace.
"""

import time
import zlib
from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from itertools import chain
from os import PathLike
from typing import Self

import msgspec

from radkit.analysis.checks import Finding, findings
from radkit.analysis.history.store import EventStore
from radkit.analysis.sources import POLL_SECONDS, Source
from radkit.analysis.sources.blocks import Block
from radkit.trace.events import Event
from radkit.trace.file import CHECKPOINT_EVENTS, TraceWriter, replacing, summary_of
from radkit.trace.model import copy_of, fold
from radkit.trace.state import Model
from radkit.trace.words import Names

MEMORY_EVENTS = 100_000
BLOCK_LIMIT = 50_000
SEARCH_EVENTS = 50_000
"""How far a search for a neighbouring event goes before it gives up."""


class History:
    """Events are known by *position*, from `start` up to but not including `end`.

    At most about `limit` events are held in memory, or any number if it is `None`. Past that a live source's
    oldest are forgotten and `start` moves up; a finite source's go to a temporary file.
    """

    def __init__(self, source: Source, limit: int | None = MEMORY_EVENTS) -> None:
        self.source = source
        self.start = 0
        self._limit = limit
        self._store = EventStore()
        self._model = Model()
        self._folded = 0
        self._landmarks = [0]
        self._snapshots: dict[int, bytes] = {}
        self._snapshot_interval = min(CHECKPOINT_EVENTS * 2, max((limit or MEMORY_EVENTS) // 8, 1))

    # Taking events in.

    def pull(self, budget: float = 0.02, wait: float = 0.0) -> int:
        """Take what the source has, for about `budget` seconds at most. Returns how many events came.

        If it has nothing yet, `wait` is how long to wait for something.
        """
        before = self.end
        more = self._take(self.source.read(wait))
        deadline = time.monotonic() + budget
        while more and time.monotonic() < deadline:
            more = self._take(self.source.read())
        return self.end - before

    def catch_up(self) -> Self:
        """Take everything up to the present, waiting for it if need be."""
        if self.source.caught_up:
            self.pull(budget=1.0)
        while self.source.is_behind:
            self._take(self.source.read(POLL_SECONDS))
        return self

    def frozen(self) -> Self:
        """This history as it is now, with the same positions, for a view that pauses while capture goes on.

        It shares the source with the original, so neither pull nor close it.
        """
        twin = copy(self)
        twin._model = copy_of(self.model)
        twin._store, twin._folded = self._store.copy(), self._folded
        twin._landmarks, twin._snapshots = self._landmarks.copy(), self._snapshots.copy()
        return twin

    def close(self) -> None:
        self.source.close()
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Events.

    @property
    def end(self) -> int:
        return self._store.end

    def __len__(self) -> int:
        return self.end - self.start

    def __getitem__(self, position: int) -> Event:
        if not self.start <= position < self.end:
            raise IndexError(f"no event at position {position}: there are {self.start} to {self.end - 1}")
        return self._store.get(position)

    def __iter__(self) -> Iterator[Event]:
        return self.events()

    def batches(
        self, start: int | None = None, end: int | None = None
    ) -> Iterator[tuple[int, Sequence[Event]]]:
        """Runs of events, each with the position of its first."""
        return self._store.batches(max(start or 0, self.start), self.end if end is None else end)

    def events(self, start: int | None = None, end: int | None = None) -> Iterator[Event]:
        return chain.from_iterable(events for _, events in self.batches(start, end))

    # State.

    @property
    def model(self) -> Model:
        """The latest state. It is always the same object, which moves on as events come."""
        self._update_model()
        return self._model

    def model_at(self, position: int) -> Model:
        """The state just after the event at `position`, as a copy of its own."""
        end = min(max(position + 1, self.start), self.end)
        # A file's checkpoint is an event, and helps only if it is among those to be folded.
        index = bisect_right(self._landmarks, end) - 1
        if self._landmarks[index] == end and end not in self._snapshots and index:
            index -= 1
        landmark = self._landmarks[index]
        return self._fold(self._model_before(landmark), landmark, end)

    def summary_before(self, position: int) -> list[Event]:
        """A checkpoint that stands for all the events before `position`; none if they say nothing."""
        model = self.model_at(position - 1)
        return [summary_of(model)] if model.nodes else []

    @property
    def now(self) -> int:
        """The present for a running node, or else the time of the last event."""
        return max(self.source.now() or 0, self.model.time)

    @property
    def names(self) -> Names:
        return Names(self.model)

    def findings(self, healed: bool = False) -> list[Finding]:
        return findings(self.model, self.now, healed)

    # Seeking.

    def position_at(self, time_ns: int) -> int:
        """The first position at or after a time; `end` if there is none."""
        positions = range(self.start, self.end)
        return self.start + bisect_left(positions, time_ns, key=lambda position: self[position].time)

    def find(self, wanted: Callable[[Event], bool], position: int, direction: int = 1) -> int | None:
        """The nearest wanted event, from `position` on in a direction (1 or -1), within `SEARCH_EVENTS`."""
        stop = self.end if direction > 0 else self.start - 1
        positions = range(position, stop, direction)[:SEARCH_EVENTS] if position < self.end else ()
        return next((p for p in positions if p >= self.start and wanted(self._store.get(p))), None)

    def position_of(self, node: str, seq: int, before: int | None = None) -> int | None:
        """Where a node's event is. As `seq` starts again at a restart, it is the last before `before`."""
        position = min(self.end if before is None else before, self.end) - 1
        while seq and position >= self.start:
            found = self._latest_of(node, position)
            if found is None:
                position -= SEARCH_EVENTS
                continue
            distance = self[found].seq - seq
            if distance <= 0:
                return self._itself(found) if distance == 0 else None
            # Without gaps it is at least `distance` back. Where a gap makes that too far, take smaller leaps.
            while distance > 1 and not self._lies_between(self[found], seq, found - distance):
                distance //= 2
            position = found - distance
        return None

    def save(
        self,
        path: str | PathLike[str],
        start: int | None = None,
        end: int | None = None,
        positions: Sequence[int] | None = None,
    ) -> None:
        """Write the events from `start` to `end`, or those of them that are at `positions`.

        Checkpoints before and after them carry the state that the events left out would have given.
        """
        span = range(max(start or 0, self.start), self.end if end is None else min(end, self.end))
        positions = span if positions is None else positions
        # The target may be the very file that these events are read from.
        with (
            replacing(path) as draft,
            TraceWriter(draft, self.source.header, self.model_at(span.start - 1)) as writer,
        ):
            writer.write(map(self._store.get, positions))
            if len(positions) != len(span):
                writer.write(self.summary_before(span.stop))

    def _latest_of(self, node: str, position: int) -> int | None:
        return self.find(lambda event: event.node == node and event.seq > 0, position, -1)

    def _lies_between(self, later: Event, seq: int, position: int) -> bool:
        """Whether the node of `later` has, at `position`, reached `seq` in the same run."""
        found = self._latest_of(later.node, position)
        return found is not None and seq <= self[found].seq <= later.seq

    def _itself(self, position: int) -> int | None:
        """Checkpoints and gaps borrow the `seq` of another event."""
        borrower = self[position]
        if borrower.name not in ("trace.checkpoint", "trace.gap"):
            return position
        return self.position_of(borrower.node, borrower.seq, before=position)

    def _take(self, batch: Sequence[Event]) -> bool:
        if not batch:
            return False
        if isinstance(batch, Block) and batch.opens_with_summary and self.end > self._landmarks[-1]:
            self._landmarks.append(self.end)
        self._store.add(batch)
        if self._limit is None:
            return True
        if self.source.about.live:
            self._forget_oldest(self._limit)
        elif self._store.in_memory > self._limit:
            self._update_model()  # Fold now, while that needs no decoding.
            self._store.spill()
        return True

    def _forget_oldest(self, limit: int) -> None:
        if self._store.in_memory:
            self._update_model()  # Folding leaves the snapshots that forgetting needs.
        while len(self._landmarks) > 1 and (
            self._store.in_memory > limit or self._store.block_count > BLOCK_LIMIT
        ):
            self._snapshots.pop(self._landmarks.pop(0), None)
            self.start = self._landmarks[0]
            self._store.drop_before(self.start)

    def _update_model(self) -> None:
        if self._landmarks[-1] > self._folded:
            self._folded = self._landmarks[-1]
            self._model.nodes = self._model_before(self._folded).nodes
        self._fold(self._model, self._folded, self.end)
        self._folded = self.end

    def _model_before(self, landmark: int) -> Model:
        """Before a file's checkpoint an empty model will do, since the checkpoint replaces it."""
        saved = self._snapshots.get(landmark)
        return msgspec.json.decode(zlib.decompress(saved), type=Model) if saved else Model()

    def _fold(self, model: Model, start: int, end: int) -> Model:
        for position, events in self._store.batches(start, end):
            fold(events, model)
            self._snapshot(model, position + len(events))
        return model

    def _snapshot(self, model: Model, position: int) -> None:
        previous = self._landmarks[bisect_right(self._landmarks, position) - 1]
        if position - previous >= self._snapshot_interval:
            insort(self._landmarks, position)
            self._snapshots[position] = zlib.compress(msgspec.json.encode(model), level=1)
