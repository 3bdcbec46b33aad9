"""Running a workload on several sides, by turns, so that a change in the machine's load falls on all."""

from contextlib import ExitStack, closing

from tests.benchmarks.model import Figure


def measure(workload, sides, rounds, make_stage):
    """For each of the workload's rows, its figure on each side."""
    samples = {side: [] for side in sides}
    with ExitStack() as stack:
        stages = {side: stack.enter_context(make_stage(side)) for side in sides}
        runs = {side: stack.enter_context(closing(workload.run(stages[side]))) for side in sides}
        for number in range(rounds):
            first = number % len(sides)
            for side in sides[first:] + sides[:first]:
                samples[side].append(next(runs[side]))
    by_row = {side: list(zip(*samples[side], strict=True)) for side in sides}
    return [{side: Figure.of(by_row[side][index]) for side in sides} for index in range(len(workload.rows))]


def plan(chosen):
    """From pairs of a table and one of its workloads: each workload once, with all the sides it needs."""
    sides = {}
    for table, workload in chosen:
        sides.setdefault(workload, {}).update(dict.fromkeys(table.sides))
    return {workload: list(names) for workload, names in sides.items()}
