"""The named scenarios: each fails as it says, and is clean on the node as it ships."""

import os
import subprocess
import sys
from functools import partial

import pytest

from radkit.analysis import Trace
from radkit.lab import SCENARIOS, LabError, Run, race_map, run, twins
from radkit.protocol.fetcher.state import FetcherState
from radkit.protocol.worker import Fetched
from radkit.trace.events.fetcher import FetchQueued, MarkerCleared, MarkerMoved
from radkit.trace.events.reactor import TurnBegan

FAILURES = {
    "leak-1": {("marker-leak", "leak-1"), ("session-mismatch", "no-connection")},
    "leak-2": {("marker-leak", "leak-2"), ("session-mismatch", "no-connection")},
    "stale-direction": {("session-mismatch", "no-connection")},
    "full-channel": {("marker-leak", "channel-full")},
    "stranded-waiter": {("stranded-waiter", "")},
    "late-result": {("wrong-fetch-ended", "")},
}


@pytest.mark.parametrize("name", SCENARIOS)
@pytest.mark.parametrize("seed", range(3))
def test_a_scenario_fails_as_it_says_and_is_clean_when_fixed(name, seed):
    failures = run(name, seed=seed).failures
    assert {(failure.check, failure.cause) for failure in failures} == FAILURES.get(name, set())
    assert {failure.certainty for failure in failures} <= {"proved"}
    assert run(name, seed=seed, fixed=True).failures == []


@pytest.mark.parametrize("name", ["leak-1", "leak-2"])
@pytest.mark.parametrize("half", ["early-exits", "stale-direction"])
def test_a_leak_needs_both_its_flaws(name, half):
    assert run(name, variant=half).leaked == set()


def test_a_plain_disconnect_heals_through_cancel_although_the_result_is_dropped():
    outcome = run("disconnect")
    first = outcome.trace.filter(lambda event: event.fetch == 1)
    assert [event.by for event in first.filter(MarkerCleared)] == ["cancel"]
    assert "result" in [event.to for event in first.filter(MarkerMoved)]
    assert "fetcher.not-found" not in first.counts()  # The service never saw it.
    assert "fetcher.not-found" in run("disconnect", fixed=True).trace.counts()


def test_merged_requests_answer_their_caller():
    outcome = run("merged-requests")
    assert any(event.merged for event in outcome.trace.filter(FetchQueued))
    assert isinstance(outcome.simulation["laptop"].calls[-1].answers[0], Fetched)


def test_a_saved_trace_proves_the_leak_in_the_turn_where_it_was_lost(tmp_path):
    run("leak-2").save(tmp_path / "leak.jsonl")
    trace = Trace.load(tmp_path / "leak.jsonl")
    leak = trace.findings()[0]
    assert (leak.cause, leak.turn) == ("leak-2", trace.filter(MarkerMoved)[-1].turn)
    assert trace.header.settings == {"variant": "leak-2", "scenario": "leak-2"}


def test_stepping_takes_one_turn_at_a_time_and_changes_nothing():
    turns = list(Run("leak-2"))
    for turn in turns:
        assert [event.turn for event in turn.events if isinstance(event, TurnBegan)] == [turn.number]
    assert [event for turn in turns for event in turn.events] == run("leak-2").events


def test_the_same_seed_gives_the_same_bytes_in_any_process():
    program = """
import hashlib, sys
from radkit.lab import SCENARIOS, run
from radkit.lab.random_schedules import draw
from radkit.trace.file import encode
outcomes = [run(name, seed=int(sys.argv[1])) for name in SCENARIOS]
outcomes += [run(draw(seed).scenario, seed=seed) for seed in range(40)]
print(hashlib.sha256(b"".join(encode(outcome.events) for outcome in outcomes)).hexdigest())
"""

    def digest(seed, hash_seed):
        environment = os.environ | {"PYTHONHASHSEED": hash_seed}
        return subprocess.check_output([sys.executable, "-c", program, seed], env=environment)

    assert digest("7", "1") == digest("7", "2") != digest("8", "1")


def test_twins_part_where_the_flaw_first_matters():
    pair = twins("leak-2")
    assert pair.changed_fields == {"link": ("inbound", "outbound")}
    assert pair.leaky.name == "service.session"
    assert pair.common == run("leak-2", fixed=True).events[: len(pair.common)]
    assert not pair.leaky_run.finish().ok and pair.fixed_run.finish().ok
    assert not twins("clean-fetch", variant="leaky").differ


def test_the_race_map_shows_where_each_leak_has_its_window():
    found = race_map()
    leaks = {
        row.variant.name: [
            at.holder for at, cell in zip(found.positions, row.cells, strict=True) if cell.verdict == "leaks"
        ]
        for row in found.rows
    }
    held_by_worker = [at.holder for at in found.positions if at.holder == "worker"]
    assert len(held_by_worker) >= 3
    assert leaks == {"fixed": [], "early-exits": [], "leak-1": ["", ""], "leak-2": held_by_worker}
    for row in found.rows:
        for at, cell in zip(found.positions, row.cells, strict=True):
            assert bool(found.replay(row.variant, at.turns).leaked) == (cell.verdict == "leaks")


def lone_node(sim, name="laptop"):
    sim.node(name)


def test_a_script_may_be_a_partial_and_need_not_wait():
    outcome = run(partial(lone_node, name="seed"))
    assert (outcome.name, list(outcome.simulation.nodes), outcome.ok) == ("lone-node", ["seed"], True)


def test_a_script_that_yields_the_wrong_thing_is_not_blamed_on_a_node():
    def script(sim):
        sim.node("laptop")
        yield sim.publish("laptop", "notes")

    with pytest.raises(LabError, match="cannot wait for <Call"):
        run(script)


def test_a_class_that_no_node_is_made_of_is_no_flaw():
    class NeverClears(FetcherState):
        pass

    with pytest.raises(LabError, match=r"subclass of Wire or Service.*NeverClears"):
        run("clean-fetch", variant=NeverClears)


def test_unknown_names_list_the_known_ones():
    with pytest.raises(LabError, match=r"no scenario named 'leak-3'.*leak-1, leak-2"):
        run("leak-3")
    with pytest.raises(LabError, match=r"no variant named 'x'.*drop-fetch"):
        run("leak-1", variant="drop-fetch+x")
