"""What Perfetto and Chrome's format both show, drawn on a canvas that knows how to write it.

Each node is a process. Its reactor and workers are threads, with turns and tasks as slices and every other
event as an instant. Each repository has a track for its marker and that marker's holders. The only slices
left open are the markers that were still active at the end; everything else that was cut short is closed
there, and labelled so.
"""

from collections.abc import Callable
from typing import Any, Literal, Protocol

from msgspec import Struct
from msgspec.structs import replace

from radkit.analysis.export import labels
from radkit.analysis.export.labels import Details
from radkit.analysis.export.walk import Load, Story, Walk
from radkit.analysis.spans import Span, marker_span, queue_span
from radkit.trace.events import Event, fetcher, reactor, worker
from radkit.trace.events.node import NodeStarted
from radkit.trace.reading import RECORD_TYPES
from radkit.trace.words import harmless

TrackKind = Literal["process", "thread", "lane", "counter"]
"""A lane has the marker of one repository, or its queue for one peer."""
Arrow = Literal["start", "step", "end"]

_NOTABLE_STEP_NS = 100_000
"""Quicker steps of a turn are not drawn. They would be a quarter of a trace, and tell nothing."""

_NAMES = {kind: name for name, kind in RECORD_TYPES.items()}


def _fields(event: Event) -> Event:
    """An event without what its place on the timeline already says, since defaults are not written."""
    return replace(event, node="", thread="", time=0)


class Track(Struct, eq=False):
    id: int
    process: int
    kind: TrackKind
    name: str
    depth: int = 0
    """How many slices are open on it."""
    time: int = 0
    """Of the last event on it."""
    turn_began: int = 0
    value: int | None = None


class Canvas(Protocol):
    def declare(self, track: Track) -> None:
        """Called before a track is first used."""

    def begin(self, track: Track, time: int, name: str, details: object = None) -> None: ...

    def end(self, track: Track, time: int, name: str = "") -> None: ...

    def instant(self, track: Track, time: int, name: str, details: object) -> None: ...

    def hop(self, track: Track, time: int, name: str, details: object, flow: int, arrow: Arrow) -> None:
        """An instant that an arrow joins to the others of its flow."""

    def count(self, track: Track, time: int, value: int) -> None: ...

    def flush(self) -> None: ...


class Painter:
    """Draws a walk on a canvas."""

    def __init__(self, walk: Walk, canvas: Canvas) -> None:
        self._walk = walk
        self._names = walk.names
        self._canvas = canvas
        self._tracks: dict[tuple[str, ...], Track] = {}
        self._threads: dict[tuple[str, str], Track] = {}
        self._flows: dict[tuple[str, int], int] = {}
        self._flow_count = 0
        self._special: dict[type[Event], Callable[[Track, Any], None]] = {
            reactor.TurnBegan: self._turn_began,
            reactor.TurnEnded: self._turn_ended,
            reactor.Lagged: self._lagged,
            worker.TaskStarted: self._task_started,
            worker.StageBegan: self._stage_began,
            worker.TaskFinished: self._task_finished,
            fetcher.MarkerMoved: self._marker_moved,
            fetcher.MarkerCleared: self._marker_cleared,
            NodeStarted: self._node_started,
        }

    def draw(self) -> None:
        for portion in self._walk:
            self._draw_events(portion.events)
            for story in portion.stories:
                self._draw_story(story)
            for load in portion.loads:
                self._draw_load(load)
            self._canvas.flush()
        for thread in self._threads.values():
            self._cut_short(thread, self._walk.end)
        self._canvas.flush()

    def _track(self, node: str, kind: TrackKind, what: str = "", rid: str = "", peer: str = "") -> Track:
        key = node, kind, what, rid, peer
        track = self._tracks.get(key)
        if track is None:
            process = 0 if kind == "process" else self._track(node, "process").id
            number = len(self._tracks) + 1
            track = self._tracks[key] = Track(number, process or number, kind, self._track_name(*key))
            self._canvas.declare(track)
        return track

    def _track_name(self, node: str, kind: TrackKind, what: str, rid: str, peer: str) -> str:
        if kind == "process":
            return self._names.node(node) or "node"
        if kind == "lane":
            return f"{what}: {self._names.repo(rid)}" + (f" from {self._names.alias(peer)}" if peer else "")
        return harmless(what) or "main"

    def _draw_events(self, events: list[Event]) -> None:
        threads, special, instant = self._threads, self._special, self._canvas.instant
        for event in events:
            thread = threads.get((event.node, event.thread))
            if thread is None:
                thread = threads[event.node, event.thread] = self._track(event.node, "thread", event.thread)
            kind = type(event)
            if kind in special:
                special[kind](thread, event)
            else:
                instant(thread, event.time, _NAMES[kind], _fields(event))
            thread.time = event.time

    def _instant(self, thread: Track, event: Event) -> None:
        self._canvas.instant(thread, event.time, event.name, _fields(event))

    def _open(self, thread: Track, time: int, name: str, details: object = None) -> None:
        thread.depth += 1
        self._canvas.begin(thread, time, name, details)

    def _close(self, thread: Track, time: int, down_to: int = 0) -> None:
        while thread.depth > down_to:
            thread.depth -= 1
            self._canvas.end(thread, time)

    def _cut_short(self, thread: Track, time: int) -> None:
        if thread.depth:
            self._canvas.instant(thread, time, "unfinished", {"reason": "its end is not in the recording"})
            self._close(thread, time)

    def _node_started(self, thread: Track, event: NodeStarted) -> None:
        for (node, _), other in self._threads.items():
            if node == event.node:
                self._cut_short(other, other.time)
        self._flows = {key: flow for key, flow in self._flows.items() if key[0] != event.node}
        self._instant(thread, event)

    def _turn_began(self, thread: Track, event: reactor.TurnBegan) -> None:
        if thread.depth:
            self._close(thread, thread.time)
        thread.turn_began = event.time
        self._open(thread, event.time, "turn", _fields(event))

    def _turn_ended(self, thread: Track, event: reactor.TurnEnded) -> None:
        if not thread.depth:
            self._instant(thread, event)  # The filter, the range or a gap took its beginning.
            return
        if event.time - thread.turn_began >= _NOTABLE_STEP_NS:
            self._draw_steps(thread, event)
        self._close(thread, event.time)

    def _draw_steps(self, thread: Track, event: reactor.TurnEnded) -> None:
        began = max(event.time - sum(event.steps_ns), thread.turn_began)
        for step, took in zip(reactor.STEPS, event.steps_ns, strict=True):
            if took >= _NOTABLE_STEP_NS and began < event.time:
                self._canvas.begin(thread, began, step)
                self._canvas.end(thread, min(began + took, event.time))
            began += took

    def _lagged(self, thread: Track, event: reactor.Lagged) -> None:
        self._instant(thread, event)
        lag = self._track(event.node, "counter", "reactor lag (ms)")
        self._canvas.count(lag, max(event.time - event.busy_ms * 10**6, lag.time), event.busy_ms)
        self._canvas.count(lag, event.time, 0)
        lag.time = event.time

    def _task_started(self, thread: Track, event: worker.TaskStarted) -> None:
        self._close(thread, thread.time)
        name = f"{harmless(event.role)} {self._names.title(event.rid) if event.rid else ''}".strip()
        self._open(thread, event.time, name, _fields(event))

    def _stage_began(self, thread: Track, event: worker.StageBegan) -> None:
        if not thread.depth:
            self._instant(thread, event)
            return
        self._close(thread, event.time, down_to=1)
        self._open(thread, event.time, labels.word(event.stage))

    def _task_finished(self, thread: Track, event: worker.TaskFinished) -> None:
        self._instant(thread, event)
        self._close(thread, event.time)

    def _marker_moved(self, thread: Track, event: fetcher.MarkerMoved) -> None:
        key = (event.node, event.fetch)
        if event.to == "outbox":
            self._flows[key] = self._flow_count = self._flow_count + 1
        if key in self._flows and event.to != "reactor":
            arrow: Arrow = "start" if event.to == "outbox" else "step"
            self._canvas.hop(thread, event.time, event.name, _fields(event), self._flows[key], arrow)
        else:
            self._instant(thread, event)

    def _marker_cleared(self, thread: Track, event: fetcher.MarkerCleared) -> None:
        if flow := self._flows.pop((event.node, event.fetch), None):
            self._canvas.hop(thread, event.time, event.name, _fields(event), flow, "end")
        else:
            self._instant(thread, event)

    def _draw_load(self, load: Load) -> None:
        for name, value in (("active markers", load.active), ("queued fetches", load.queued)):
            counter = self._track(load.node, "counter", name)
            if counter.value != value:
                counter.value = value
                self._canvas.count(counter, load.time, value)

    def _draw_story(self, story: Story) -> None:
        fetch, canvas = story.fetch, self._canvas
        start, end = self._walk.start, self._walk.end
        details = labels.details(fetch)
        lane = None
        if queue := queue_span(fetch, start, end):
            lane = self._track(story.node, "lane", "queue", fetch.rid, fetch.peer)
            self._draw_span(lane, queue, details)
        if marker := marker_span(fetch, start, end):
            lane = self._track(story.node, "lane", "marker", fetch.rid)
            marker.name = labels.title(fetch, self._names)
            self._draw_span(lane, marker, details, leave_open=not marker.finished)
        if lane and fetch.leak:
            why = details | {"reason": labels.leak_reason(fetch), "evidence": harmless(fetch.leak.evidence)}
            canvas.instant(lane, max(fetch.leak.time, start), "marker leaked", why)
        elif lane and (reason := labels.unfinished_reason(fetch)):
            canvas.instant(lane, end, "unfinished", details | {"reason": reason})

    def _draw_span(self, lane: Track, span: Span, details: Details | None, leave_open: bool = False) -> None:
        name = labels.word(span.name)
        self._canvas.begin(lane, span.start, name, details)
        for child in span.children:
            self._draw_span(lane, child, None)
        if not leave_open:
            self._canvas.end(lane, span.end, name)
