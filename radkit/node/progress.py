"""How far a fetch has come, worked out from its worker's events."""

from collections.abc import Callable

from msgspec import Struct

from radkit.node.observer import Observer
from radkit.protocol.ids import RepoId
from radkit.trace.bus import Bus
from radkit.trace.events import Event
from radkit.trace.events.worker import Progressed, StageBegan, TaskStarted


class Progress(Struct, frozen=True):
    """How far a fetch has come. The counts are those of the pack that is arriving."""

    stage: str = "waiting"
    objects: int = 0
    total: int = 0
    size: int = 0

    def after(self, event: Event) -> "Progress":
        match event:
            case TaskStarted():
                return Progress("connecting")
            case StageBegan():
                return Progress(event.stage, self.objects, self.total, self.size)
            case Progressed():
                return Progress(self.stage, event.objects, event.total, event.size)
        return self


_STEPS = (TaskStarted, StageBegan, Progressed)

OnProgress = Callable[[Progress], None]
"""May be called in another thread than the caller's, but never after the call has returned."""


def report_progress(events: list[Event], rid: RepoId, progress: Progress, report: OnProgress) -> Progress:
    """Report each step that `events` show of our own fetch of `rid`, and return the last."""
    for event in events:
        if event.fetch and event.rid == str(rid) and isinstance(event, _STEPS):
            progress = progress.after(event)
            report(progress)
    return progress


class ProgressReporter(Observer):
    """Reports from the bus of a node in this process."""

    def __init__(self, bus: Bus, rid: RepoId, report: OnProgress) -> None:
        super().__init__("progress", bus, _STEPS)
        self._rid = rid
        self._report = report
        self._progress = Progress()

    def handle(self, events: list[Event]) -> None:
        self._progress = report_progress(events, self._rid, self._progress, self._report)
