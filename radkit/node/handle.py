"""How any thread asks a running node something, and gets exactly one answer.

The question goes through the controller to `Wire.handle_command`, as a `Request` or a `Query`.
"""

import threading
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any, TypeVar, cast

from msgspec import Struct

from radkit.node.reactor import Controller
from radkit.protocol.service.commands import Command, CommandError, Reply

if TYPE_CHECKING:
    from radkit.node.wire import Wire

T = TypeVar("T")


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
        self._callers: dict[Reply, Reply] = {}
        """For each unanswered command, the stand-in that the service knows, and the caller's reply."""
        self._lock = threading.Lock()

    def open(self, controller: Controller) -> None:
        self._controller = controller

    def close(self) -> None:
        """The reactor has ended. Those who still wait get an error, and so does whoever asks from now on."""
        with self._lock:
            self._controller = None
            unanswered = list(self._callers)
        for answer in unanswered:
            answer(CommandError("the node has stopped"))

    def submit(self, command: Command, reply: Reply) -> None:
        """`reply` is called exactly once, with the answer or an exception, even if the node stops first."""
        self._send(reply, lambda answer: Request(command, answer))

    def abandon(self, reply: Reply) -> None:
        """The caller no longer waits."""
        with self._lock:
            abandoned = [answer for answer, waiting in self._callers.items() if waiting == reply]
            for answer in abandoned:
                del self._callers[answer]
        if controller := self._controller:
            for answer in abandoned:
                controller.send(Abandon(answer))

    def ask(self, command: Command, timeout: float | None = None) -> Any:
        """Wait for a command's answer, and raise it if it is an error."""
        return self._await(lambda answer: Request(command, answer), timeout)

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

    def _await(self, make_command: Callable[[Reply], object], timeout: float | None = None) -> object:
        answers: SimpleQueue[object] = SimpleQueue()
        self._send(answers.put, make_command)
        try:
            answer = answers.get(timeout=None if timeout is None else min(timeout, threading.TIMEOUT_MAX))
        except Empty:
            raise CommandTimeoutError(f"the operation timed out after {timeout:g} s") from None
        finally:
            self.abandon(answers.put)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _send(self, reply: Reply, make_command: Callable[[Reply], object]) -> None:
        def answer(value: object) -> None:
            with self._lock:
                is_awaited = self._callers.pop(answer, None) is not None
            if is_awaited:
                reply(value)

        with self._lock:
            if controller := self._controller:
                self._callers[answer] = reply
        if controller:
            controller.send(make_command(answer))
        else:
            reply(CommandError("the node is not running"))
