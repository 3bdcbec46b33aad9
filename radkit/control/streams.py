"""The reading end of a control connection: whole lines, or the events on them."""

import socket
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Self

from radkit.control.errors import ControlError
from radkit.control.events import NodeEvent, decode_event

LONGEST_LINE = 256 << 20
"""In bytes. The longest real lines are checkpoints, and fetch results at about 200 bytes a ref."""

_READ_SIZE = 1 << 18


class LineStream:
    """Lines from a node, each with its newline. Another thread may `close` it, which ends a wait."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._buffer = bytearray()
        self._whole = 0  # How much of the buffer is whole lines.
        self._hung_up = False

    @property
    def ended(self) -> bool:
        """Whether the connection is over and every line has been taken."""
        return self._hung_up and not self._buffer

    def read(self, timeout: float | None = None) -> bytes:
        """The whole lines that have come, waiting for at least one. Empty after a timeout, or at the end."""
        self._await_line(timeout)
        lines = bytes(self._buffer[: self._whole])
        del self._buffer[: self._whole]
        self._whole = 0
        return lines

    def peek(self, timeout: float | None = None) -> bytes:
        """Like `read`, but only the next line, which stays in the stream."""
        self._await_line(timeout)
        return bytes(self._buffer[: self._buffer.find(b"\n") + 1 or self._whole])

    def _await_line(self, timeout: float | None) -> None:
        deadline = None if timeout is None else time.monotonic() + timeout
        while not self._whole and not self._hung_up:
            try:
                self._connection.settimeout(None if deadline is None else max(deadline - time.monotonic(), 0))
                data = self._connection.recv(_READ_SIZE)
            except (TimeoutError, BlockingIOError):
                return
            except OSError:
                data = b""
            self._take(data)

    def _take(self, data: bytes) -> None:
        self._buffer += data
        if not data:
            # The reference ends the reply to `fetch` by hanging up, with no newline.
            self._hung_up, self._whole = True, len(self._buffer)
        elif (newline := data.rfind(b"\n")) >= 0:
            self._whole = len(self._buffer) - len(data) + newline + 1
        elif len(self._buffer) > LONGEST_LINE:
            raise ControlError(f"the node sent a line of more than {LONGEST_LINE >> 20} MiB")

    def close(self) -> None:
        with suppress(OSError):
            self._connection.shutdown(socket.SHUT_RDWR)
        self._connection.close()

    def __iter__(self) -> Iterator[bytes]:
        while lines := self.read():
            yield from lines.splitlines(keepends=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class EventStream:
    """The events that `subscribe` brings. Types that this version does not know are passed over."""

    def __init__(self, lines: LineStream) -> None:
        self._lines = lines

    @property
    def ended(self) -> bool:
        return self._lines.ended

    def read(self, timeout: float | None = None) -> list[NodeEvent]:
        """The events that have come, waiting for at least one line. Empty after a timeout, or at the end."""
        lines = self._lines.read(timeout).split(b"\n")[:-1]  # What follows the last newline was cut off.
        return [event for line in lines if (event := decode_event(line)) is not None]

    def close(self) -> None:
        self._lines.close()

    def __iter__(self) -> Iterator[NodeEvent]:
        while not self.ended:
            yield from self.read()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
