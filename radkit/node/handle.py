"""How any thread asks a running node something, and gets exactly one answer.

The question goes through the controller to `Wire.handle_command`, as a `Request` or a `Query`.
"""

import math
import threading
import time
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any, TypeVar, cast

from msgspec import Struct

from radkit.node.reactor import Controller
from radkit.protocol.service.commands import Command, CommandError, Reply

if TYPE_CHECKING:
    from radkit.node.wire import Wire

T = TypeVar("T")

CHECK_INTERVAL = 0.25
"""Seconds between looks at whether a caller is still there."""


class Request(Struct):
    """A caller's command for the service."""

    command: Command
    reply: Reply


class Abandon(Struct):
    """The caller behind this reply has left."""

    reply: Reply


class Query(Struct):
    """A function to run on the reactor thread, where it can look at the node without a lock."""

    run: Callable[["Wire"], None]


class CommandTimeoutError(CommandError, TimeoutError):
    """No answer came in time. The node carries on with the command."""


class Handle:
    def __init__(self) -> None:
        self._controller: Controller | None = None
        """There is one only while the reactor runs."""
        self._unanswered: set[Reply] = set()
        self._lock = threading.Lock()

    def open(self, controller: Controller) -> None:
        self._controller = controller

    def close(self) -> None:
        """The reactor has ended. Those who still wait get an error, and so does whoever asks from now on."""
        with self._lock:
            self._controller = None
            unanswered = list(self._unanswered)
        for answer in unanswered:
            answer(CommandError("the node has stopped"))

    def submit(self, command: Command, reply: Reply) -> None:
        """`reply` is called exactly once, with the answer or an exception, even if the node stops first."""
        self._send(reply, lambda answer: Request(command, answer))

    def ask(
        self, command: Command, timeout: float | None = None, check: Callable[[], None] | None = None
    ) -> Any:
        """Wait for a command's answer, and raise it if it is an error.

        `check` is called every so often meanwhile, and may end the wait by raising. However it ends early,
        the service is told that the caller has left.
        """
        return self._await(lambda answer: Request(command, answer), timeout, check)

    def query(self, look: Callable[["Wire"], T]) -> T:
        """Run `look` on the reactor thread, and return what it returns."""

        def run(answer: Reply, wire: "Wire") -> None:
            try:
                answer(look(wire))
            except Exception as error:
                answer(error)

        return cast(T, self._await(lambda answer: Query(lambda wire: run(answer, wire))))

    def flush(self) -> None:
        """Return once all that the service has learnt is in `node.db`."""
        self._await(lambda answer: Query(lambda wire: wire.service.context.ledger.save(then=answer)))

    def _await(
        self,
        make_command: Callable[[Reply], object],
        timeout: float | None = None,
        check: Callable[[], None] | None = None,
    ) -> object:
        answers: SimpleQueue[object] = SimpleQueue()
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        stand_in = self._send(answers.put, make_command)
        try:
            while (left := deadline - time.monotonic()) > 0:
                try:
                    answer = answers.get(timeout=min(left, CHECK_INTERVAL))
                except Empty:
                    if check:
                        check()
                    continue
                if isinstance(answer, Exception):
                    raise answer
                return answer
            raise CommandTimeoutError(f"the operation timed out after {timeout:g} s")
        finally:
            if self._forget(stand_in) and (controller := self._controller):
                controller.send(Abandon(stand_in))

    def _send(self, reply: Reply, make_command: Callable[[Reply], object]) -> Reply:
        """Returns the stand-in for `reply` that the reactor is given. It passes on only its first answer."""

        def stand_in(answer: object) -> None:
            if self._forget(stand_in):
                reply(answer)

        with self._lock:
            if controller := self._controller:
                self._unanswered.add(stand_in)
        if controller:
            controller.send(make_command(stand_in))
        else:
            reply(CommandError("the node is not running"))
        return stand_in

    def _forget(self, stand_in: Reply) -> bool:
        """Returns whether it was still unanswered."""
        with self._lock:
            was_unanswered = stand_in in self._unanswered
            self._unanswered.discard(stand_in)
        return was_unanswered
