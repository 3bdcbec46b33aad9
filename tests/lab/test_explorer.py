"""The explorer finds each flaw by chance alone, and finds nothing in the node as it ships."""

import runpy
from random import Random

import pytest
from msgspec.structs import replace

from radkit.analysis import findings
from radkit.lab import VARIANTS, LabError, Schedule, explore, run
from radkit.lab.flaws import DropTask
from radkit.lab.random_schedules import draw
from radkit.lab.simulator.simulation import ACTIONS
from radkit.lab.simulator.truth import Marker
from radkit.trace.model import fold

FLAWED = [variant for variant in VARIANTS.values() if variant.symptom]


@pytest.mark.parametrize("variant", FLAWED, ids=lambda variant: variant.name)
def test_a_flaw_is_found_within_a_thousand_seeds_and_shrunk_to_eight_steps(variant):
    (failure,) = explore(variant, seeds=1000, jobs=1).failures
    assert failure.finding.check == variant.symptom
    assert len(failure.schedule.steps) <= 8
    if variant.name in ("leak-1", "leak-2"):
        assert failure.finding.cause == variant.name
    assert failure.finding in failure.replay().failures
    assert failure.replay(fixed=True).ok

    steps = failure.schedule.steps
    for index in range(len(steps)):
        shorter = replace(
            failure, schedule=replace(failure.schedule, steps=steps[:index] + steps[index + 1 :])
        )
        kinds = [(other.check, other.cause) for other in shorter.replay().failures]
        assert (failure.finding.check, failure.finding.cause) not in kinds


def test_the_node_as_it_ships_has_no_failure():
    """CI tries thousands."""
    exploration = explore(seeds=300, jobs=1)
    assert (exploration.failures, exploration.explored) == ([], 300)


def leaks(events, certainty):
    found = findings(fold(events))
    return {
        Marker(one.node, one.rid, one.fetch)
        for one in found
        if (one.check, one.certainty) == ("marker-leak", certainty)
    }


def test_the_leak_check_agrees_with_the_ground_truth_and_admits_to_gaps():
    leaky_runs = 0
    for seed in range(300):
        outcome = run(draw(seed).scenario, variant="leaky+drop-task", seed=seed)
        assert "checks-disagree" not in [failure.check for failure in outcome.failures]
        if not outcome.leaked:
            continue
        leaky_runs += 1
        events = outcome.events
        assert leaks(events, "proved") == outcome.leaked

        # A gap anywhere may cost certainty, but must never make a false accusation or a clean bill.
        dice = Random(seed)
        for _ in range(10):
            start = dice.randrange(len(events) - 100)
            gapped = events[:start] + events[start + dice.randint(1, 80) :]
            doubted = {marker.node for marker in leaks(gapped, "unknown")}
            assert leaks(gapped, "proved") <= outcome.leaked
            assert {marker.node for marker in outcome.leaked - leaks(gapped, "proved")} <= doubted
    assert leaky_runs >= 10


def test_a_gap_over_the_moment_of_a_leak_gives_unknown():
    outcome = run("leak-2")
    leak = outcome.failures[0]
    gapped = [event for event in outcome.events if (event.node, event.turn) != (leak.node, leak.turn)]
    assert (leaks(gapped, "proved"), leaks(gapped, "unknown")) == (set(), outcome.leaked)


def test_the_answer_does_not_depend_on_the_number_of_processes():
    done = []
    alone, shared = (
        explore(DropTask, seeds=100, start=50, keep_going=True, shrink=False, jobs=jobs, progress=done.append)
        for jobs in (1, 2)
    )
    assert len(alone.failures) > 1
    assert (alone.failures, sum(done)) == (shared.failures, 200)


@pytest.mark.parametrize("variant", ["drop-task", DropTask])
def test_the_written_test_fails_on_the_flaw_and_passes_without_it(variant, tmp_path, monkeypatch):
    (failure,) = explore(variant, jobs=1, check="marker-leak").failures
    (tmp_path / "found.py").write_text(failure.pytest())
    test = runpy.run_path(str(tmp_path / "found.py"))[f"test_marker_leak_seed_{failure.seed}"]
    with pytest.raises(AssertionError, match="has leaked"):
        test()
    monkeypatch.delattr(DropTask, "fetch_without_worker")
    test()


def test_schedules_use_every_action_and_survive_their_spelling():
    schedules = [draw(seed) for seed in range(100)]
    assert {step.action for schedule in schedules for step in schedule.steps} == set(ACTIONS)
    assert [Schedule.parse(str(schedule)) for schedule in schedules] == schedules


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("10 reset a b", "'10' is not a link"),
        ("a>a", "'a>a' is not a link"),
        ("a>b; reset", "should be like"),
        ("a>b; 10 heal", "no action named 'heal'"),
        ("a>b; 10 reset a", "reset takes NODE PEER"),
        ("a>b; 10 reset a d", "no node named 'd'"),
        ("a>b; -5 reset a b", "'-5' is not a whole number"),
        ("a>b; 10 publish a docs", "no repository named 'docs'"),
    ],
)
def test_a_bad_schedule_names_its_fault(text, message):
    with pytest.raises(LabError, match=message):
        Schedule.parse(text)
