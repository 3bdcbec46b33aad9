"""What a check reports."""

from msgspec import Struct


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

    @property
    def is_grave(self) -> bool:
        """Whether a bug in the node is doing harm now."""
        return self.severity == "error" and not self.healed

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
