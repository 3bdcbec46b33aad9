"""A single-threaded event loop that knows sockets and timers, and nothing of Radicle.

Readiness comes in as *reactions*, which go to a `ReactionHandler`. What the handler wants done comes out as
*actions*. Start reading at `Runtime.turn`.
"""

from radkit.node.reactor.actions import (
    Action,
    RegisterListener,
    RegisterTransport,
    Send,
    SetTimer,
    UnregisterListener,
    UnregisterTransport,
)
from radkit.node.reactor.controller import Controller
from radkit.node.reactor.handler import ReactionHandler
from radkit.node.reactor.poller import Poller, SelectorPoller
from radkit.node.reactor.reactor import Reactor
from radkit.node.reactor.resources import (
    READ,
    WRITE,
    Accepted,
    AcceptFailed,
    Drained,
    Ended,
    EventHandler,
    Listener,
    ListenerReaction,
    Received,
    Transport,
    TransportReaction,
)
from radkit.node.reactor.runtime import LAG_TIMEOUT_MS, Runtime
from radkit.node.reactor.tcp import TcpListener, TcpTransport

__all__ = [
    "LAG_TIMEOUT_MS",
    "READ",
    "WRITE",
    "AcceptFailed",
    "Accepted",
    "Action",
    "Controller",
    "Drained",
    "Ended",
    "EventHandler",
    "Listener",
    "ListenerReaction",
    "Poller",
    "ReactionHandler",
    "Reactor",
    "Received",
    "RegisterListener",
    "RegisterTransport",
    "Runtime",
    "SelectorPoller",
    "Send",
    "SetTimer",
    "TcpListener",
    "TcpTransport",
    "Transport",
    "TransportReaction",
    "UnregisterListener",
    "UnregisterTransport",
]
