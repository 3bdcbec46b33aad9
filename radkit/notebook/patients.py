"""Nodes with something wrong, for the last walkthrough. They are here so that it does not give them away."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from radkit.analysis.trace import Trace
from radkit.lab import DemoNetwork, Simulation, scenarios
from radkit.lab.demo.stories import STORIES

WAIT_SECONDS = 20
"""Long enough for a fetch to count as slow, and too short for it to time out."""


@contextmanager
def running_patient() -> Iterator[Path]:
    """The home of a real node that has just leaked a marker."""
    story = STORIES["leak-1"]
    with DemoNetwork(story.variant) as network:
        for _ in story.tell(network, True):
            pass
        yield network.laptop.home.path


def recorded_patients() -> dict[str, Trace]:
    return {
        "a": _record(scenarios.stranded_waiter, "forget-waiters"),
        "b": _record(_stalled, "fixed"),
        "c": _record(scenarios.leak_2, "leak-2"),
    }


def _stalled(sim: Simulation) -> scenarios.Waits:
    yield from scenarios.two_nodes(sim)
    scenarios.ask_for_notes(sim)
    yield scenarios.MID_PACK
    sim.stall("laptop", "seed")


def _record(script: scenarios.Script, variant: str) -> Trace:
    sim = Simulation(variant)
    sim.play(script(sim))
    sim.run(WAIT_SECONDS)
    return sim.trace()
