"""The one blocking call of the reactor thread. A simulator puts its own poller here."""

import selectors
import socket
from contextlib import suppress
from typing import Any, Protocol

from radkit.node.reactor.resources import READ, EventHandler


class Poller(Protocol):
    def watch(self, token: int, resource: EventHandler[Any], interests: int) -> None:
        """Set what a resource is polled for. No interests at all means that it is left alone."""

    def poll(self, timeout: float | None) -> list[tuple[int, int]]:
        """Wait for readiness, a wake or the timeout in seconds. Return each ready token, and for what."""

    def wake(self) -> None:
        """End the current `poll`, or the next one. Any thread may call this."""

    def close(self) -> None: ...


class SelectorPoller:
    """Polls with epoll or kqueue, so a turn costs what is ready and not what is registered."""

    def __init__(self) -> None:
        self._selector = selectors.DefaultSelector()
        self._interests: dict[int, int] = {}
        # The waker: a byte written to one end of this pair makes the other end ready.
        self._bell, self._ear = socket.socketpair()
        self._bell.setblocking(False)
        self._selector.register(self._ear, READ, None)

    def watch(self, token: int, resource: EventHandler[Any], interests: int) -> None:
        before = self._interests.get(token, 0)
        if interests == before:
            return
        if not interests:
            self._selector.unregister(resource)
            del self._interests[token]
            return
        change = self._selector.modify if before else self._selector.register
        change(resource, interests, token)
        self._interests[token] = interests

    def poll(self, timeout: float | None) -> list[tuple[int, int]]:
        ready = []
        for key, events in self._selector.select(timeout):
            if key.data is None:
                self._ear.recv(4096)
            else:
                ready.append((key.data, events))
        return ready

    def wake(self) -> None:
        with suppress(OSError):  # A full pair will wake the poll anyway, and a closed one has none to wake.
            self._bell.send(b"!")

    def close(self) -> None:
        self._selector.close()
        self._bell.close()
        self._ear.close()
