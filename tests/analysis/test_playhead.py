"""Moving about in a history, and searching it."""

from radkit.analysis.history import History
from radkit.analysis.history.matches import Matches
from radkit.analysis.history.playhead import Playhead
from radkit.analysis.sources import BusSource, MemorySource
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
