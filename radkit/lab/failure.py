"""A schedule that fails, and the ways to hand it to somebody: in words, as a command and as a test."""

import shlex
from collections.abc import Iterator, Sequence
from typing import Self

from msgspec import Struct

from radkit.analysis.checks import Finding
from radkit.lab.runs import Outcome, run
from radkit.lab.schedule import Schedule
from radkit.lab.shrinker import shrink
from radkit.lab.variants import Variant
from radkit.trace.words import counted

_TEST_FILE = '''"""Schedules that the explorer found. Each test fails for as long as its bug is there."""

{imports}
{tests}'''

_TEST = '''

def test_{name}():
    """{summary}."""

    def scenario(sim):
        {body}

    outcome = run(scenario, variant={variant}, seed={seed})
    assert outcome.ok, "\\n".join(map(str, outcome.failures))
'''


class Failure(Struct, frozen=True):
    variant: Variant
    seed: int
    schedule: Schedule
    finding: Finding
    drawn_steps: int
    """How many steps the schedule had before it was shrunk."""

    def replay(self, *, fixed: bool = False) -> Outcome:
        return run(self.schedule.scenario, variant="fixed" if fixed else self.variant, seed=self.seed)

    def shrunk(self) -> Self:
        """The same kind of failure, with the same cause, in as few steps as can be found."""

        def recurrence(schedule: Schedule) -> Finding | None:
            failures = run(schedule.scenario, variant=self.variant, seed=self.seed).failures
            kind = self.finding.check, self.finding.cause
            return next((one for one in failures if (one.check, one.cause) == kind), None)

        schedule = shrink(self.schedule, lambda simpler: recurrence(simpler) is not None)
        finding = recurrence(schedule) or self.finding
        return type(self)(self.variant, self.seed, schedule, finding, self.drawn_steps)

    @property
    def command(self) -> str:
        """What replays it. Empty for a variant of your own, which the command line cannot name."""
        if not self.variant.is_named:
            return ""
        options = ["--variant", self.variant.name, "--seed", str(self.seed)]
        return shlex.join(["radkit", "lab", "replay", *options, str(self.schedule)])

    def lines(self) -> Iterator[str]:
        steps = len(self.schedule.steps)
        shrunk = f" (shrunk from {self.drawn_steps})" if steps < self.drawn_steps else ""
        yield f"Seed {self.seed} fails {self.finding.check} in {counted(steps, 'step')}{shrunk}:"
        yield from self.schedule.lines()

    def pytest(self) -> str:
        """The source of a test file."""
        return pytest_file([self])

    def __str__(self) -> str:
        replay = [f"Replay: {self.command}"] if self.command else []
        return "\n".join(["\n  ".join(self.lines()), str(self.finding), *replay])


def pytest_file(failures: Sequence[Failure]) -> str:
    own_flaws = {
        flaw for failure in failures if not failure.variant.is_named for flaw in failure.variant.flaws
    }
    imports = [f"from radkit.lab import {'Variant, ' if own_flaws else ''}run"]
    imports += sorted(f"from {flaw.__module__} import {flaw.__name__}" for flaw in own_flaws)
    return _TEST_FILE.format(imports="\n".join(imports), tests="".join(map(_test, failures)))


def _test(failure: Failure) -> str:
    variant = failure.variant
    classes = ", ".join(flaw.__name__ for flaw in variant.flaws)
    return _TEST.format(
        name=f"{failure.finding.check}_seed_{failure.seed}".replace("-", "_"),
        summary=f"Found as: {failure.finding.summary}",
        body="\n        ".join(failure.schedule.source()).replace("'", '"'),
        variant=f'"{variant.name}"' if variant.is_named else f"Variant.of({classes})",
        seed=failure.seed,
    )
