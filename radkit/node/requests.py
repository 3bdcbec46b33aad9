"""What other threads send to `Wire` through the controller, besides the workers' and the disk's results."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec import Struct

from radkit.node.reactor import Transport
from radkit.protocol.service.commands import Command, Reply

if TYPE_CHECKING:
    from radkit.node.wire import Wire


class Request(Struct):
    """A caller's command for the service."""

    command: Command
    reply: Reply


class Abandon(Struct):
    """The caller behind this reply has left."""

    reply: Reply


class Query(Struct):
    """A function to run on the reactor thread, where it can look at the node without a lock."""

    run: Callable[["Wire"], None]


class Dialled(Struct):
    conn: int
    outcome: Transport | OSError
