"""Several sources on one timeline. Their clocks are lined up by the origins in their headers."""

import heapq
import time
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path

from radkit.analysis.sources.source import POLL_SECONDS, About, Source
from radkit.trace.events import Event
from radkit.trace.events.base import Gap
from radkit.trace.file import Header
from radkit.trace.model import shifted
from radkit.trace.state import Checkpoint

_time_of = attrgetter("time")


class _Lane:
    """One source, and the events of it that have been read but not yet passed on."""

    def __init__(self, source: Source, origin_ns: int) -> None:
        self.source = source
        # A simulation has no wall clock, so it starts where the timeline does.
        self.shift_ns = source.header.origin_ns - origin_ns if source.header.origin_ns else 0
        self.waiting: list[Event] = []

    def fill(self) -> None:
        if not self.waiting and not self.source.ended:
            self.waiting = list(shifted(self.source.read(), self.shift_ns))

    def take(self, horizon: int | None) -> list[Event]:
        everything = horizon is None or not self.waiting or self.waiting[-1].time <= horizon
        cut = len(self.waiting) if everything else bisect_right(self.waiting, horizon or 0, key=_time_of)
        taken, self.waiting = self.waiting[:cut], self.waiting[cut:]
        return taken


class _Repeats:
    """Two recordings of one run of a node, such as its file and its ring, tell some events twice."""

    def __init__(self, headers: Sequence[Header]) -> None:
        runs = Counter((header.node, header.origin_ns) for header in headers if header.source == "node")
        self._latest = {node: (0, 0) for (node, origin_ns), count in runs.items() if origin_ns and count > 1}
        """By node, the time and `seq` of the last event that was passed on."""

    def removed_from(self, events: list[Event]) -> list[Event]:
        return list(filter(self._is_new, events)) if self._latest else events

    def _is_new(self, event: Event) -> bool:
        if event.node not in self._latest or not event.seq:
            return True
        latest_time, latest_seq = self._latest[event.node]
        if type(event) is Checkpoint:  # It has the `seq` of the last event that it covers.
            return event.seq >= latest_seq
        # Only a restart brings an old `seq` at a new time. A gap has the time of the event after it.
        if event.seq <= latest_seq and (event.time <= latest_time or type(event) is Gap):
            return False
        self._latest[event.node] = event.time, event.seq
        return True


class MergedSource(Source):
    def __init__(self, sources: Sequence[Source]) -> None:
        origin_ns = min((source.header.origin_ns for source in sources if source.header.origin_ns), default=0)
        self._lanes = [_Lane(source, origin_ns) for source in sources]
        self._repeats = _Repeats([source.header for source in sources])
        abouts = [source.about for source in sources]
        blind = tuple(dict.fromkeys(sentence for about in abouts for sentence in about.blind))
        title = " + ".join(about.title for about in abouts)
        self.header = Header(source="merged", origin_ns=origin_ns, blind=blind)
        self.about = About("merged", title, any(about.live for about in abouts), blind)

    def read(self, timeout: float = 0.0) -> Sequence[Event]:
        for lane in self._lanes:
            lane.fill()
        # A source that is still catching up may yet give anything later than the last event it gave.
        behind = [lane for lane in self._lanes if not lane.source.caught_up]
        events = []
        if all(lane.waiting for lane in behind):
            horizon = min((lane.waiting[-1].time for lane in behind), default=None)
            events = list(heapq.merge(*(lane.take(horizon) for lane in self._lanes), key=_time_of))
            events = self._repeats.removed_from(events)
        self.caught_up = not behind
        self.ended = not behind and all(lane.source.ended for lane in self._lanes)
        self.status = "; ".join(lane.source.status for lane in self._lanes if lane.source.status)
        if not events and not self.ended:
            time.sleep(min(timeout, POLL_SECONDS))
        return events

    def now(self) -> int | None:
        times = [now + lane.shift_ns for lane in self._lanes if (now := lane.source.now()) is not None]
        return max(times, default=None)

    def homes(self) -> dict[str, Path]:
        return {node: home for lane in self._lanes for node, home in lane.source.homes().items()}

    def close(self) -> None:
        for lane in self._lanes:
            lane.source.close()
