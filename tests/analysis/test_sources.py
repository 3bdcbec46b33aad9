import gzip
import tempfile
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radkit.analysis import History, SourceError, Trace, open_source
from radkit.analysis.diagnosis import diagnose
from radkit.analysis.explain import explain
from radkit.analysis.sources import NoNodeError
from radkit.analysis.views.onion import hops
from radkit.analysis.views.panes import PANES, pane_rows
from radkit.trace.events import fetcher
from radkit.trace.events.base import Gap
from radkit.trace.file import Header, TraceWriter, encode, summary_of, write_trace
from radkit.trace.model import fold
from radkit.trace.state import Checkpoint
from tests.support.damage import damaged
from tests.support.story import LAPTOP, SECOND, SEED, Story, busy, leak_two


@pytest.mark.parametrize("name", ["growing.jsonl", "growing.jsonl.gz"])
def test_a_file_is_followed_as_it_grows(tmp_path, name):
    events = leak_two().events
    path = tmp_path / name
    with TraceWriter(path, Header()) as writer, History(open_source(path, follow=True)) as history:
        for count, event in enumerate(events, 1):
            writer.write([event])
            writer.flush()
            history.pull(budget=5)
            assert history.end == count
        assert list(history) == events


def test_half_a_line_is_awaited(tmp_path):
    text = encode([Header(), *Story().events])
    with (tmp_path / "t").open("wb", buffering=0) as file:
        file.write(text[:-9])
        with History(open_source(tmp_path / "t", follow=True)).catch_up() as history:
            assert history.end == 2
            file.write(text[-9:])
            assert list(history.catch_up()) == Story().events


def test_a_followed_file_may_be_rotated(tmp_path):
    path, events = tmp_path / "trace.jsonl", leak_two().events
    with TraceWriter(path, Header()) as old, History(open_source(path, follow=True)) as history:
        history.catch_up()
        old.write(events[:20])
        old.close()
        path.rename(tmp_path / "trace.1.jsonl")
        with TraceWriter(path, Header(), old.model) as new:
            new.write(events[20:])
        for _ in range(3):
            history.pull()
        assert [event for event in history if not isinstance(event, Checkpoint)] == events
        assert history.model == fold(events)


def test_a_followed_file_may_be_overwritten_by_a_new_run(tmp_path):
    write_trace(tmp_path / "t", Header(origin_ns=SECOND), leak_two().events)
    with History(open_source(tmp_path / "t", follow=True)).catch_up() as history:
        assert history.findings()
        write_trace(tmp_path / "t", Header(origin_ns=3 * SECOND), busy(3).events)
        for _ in range(3):
            history.pull()
        assert history.findings() == []
        assert history.model.time == busy(3).now + 2 * SECOND


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_recordings_of_one_run_may_overlap(tmp_path, order):
    events, header = leak_two().events, Header(node=LAPTOP, origin_ns=SECOND)
    write_trace(tmp_path / "a", header, events[:20])
    write_trace(tmp_path / "b", header, [Gap(10, seq=10, time=events[10].time, node=LAPTOP), *events[10:]])
    trace = Trace.load(*(tmp_path / name for name in order))
    assert list(trace) == events
    assert trace.findings()[0].certainty == "proved"


def test_a_file_that_is_named_twice_is_read_once(tmp_path):
    write_trace(tmp_path / "run", Header(source="simulation"), leak_two().events)
    (tmp_path / "link").symlink_to("run")
    trace = Trace.load(tmp_path / "run", str(tmp_path / "run"), tmp_path / "link")
    assert list(trace) == leak_two().events
    assert trace.findings()[0].certainty == "proved"


def test_files_are_merged_by_the_wall_clock(tmp_path):
    laptop, seed = busy(400).events, Story(SEED, "seed").connect(LAPTOP).fetch(peer=LAPTOP).events
    write_trace(tmp_path / "a", Header(origin_ns=SECOND), laptop)
    with TraceWriter(tmp_path / "b", Header(origin_ns=SECOND + 6_000_500), fold(seed[:9])) as writer:
        writer.write(seed[9:])
    trace = Trace.load(tmp_path / "a", tmp_path / "b")
    times = [event.time for event in trace]
    assert times == sorted(times)
    assert list(trace.filter(lambda event: event.node == LAPTOP)) == laptop
    merged, alone = trace.model.nodes[SEED], fold(seed).nodes[SEED]
    assert merged.sessions[LAPTOP].time == alone.sessions[LAPTOP].time + 6_000_500
    assert trace.findings() == []

    trace.save(tmp_path / "both.gz")
    assert Trace.load(tmp_path / "both.gz").model == trace.model


def test_files_that_were_joined_with_cat_keep_their_clocks(tmp_path):
    first, second = Story().events, Story(SEED).events
    (tmp_path / "t").write_bytes(encode([Header(origin_ns=1), *first, Header(origin_ns=SECOND + 1), *second]))
    trace = Trace.load(tmp_path / "t")
    assert [event.time for event in trace] == [1000, 2000, 3000, SECOND + 1000, SECOND + 2000, SECOND + 3000]


def test_a_ring_that_has_moved_on_cannot_tell():
    story = Story(ring=10).connect().fetch()
    assert diagnose(Trace.load(story.bus).history).verdict == "unknown"


def test_filtering_changes_no_verdict_even_once_saved(tmp_path):
    trace = Trace(leak_two().events)
    moves = trace.filter("event=marker.moved repo=notes")
    assert list(moves) == list(trace.filter(fetcher.MarkerMoved))
    assert [event.to for event in moves[:2]] == ["outbox", "reactor"]
    assert moves.rows()[0]["says"] == "marker of fetch 1 moved to: outbox"
    assert moves.why(moves[-1]).complete
    moves.save(tmp_path / "moves")
    assert Trace.load(tmp_path / "moves").findings() == moves.findings() == trace.findings() != []


def test_a_trace_can_be_saved_over_its_own_file(tmp_path):
    write_trace(tmp_path / "t", Header(), busy(3).events)
    Trace.load(tmp_path / "t")[:30].save(tmp_path / "t")
    assert list(Trace.load(tmp_path / "t")) == busy(3).events[:30]


def test_saving_over_a_file_keeps_it_private(tmp_path):
    (tmp_path / "t").touch(0o600)
    Trace(Story().events).save(tmp_path / "t")
    assert (tmp_path / "t").stat().st_mode & 0o777 == 0o600


def test_a_save_that_fails_leaves_no_file(tmp_path):
    history = Trace(Story().events).history
    with pytest.raises(IndexError):
        history.save(tmp_path / "t", positions=[0, history.end])
    assert list(tmp_path.iterdir()) == []


def test_a_trace_of_a_running_node_does_not_age():
    story = Story().connect()
    story.start()
    early = Trace.load(story.bus)
    story.now += 60 * SECOND
    assert early.findings() == []
    assert "no progress" not in str(early.explain("notes"))
    assert not early.filter("age>30s")
    assert [finding.check for finding in Trace.load(story.bus).findings()] == ["slow-fetch"]


@pytest.mark.parametrize("mistake", ["node.jsonl", ["a.jsonl", "b.jsonl"]])
def test_paths_are_not_taken_for_events(mistake):
    with pytest.raises(SourceError, match=r"expected events, not str.*Trace\.load"):
        Trace(mistake)


def test_errors_name_the_path_and_the_cause(tmp_path):
    (tmp_path / "notes.txt").write_text("hello\n")
    with pytest.raises(SourceError, match=r"notes\.txt: not a radkit trace"):
        open_source(tmp_path / "notes.txt")
    with pytest.raises(SourceError, match="absent: No such file"):
        open_source(tmp_path / "absent")
    with pytest.raises(SourceError, match="~no-such-user/t: No such file"):
        open_source("~no-such-user/t")
    with pytest.raises(NoNodeError, match="no node is running"):
        open_source(tmp_path)


def sample():
    events = leak_two().events
    return encode([Header(), *events[:20], summary_of(fold(events[:20])), *events[20:]])


def use_every_view(data):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trace")
        path.write_bytes(data)
        try:
            trace = Trace.load(path)
        except SourceError:
            return
        with trace.history:
            texts = [*trace.lines(), *(line for found in trace.findings(True) for line in found.lines())]
            texts += [line for explanation in explain(trace.model, None) for line in explanation.lines()]
            assert all(text.isprintable() for text in texts)
            for name in PANES:
                msgspec.json.encode(pane_rows(name, trace.model, trace.model.time, trace.names))
            for node in trace.model.nodes.values():
                assert all(hops(fetch) for fetch in node.active.values())
            for event in trace[-3:]:
                trace.why(event)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(damaged([sample(), gzip.compress(sample(), mtime=0)]))
def test_bad_bytes_give_only_our_own_error(data):
    use_every_view(data)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.data())
def test_events_with_any_values_give_only_our_own_error(data):
    records = [msgspec.json.decode(line) for line in sample().splitlines()]
    values = st.sampled_from([0, -1, 1, 2**63, -(2**70), 10**400, "", "\x1b{x}", "reactor", None, []])
    for _ in range(data.draw(st.integers(1, 6))):
        record = data.draw(st.sampled_from(records))
        record[data.draw(st.sampled_from(sorted(record)))] = data.draw(values)
    use_every_view(msgspec.json.Encoder().encode_lines(records))
