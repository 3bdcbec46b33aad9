"""The six things that a handler can ask the reactor to do.

A *token* is the number by which handler and reactor speak of a resource. The handler chooses it.
"""

from msgspec import Struct

from radkit.node.reactor.resources import Listener, Transport


class RegisterListener(Struct):
    token: int
    listener: Listener


class RegisterTransport(Struct):
    """Start polling a transport or, if it is polled already, ask for its interests again."""

    token: int
    transport: Transport


class UnregisterListener(Struct):
    """Stop polling a listener, and hand it back open."""

    token: int


class UnregisterTransport(Struct):
    """Stop polling a transport, and hand it back open."""

    token: int


class Send(Struct):
    token: int
    data: bytes


class SetTimer(Struct):
    """Have `timer_reacted` called once, this long from now."""

    delay_ms: int


Action = RegisterListener | RegisterTransport | UnregisterListener | UnregisterTransport | Send | SetTimer
