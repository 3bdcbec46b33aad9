"""Moving about in a history, and searching it."""

import pytest

from radkit.analysis import Trace
from radkit.analysis.history import History
from radkit.analysis.history.matches import Matches
from radkit.analysis.history.playhead import Playhead
from radkit.analysis.history.when import When
from radkit.analysis.sources import BusSource, MemorySource
from radkit.protocol.errors import InvalidValueError
from radkit.trace.file import Header
from radkit.trace.model import fold
from tests.support.story import SECOND, Story, busy


def test_the_state_is_the_same_however_a_position_is_reached():
    events = busy(30).events
    playhead = Playhead(History(MemorySource(events)).catch_up())
    for position in (100, 101, 400, 399, 0, len(events) - 1, 250):
        playhead.seek(position)
        assert playhead.model == fold(events[: position + 1])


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


@pytest.mark.parametrize(
    ("place", "seconds"),
    [("2s", 2), ("0:01.5", 1.5), ("+500ms", 1.5), ("-0:00.5", 0.5), ("1970-01-01T00:00:12Z", 2)],
)
def test_a_time_is_typed_in_the_same_forms_as_for_a_range(place, seconds):
    story = busy(1)
    story.now = 3 * SECOND
    playhead = Playhead(Trace(story.fetch().events, Header(origin_ns=10 * SECOND)).history)
    playhead.go_to("1s")
    playhead.go_to(place)
    assert playhead.now == seconds * SECOND


def test_a_range_takes_no_time_after_the_end():
    with pytest.raises(InvalidValueError, match="after the end"):
        When.parse("+5s").on(Trace(busy(1).events).history)
