"""The ten questions, each within three keys of the first screen of one node, at 80x24."""

import pytest

from radkit.analysis import Trace
from radkit.analysis.explain import explain
from tests.support.story import Story
from tests.tui.seat import AFTERNOON, JAMMED


@pytest.fixture
def laptop(sit):
    return sit().press("n")


def test_a_jammed_reference_node_shows_the_leak_the_repository_and_the_remedy_at_once(sit):
    seat = sit(JAMMED)
    (finding,) = seat.desk.view.history.findings()
    assert "marker-leak (proved)" in seat.line_with("z4JHgMN", "has leaked")
    assert finding.remedy in seat.prose
    assert "cannot show" in seat.prose


def test_why_a_repository_is_behind_is_told_in_the_words_of_explain(laptop):
    (explanation,) = explain(laptop.playhead.model, "notes", node="laptop")
    laptop.press("tab w")
    for line in explanation.lines():
        assert line in laptop.prose


def test_why_follows_causes_across_threads_back_to_the_command(sit):
    screen = sit(size=(100, 50)).press("n 4 w").screen
    steps = ["took Request", "command: Fetch", "marker set", "fetch-1", "moved to: result", "took TaskResult"]
    places = [screen.index(step) for step in steps]
    assert places == sorted(places)


def test_a_stuck_marker_is_shown_beside_what_no_longer_holds_it(laptop):
    laptop.press("4")
    assert laptop.line_with("nobody", "closed").split()[:3] == ["nobody", "none", "none"]
    assert laptop.line_with("MISSING", "fetched clears the marker")
    assert "Remedy Restart the node" in laptop.prose
    assert "Skipped Wire did not pass the TaskResult" in laptop.prose


def test_the_belief_about_a_peer_is_set_against_the_wire(laptop):
    assert laptop.press("5").line_with("seed", "connected in", "≠", "nothing")
    assert "They disagree" in laptop.prose
    laptop.press("down")
    assert "The service and the wire agree" in laptop.prose
    assert "last byte" in laptop.prose
    assert "no end of file" in laptop.prose


def test_a_running_fetch_has_its_cause_stage_bytes_rate_and_time_left(laptop):
    assert laptop.press("3").line_with("datasets", "running", "data", "MiB")
    assert laptop.press("4 down").line_with("cause: command", "MiB", "KiB/s", "times out in")
    assert laptop.line_with("◉", "runs the fetch")


def test_a_failure_is_named(laptop):
    assert laptop.press("3").line_with("website", "▲ reset")


def test_the_queue_says_what_it_waits_for_and_callers_whether_they_are_stranded(laptop):
    assert laptop.press("3").line_with("notes", "mirror", " s ", "#1 of notes, leaked")
    assert laptop.line_with("#1", "notes", "stranded")


def test_what_happened_earlier_is_there_without_the_noise(laptop):
    assert "reactor." in laptop.press("7").screen
    assert laptop.press("v").line_with("fetch of website from mirror failed")
    assert "reactor." not in laptop.screen


def test_traces_of_several_nodes_share_a_timeline(sit):
    events = list(Trace.load(AFTERNOON))
    nodes = dict.fromkeys(event.node for event in events if event.name == "node.started")
    seat = sit(*([e for e in events if e.node == node and e.name != "trace.checkpoint"] for node in nodes))
    seat.answer("7 /", "event=worker.started repo=datasets or serve")
    assert seat.line_with("laptop", "took a task to fetch (mirror)")
    assert seat.line_with("mirror", "took a task to serve (laptop)")
    assert "took a task to serve" not in seat.press("n").screen


def test_a_slow_turn_says_which_step_it_was_spent_in(sit):
    story = Story()
    with story.turn(busy_ns=700_000_000):
        pass
    seat = sit(story.events).press("2")
    assert seat.line_with("▲ slow", "turns/s", "1 slow turn")
    assert seat.line_with("io (700 ms)")
    assert seat.line_with("3 io", "700 ms")


def test_a_row_that_was_chosen_elsewhere_is_the_one_in_the_onion(laptop):
    assert laptop.press("3 down down 4").line_with("Fetch #", "of website")
