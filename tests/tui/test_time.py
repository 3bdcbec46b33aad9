"""Pausing, stepping, seeking and playing."""

import pytest

from tests.support.story import busy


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
