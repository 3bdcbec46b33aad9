"""The lab: a deterministic simulator, the bugs to run in it, an explorer to find them, and a demo network.

    from radkit.lab import run

    print(run("leak-2").failures[0])

The names below are imported when they are first used.
"""

from typing import TYPE_CHECKING

from radkit.lazy import lazy_names

if TYPE_CHECKING:
    from radkit.lab.demo.network import DemoNetwork
    from radkit.lab.demo.process import DemoProcess
    from radkit.lab.errors import LabError
    from radkit.lab.explorer import Exploration, explore
    from radkit.lab.failure import Failure
    from radkit.lab.flaws import FLAWS
    from radkit.lab.races import RaceMap, race_map
    from radkit.lab.relay import Relay
    from radkit.lab.runs import Outcome, Run, run
    from radkit.lab.scenarios import SCENARIOS, Scenario
    from radkit.lab.schedule import Schedule
    from radkit.lab.simulator.simulation import Simulation
    from radkit.lab.simulator.world import Turn
    from radkit.lab.twin_runs import Twins, twins
    from radkit.lab.variants import VARIANTS, Variant
    from radkit.node.node import Node

__all__ = [
    "FLAWS",
    "SCENARIOS",
    "VARIANTS",
    "DemoNetwork",
    "DemoProcess",
    "Exploration",
    "Failure",
    "LabError",
    "Node",
    "Outcome",
    "RaceMap",
    "Relay",
    "Run",
    "Scenario",
    "Schedule",
    "Simulation",
    "Turn",
    "Twins",
    "Variant",
    "explore",
    "race_map",
    "run",
    "twins",
]

_MODULES = {
    "DemoNetwork": "radkit.lab.demo.network",
    "DemoProcess": "radkit.lab.demo.process",
    "Exploration": "radkit.lab.explorer",
    "FLAWS": "radkit.lab.flaws",
    "Failure": "radkit.lab.failure",
    "LabError": "radkit.lab.errors",
    "Node": "radkit.node.node",
    "Outcome": "radkit.lab.runs",
    "RaceMap": "radkit.lab.races",
    "Relay": "radkit.lab.relay",
    "Run": "radkit.lab.runs",
    "SCENARIOS": "radkit.lab.scenarios",
    "Scenario": "radkit.lab.scenarios",
    "Schedule": "radkit.lab.schedule",
    "Simulation": "radkit.lab.simulator.simulation",
    "Turn": "radkit.lab.simulator.world",
    "Twins": "radkit.lab.twin_runs",
    "VARIANTS": "radkit.lab.variants",
    "Variant": "radkit.lab.variants",
    "explore": "radkit.lab.explorer",
    "race_map": "radkit.lab.races",
    "run": "radkit.lab.runs",
    "twins": "radkit.lab.twin_runs",
}


__getattr__ = lazy_names(__name__, _MODULES)


def __dir__() -> list[str]:
    return __all__
