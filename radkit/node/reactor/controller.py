"""How other threads reach the reactor."""

from collections import deque
from collections.abc import Callable, Iterator

from msgspec import Struct


class Shutdown(Struct):
    """The command that ends the loop."""


class Controller:
    """A queue and a waker. Any thread may send; only the reactor thread drains."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self.pending: deque[tuple[object, int]] = deque()

    def send(self, command: object, cause: int = 0) -> None:
        """Have `handle_command` called in the next turn. `cause` is the event that led to this."""
        self.pending.append((command, cause))
        self._wake()

    def shutdown(self) -> None:
        self.send(Shutdown())

    def drain(self) -> Iterator[tuple[object, int]]:
        """The commands that are here now. Later ones wait a turn, so that none can starve the sockets."""
        for _ in range(len(self.pending)):
            yield self.pending.popleft()
