"""What every event has."""

from typing import ClassVar, Literal

from msgspec import Struct

Level = Literal["trace", "debug", "info", "warn", "error"]


class Event(Struct, kw_only=True, omit_defaults=True, gc=False, tag_field="event"):
    """One thing that a node did, saw or decided not to do.

    Ids are held as the text that people read. Fields that hold one of a few words are plain strings, so
    that a reader copes with a word that was added after it was written.
    """

    says: ClassVar[str] = ""
    """The event in words, as a template over its fields."""
    level: ClassVar[Level] = "debug"

    # The tracer stamps these.
    seq: int = 0
    """Counts this node's events from 1."""
    time: int = 0
    """Nanoseconds since the trace's origin."""
    node: str = ""
    thread: str = ""
    turn: int = 0
    """The reactor turn that was running or had last run."""
    cause: int = 0
    """The `seq` of the event that led to this one, on any thread; 0 if the cause lies outside the node."""

    # These are set where they apply.
    peer: str = ""
    rid: str = ""
    conn: int = 0
    """A connection's id, which is also its token in the reactor. Never reused."""
    stream: int = 0
    fetch: int = 0
    """A fetch's id, which it keeps from the queue to its end. Never reused."""

    @property
    def name(self) -> str:
        """`layer.what`."""
        return str(self.__struct_config__.tag)


class Gap(Event, tag="trace.gap"):
    """Events were lost here, because a reader was slower than the node."""

    says = "{lost} events were lost"
    level = "warn"
    lost: int


class FaultInjected(Event, tag="lab.fault"):
    """The lab did something to the network or the node."""

    says = "injected: {detail}"
    level = "info"
    kind: str
    detail: str
