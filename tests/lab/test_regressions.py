"""Schedules with which the explorer found bugs in the node."""

import pytest

from radkit.lab import Schedule, run

FOUND = {
    "seeding again announces the refs again": (
        499,
        "b>a; 0 publish a notes; 0 unseed a notes; 0 publish b notes; 0 seed a notes",
    ),
    "a crash and a clock that went back do not hide a commit for good": (
        4804,
        "c>b; 0 jump_clock b -46; 0 publish b notes; 53 restart b; 0 publish b notes",
    ),
    "nor do a crash and a clock that was ahead": (
        0,
        "a>b; 0 publish a notes; 500 jump_clock a 50; 0 publish a notes; 100 jump_clock a 0; 0 restart a; "
        "0 publish a notes",
    ),
}


@pytest.mark.parametrize("rule", FOUND)
def test_the_node_now_passes(rule):
    seed, schedule = FOUND[rule]
    assert run(Schedule.parse(schedule).scenario, seed=seed).failures == []
