"""The harness's own logic. Nothing is timed here."""

from contextlib import nullcontext
from itertools import count

import pytest

from radkit.cli import SECTIONS
from tests.benchmarks import report
from tests.benchmarks.catalogue import TABLES, choose
from tests.benchmarks.inputs.repositories import check_copy
from tests.benchmarks.model import Figure, OutcomeError, Row, Sample, workload
from tests.benchmarks.runner import measure, plan
from tests.benchmarks.stage import CHECKOUT
from tests.benchmarks.tables import Alone, Growth, Tracing, Versus, show
from tests.support.repos import Peer


def figures(**medians):
    return {side: Figure.of([Sample(value)]) for side, value in medians.items()}


def test_sides_take_turns_and_turns_at_going_first():
    order = []

    @workload(Row("round"), Row("constant"))
    def counting(side):
        for number in count():
            order.append(side)
            yield [Sample(number**2, cpu=number), Sample(ord(side))]

    rounds, constants = measure(counting, ["a", "b"], 3, nullcontext)
    assert "".join(order) == "abbaab"
    assert rounds["a"] == Figure(median=1, cpu=1, samples=(0, 1, 4))
    assert (constants["a"].median, constants["b"].median) == (97, 98)


@pytest.mark.parametrize(
    ("table", "row", "medians", "is_met"),
    [
        (Versus, Row("", target=2), {"radkit": 1, "reference": 2}, True),
        (Versus, Row("", target=2), {"radkit": 1, "reference": 1.9}, False),
        (Alone, Row("", target=5), {"radkit": 6}, False),
        (Alone, Row("", "rate", target=5), {"radkit": 6}, True),
        (Growth, Row(""), {"small": 1, "large": 12}, True),
        (Growth, Row(""), {"small": 1, "large": 13}, False),
        (Tracing, Row(""), {"untraced": 100, "radkit": 109, "recorded": 119, "watched": 119}, True),
        (Tracing, Row(""), {"untraced": 100, "radkit": 111, "recorded": 100, "watched": 100}, False),
        (Tracing, Row(""), {"untraced": 100, "radkit": 100, "recorded": 100, "watched": 121}, False),
    ],
)
def test_verdicts(table, row, medians, is_met):
    cells, verdict = table("name", "Title").judge(row, figures(**medians))
    assert (len(cells), verdict) == (len(table.headings), is_met)


def test_figures_have_three_digits():
    assert [show(value) for value in (12.345, 0.68, 0.0000376)] == ["12.3 s", "680 ms", "37.6 µs"]


def test_a_workload_of_two_tables_runs_once():
    (sides,) = plan(choose(["ping", "tracing/ping"])).values()
    assert sides == ["radkit", "reference", "untraced", "recorded", "watched"]
    with pytest.raises(LookupError, match="pong"):
        choose(["pong"])


def test_a_copy_that_is_behind_is_a_wrong_outcome(tmp_path):
    laptop, seed = Peer(tmp_path, "laptop"), Peer(tmp_path, "seed")
    rid = laptop.found()
    seed.fetch(rid, laptop)
    check_copy(laptop.path(rid), seed.path(rid))
    laptop.advance(rid, "second")
    with pytest.raises(OutcomeError, match="refs"):
        check_copy(laptop.path(rid), seed.path(rid))


def test_every_command_is_timed():
    labels = [row.label for table in TABLES for one in table.workloads for row in one.rows]
    timed = {label.strip("`").split()[1] for label in labels if label.startswith("`radkit ")}
    in_other_rows = {"node", "tui"}
    assert {name for commands in SECTIONS.values() for name in commands} - timed == in_other_rows


def test_the_manual_has_a_place_for_every_table():
    page = (CHECKOUT / "docs" / "performance.md").read_text(encoding="utf-8")
    for name in ("machine", *(table.name for table in TABLES)):
        once = report.paste(page, name, "| old |")
        assert report.paste(once, name, "| new |") == once.replace("| old |", "| new |") != once
