"""The other half of the reactor: the logic that it drives."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from radkit.node.reactor.actions import Action
from radkit.node.reactor.resources import Listener, ListenerReaction, Transport, TransportReaction


class ReactionHandler:
    """Override what you care about, and append to `actions` what you want done.

    Every method runs on the reactor thread, so none needs a lock and none may block.
    """

    def __init__(self) -> None:
        self.actions: deque[Action] = deque()

    def tick(self, now_ms: int) -> None:
        """A turn has begun. The time is monotonic."""

    def timer_reacted(self) -> None:
        """At least one timer has run out."""

    def listener_reacted(self, token: int, reaction: ListenerReaction) -> None:
        """A listener had a visitor."""

    def transport_reacted(self, token: int, reaction: TransportReaction) -> None:
        """Something happened on a connection."""

    def handle_command(self, command: Any) -> None:
        """Another thread sent this through the controller."""

    def shutdown(self) -> None:
        """This is the last turn. Its actions still run, and then all resources are handed over."""

    def handover_listener(self, token: int, listener: Listener) -> None:
        """The reactor is done with this listener, which is the handler's again."""
        listener.close()

    def handover_transport(self, token: int, transport: Transport) -> None:
        """The reactor is done with this transport, which is the handler's again."""
        transport.close()

    def __iter__(self) -> Iterator[Action]:
        """The actions that are due. Each is carried out before the next is asked for."""
        while self.actions:
            yield self.actions.popleft()
