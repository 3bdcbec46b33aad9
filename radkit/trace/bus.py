"""The bus: one node's events, numbered and kept in a bounded ring.

There are two ways to listen, and neither can slow the node. A viewer *reads the ring* at its own pace,
and is told how many events it missed if it falls behind. A *subscription* has a queue of its own for a
few types of event, so that a burst of others cannot push out the one that somebody is waiting for.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Self

from radkit.trace.events import Event
from radkit.trace.events.base import Gap
from radkit.trace.tracer import Tracer

RING_SIZE = 32_768
SUBSCRIPTION_SIZE = 16_384


class Bus:
    def __init__(
        self, node: str = "", *, size: int | None = RING_SIZE, clock: Callable[[], int] | None = None
    ) -> None:
        """`size` is the ring's, or `None` to keep everything. `clock` gives nanoseconds since the origin."""
        self.node = node
        self.origin_ns = time.time_ns()
        """The wall-clock time at which the default clock reads zero."""
        self.turn = 0
        self.seq = 0
        self._clock, self._zero = (clock, 0) if clock else (time.monotonic_ns, time.monotonic_ns())
        self._ring: deque[Event] = deque(maxlen=size)
        self._subscriptions: dict[type[Event], tuple[Subscription, ...]] = {}
        self._lock = threading.Lock()

    def tracer(self, thread: str) -> Tracer:
        return Tracer(self, thread)

    def now(self) -> int:
        """Nanoseconds since the origin."""
        return self._clock() - self._zero

    def publish(self, event: Event) -> int:
        """Every event of a node comes through here, so this is most of what tracing costs."""
        event.node = self.node
        self._lock.acquire()  # `with` would add a fifth to the cost of an event.
        try:
            event.seq = self.seq = self.seq + 1
            event.time = self._clock() - self._zero
            event.turn = self.turn
            self._ring.append(event)
        finally:
            self._lock.release()
        if type(event) in self._subscriptions:  # Few are, and asking is cheaper than an empty loop.
            self._deliver(event)
        return event.seq

    def wants(self, kind: type[Event]) -> bool:
        return kind in self._subscriptions

    def offer(self, event: Event) -> None:
        event.node, event.time, event.turn = self.node, self.now(), self.turn
        self._deliver(event)

    def _deliver(self, event: Event) -> None:
        for subscription in self._subscriptions.get(type(event), ()):
            subscription.put(event)

    def since(self, seq: int = 0) -> list[Event]:
        """The events after `seq`, oldest first. A `Gap` stands for any that the ring no longer has."""
        with self._lock:
            due = max(self.seq - seq, 0)
            events = list(islice(reversed(self._ring), due))
        if lost := due - len(events):
            when = events[-1].time if events else self.now()
            events.append(Gap(lost, seq=seq + lost, time=when, node=self.node))
        events.reverse()
        return events

    def subscribe(self, kinds: Iterable[type[Event]], size: int = SUBSCRIPTION_SIZE) -> "Subscription":
        """Queue every later event of these types, until the subscription is closed."""
        subscription = Subscription(self, size)
        with self._lock:
            for kind in set(kinds):
                self._subscriptions[kind] = (*self._subscriptions.get(kind, ()), subscription)
        return subscription

    def unsubscribe(self, subscription: "Subscription") -> None:
        with self._lock:
            self._subscriptions = {
                kind: others
                for kind, everyone in self._subscriptions.items()
                if (others := tuple(other for other in everyone if other is not subscription))
            }


class Subscription:
    """A bounded queue of chosen events. When it is full the newest are lost, and a `Gap` says how many."""

    def __init__(self, bus: Bus, size: int) -> None:
        self._bus = bus
        self._size = size
        self._events: list[Event] = []
        self._lost = 0
        self._changed = threading.Condition(threading.Lock())
        self.closed = False

    def put(self, event: Event) -> None:
        with self._changed:
            if len(self._events) < self._size:
                self._events.append(event)
                self._changed.notify()
            else:
                self._lost += 1

    def take(self, timeout: float | None = None) -> list[Event]:
        """All that is queued, waiting for at least one event. Empty after a timeout, or once closed."""
        with self._changed:
            self._changed.wait_for(lambda: self._events or self.closed, timeout)
            events, self._events = self._events, []
            if self._lost:
                events.append(Gap(self._lost, time=self._bus.now(), node=self._bus.node))
                self._lost = 0
        return events

    def close(self) -> None:
        self._bus.unsubscribe(self)
        with self._changed:
            self.closed = True
            self._changed.notify_all()

    def __iter__(self) -> Iterator[Event]:
        while events := self.take():
            yield from events

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
