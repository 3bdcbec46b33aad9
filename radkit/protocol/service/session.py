"""A session is what the service believes about one peer. `Wire` knows the truth, as a connection.

    initial -> attempted -> connected -> disconnected -> initial ...     a persistent peer
                            connected -> (removed)                       any other

An inbound connection leads to `connected` from any state.
"""

from typing import Literal

from msgspec import Struct

from radkit.protocol.address import Address
from radkit.protocol.ids import NodeId
from radkit.protocol.service.commands import SessionState
from radkit.protocol.wire.filter import Filter
from radkit.protocol.wire.frames import Link

DisconnectKind = Literal[
    "dial", "reset", "eof", "handshake", "misbehaviour", "stale", "conflict", "command", "policy", "self",
    "limit", "shutdown", "internal",
]  # fmt: skip


class DisconnectReason(Struct, frozen=True):
    kind: DisconnectKind
    text: str

    def __str__(self) -> str:
        return self.text


BLOCKED = DisconnectReason("policy", "the peer is blocked")


class Session(Struct):
    nid: NodeId
    link: Link
    address: Address
    state: SessionState = "initial"
    conn: int = 0
    """The connection that this session is about. News of any other is not news of this session."""
    entered: int = 0
    """When the state was entered, on the monotonic clock. So are the other times here."""
    last_heard: int = 0
    retry_at: int = 0
    failures: int = 0
    """Connections lost since the last stable one."""
    filter: Filter | None = None
    """The peer's subscription, once it has sent one."""
    ping: tuple[int, int] | None = None
    """The length of the pong that we are waiting for, and when we asked."""
    latency_ms: int | None = None

    @property
    def is_connected(self) -> bool:
        return self.state == "connected"

    @property
    def has_connection(self) -> bool:
        """Whether there is anything to close, if only a dial."""
        return self.state in ("attempted", "connected")
