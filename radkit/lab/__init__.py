"""The lab: a deterministic simulator, the bugs to run in it, an explorer to find them, and a demo network.

    from radkit.lab import run

    print(run("leak-2").failures[0])

The names below are imported when they are first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from radkit.lab.demo.network import DemoNetwork
    from radkit.lab.demo.process import DemoProcess
    from radkit.lab.errors import LabError
    from radkit.lab.flaws import FLAWS
    from radkit.lab.relay import Relay
    from radkit.lab.runs import Outcome, Run, run
    from radkit.lab.scenarios import SCENARIOS, Scenario
    from radkit.lab.simulator.simulation import Simulation
    from radkit.lab.simulator.world import Turn
    from radkit.lab.variants import VARIANTS, Variant
    from radkit.node.node import Node

__all__ = [
    "FLAWS",
    "SCENARIOS",
    "VARIANTS",
    "DemoNetwork",
    "DemoProcess",
    "LabError",
    "Node",
    "Outcome",
    "Relay",
    "Run",
    "Scenario",
    "Simulation",
    "Turn",
    "Variant",
    "run",
]

_MODULES = {
    "DemoNetwork": "radkit.lab.demo.network",
    "DemoProcess": "radkit.lab.demo.process",
    "FLAWS": "radkit.lab.flaws",
    "LabError": "radkit.lab.errors",
    "Node": "radkit.node.node",
    "Outcome": "radkit.lab.runs",
    "Relay": "radkit.lab.relay",
    "Run": "radkit.lab.runs",
    "SCENARIOS": "radkit.lab.scenarios",
    "Scenario": "radkit.lab.scenarios",
    "Simulation": "radkit.lab.simulator.simulation",
    "Turn": "radkit.lab.simulator.world",
    "VARIANTS": "radkit.lab.variants",
    "Variant": "radkit.lab.variants",
    "run": "radkit.lab.runs",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
