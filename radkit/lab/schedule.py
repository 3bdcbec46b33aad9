"""A fault schedule: a scenario as plain data, so that it can be drawn at random, cut down and written out.

It has a one-line spelling, which `radkit lab replay` reads:

    a>b c>b; 100 publish b notes; 25 reset a b

Three nodes, a, b and c, seed two repositories. `a>b` means that a keeps a connection to b. Each step gives
the milliseconds since the one before, an action of `Simulation`, and its arguments.
"""

from collections.abc import Iterator
from functools import cache
from inspect import signature
from itertools import accumulate
from typing import Self

from msgspec import Struct

from radkit.lab.errors import LabError, look_up
from radkit.lab.scenarios import Scenario, Waits
from radkit.lab.simulator.simulation import ACTIONS, Simulation

NODES = ("a", "b", "c")
REPOS = ("notes", "site")
SETTLING_S = 0.1
"""What the last step is given to take effect."""
MAX_NUMBER = 86_400_000


@cache
def parameters(action: str) -> tuple[str, ...]:
    return tuple(signature(getattr(Simulation, action)).parameters)[1:]


class Step(Struct, frozen=True):
    after_ms: int
    action: str
    arguments: tuple[str | int, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        words = text.split()
        if len(words) < 2:
            raise LabError(f"the step {text.strip()[:80]!r} should be like '25 reset a b'")
        pause, action, *values = words
        look_up(ACTIONS, action, "action")
        if len(values) != len(names := parameters(action)):
            raise LabError(f"{action} takes {' '.join(names).upper()}, and not {' '.join(values)[:80]!r}")
        arguments = tuple(map(_argument, names, values))
        return cls(_number(pause, least=0), action, arguments)

    @property
    def words(self) -> str:
        return ACTIONS[self.action].format_map(
            dict(zip(parameters(self.action), self.arguments, strict=True))
        )

    def __str__(self) -> str:
        return " ".join(map(str, (self.after_ms, self.action, *self.arguments)))


class Schedule(Struct, frozen=True):
    links: tuple[tuple[str, str], ...]
    """Who keeps a connection to whom."""
    steps: tuple[Step, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        links, *steps = text.split(";")
        return cls(
            tuple(map(_link, links.split())), tuple(Step.parse(step) for step in steps if step.strip())
        )

    def __str__(self) -> str:
        return "; ".join([" ".join(map(">".join, self.links)), *map(str, self.steps)])

    @property
    def scenario(self) -> Scenario:
        return Scenario(str(self), self._play)

    def lines(self) -> Iterator[str]:
        """The schedule in words."""
        links = "; ".join(f"{node} keeps a connection to {peer}" for node, peer in self.links)
        yield f"a, b and c seed {' and '.join(REPOS)}{'; ' if links else ''}{links}."
        times = accumulate(step.after_ms for step in self.steps)
        for number, (step, at_ms) in enumerate(zip(self.steps, times, strict=True), 1):
            yield f"{number}. At {at_ms / 1000:.3f} s, {step.words}."

    def source(self) -> Iterator[str]:
        """The body of a scenario that does the same, as lines of Python."""
        for node in NODES:
            yield f"sim.node({node!r}, connect={self._peers_of(node)}, seeds={list(REPOS)})"
        for step in self.steps:
            if step.after_ms:
                yield f"yield {step.after_ms / 1000}"
            yield f"sim.{step.action}({', '.join(map(repr, step.arguments))})"
        yield f"yield {SETTLING_S}"

    def _play(self, sim: Simulation) -> Waits:
        for node in NODES:
            sim.node(node, connect=self._peers_of(node), seeds=REPOS)
        for step in self.steps:
            if step.after_ms:
                yield step.after_ms / 1000
            getattr(sim, step.action)(*step.arguments)
        yield SETTLING_S

    def _peers_of(self, node: str) -> list[str]:
        return [peer for dialler, peer in self.links if dialler == node]


def _link(text: str) -> tuple[str, str]:
    node, _, peer = text.partition(">")
    if node not in NODES or peer not in NODES or node == peer:
        raise LabError(
            f"{text[:80]!r} is not a link: a schedule starts with links such as a>b, then a semicolon"
        )
    return node, peer


def _argument(parameter: str, text: str) -> str | int:
    if parameter in ("ms", "minutes"):
        return _number(text, least=0 if parameter == "ms" else -MAX_NUMBER // 60)
    choices, what = (REPOS, "repository") if parameter == "repo" else (NODES, "node")
    return look_up({choice: choice for choice in choices}, text, what)


def _number(text: str, least: int) -> int:
    try:
        number = int(text)
    except ValueError:
        number = least - 1
    if not least <= number <= MAX_NUMBER:
        raise LabError(f"{text[:80]!r} is not a whole number from {least:,} to {MAX_NUMBER:,}")
    return number
