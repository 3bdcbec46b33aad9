import pytest

from radkit.analysis import History, open_source, why
from radkit.analysis.sources import BusSource, MemorySource, blocks
from radkit.trace import file
from radkit.trace.events import node
from radkit.trace.events.base import Gap
from radkit.trace.file import Header, write_trace
from radkit.trace.model import fold
from radkit.trace.reading import decode_lines
from radkit.trace.state import Checkpoint
from tests.support.story import LAPTOP, SEED, Story, busy, leak_two


@pytest.fixture
def long_trace(tmp_path, monkeypatch):
    monkeypatch.setattr(file, "CHECKPOINT_EVENTS", 100)
    monkeypatch.setattr(file, "CHECKPOINT_SHARE", 0)
    write_trace(tmp_path / "long.jsonl", Header(), busy(30).events)
    return tmp_path / "long.jsonl"


def test_seeking_by_checkpoints_gives_the_state_that_folding_everything_does(long_trace):
    events = decode_lines(long_trace.read_bytes().partition(b"\n")[2])
    assert sum(isinstance(event, Checkpoint) for event in events) > 3
    with History(open_source(long_trace)).catch_up() as history:
        assert list(history) == events
        for position in [*range(len(events) - 1, 0, -7), 99, 100, 101]:
            plain = [event for event in events[: position + 1] if not isinstance(event, Checkpoint)]
            assert history.model_at(position) == fold(plain)
        assert history.model == fold(events)


def test_opening_a_file_decodes_only_what_follows_the_last_checkpoint(long_trace, monkeypatch):
    decoded = []
    decode = blocks.decode_lines
    monkeypatch.setattr(blocks, "decode_lines", lambda lines: decoded.append(lines) or decode(lines))
    with History(open_source(long_trace)).catch_up() as history:
        assert len(history.model.nodes[LAPTOP].ended) == 30
    assert b"".join(decoded).count(b"\n") <= 101


def test_a_live_history_forgets_events_but_not_an_old_leak():
    story = leak_two()
    history = History(BusSource(story.bus), limit=4000)
    paused = history.catch_up().frozen()
    for _ in range(100):
        for _ in range(100):
            with story.turn():
                pass
        history.pull()
    assert history.end == story.bus.seq
    assert 1000 < len(history) <= 4000
    assert history[history.start].seq == history.start + 1
    with pytest.raises(IndexError):
        history[history.start - 1]
    assert history.findings()[0].cause == "leak-2"
    assert list(paused) == leak_two().events
    assert paused.model == fold(leak_two().events)
    assert history.model_at(history.start) == fold(story.events[: history.start + 1])


def test_a_finite_history_that_outgrows_memory_keeps_everything():
    events = busy(400).events
    with History(MemorySource(events), limit=1000).catch_up() as history:
        assert list(history) == events
        assert history.model_at(5555) == fold(events[:5556])


def test_the_latest_state_is_right_when_an_earlier_one_was_asked_for_first():
    events = busy(900).events
    history = History(MemorySource(events)).catch_up()
    history.model_at(len(events) - 50)
    assert history.model == fold(events)


def test_seeking_by_time():
    events = busy(3).events
    history = History(MemorySource(events)).catch_up()
    assert history.position_at(events[20].time - 1) == history.position_at(events[20].time) == 20
    assert history.position_at(events[-1].time + 1) == history.end


def test_events_are_found_by_seq_among_other_nodes_gaps_and_restarts():
    first, other, second = busy(5).events, Story(SEED).connect(LAPTOP).events, busy(2).events
    gap = Gap(40, seq=70, node=LAPTOP)
    events = [*first[:10], *other, *first[10:30], gap, *first[70:], *second]
    history = History(MemorySource(events)).catch_up()
    restart = len(events) - len(second)
    for position, event in enumerate(events):
        before = restart if position < restart else None
        assert history.position_of(event.node, event.seq, before) == (None if event is gap else position)
    assert history.position_of(LAPTOP, 50, restart) is None
    assert history.position_of("nobody", 1) is None


def test_why_crosses_threads_back_to_the_turn_that_began_it():
    history = History(MemorySource(leak_two().events)).catch_up()
    leak = history.findings()[0]
    chain = why(history, history.position_of(leak.node, leak.seq))
    threads = [step.event.thread for step in chain.steps]
    assert chain.complete
    assert chain.steps[0].event.name == "reactor.turn"
    assert threads[0] == threads[-1] == "reactor"
    assert "worker-1" in threads
    assert "want notes from seed (trigger: command)" in str(chain)


def test_why_says_when_the_start_of_a_chain_is_missing():
    history = History(MemorySource(leak_two().events[-4:])).catch_up()
    assert not why(history, history.end - 1).complete


def test_a_saved_slice_keeps_a_leak_from_before_it(tmp_path):
    story = leak_two()
    story.emit(node.Problem("later", "on"))
    history = History(MemorySource(story.events)).catch_up()
    history.save(tmp_path / "slice.jsonl", start=history.end - 1)
    with History(open_source(tmp_path / "slice.jsonl")).catch_up() as saved:
        assert [event.name for event in saved] == ["trace.checkpoint", "node.problem"]
        assert saved.findings() == history.findings()
