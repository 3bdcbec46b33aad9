"""The worker pool without threads: the real task channel, with a generator for each running task."""

from collections.abc import Callable, Generator
from functools import partial

from radkit.lab.simulator.git import INPUT, Wait
from radkit.lab.simulator.timeline import SECOND, Timeline
from radkit.node.stream import Post, Role
from radkit.node.tasks import Task, TaskChannel
from radkit.protocol.worker import Fetched, FetchError, Served
from radkit.trace.tracer import Tracer

Conversation = Generator[Wait, None, Fetched | Served]


class Job:
    """A task that a worker has taken, and what the worker is blocked on."""

    def __init__(self, task: Task, conversation: Conversation) -> None:
        self.task = task
        self.conversation = conversation
        self.awaits_input = False
        self.due = 0
        """When its sleep ends, or its wait for input times out."""


class SimulatedWorkers(TaskChannel):
    def __init__(
        self, timeline: Timeline, tracer: Tracer, post: Post, work: Callable[[Task], Conversation], size: int
    ) -> None:
        super().__init__(tracer, size)
        self.is_held = False
        """While this is set the workers stand still, as behind a disk that hangs."""
        self._timeline = timeline
        self._sink = tracer.sink
        self._post = post
        self._work = work
        self._jobs: list[Job] = []

    @property
    def is_idle(self) -> bool:
        return not (self._jobs or self.lanes["fetch"] or self.lanes["serve"])

    def work(self) -> None:
        """Let every worker go as far as it can now."""
        if self.is_held or self.is_idle:
            return
        for job in list(self._jobs):
            self._resume(job)
        for role, lane in self.lanes.items():
            while lane and (taken := self._take_on(role)):
                self._resume(taken)

    def _take_on(self, role: Role) -> Job | None:
        names = (f"{role}-{number}" for number in range(1, self.size + 1))
        name = next((name for name in names if name not in self.running.values()), None)
        if name is None or (task := self.take(role, name)) is None:
            return None
        task.begin(Tracer(self._sink, name))
        job = Job(task, self._work(task))
        self._jobs.append(job)
        return job

    def _resume(self, job: Job) -> None:
        stream, timeline = job.task.stream, self._timeline
        try:
            while (job.awaits_input and stream.is_readable) or job.due <= timeline.now:
                if job.awaits_input and not stream.is_readable:
                    raise stream.timeout_error("sent")
                wait = next(job.conversation)
                job.awaits_input = wait is INPUT
                job.due = timeline.now + (round(stream.timeout * SECOND) if wait is None else wait)
                timeline.at(job.due, partial(self._alarm, job, job.due))
        except StopIteration as end:
            self._finish(job, end.value)
        except FetchError as error:
            self._finish(job, FetchError(error.kind, error.reason))

    def _alarm(self, job: Job, due: int) -> None:
        if job.due == due and job in self._jobs:
            self.work()

    def _finish(self, job: Job, result: Fetched | Served | FetchError) -> None:
        self._jobs.remove(job)
        job.task.finish(result, self._post)
        self.done(job.task)
