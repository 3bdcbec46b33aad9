"""The service's disk requests, carried out on threads of their own so that the reactor never waits."""

import threading
import time
from queue import SimpleQueue
from typing import Protocol

from msgspec import Struct

from radkit.git.storage import Storage
from radkit.node.bugs import describe_bug
from radkit.node.stores import NodeStore, PolicyStore
from radkit.node.stream import Post
from radkit.protocol.errors import RadkitError
from radkit.protocol.policy import Policies
from radkit.protocol.service import io
from radkit.trace.bus import Bus
from radkit.trace.events.node import DiskWorked, Problem
from radkit.trace.tracer import Tracer


class DiskAnswer(Struct):
    asked: io.Disk
    answer: object
    """What the request promises, or the exception that prevented it."""
    policies: Policies | None
    """As they now stand, if they were looked at."""


class Disk(Protocol):
    def submit(self, asked: io.Disk, cause: int) -> None:
        """Carry out a request, and post its `DiskAnswer` to the reactor."""


_Queue = SimpleQueue[tuple[io.Disk, int] | None]


class DiskThreads:
    """Saves have a thread to themselves, so that a large batch does not hold up a caller's command."""

    def __init__(self, storage: Storage, policies: PolicyStore, nodes: NodeStore, post: Post, bus: Bus):
        self._storage = storage
        self._policies = policies
        self._nodes = nodes
        self._post = post
        self._saves: _Queue = SimpleQueue()
        self._others: _Queue = SimpleQueue()
        self._threads = [
            threading.Thread(target=self._run, args=(queue, bus.tracer(name)), name=name, daemon=True)
            for name, queue in (("disk", self._others), ("saver", self._saves))
        ]
        for thread in self._threads:
            thread.start()

    def submit(self, asked: io.Disk, cause: int) -> None:
        queue = self._saves if isinstance(asked.request, io.Save) else self._others
        queue.put((asked, cause))

    def stop(self) -> None:
        """Finish what was submitted."""
        self._saves.put(None)
        self._others.put(None)
        for thread in self._threads:
            thread.join()

    def _run(self, queue: _Queue, tracer: Tracer) -> None:
        for asked, tracer.cause in iter(queue.get, None):
            name, began = type(asked.request).__name__, time.monotonic()
            try:
                answer = DiskAnswer(asked, self._carry_out(asked.request), None)
                if queue is self._others:  # From one thread only, so that they arrive in order.
                    answer.policies = self._policies.current()
            except Exception as error:
                detail = str(error) if isinstance(error, RadkitError | OSError) else describe_bug(error)
                tracer.emit(Problem(name, detail))
                answer = DiskAnswer(asked, error, None)
            tracer.step(DiskWorked(name, round((time.monotonic() - began) * 1000)))
            self._post(answer, tracer.cause)

    def _carry_out(self, request: io.DiskRequest) -> object:
        match request:
            case io.ReadRepository():
                return self._storage.inspect(request.rid)
            case io.ListRepositories():
                return self._storage.rids()
            case io.ListRevised():
                return self._storage.revised()
            case io.WriteSeeding():
                return self._policies.set_seeding(request.rid, request.seeding)
            case io.WriteFollowing():
                return self._policies.set_following(request.nid, request.following)
            case io.Save():
                self._nodes.save(request.changes)
        return None
