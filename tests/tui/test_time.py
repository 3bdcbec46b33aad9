"""Pausing, stepping, seeking and playing."""

import pytest

from radkit.analysis.history import History
from radkit.analysis.history.matches import Matches
from radkit.analysis.history.playhead import Playhead
from radkit.analysis.sources import BusSource, MemorySource
from radkit.trace.model import fold
from tests.support.story import SECOND, Story, busy


def test_stepping_by_hop_takes_a_marker_from_set_through_each_holder_to_cleared(sit):
    seat = sit(busy(1).events).press("4 r")
    holders = [
        seat.press(".").screen.partition("Who holds it")[2].splitlines()[2].split()[0] for _ in range(8)
    ]
    assert holders == ["reactor", "outbox", "reactor", "channel", "worker", "result", "reactor", "cleared"]
    assert "No hop of a marker is to be found after" in seat.press(".").screen


def test_the_moment_of_a_finding_is_the_first_turn_that_shows_it(sit):
    seat = sit().press("n")
    assert "marker-leak" in seat.press("m").screen
    assert "marker-leak" not in seat.press("[").screen
    assert "END" in seat.press("e").screen


def test_a_click_where_a_finding_was_does_nothing_once_it_has_gone(sit):
    seat = sit().press("n m")
    y = seat.screen.splitlines().index(seat.line_with("marker-leak"))
    before = seat.press("r").screen
    assert seat.click(10, y).screen == before


def test_the_state_is_the_same_however_a_position_is_reached():
    events = busy(30).events
    playhead = Playhead(History(MemorySource(events)).catch_up())
    for position in (100, 101, 400, 399, 0, len(events) - 1, 250):
        playhead.seek(position)
        assert playhead.model == fold(events[: position + 1])


@pytest.mark.parametrize(
    ("place", "shown"),
    [("2s", "0:02.000"), ("0:03.25", "0:03.250"), ("#1,000", " 1,000 of"), ("0%", " 1 of"), ("-1h", " 1 of")],
)
def test_going_to_a_place(sit, place, shown):
    assert sit().answer("g", place).line_with("PAUSED", shown)


def test_the_time_bar_takes_a_click_wherever_a_long_message_has_pushed_it(sit):
    seat = sit(size=(40, 24)).press("n Y")
    lines = seat.screen.splitlines()
    y = lines.index(seat.line_with("END"))
    assert y < 22
    assert "END" in seat.click(lines[y].index("━"), 22).screen
    assert "PAUSED" in seat.click(lines[y].index("━"), y).screen


def test_a_place_that_cannot_be_understood_is_asked_for_again(sit):
    seat = sit().answer("g", "soon")
    assert "'soon' is not a time" in seat.prose
    assert "END" in seat.press("escape").screen


def test_playing_keeps_the_pace_skips_long_silences_and_ends_by_following():
    story = Story().connect()
    for pause in (SECOND // 2, 3600 * SECOND):
        story.now += pause
        story.fetch()
    playhead = Playhead(History(MemorySource(story.events)).catch_up())
    playhead.play()
    ended = []
    for _ in range(8):
        playhead.advance(0.3)
        ended.append(len(playhead.model.nodes[story.bus.node].ended))
    assert ended == [0, 1, 1, 1, 1, 1, 2, 2]
    assert playhead.state == "following"


def test_a_pause_holds_the_view_while_the_capture_goes_on_and_forgets():
    story = busy(5)
    capture = History(BusSource(story.bus), limit=4_000).catch_up()
    playhead = Playhead(capture)
    playhead.pause()
    position, expected = playhead.position, fold(story.events[:-1])
    while capture.start <= position:
        for _ in range(50):
            story.fetch()
        playhead.pull(1.0)
    assert playhead.step(-1, lambda event: True)
    assert playhead.model == expected
    playhead.follow()
    assert playhead.position == story.bus.seq - 1


def test_a_search_in_slices_finds_what_one_pass_would():
    history = History(MemorySource(busy(300).events)).catch_up()
    matches = Matches(lambda _, event: event.name == "marker.set")
    matches.search(history, around=2_500, budget=0)
    assert 0 < matches.progress < 1
    while matches.progress < 1:
        matches.search(history, around=2_500, budget=0)
    assert list(matches.positions) == [at for at, event in enumerate(history) if event.name == "marker.set"]
