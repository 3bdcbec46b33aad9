"""One connection to the control socket, from the moment that its request has been read."""

import socket
from collections.abc import Callable
from contextlib import suppress

import msgspec

from radkit.control.replies import Failure

WRITE_DEADLINE = 60.0
"""Seconds that a caller has to take what we send."""


class CallerLeftError(Exception):
    """The caller hung up or stopped reading, so there is nobody to tell."""


class Caller:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._wake: Callable[[], object] = lambda: None
        self.dismissed = False

    def reply(self, message: object) -> None:
        self.send(msgspec.json.encode(message) + b"\n")

    def refuse(self, text: str) -> None:
        """Send an error, if the caller is there to take it at once."""
        with suppress(CallerLeftError):
            self.send(msgspec.json.encode(Failure(text)) + b"\n", deadline=0)

    def send(self, data: bytes, deadline: float | None = WRITE_DEADLINE) -> None:
        try:
            self._connection.settimeout(deadline)
            self._connection.sendall(data)
        except OSError as error:
            raise CallerLeftError from error

    def check_presence(self) -> None:
        """Raise if the caller has hung up.

        An end of file would not show that, because `nc` and `socat` close their sending half and go on
        listening. Sending nothing fails only if nobody listens.
        """
        try:
            self._connection.setblocking(False)
            self._connection.send(b"")
        except BlockingIOError:
            pass
        except OSError as error:
            raise CallerLeftError from error

    def on_dismissal(self, wake: Callable[[], object]) -> None:
        """Say how to end the wait that this caller's thread is about to begin."""
        self._wake = wake
        if self.dismissed:
            wake()

    def dismiss(self) -> None:
        """The caller will not be served any further. If it has a thread, that says its last words."""
        self.dismissed = True
        self._wake()

    def cut_off(self) -> None:
        """End a write that the caller is not taking."""
        with suppress(OSError):
            self._connection.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._connection.close()
