"""Whatever the keys, the size and the peers' words, the screen is whole and holds only text."""

from random import Random

import pytest

from radkit.trace.events import node, service, wire
from radkit.tui.commands import COMMANDS
from radkit.tui.drawing.look import Look
from radkit.tui.drawing.render import segments_of
from radkit.tui.drawing.text import plain, width_of
from radkit.tui.screen import Screen
from tests.support.story import NOTES, SEED, Story, leak_two
from tests.tui.seat import AFTERNOON, JAMMED, LARGE

HOSTILE = "[/b][red]\x1b[2J\x1b]0;x\x07\r\n\u202e世界<b>&"
KEYS = [key for group in COMMANDS.values() for c in group for key in c.keys.split() if key not in "qsyY"]
SIZES = [(80, 24), (160, 50), (40, 10), (131, 12), (47, 60), (20, 5), (1, 1)]


def hostile_events():
    story = leak_two()
    story.emit(service.NodeLearned(HOSTILE, 2, agent=HOSTILE, peer=SEED))
    story.emit(service.RepositoryKnown(HOSTILE, True, 1, rid=NOTES))
    story.emit(service.SessionChanged(HOSTILE, HOSTILE, HOSTILE, reason=HOSTILE, peer=HOSTILE))
    story.emit(wire.MessageReceived(HOSTILE, 9, HOSTILE.encode(), peer=SEED))
    story.emit(node.Problem(HOSTILE, HOSTILE * 100))
    return story.events


def with_holes():
    events = Story().connect().fetch().fetch(failure="timeout").events
    return [event for event in events if event.seq % 3]


SOURCES = {
    "afternoon": lambda: AFTERNOON,
    "reference": lambda: JAMMED,
    "hostile": hostile_events,
    "holes": with_holes,
    "empty": list,
}


@pytest.mark.parametrize("source", SOURCES)
def test_any_keys_clicks_and_sizes_leave_a_whole_screen_of_plain_text(sit, source):
    seat, chance = sit(SOURCES[source]()), Random(source)
    for step in range(300):
        if step % 15 == 0:
            width, height = seat.size = chance.choice(SIZES)
            seat.press("escape")
        if step % 10 == 0:
            seat.click(chance.randrange(width), chance.randrange(height))
        seat.press(chance.choice([key for key in KEYS if key != "enter" or not seat.desk.prompt]))
        seat.desk.take_in(0.1)
        lines = Screen(seat.desk, width, height).lines
        assert [width_of(line) for line in lines] == [width] * height
        assert all(plain(line).isprintable() for line in lines)


def test_markup_and_escapes_in_names_are_shown_as_they_are(sit):
    assert sit(hostile_events(), size=LARGE).press("5").line_with(r"[/b][red]\x1b[2J", "z6Mk")


@pytest.mark.parametrize("page", "1234567?")
def test_ascii_without_colour_keeps_the_cursor_and_every_sign(sit, page):
    lines, look = sit(size=LARGE).press(page).draw().lines, Look(colour=False, ascii=True)
    segments = [segment for line in lines for segment in segments_of(line, look)]
    text = "".join(segment.text for segment in segments)
    assert text.isascii()
    assert text.count("?") == sum(plain(line).count("?") for line in lines)
    assert not any(segment.style.color or segment.style.bgcolor for segment in segments)
    assert any(segment.style.reverse for segment in segments)


def test_missing_events_are_counted_and_no_health_is_claimed(sit):
    header = sit(with_holes()).screen.splitlines()[0]
    assert "events lost" in header
    assert "cannot tell" in sit([]).screen


def test_the_verdict_is_that_of_the_moment_on_screen(sit):
    *whole, _lost, last = Story().connect().fetch().events
    seat = sit([*whole, last])
    assert "cannot tell" in seat.screen.splitlines()[0]
    assert "healthy" in seat.press("left").screen.splitlines()[0]


def test_a_node_that_has_gone_is_not_called_healthy(sit):
    seat = sit(Story().connect().events)
    seat.desk.view.history.source.status = "the node has gone"
    assert "out of touch" in seat.screen.splitlines()[0]
