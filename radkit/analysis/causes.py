"""Following an event's causes back, across threads, to the socket, timer or command behind it."""

from msgspec import Struct

from radkit.analysis.history import History
from radkit.trace.events import Event
from radkit.trace.words import Names

LONGEST_CHAIN = 200
"""Each fetch in a queue is set off by the end of the one before, so a chain can be very long."""


class Step(Struct, frozen=True):
    position: int
    event: Event
    words: str


class Chain(Struct, frozen=True):
    steps: list[Step]
    """The first cause first, and the event that was asked about last."""
    complete: bool
    """False if the chain goes on into events that the history does not have, or past `LONGEST_CHAIN`."""

    def lines(self) -> list[str]:
        lines = [f"#{step.event.seq} [{step.event.thread}] {step.words}" for step in self.steps]
        return lines if self.complete else ["… (earlier causes are not shown)", *lines]

    def __str__(self) -> str:
        return "\n".join(self.lines())


def why(history: History, position: int, names: Names | None = None) -> Chain:
    names = names or history.names
    steps: list[Step] = []
    found: int | None = position
    while found is not None and len(steps) < LONGEST_CHAIN:
        event = history[found]
        steps.append(Step(found, event, names.say(event)))
        found = history.position_of(event.node, event.cause, before=found)
    return Chain(steps[::-1], complete=not steps[-1].event.cause)
