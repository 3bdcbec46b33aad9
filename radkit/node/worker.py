"""The worker pool: threads that take tasks from the channel and run Git conversations, blocking freely."""

import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from radkit.git.storage import Storage
from radkit.node.bugs import describe_bug
from radkit.node.stores import StoreError
from radkit.node.stream import Post, Role
from radkit.node.tasks import Task, TaskChannel
from radkit.protocol.policy import Policies
from radkit.protocol.worker import Fetched, FetchError, Served
from radkit.trace.bus import Bus
from radkit.trace.events.node import Problem
from radkit.trace.tracer import Tracer


class Work(Protocol):
    def run(self, task: Task, tracer: Tracer) -> Fetched | Served:
        """Carry out a task, or raise `FetchError`."""

    def tidy(self, result: Fetched | Served | FetchError, tracer: Tracer) -> None:
        """Whatever can wait until the result has been reported."""


class GitWork:
    """What the workers of a real node do. dulwich is slow to import, so that is left until needed."""

    def __init__(self, storage: Storage, policies: Callable[[], Policies]) -> None:
        self._storage = storage
        self._policies = policies

    def run(self, task: Task, tracer: Tracer) -> Fetched | Served:
        from radkit.git.fetch import fetch
        from radkit.git.serve import serve

        if task.request:
            return fetch(self._storage, task.stream, task.request, self._policies(), tracer)
        return serve(self._storage, task.stream, self._policies, tracer)

    def tidy(self, result: Fetched | Served | FetchError, tracer: Tracer) -> None:
        if isinstance(result, Fetched):
            self._storage.maintain(result.repo.rid, tracer)


class WorkerPool(TaskChannel):
    """A task channel with up to `size` threads behind each lane, started when they are first needed."""

    def __init__(self, work: Work, size: int, post: Post, bus: Bus, reactor_tracer: Tracer) -> None:
        super().__init__(reactor_tracer, size)
        self._work = work
        self._post = post
        self._bus = bus
        self._threads: dict[Role, list[threading.Thread]] = {role: [] for role in self.lanes}
        self._arrived = {role: threading.Condition(self.lock) for role in self.lanes}
        self._idle: Counter[Role] = Counter()
        self._stopping = False

    def submit(self, task: Task) -> bool:
        role = task.stream.role
        with self.lock:
            if len(self.lanes[role]) >= self._idle[role]:
                self._hire(role)
            if not self._threads[role] or not super().submit(task):
                return False
            self._arrived[role].notify()
        return True

    def is_busy(self) -> bool:
        return bool(self.running)

    def stop(self) -> None:
        """Wait for the workers, whose streams must have been closed."""
        with self.lock:
            self._stopping = True
            for condition in self._arrived.values():
                condition.notify_all()
        for threads in self._threads.values():
            for thread in threads:
                thread.join()

    def _hire(self, role: Role) -> None:
        threads = self._threads[role]
        if len(threads) < self.size:
            name = f"{role}-{len(threads) + 1}"
            thread = threading.Thread(target=self._run, args=(role, name), name=name, daemon=True)
            with suppress(RuntimeError):  # The system allows no more threads, so make do with those we have.
                thread.start()
                threads.append(thread)

    def _run(self, role: Role, name: str) -> None:
        worker = self._bus.tracer(name)
        while task := self._next_task(role, name):
            tracer = task.begin(worker)
            result = self._attempt(task, tracer)
            task.finish(result, self._post)
            self.done(task)
            try:
                self._work.tidy(result, tracer)
            except Exception as error:  # The pool would not replace this thread.
                tracer.emit(Problem("tidying", describe_bug(error)))

    def _next_task(self, role: Role, name: str) -> Task | None:
        with self.lock:
            while not self._stopping:
                if task := self.take(role, name):
                    return task
                self._idle[role] += 1
                self._arrived[role].wait()
                self._idle[role] -= 1
        return None

    def _attempt(self, task: Task, tracer: Tracer) -> Fetched | Served | FetchError:
        """Whatever goes wrong, there is a result: the marker must get home."""
        try:
            return self._work.run(task, tracer)
        except FetchError as error:
            # A fresh one does not keep the worker's frames alive.
            return FetchError(error.kind, error.reason)
        except StoreError as error:
            return FetchError("storage", str(error))
        except Exception as error:
            return FetchError("internal", describe_bug(error))
