"""The fetches that a node serves to its peers. They have no marker, so the model keeps no story of them."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from radkit.analysis.export import labels
from radkit.analysis.export.labels import Details
from radkit.analysis.spans import Span, cut_span, succession
from radkit.trace.events import Event
from radkit.trace.events.node import NodeStarted
from radkit.trace.events.worker import Progressed, StageBegan, TaskFinished, TaskStarted
from radkit.trace.words import Names

_TELLING = frozenset({NodeStarted, TaskStarted, StageBegan, Progressed, TaskFinished})


class Upload(Struct):
    started: TaskStarted
    stages: list[StageBegan] = []
    size: int = 0
    finished: TaskFinished | None = None
    cut_at: int | None = None
    """When it was seen to be over, if its own end is not in the recording."""

    @property
    def events(self) -> list[Event]:
        return [self.started, *self.stages, *filter(None, [self.finished])]

    @property
    def rid(self) -> str:
        """A worker learns it only from the peer's request."""
        return next((event.rid for event in self.events if event.rid), "")

    def details(self) -> Details:
        outcome, reason = (self.finished.outcome, self.finished.reason) if self.finished else ("", "")
        return labels.known(
            {
                "rid": self.rid,
                "peer": self.started.peer,
                "bytes": self.size,
                "outcome": outcome,
                "reason": reason,
            }
        )

    def span(self, names: Names, start: int, end: int) -> Span | None:
        """`start` and `end` bound the recording. `None` if it was over before."""
        ended = self.finished.time if self.finished else end if self.cut_at is None else self.cut_at
        if ended < start:
            return None
        name = f"serve {names.title(self.rid) or 'a repository'} to {names.alias(self.started.peer)}"
        span = cut_span(name, self.started.time, ended if self.finished else None, start, ended)
        span.children = list(
            succession([(event.stage, event.time, event.seq) for event in self.stages], span)
        )
        return span


class Uploads:
    """Follows each worker thread, which runs one task at a time."""

    def __init__(self) -> None:
        self.running: dict[tuple[str, str], Upload] = {}

    def ended_by(self, events: Iterable[Event]) -> Iterator[Upload]:
        for event in events:
            if type(event) in _TELLING:
                yield from self._take(event)

    def _take(self, event: Event) -> Iterator[Upload]:
        thread = event.node, event.thread
        upload = self.running.get(thread)
        match event:
            case NodeStarted():
                yield from self._cut_short([key for key in self.running if key[0] == event.node], event.time)
            case TaskStarted():
                yield from self._cut_short([thread] if upload else [], event.time)
                if event.role == "serve":
                    self.running[thread] = Upload(event)
            case StageBegan() if upload:
                upload.stages.append(event)
            case Progressed() if upload:
                upload.size = event.size
            case TaskFinished() if upload:
                upload.finished = event
                yield self.running.pop(thread)

    def _cut_short(self, threads: list[tuple[str, str]], time: int) -> Iterator[Upload]:
        for upload in map(self.running.pop, threads):
            upload.cut_at = time
            yield upload
