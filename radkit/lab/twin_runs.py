"""Twin runs: one scenario on flawed and on fixed code, side by side, up to the first event that differs."""

from collections.abc import Iterator
from itertools import zip_longest

from msgspec import Struct

from radkit.lab.runs import Run
from radkit.lab.scenarios import ScenarioLike
from radkit.lab.variants import VariantLike
from radkit.trace.events import Event
from radkit.trace.words import Names, counted

CONTEXT_EVENTS = 6


class Twins(Struct):
    """Both runs are paused in the turn in which they part. They can be stepped on, or finished."""

    leaky_run: Run
    fixed_run: Run
    common: list[Event]
    leaky: Event | None
    """The first event that only the flawed run has; `None` if it has ended."""
    fixed: Event | None

    @property
    def differ(self) -> bool:
        return self.leaky != self.fixed

    @property
    def changed_fields(self) -> dict[str, tuple[object, object]]:
        """If the two events are of one type, the fields in which they differ: flawed first, then fixed."""
        if self.leaky is None or type(self.leaky) is not type(self.fixed):
            return {}
        pairs = {
            name: (getattr(self.leaky, name), getattr(self.fixed, name))
            for name in self.leaky.__struct_fields__
        }
        return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}

    def lines(self) -> Iterator[str]:
        simulation = self.leaky_run.simulation
        names, variant = Names(simulation.model), simulation.variant.name
        if not self.differ:
            yield f"{variant} and fixed do the same, in all {counted(len(self.common), 'event')}."
            return

        def say(event: Event | None) -> str:
            if event is None:
                return "(the run is over)"
            return f"{event.time / 1e9:9.6f}  {names.alias(event.node)}  {event.name:<22} {names.say(event)}"

        width = max(len(variant), len("fixed"))
        yield f"{variant} and fixed do the same for {counted(len(self.common), 'event')}, and then part:"
        for event in self.common[-CONTEXT_EVENTS:]:
            yield f"{'both':<{width}} {say(event)}"
        yield f"{variant:<{width}} {say(self.leaky)}"
        yield f"{'fixed':<{width}} {say(self.fixed)}"
        for name, (leaky, fixed) in self.changed_fields.items():
            yield f"Its {name} is {leaky!r} on {variant}, and {fixed!r} on fixed."

    def __str__(self) -> str:
        return "\n  ".join(self.lines())


def twins(scenario: ScenarioLike, *, variant: VariantLike | None = None, seed: int = 0) -> Twins:
    leaky_run, fixed_run = Run(scenario, variant=variant, seed=seed), Run(scenario, fixed=True, seed=seed)
    common: list[Event] = []
    for leaky, fixed in zip_longest(_events(leaky_run), _events(fixed_run)):
        if leaky != fixed:
            return Twins(leaky_run, fixed_run, common, leaky, fixed)
        common.append(leaky)
    return Twins(leaky_run, fixed_run, common, None, None)


def _events(run: Run) -> Iterator[Event]:
    for turn in run:
        yield from turn.events
