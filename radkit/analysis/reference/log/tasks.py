"""Log lines about workers, from the stream that a task gets to the result that it leaves.

Most of these lines name only a repository, or a stream, or nothing. So the tasks that have not reported
back are kept in order, and a line goes to the oldest that it can be about.
"""

from collections.abc import Iterator
from itertools import count

from msgspec import Struct

from radkit.analysis.reference.log.failures import failure_kind
from radkit.analysis.reference.log.rules import on
from radkit.analysis.reference.observed.markers import Fetch
from radkit.analysis.reference.observed.node import ObservedNode
from radkit.trace.events import Event, worker

MOST_TASKS = 2048
"""The reference's channel holds 1,024. Beyond this, the oldest must have ended without a line."""


class Task(Struct, eq=False):
    peer: str
    conn: int
    stream: int
    rid: str = ""
    fetch: Fetch | None = None
    """`None` if we serve."""
    thread: str = ""
    """Made up, once a worker has taken the task."""
    stage: str = ""
    stage_since: int = 0
    clone: bool = False
    done: bool = False
    failure: str = ""
    outlived_by_stream: bool = False
    """Whether its stream was still open when it stopped reading. The reactor closes it soon after."""


class TaskRules:
    def __init__(self, observed: ObservedNode) -> None:
        self._observed = observed
        self._markers = observed.markers
        self._emitter = observed.emitter
        self.tasks: list[Task] = []

    def find(self, rid: str, peer: str) -> Task | None:
        return next(
            (task for task in self.tasks if task.fetch and (task.rid, task.peer) == (rid, peer)), None
        )

    def _fetching(self) -> Iterator[Task]:
        return (task for task in self.tasks if task.fetch and task.thread and not task.done)

    def _serving(self, stream: str) -> Iterator[Task]:
        return (
            task for task in self.tasks if not task.fetch and task.stream == int(stream) and not task.done
        )

    def _add(self, task: Task) -> None:
        self.tasks.append(task)
        del self.tasks[:-MOST_TASKS]

    def _emit(self, task: Task, event: Event) -> None:
        event.conn, event.stream = task.conn, task.stream
        if task.fetch:
            self._markers.emit(task.fetch, event, task.thread)
        else:
            event.peer, event.rid = task.peer, task.rid
            self._emitter.emit(event, thread=task.thread)

    def _start(self, task: Task) -> None:
        busy = {other.thread for other in self.tasks if not other.done}
        task.thread = next(name for number in count(1) if (name := f"worker-{number}") not in busy)
        self._emit(task, worker.TaskStarted("fetch" if task.fetch else "serve"))

    def _enter(self, task: Task, stage: str) -> None:
        task.stage, task.stage_since = stage, self._emitter.time
        self._emit(task, worker.StageBegan(stage))

    def failure_of(self, task: Task | None, reason: str) -> str:
        if task is None:
            return failure_kind(reason)
        peers = self._observed.peers
        return task.failure or failure_kind(
            reason,
            connected=peers.conn(task.peer) == task.conn,
            stream_open=task.outlived_by_stream or peers.has_stream(task.peer, task.stream),
            stage_ns=self._emitter.time - task.stage_since,
        )

    def finish(self, task: Task, outcome: str, reason: str = "") -> None:
        """The worker is done. The task is kept until its result has arrived, or been thrown away."""
        if task.done or not task.thread:
            return
        task.done = True
        self._emit(task, worker.TaskFinished("fetch" if task.fetch else "serve", outcome, reason))
        if task.fetch:
            self._markers.move(task.fetch, "result", task.thread)

    def retire(self, task: Task, outcome: str, reason: str = "") -> None:
        """The result has come to the reactor, so no later line can be about this task."""
        self.finish(task, outcome, reason)
        self.tasks.remove(task)
        if task.fetch:
            self._markers.move(task.fetch, "reactor")

    @on("Opened new stream with id {NUM} for {RID} and remote {NID}")
    def dispatched(self, stream: str, rid: str, peer: str) -> None:
        if fetch := self._markers.find(rid, peer):
            self._markers.move(fetch, "reactor")
            peers = self._observed.peers
            fetch.last = peers.open_stream(peer, int(stream), rid=rid, fetch=fetch.id, cause=fetch.last)
            self._markers.move(fetch, "channel")
            self._add(Task(peer, peers.conn(peer), int(stream), rid, fetch))

    @on("Worker processing outgoing fetch for {RID}")
    def fetch_taken(self, rid: str) -> None:
        task = next((task for task in self.tasks if task.fetch and task.rid == rid and not task.thread), None)
        if task and task.fetch:
            self._start(task)
            self._markers.move(task.fetch, "worker", task.thread)

    @on("{NID} {WORD} from {NID}")
    def fetch_began(self, _: str, how: str, peer: str) -> None:
        if task := next((task for task in self._fetching() if task.peer == peer and not task.stage), None):
            task.clone = how == "cloning"
            self._enter(task, "identity")

    @on("Fetched rad/id (")
    def identity_fetched(self) -> None:
        self._advance("identity", "sigrefs")

    @on("Fetched data for {NUM} remote")
    def sigrefs_fetched(self, _: str) -> None:
        self._advance("sigrefs", "data")

    @on("Fetched data refs for")
    def data_fetched(self) -> None:
        self._advance("data", "validate")

    @on("Validated {NUM} remote")
    def validated(self, _: str) -> None:
        self._advance("validate", "apply")

    def _advance(self, ended: str, begun: str) -> None:
        """The line names no fetch, so it counts only if a single one can be in that stage."""
        tasks = [task for task in self._fetching() if task.stage == ended]
        if len(tasks) == 1:
            self._enter(tasks[0], begun)

    @on("Finished {WORD} of {RID}")
    def transfer_ended(self, _: str, rid: str) -> None:
        """A pull that failed ends with this line too, so the outcome has to wait for the result."""
        task = next((task for task in self._fetching() if task.rid == rid), None)
        if task:
            task.outlived_by_stream = self._observed.peers.has_stream(task.peer, task.stream)
            if task.clone or task.stage == "apply":
                self._enter(task, "canonical")

    @on("Clone of {RID} from {NID} failed with '{TEXT}' (")
    def clone_failed(self, rid: str, peer: str, reason: str) -> None:
        if task := next((task for task in self._fetching() if (task.rid, task.peer) == (rid, peer)), None):
            task.failure = self.failure_of(task, reason)
            self.finish(task, task.failure, reason)

    @on("Worker processing incoming fetch for {NID} on stream {NUM}")
    def upload_taken(self, peer: str, stream: str) -> None:
        task = Task(peer, self._observed.peers.conn(peer), int(stream))
        self._add(task)
        self._start(task)

    @on("Spawning upload-pack process for {RID} on stream {NUM}")
    def upload_began(self, rid: str, stream: str) -> None:
        if task := next((task for task in self._serving(stream) if not task.rid), None):
            task.rid = rid
            self._enter(task, "pack")

    @on("Peer {NID} fetched {RID} from us successfully", "Peer {NID} failed to fetch {RID} from us: {TEXT}")
    def upload_reported(self, peer: str, rid: str, reason: str = "") -> None:
        refused = "is not authorized" in reason
        outcome = "refused" if refused else failure_kind(reason) if reason else "success"
        if refused:
            self._emitter.emit(worker.ServeRefused("not-seeded or private", peer=peer, rid=rid))
        uploads = [task for task in self.tasks if not task.fetch and task.peer == peer]
        if task := next((task for task in uploads if task.rid == rid), None) or next(iter(uploads), None):
            task.rid = rid
            self.retire(task, outcome, reason)
