"""What every check is given: one node at one moment, with the means to speak of it."""

from msgspec import Struct

from radkit.trace.state import Fetch, Model, NodeState
from radkit.trace.words import Names, counted, duration

SETTLING_NS = 1_000_000_000
"""How long a node that reports no turns is given to act on something."""


class Scene(Struct):
    """One node at one moment."""

    node: NodeState
    names: Names
    now: int

    def since(self, time: int | None) -> str:
        return duration(0 if time is None else self.now - time)

    def has_settled(self, seq: int, time: int) -> bool:
        """Whether the node has had its chance to act on an event. Within a turn, much is briefly untrue."""
        if self.node.watched_through:
            return self.now - time >= SETTLING_NS
        return seq <= self.node.reactor.rested

    def certainty(self) -> str:
        """How far a conclusion from the state of the whole node can be trusted."""
        if self.node.unsure:
            return "unknown"
        return "likely" if self.node.watched_through else "proved"

    def describe(self, fetch: Fetch) -> str:
        return f"the fetch of {self.names.repo(fetch.rid)} from {self.names.node(fetch.peer)}"

    def _describe_queued(self, fetch: Fetch) -> str:
        """One that a checkpoint or a poll has only just shown has no age to tell."""
        is_new = self.now - (fetch.queued_at or 0) < SETTLING_NS
        return f"{self.describe(fetch)}, queued" + ("" if is_new else f" for {self.since(fetch.queued_at)}")

    def blocked_by(self, fetch: Fetch) -> tuple[str, ...]:
        """The queued fetches and the callers that cannot go on until this fetch does."""
        queued = [
            other
            for other in self.node.queued.values()
            if other is not fetch and (other.rid == fetch.rid or other.behind == fetch.id)
        ]
        blocked = [self._describe_queued(other) for other in queued[:3]]
        if len(queued) > len(blocked):
            blocked.append(counted(len(queued) - len(blocked), "more queued fetch", "more queued fetches"))
        ids = {fetch.id} | {other.id for other in queued}
        if callers := sum(waiter.fetch in ids for waiter in self.node.waiters.values()):
            blocked.append(f"{counted(callers, 'caller')} waiting for an answer")
        return tuple(blocked)


def scenes_of(model: Model, now: int | None = None, names: Names | None = None) -> list[Scene]:
    """One for each node. By default `now` is the time of the last event, and the names are the model's."""
    names, now = names or Names(model), model.time if now is None else now
    return [Scene(node, names, now) for node in model.nodes.values()]
