"""Where a history keeps its events: in blocks, which are in memory or on disk."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from copy import copy
from typing import Self

from radkit.analysis.sources.blocks import Block, Spool
from radkit.trace.events import Event
from radkit.trace.file import encode

BLOCK_EVENTS = 2_000
DECODED_BLOCKS = 8


class EventStore:
    """Events by position. Positions count from 0 and never change, even when old events are dropped."""

    def __init__(self) -> None:
        self.end = 0
        self.in_memory = 0
        self._starts: list[int] = []
        self._blocks: list[list[Event] | Block] = []
        self._decoded: dict[int, Sequence[Event]] = {}
        self._spool = Spool()

    @property
    def block_count(self) -> int:
        return len(self._blocks)

    def add(self, batch: Sequence[Event]) -> None:
        if isinstance(batch, Block):
            self._begin_block(batch)
        else:
            last = self._blocks[-1] if self._blocks else None
            if isinstance(last, list) and len(last) < BLOCK_EVENTS:
                last += batch
            else:
                self._begin_block(list(batch))
            self.in_memory += len(batch)
        self.end += len(batch)

    def get(self, position: int) -> Event:
        index = bisect_right(self._starts, position) - 1
        return self._events_of(index)[position - self._starts[index]]

    def batches(self, start: int, end: int) -> Iterator[tuple[int, Sequence[Event]]]:
        """Runs of events, each with the position of its first. Whatever is dropped meanwhile is left out."""
        while start < min(end, self.end):
            index = max(bisect_right(self._starts, start) - 1, 0)
            first = self._starts[index]
            start = max(start, first)
            events = self._events_of(index)[start - first : max(end - first, 0)]
            yield start, events
            start += len(events)

    def drop_before(self, position: int) -> None:
        count = bisect_right(self._starts, position) - 1
        self.in_memory -= sum(len(block) for block in self._blocks[:count] if isinstance(block, list))
        del self._starts[:count], self._blocks[:count]

    def spill(self) -> None:
        """Move the events that are in memory to a temporary file."""
        for index, block in enumerate(self._blocks):
            if isinstance(block, list):
                self._blocks[index] = self._spool.add(encode(block))
        self.in_memory = 0

    def copy(self) -> Self:
        """A store that shares these events, whatever is later added to this one or dropped."""
        twin = copy(self)
        twin._starts, twin._decoded = self._starts.copy(), {}
        twin._blocks = [block.copy() if isinstance(block, list) else block for block in self._blocks]
        return twin

    def close(self) -> None:
        self._spool.close()

    def _begin_block(self, block: list[Event] | Block) -> None:
        self._starts.append(self.end)
        self._blocks.append(block)

    def _events_of(self, index: int) -> Sequence[Event]:
        block, start = self._blocks[index], self._starts[index]
        if isinstance(block, list):
            return block
        events = self._decoded.pop(start) if start in self._decoded else block.decode()
        self._decoded[start] = events  # The most recently used is last.
        if len(self._decoded) > DECODED_BLOCKS:
            del self._decoded[next(iter(self._decoded))]
        return events
