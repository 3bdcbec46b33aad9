"""What a benchmark is made of.

A *workload* is a generator. It sets its nodes up, and then yields one round of samples after another, having
checked the outcome of each. It runs once for each *side* of a comparison, and the sides take turns. A *table*
names the workloads and the sides that it compares.
"""

from collections.abc import Callable
from statistics import fmean, median

from msgspec import Struct


class OutcomeError(Exception):
    """A program did something other than the work that it was timed for."""


def expect(found, wanted, what):
    if found != wanted:
        raise OutcomeError(f"{what}: expected {str(wanted)[:200]}, but found {str(found)[:200]}")


def expect_in(words, text):
    if words not in text:
        raise OutcomeError(f"expected {words!r} in {text[:500]!r}")


class Sample(Struct, frozen=True):
    value: float
    cpu: float | None = None
    """Seconds that the programs spent on it, their children and their tidying up afterwards included."""


class Row(Struct, frozen=True):
    label: str
    unit: str = "seconds"
    """Or `bytes`, `share` of a core, or `rate` a second. Only for a rate is more better."""
    target: float | None = None
    """Beside the reference, how many times better radkit should be. Alone, the worst figure allowed."""


class Workload(Struct, frozen=True):
    name: str
    run: Callable
    """Takes a `Stage`, and yields for each round one `Sample` for each row."""
    rows: tuple[Row, ...]
    rounds: int
    is_slow: bool = False
    """Whether a quick run leaves it out."""
    needs_history: bool = False


def workload(*rows, rounds=5, **options):
    """Make a `Workload` of a generator function, under the function's name."""
    return lambda run: Workload(run.__name__.replace("_", "-"), run, rows, rounds, **options)


class Figure(Struct, frozen=True):
    """All the rounds of one row on one side."""

    median: float
    cpu: float | None
    """A mean, since the kernel counts the time of finished children in whole ticks."""
    samples: tuple[float, ...]

    @classmethod
    def of(cls, samples):
        values = tuple(sample.value for sample in samples)
        times = [sample.cpu for sample in samples if sample.cpu is not None]
        return cls(median(values), fmean(times) if times else None, values)
