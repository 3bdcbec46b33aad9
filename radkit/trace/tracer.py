"""The tracer: how one thread puts events on the bus, and how it remembers what caused them."""

from typing import Protocol

from radkit.trace.events import Event


class Sink(Protocol):
    """Where a tracer's events go. In a node that is the `Bus`."""

    turn: int

    def publish(self, event: Event) -> int:
        """Number the event, record it, and return its `seq`."""

    def wants(self, kind: type[Event]) -> bool:
        """Whether a subscriber has asked for events of this type."""

    def offer(self, event: Event) -> None:
        """Hand an event to the subscribers that asked for it, and keep no record."""


class Tracer:
    """Emits one thread's events. With no sink they go nowhere, which suits a layer that is used on its own.

    `cause` is the event that this thread is now acting on, and every event emitted is stamped with it.
    Whatever crosses to another thread, or waits in a queue, carries a `cause` for the other end to pick up.
    """

    def __init__(self, sink: Sink | None = None, thread: str = "main") -> None:
        self.sink = sink
        self.thread = thread
        self.cause = 0

    def emit(self, event: Event) -> int:
        """Record a consequence of the current cause, and return its `seq`."""
        if self.sink is None:
            return 0
        event.thread = self.thread
        event.cause = self.cause
        return self.sink.publish(event)

    def step(self, event: Event, cause: int | None = None) -> int:
        """Emit an event and make it the cause of what follows. Give `cause` to take up other work."""
        if cause is not None:
            self.cause = cause
        self.cause = self.emit(event)
        return self.cause

    def begin_turn(self, event: Event) -> int:
        """Count one more reactor turn, and emit its first event."""
        if self.sink is not None:
            self.sink.turn += 1
        return self.step(event, cause=0)

    def wants(self, kind: type[Event]) -> bool:
        """Whether a bulky event is worth building. Ask this before `offer`."""
        return self.sink is not None and self.sink.wants(kind)

    def offer(self, event: Event) -> None:
        """Give a bulky event to those who asked for it. It stays out of the ring and has no `seq`."""
        if self.sink is not None:
            event.thread = self.thread
            event.cause = self.cause
            self.sink.offer(event)


class TaskTracer(Tracer):
    """A worker's tracer for one task. It fills in whose task that is, so that Git code need not know."""

    def __init__(self, worker: Tracer, *, peer: str, conn: int, stream: int, rid: str = "", fetch: int = 0):
        super().__init__(worker.sink, worker.thread)
        self.cause = worker.cause
        self.peer, self.conn, self.stream, self.rid, self.fetch = peer, conn, stream, rid, fetch

    def emit(self, event: Event) -> int:
        self.rid = event.rid or self.rid  # A served task learns its repository from the peer's request.
        event.peer, event.conn, event.stream = self.peer, self.conn, self.stream
        event.rid, event.fetch = self.rid, self.fetch
        return super().emit(event)
