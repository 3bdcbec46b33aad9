"""The control server: it reads requests, and gives each caller a thread to wait for its answer in.

One thread accepts and reads, so a connection that says nothing costs no thread, and requests are taken in
the order that they were sent. `rad` relies on that order: it subscribes on one connection and then, with no
acknowledgement to wait for, announces on another.

Every caller gets an answer, even one who is too slow, says too much, or is still waiting when the node stops.
"""

import selectors
import socket
import threading
import time
from collections.abc import Callable

from msgspec import Struct

from radkit.control.errors import BadRequestError
from radkit.control.replies import FAILED, MALFORMED
from radkit.control.requests import LONGEST_REQUEST, Request, decode_request
from radkit.node.bugs import describe_bug
from radkit.node.control.caller import Caller, CallerLeftError
from radkit.protocol.errors import InvalidValueError, RadkitError
from radkit.trace.events.node import Problem
from radkit.trace.tracer import Tracer

Conversation = Callable[[], None]
"""Answers one request, in the caller's own thread."""

MOST_CALLERS = 512
READ_DEADLINE = 10.0
"""Seconds that a caller has to finish its line."""

_READ_SIZE = 1 << 16
_ACCEPT_PAUSE = 0.1
_LAST_WORDS = 0.5


class _Unread(Struct):
    deadline: float
    line: bytearray


class ControlServer:
    def __init__(
        self,
        listener: socket.socket,
        prepare: Callable[[Request, Caller], Conversation],
        tracer: Tracer,
        *,
        most_callers: int = MOST_CALLERS,
        read_deadline: float = READ_DEADLINE,
    ) -> None:
        """`prepare` is called for each request in turn, and must not block."""
        self._listener = listener
        self._prepare = prepare
        self._tracer = tracer
        self._most_callers = most_callers
        self._read_deadline = read_deadline
        self._unread: dict[socket.socket, _Unread] = {}  # Oldest first, so the first deadline is the next.
        self._callers: dict[Caller, threading.Thread] = {}
        self._selector = selectors.DefaultSelector()
        self._stop_receiver, self._stop_sender = socket.socketpair()
        self._thread = threading.Thread(target=self._run, name="radkit-control", daemon=True)

    def start(self) -> None:
        self._listener.setblocking(False)
        self._selector.register(self._listener, selectors.EVENT_READ)
        self._selector.register(self._stop_receiver, selectors.EVENT_READ)
        self._thread.start()

    def stop(self) -> None:
        self._stop_sender.close()
        self._thread.join()
        for connection in list(self._unread):
            self._turn_away(connection, FAILED + "the node is stopping")
        self._selector.close()
        self._stop_receiver.close()
        self._dismiss_callers()

    def _dismiss_callers(self) -> None:
        for caller in self._callers:
            caller.dismiss()
        deadline = time.monotonic() + _LAST_WORDS
        for caller, thread in self._callers.items():
            thread.join(max(deadline - time.monotonic(), 0))
            caller.cut_off()
            thread.join()

    def _run(self) -> None:
        while True:
            ready = {key.fileobj for key, _ in self._selector.select(self._time_to_deadline())}
            if self._stop_receiver in ready:
                return
            for connection in [connection for connection in self._unread if connection in ready]:
                self._read(connection)
            if self._listener in ready:
                self._accept()
            self._expire()

    def _time_to_deadline(self) -> float | None:
        oldest = next(iter(self._unread.values()), None)
        return None if oldest is None else oldest.deadline - time.monotonic()

    def _expire(self) -> None:
        while (left := self._time_to_deadline()) is not None and left <= 0:
            reason = f"i/o error: no whole line came within {self._read_deadline:g} s"
            self._turn_away(next(iter(self._unread)), reason)

    def _accept(self) -> None:
        try:
            connection, _ = self._listener.accept()
        except OSError:
            time.sleep(_ACCEPT_PAUSE)  # Out of descriptors: the listener stays ready, and we must not spin.
            return
        connection.setblocking(False)
        self._unread[connection] = _Unread(time.monotonic() + self._read_deadline, bytearray())
        self._selector.register(connection, selectors.EVENT_READ)
        self._callers = {caller: thread for caller, thread in self._callers.items() if thread.is_alive()}
        if len(self._unread) + len(self._callers) > self._most_callers:
            self._turn_away(connection, f"{FAILED}the node already has {self._most_callers} callers")
        else:
            self._read(connection)

    def _read(self, connection: socket.socket) -> None:
        try:
            data = connection.recv(_READ_SIZE)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        line = self._unread[connection].line
        more, newline, _ = data.partition(b"\n")
        line += more
        if len(line) > LONGEST_REQUEST:
            self._turn_away(connection, f"{MALFORMED}the request is longer than {LONGEST_REQUEST} bytes")
        elif newline or not data:
            self._begin(connection, bytes(line))

    def _begin(self, connection: socket.socket, line: bytes) -> None:
        try:
            request = decode_request(line)
        except BadRequestError as error:
            self._turn_away(connection, f"{MALFORMED}{error}")
            return
        caller = self._release(connection)
        thread = threading.Thread(
            target=self._converse,
            args=(caller, self._prepare(request, caller)),
            name=f"radkit-control-{request.command}",
            daemon=True,
        )
        try:
            thread.start()
        except RuntimeError as error:  # Out of threads, which must not be the end of this one.
            caller.dismiss()
            caller.refuse(f"{FAILED}{error}")
            caller.close()
        else:
            self._callers[caller] = thread

    def _converse(self, caller: Caller, conversation: Conversation) -> None:
        try:
            conversation()
        except CallerLeftError:
            pass
        except InvalidValueError as error:
            caller.refuse(f"{MALFORMED}{error}")
        except (RadkitError, OSError) as error:
            caller.refuse(f"{FAILED}command failed: {error}")
        except Exception as error:
            self._tracer.emit(Problem("control socket", describe_bug(error)))
            caller.refuse(FAILED + describe_bug(error))
        finally:
            caller.close()

    def _release(self, connection: socket.socket) -> Caller:
        del self._unread[connection]
        self._selector.unregister(connection)
        return Caller(connection)

    def _turn_away(self, connection: socket.socket, reason: str) -> None:
        caller = self._release(connection)
        caller.refuse(reason)
        caller.close()
