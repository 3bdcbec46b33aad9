"""Tasks, and the bounded channel in which they wait for a worker.

Our own fetches and those that we serve wait in two lanes, with workers of their own. With one lane, peers
that stall could take every worker, and two nodes that fetch from each other could wait for ever.

A peer decides how long it keeps a serving worker, so those are shared out. Any peer may have one. It gets
more only while fewer than half are busy, which leaves the rest for peers that have none.
"""

import threading
from collections import Counter, deque

from msgspec import Struct

from radkit.node.stream import Post, Role, Stream
from radkit.protocol.ids import NodeId
from radkit.protocol.worker import Fetched, FetchError, FetchRequest, Served
from radkit.trace.events.fetcher import MarkerMoved
from radkit.trace.events.worker import TaskFinished, TaskStarted
from radkit.trace.tracer import TaskTracer, Tracer

CHANNEL_CAPACITY = 1024
"""For each lane."""


class Task(Struct, eq=False):
    remote: NodeId
    stream: Stream
    cause: int = 0

    @property
    def request(self) -> FetchRequest | None:
        """Our own fetch, or `None` if the task is to serve the peer's."""
        return self.stream.request

    def begin(self, worker: Tracer) -> TaskTracer:
        """A worker takes this on, and with it the marker."""
        stream, request = self.stream, self.request
        worker.cause = self.cause
        stream.tracer = tracer = TaskTracer(worker, peer=str(self.remote), conn=stream.conn, stream=stream.id)
        if request:
            tracer.rid, tracer.fetch = str(request.rid), request.id
            tracer.step(MarkerMoved("worker"))
        tracer.step(TaskStarted(stream.role))
        return tracer

    def finish(self, result: Fetched | Served | FetchError, post: Post) -> None:
        """The worker sends its result, and with it the marker, back to the reactor."""
        tracer = self.stream.tracer
        outcome, reason = (result.kind, result.reason) if isinstance(result, FetchError) else ("success", "")
        tracer.step(TaskFinished(self.stream.role, outcome, reason))
        if self.request:
            tracer.step(MarkerMoved("result"))
        post(TaskResult(self, result), tracer.cause)


class TaskResult(Struct):
    task: Task
    result: Fetched | Served | FetchError


class TaskChannel:
    def __init__(self, tracer: Tracer, size: int) -> None:
        """`tracer` is the reactor's, and `size` is the number of workers for each lane."""
        self.size = size
        self.capacity = CHANNEL_CAPACITY
        self.lanes: dict[Role, deque[Task]] = {"fetch": deque(), "serve": deque()}
        self.running: dict[Task, str] = {}
        """The tasks that have been taken, each with the name of its worker."""
        self.serves: Counter[NodeId] = Counter()
        """How many of each peer's fetches wait or run here, even if it has closed their streams.

        The peers are in the order of their turns.
        """
        self.lock = threading.RLock()
        self._tracer = tracer

    def submit(self, task: Task) -> bool:
        """Queue a task, unless its lane is full. This never waits."""
        lane = self.lanes[task.stream.role]
        with self.lock:
            if len(lane) >= self.capacity:
                return False
            task.cause = self._tracer.cause
            if task.request:
                task.cause = self._tracer.step(MarkerMoved("channel", **task.request.labels))
            else:
                self.serves[task.remote] += 1
            lane.append(task)
        return True

    def take(self, role: Role, worker: str) -> Task | None:
        """The next task of a lane, if any may run now."""
        with self.lock:
            task = self._next_to_serve() if role == "serve" else next(iter(self.lanes[role]), None)
            if task is not None:
                self.lanes[role].remove(task)
                self.running[task] = worker
            return task

    def done(self, task: Task) -> None:
        with self.lock:
            del self.running[task]
            if not task.request:
                self.serves[task.remote] -= 1
                if not self.serves[task.remote]:
                    del self.serves[task.remote]

    def _next_to_serve(self) -> Task | None:
        """The oldest task of the peer that has the fewest workers. Among equals, peers take turns."""
        busy = Counter(task.remote for task in self.running if not task.request)
        is_crowded = busy.total() >= self.size // 2
        oldest = {task.remote: task for task in reversed(self.lanes["serve"])}
        allowed = (nid for nid in self.serves if nid in oldest and not (is_crowded and nid in busy))
        nid = min(allowed, key=busy.__getitem__, default=None)
        if nid is None:
            return None
        self.serves[nid] = self.serves.pop(nid)  # To the back of the line.
        return oldest[nid]

    def __len__(self) -> int:
        return sum(map(len, self.lanes.values()))
