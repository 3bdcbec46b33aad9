"""The lab: a deterministic simulator, the bugs to run in it, an explorer to find them, and a demo network.

    from radkit.lab import run

    print(run("leak-2").failures[0])

Start reading at `flaws`, and go down:

flaws             each bug, as a subclass of `Wire` or `Service`
variants          sets of flaws, by name: the code that a node runs
simulator/        nodes on a virtual clock, and what can be done to them
scenarios         scripts for the simulator, such as `leak-2`
runs              one scenario on one variant, to a verdict; `highlights` puts a run in a screenful
twin_runs         the same run on the fixed code beside it, up to where they part
races             one reset, tried at every turn of a fetch
schedule          a scenario as plain data; `random_schedules` draws one from a seed
explorer          runs those until one is a `failure`, which the `shrinker` cuts down
demo/             no simulation: real nodes on loopback, with a `relay` as the link that can break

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
    from radkit.lab.races import RaceMap, race_map
    from radkit.lab.relay import Relay
    from radkit.lab.runs import Outcome, Run, run
    from radkit.lab.scenarios import SCENARIOS, Scenario
    from radkit.lab.schedule import Schedule
    from radkit.lab.simulator.simulation import Simulation
    from radkit.lab.simulator.world import Turn
    from radkit.lab.twin_runs import Twins, twins
    from radkit.lab.variants import VARIANTS, Variant

__all__ = [
    "SCENARIOS",
    "VARIANTS",
    "DemoNetwork",
    "DemoProcess",
    "Exploration",
    "Failure",
    "LabError",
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
    "DemoNetwork": ".demo.network",
    "DemoProcess": ".demo.process",
    "Exploration": ".explorer",
    "Failure": ".failure",
    "LabError": ".errors",
    "Outcome": ".runs",
    "RaceMap": ".races",
    "Relay": ".relay",
    "Run": ".runs",
    "SCENARIOS": ".scenarios",
    "Scenario": ".scenarios",
    "Schedule": ".schedule",
    "Simulation": ".simulator.simulation",
    "Turn": ".simulator.world",
    "Twins": ".twin_runs",
    "VARIANTS": ".variants",
    "Variant": ".variants",
    "explore": ".explorer",
    "race_map": ".races",
    "run": ".runs",
    "twins": ".twin_runs",
}


__getattr__ = lazy_names(__name__, _MODULES)


def __dir__() -> list[str]:
    return __all__
