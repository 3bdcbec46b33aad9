"""Running a scenario to a verdict, at once or one reactor turn at a time.

1. play      the scenario does its worst
2. drain     the workers finish, or time out; the markers that remain are leaks
3. judge     a run that has failed ends here, with the failure in plain view
4. heal      every fault is undone, the nodes must converge, and they are judged again
"""

from collections.abc import Iterator
from os import PathLike

from msgspec import Struct

from radkit.analysis.checks import Finding
from radkit.analysis.trace import Trace
from radkit.lab.errors import LabError
from radkit.lab.scenarios import ScenarioLike, as_scenario
from radkit.lab.simulator import truth
from radkit.lab.simulator.node import SimulatedNode
from radkit.lab.simulator.simulation import Simulation
from radkit.lab.simulator.world import Turn, Until
from radkit.lab.variants import FIXED, VariantLike
from radkit.trace.events import Event
from radkit.trace.file import Header, write_trace

CONVERGENCE_PATIENCE_S = 2 * 3600.0
"""A peer is redialled, and a fetch retried, within an hour."""


class Outcome(Struct):
    name: str
    simulation: Simulation
    failures: list[Finding]
    leaked: set[truth.Marker]
    """The ground truth: the markers that remained once all had drained, before the network was healed."""

    @property
    def ok(self) -> bool:
        return not self.failures

    @property
    def events(self) -> list[Event]:
        return self.simulation.events

    @property
    def header(self) -> Header:
        header = self.simulation.header
        header.settings["scenario"] = self.name
        return header

    @property
    def trace(self) -> Trace:
        return Trace(self.events, self.header)

    def save(self, path: str | PathLike[str]) -> None:
        write_trace(path, self.header, self.events)

    def __repr__(self) -> str:
        verdict = ", ".join(dict.fromkeys(failure.check for failure in self.failures)) or "clean"
        return f"<Outcome of {self.name} on {self.simulation.variant.name}: {verdict}>"


class Run:
    """A scenario under way. `fixed` runs it on the node as it ships, and `variant` on any other code."""

    def __init__(
        self,
        scenario: ScenarioLike,
        *,
        fixed: bool = False,
        variant: VariantLike | None = None,
        seed: int = 0,
    ) -> None:
        self.scenario = as_scenario(scenario)
        if fixed and variant is not None:
            raise LabError("a run is either fixed or on a variant, not both")
        self.simulation = Simulation(FIXED if fixed else variant or self.scenario.variant, seed)
        self._outcome = Outcome(self.scenario.name, self.simulation, [], set())
        self._turns = self._take_turns()

    def step(self) -> Turn | None:
        """One turn of one reactor, or `None` once the run is over."""
        node = next(self._turns, None)
        return self.simulation.report(node) if node else None

    def __iter__(self) -> Iterator[Turn]:
        return iter(self.step, None)

    def finish(self) -> Outcome:
        for _ in self._turns:
            pass
        return self._outcome

    def _take_turns(self) -> Iterator[SimulatedNode]:
        sim, outcome = self.simulation, self._outcome
        for until in self._phases():
            try:
                yield from sim.turns(until, CONVERGENCE_PATIENCE_S + 60)
            except LabError:
                raise
            except Exception as error:
                outcome.failures.append(truth.crash(sim, error))
                return

    def _phases(self) -> Iterator[Until]:
        sim, outcome = self.simulation, self._outcome
        yield from self.scenario.script(sim) or ()  # A script that waits for nothing is no generator.

        for name, node in sim.nodes.items():
            if node.workers.is_held:
                sim.release_workers(name)
        yield lambda: truth.is_drained(sim)
        outcome.leaked = truth.markers(sim)
        if self._judge():
            return

        sim.heal()
        deadline = sim.now + CONVERGENCE_PATIENCE_S
        yield lambda: truth.is_drained(sim) and (not truth.pending(sim) or sim.now >= deadline)
        if not self._judge() and (reason := truth.pending(sim)):
            outcome.failures.append(truth.no_convergence(sim, reason))

    def _judge(self) -> list[Finding]:
        """Slowness is no failure: it is what a stall is meant to cause."""
        sim = self.simulation
        found = [finding for finding in sim.findings() if finding.severity == "error"]
        found += [*truth.disagreements(sim, found), *truth.wrong_endings(sim), *truth.double_answers(sim)]
        self._outcome.failures = found
        return found


def run(
    scenario: ScenarioLike,
    *,
    fixed: bool = False,
    variant: VariantLike | None = None,
    seed: int = 0,
) -> Outcome:
    """Run a scenario, named or your own, to its end."""
    return Run(scenario, fixed=fixed, variant=variant, seed=seed).finish()
