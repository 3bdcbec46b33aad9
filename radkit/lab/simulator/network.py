"""Simulated TCP: ordered bytes that take time, over routes that can go bad.

A route joins two nodes and carries all their connections. Send buffers are endless, so a write never waits.
"""

import errno
from collections.abc import Callable
from functools import partial
from typing import Any

from radkit.lab.simulator.timeline import Timeline
from radkit.node.reactor import (
    Accepted,
    Ended,
    Listener,
    ListenerReaction,
    Received,
    Transport,
    TransportReaction,
)
from radkit.node.reactor.resources import READ, EventHandler

NO_DESCRIPTOR = -1
EPHEMERAL_PORT = 50_000


def connection_reset() -> Ended:
    return Ended(ConnectionResetError(errno.ECONNRESET, "Connection reset by peer"))


class SimulatedPoller:
    """It never waits. When there is something to do it calls `wake`, which has the node take a turn."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._watched: dict[int, Any] = {}

    def watch(self, token: int, resource: EventHandler[Any], interests: int) -> None:
        if not interests:
            self._watched.pop(token, None)
        elif token not in self._watched:
            self._watched[token] = resource
            if self._watched[token].inbox:
                self._wake()

    def poll(self, timeout: float | None) -> list[tuple[int, int]]:
        return [(token, READ) for token, resource in self._watched.items() if resource.inbox]

    def wake(self) -> None:
        self._wake()

    def close(self) -> None:
        self._watched.clear()


class SimulatedListener(Listener):
    """Where a node listens."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self.inbox: list[ListenerReaction] = []
        self.wake = wake

    def fileno(self) -> int:
        return NO_DESCRIPTOR

    def handle(self, ready: int) -> list[ListenerReaction]:
        visits, self.inbox = self.inbox, []
        return visits

    def close(self) -> None:
        self.inbox.clear()


class SimulatedTransport(Transport):
    """One node's end of a connection."""

    other: "SimulatedTransport"

    def __init__(self, route: "Route", wake: Callable[[], None]) -> None:
        self.inbox: list[TransportReaction] = []
        self.wake = wake
        self.is_open = True
        """Whether anything more can arrive."""
        self.last_arrival = 0
        self._route = route
        self._has_ended = False

    def fileno(self) -> int:
        return NO_DESCRIPTOR

    def interests(self) -> int:
        return 0 if self._has_ended or self.paused else READ

    def handle(self, ready: int) -> list[TransportReaction]:
        reactions, self.inbox = self.inbox, []
        self._has_ended = not self.is_open
        return reactions

    def write(self, data: bytes) -> None:
        if self.is_open:
            self._route.carry(self.other, Received(data))

    def close(self) -> None:
        self._hang_up(Ended())

    def abort(self) -> None:
        self._hang_up(connection_reset())

    def take_in(self, reaction: Received | Ended) -> None:
        if self.is_open:
            self.is_open = type(reaction) is Received
            self.inbox.append(reaction)
            self.wake()

    def _hang_up(self, how: Ended) -> None:
        self.is_open = False
        if self.other.is_open:
            self._route.carry(self.other, how)


class Route:
    def __init__(self, timeline: Timeline, latency_ns: int) -> None:
        self.latency_ns = latency_ns
        self.extra_latency_ns = 0
        self.is_stalled = False
        """Everything is held back, and nothing is lost."""
        self.is_partitioned = False
        """As stalled, and dials fail as well."""
        self._timeline = timeline
        self._ends: list[SimulatedTransport] = []
        self._held: list[Callable[[], None]] = []

    def connect(
        self, host: str, wake: Callable[[], None], listener: SimulatedListener
    ) -> SimulatedTransport | OSError:
        """The dialler's end of a new connection."""
        if self.is_partitioned:
            return OSError(errno.EHOSTUNREACH, "No route to host")
        near, far = SimulatedTransport(self, wake), SimulatedTransport(self, listener.wake)
        near.other, far.other = far, near
        self._ends = [*(end for end in self._ends if end.is_open), near, far]

        def knock() -> None:
            if far.is_open:
                listener.inbox.append(Accepted(far, host, EPHEMERAL_PORT))
                listener.wake()

        self._send(far, knock)
        return near

    def carry(self, to: SimulatedTransport, what: Received | Ended) -> None:
        self._send(to, partial(to.take_in, what))

    def reset(self) -> None:
        """Both ends learn of it at once, and what was on its way is lost."""
        for end in self._ends:
            end.take_in(connection_reset())

    def close(self) -> None:
        """Both ends read what was on its way, and then an orderly end."""
        for end in self._ends:
            self.carry(end, Ended())

    def mend(self) -> None:
        self.is_stalled = self.is_partitioned = False
        self.extra_latency_ns = 0
        held, self._held = self._held, []
        for deliver in held:
            deliver()

    def _send(self, to: SimulatedTransport, deliver: Callable[[], None]) -> None:
        # Nothing may overtake, even if the latency has just dropped.
        due = self._timeline.now + self.latency_ns + self.extra_latency_ns
        to.last_arrival = max(due, to.last_arrival)
        self._timeline.at(to.last_arrival, partial(self._arrive, deliver))

    def _arrive(self, deliver: Callable[[], None]) -> None:
        if self.is_stalled or self.is_partitioned:
            self._held.append(deliver)
        else:
            deliver()
