"""What a check reports, and what every check is given."""

from msgspec import Struct

from radkit.trace.state import Fetch, NodeState
from radkit.trace.words import Names, counted, duration

SETTLING_NS = 1_000_000_000
"""How long a node that reports no turns is given to act on something."""


class Finding(Struct, kw_only=True):
    """Something that is wrong. Its texts are harmless to print."""

    check: str
    certainty: str
    """`proved`, `likely` if the evidence only suggests it, or `unknown` if it allows both answers."""
    severity: str
    """`error` for a bug in the node, `warning` for something that is only slow."""
    summary: str
    node: str
    rid: str = ""
    peer: str = ""
    fetch: int = 0
    cause: str = ""
    """For a leak: `leak-1`, `leak-2`, `channel-full` or `other`."""
    evidence: str
    skipped: str = ""
    """The step that should have happened."""
    blocked: tuple[str, ...] = ()
    """What waits because of this."""
    remedy: str
    healed: bool = False
    seq: int = 0
    """The event from which to ask "why?"."""
    time: int = 0
    turn: int = 0

    @property
    def standing(self) -> str:
        return f"{self.certainty}, healed" if self.healed else self.certainty

    def parts(self) -> dict[str, str]:
        """What there is to say beyond the summary, by its label."""
        blocked = "; ".join(self.blocked)
        parts = {
            "Evidence": self.evidence,
            "Skipped": self.skipped,
            "Blocked": blocked,
            "Remedy": self.remedy,
        }
        return {label: text for label, text in parts.items() if text}

    def lines(self) -> list[str]:
        heading = f"{self.check} ({self.standing}): {self.summary}"
        return [heading, *(f"{label}: {text}" for label, text in self.parts().items())]

    def __str__(self) -> str:
        return "\n  ".join(self.lines())


class Findings(list[Finding]):
    """A list like any other. It has a type of its own so that a notebook knows how to show it."""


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
