"""Resources, which are what the reactor polls, and the reactions that they make of readiness."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from selectors import EVENT_READ, EVENT_WRITE
from typing import Generic, TypeVar

from msgspec import Struct

READ = EVENT_READ
WRITE = EVENT_WRITE

Reaction = TypeVar("Reaction")


class Accepted(Struct):
    """A connection came in. Nothing polls it until the handler registers it."""

    transport: "Transport"
    host: str
    port: int


class AcceptFailed(Struct):
    """A connection is waiting but cannot be taken, usually for want of file descriptors."""

    error: OSError


class Received(Struct):
    data: bytes


class Drained(Struct):
    """Bytes that had to wait have all been written."""


class Ended(Struct):
    """The connection is over. A transport says so once, and then says nothing more."""

    error: OSError | None = None
    """`None` after an orderly close."""


ListenerReaction = Accepted | AcceptFailed
TransportReaction = Received | Drained | Ended


class EventHandler(ABC, Generic[Reaction]):
    """Something that can be polled."""

    @abstractmethod
    def fileno(self) -> int: ...

    @abstractmethod
    def interests(self) -> int:
        """`READ`, `WRITE`, both or neither. The reactor asks again after each use of the resource."""

    @abstractmethod
    def handle(self, ready: int) -> Sequence[Reaction]:
        """Do the non-blocking work that `ready` allows, and say what came of it."""

    @abstractmethod
    def close(self) -> None:
        """For the owner to call. The reactor never does."""


class Listener(EventHandler[ListenerReaction]):
    """A read-only resource that gives birth to transports."""

    def interests(self) -> int:
        return READ


class Transport(EventHandler[TransportReaction]):
    """A two-way byte stream."""

    backlog = 0
    """How many written bytes the other side has not yet taken."""
    paused = False
    """While this is set nothing is read, which slows the sender. Register again after changing it."""

    @abstractmethod
    def write(self, data: bytes) -> None:
        """Send what can be sent and keep the rest. A failure shows as `Ended` in a later turn."""

    def abort(self) -> None:
        """Close with a reset, where the transport has such a thing."""
        self.close()
