import codecs
import gzip
import io
from pathlib import Path

import pytest

from radkit.analysis import SourceError, Trace
from radkit.trace import file, reading
from radkit.trace.events.node import Problem
from radkit.trace.file import Header, TraceWriter, encode, write_trace
from radkit.trace.model import fold
from radkit.trace.state import Unknown
from tests.support.story import LAPTOP, busy, leak_two

HEADER = Header(node=LAPTOP, origin_ns=5, seed=7, settings={"nodes": 3})
EVENTS = leak_two().events
TEXT = encode([HEADER, *EVENTS])


def read_trace(path):
    trace = Trace.load(path)
    return trace.header, list(trace)


@pytest.fixture
def read(tmp_path):
    def read_bytes(data):
        (tmp_path / "trace").write_bytes(data)
        return read_trace(tmp_path / "trace")

    return read_bytes


@pytest.mark.parametrize("name", ["trace.jsonl", "trace.jsonl.gz"])
def test_what_is_written_is_read(tmp_path, name):
    write_trace(tmp_path / name, HEADER, EVENTS)
    assert read_trace(tmp_path / name) == (HEADER, EVENTS)
    data = (tmp_path / name).read_bytes()
    assert (gzip.decompress(data) if name.endswith("gz") else data) == TEXT


def test_the_bytes_do_not_depend_on_how_the_events_arrive(monkeypatch):
    monkeypatch.setattr(file, "CHECKPOINT_EVENTS", 2500)
    events, whole, piecemeal = busy(500).events, io.BytesIO(), io.BytesIO()
    write_trace(whole, HEADER, events)
    with TraceWriter(piecemeal, HEADER) as writer:
        for start in range(0, len(events), 333):
            writer.write(events[start : start + 333])
    assert b"trace.checkpoint" in whole.getvalue()
    assert whole.getvalue() == piecemeal.getvalue()


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.replace(b"\n", b"\r\n"),
        codecs.BOM_UTF8 + TEXT,
        TEXT.rstrip(),
        b"\n" + TEXT.replace(b"\n", b"\n\n"),
        TEXT + b'{"event":"marker.se',
        TEXT.replace(b'"seq"', b'"new":[{}],"seq"'),
        gzip.compress(TEXT[:900]) + gzip.compress(TEXT[900:]),
    ],
    ids=["crlf", "bom", "no last newline", "blank lines", "cut off", "unknown fields", "joined gzip"],
)
def test_a_file_as_people_save_it_reads_the_same(read, saved):
    assert read(saved) == (HEADER, EVENTS)


def test_a_gzip_file_that_was_never_closed_is_read_as_far_as_it_was_flushed(tmp_path):
    with TraceWriter(tmp_path / "open.gz", HEADER) as writer:
        writer.write(EVENTS)
        writer.flush()
        assert read_trace(tmp_path / "open.gz")[1] == EVENTS


def test_an_unknown_event_keeps_its_place_and_leaves_no_gap(read):
    _, events = read(TEXT.replace(b'"worker.stage"', b'"worker.future"'))
    (unknown,) = [event for event in events if isinstance(event, Unknown)]
    assert "worker.future" in unknown.text
    assert not fold(events).nodes[LAPTOP].unsure


@pytest.mark.parametrize("damage", [b'"to":5', b'"to', b'"to":"\xff"', b'"to":"a","conn":' + b"9" * 400])
def test_a_damaged_line_counts_as_a_gap(read, damage):
    _, events = read(TEXT.replace(b'"to":"channel"', damage))
    assert len(events) == len(EVENTS)
    assert fold(events).nodes[LAPTOP].lost == 1


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b"\r\n", "empty"),
        (b"hello\n", "not a radkit trace"),
        (b'{"traceEvents":[]}\n', "not a radkit trace"),
        (TEXT[:40], "not a whole JSON object"),
        (TEXT.replace(b'"version":1', b'"version":2'), "version 2.*upgrade"),
        (TEXT.replace(b'"origin_ns":5', b'"origin_ns":"5"'), "header is damaged.*origin_ns"),
        (TEXT.decode().encode("utf-16"), "UTF-16"),
        (gzip.compress(TEXT)[:10] + b"\xff" * 50, "gzip"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_file_is_named_for_what_it_is(read, data, message):
    with pytest.raises(SourceError, match=message):
        read(data)


def test_an_endless_line_is_refused(read, monkeypatch):
    monkeypatch.setattr(reading, "LINE_LIMIT", 1 << 20)
    with pytest.raises(SourceError, match="line of more than 1 MiB"):
        read(gzip.compress(TEXT + b"{" * (3 << 20)))


def test_a_peers_text_cannot_pass_for_a_damaged_line(read):
    event = Problem("peer", '\\":' + "9" * 400)
    assert read(encode([HEADER, event]))[1] == [event]


def test_a_whole_but_damaged_last_line_is_not_passed_over(read):
    assert fold(read(TEXT[:-2] + b",}\n")[1]).nodes[LAPTOP].unsure


def test_a_file_of_format_version_1_is_still_understood():
    """The file is a real node's. It is never regenerated: it stands for the traces that users have kept."""
    header, events = read_trace(Path(__file__).parents[1] / "data" / "traces" / "version-1.jsonl")
    assert (header.version, len(events)) == (1, 169)
    assert not [event for event in events if isinstance(event, Unknown)]
    for evidence, cause in (
        (events, "leak-2"),
        ([e for e in events if e.name == "trace.checkpoint"], "other"),
    ):
        node = fold(evidence).nodes[header.node]
        assert node.alias == "laptop"
        assert [fetch.leak.cause for fetch in node.active.values()] == [cause]
