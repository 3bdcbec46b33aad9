"""Cutting a schedule down until every part of it is needed for the failure."""

from collections.abc import Callable, Collection, Iterator
from itertools import combinations

from msgspec.structs import replace

from radkit.lab.schedule import Schedule

ROUND_PAUSES_MS = (0, 10, 100, 1_000)


def shrink(schedule: Schedule, fails: Callable[[Schedule], bool]) -> Schedule:
    """A schedule that still `fails`, and from which no step, pair of steps or link can be taken."""
    while simpler := next(filter(fails, _simpler(schedule)), None):
        schedule = simpler
    return schedule


def _simpler(schedule: Schedule) -> Iterator[Schedule]:
    """The greatest savings first. Each is strictly smaller, so shrinking ends."""
    count = len(schedule.steps)
    yield from (replace(schedule, steps=schedule.steps[:length]) for length in range(count))
    for size in (1, 2):  # Some steps only undo each other, and can only go together.
        for dropped in combinations(range(count), size):
            yield _without(schedule, dropped, keep_times=True)
            yield _without(schedule, dropped, keep_times=False)
    for link in schedule.links:
        yield replace(schedule, links=tuple(other for other in schedule.links if other != link))
    for index, step in enumerate(schedule.steps):
        for pause in ROUND_PAUSES_MS:
            if pause < step.after_ms:
                steps = list(schedule.steps)
                steps[index] = replace(step, after_ms=pause)
                yield replace(schedule, steps=tuple(steps))


def _without(schedule: Schedule, dropped: Collection[int], keep_times: bool) -> Schedule:
    """The later steps either stay where they were in time, or move up."""
    steps, carried_ms = [], 0
    for index, step in enumerate(schedule.steps):
        if index not in dropped:
            steps.append(replace(step, after_ms=step.after_ms + carried_ms))
            carried_ms = 0
        elif keep_times:
            carried_ms += step.after_ms
    return replace(schedule, steps=tuple(steps))
