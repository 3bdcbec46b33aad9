"""What the exports say. `tests/consumers` has them read by the programs that they are for."""

import json
from collections import Counter

import pytest
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace as PerfettoTrace

from radkit.analysis.export import FORMATS
from radkit.analysis.export.mermaid import NoFetchError
from radkit.trace.events import reactor, worker
from radkit.trace.file import summary_of
from radkit.trace.model import fold, shifted
from tests.support.exports import eventful, exported
from tests.support.story import NOTES, SEED, Story, busy, leak_two


def otlp_spans(events, text, **options):
    groups = json.loads(exported(events, "otlp", text, **options))["resourceSpans"]
    return [span for group in groups for span in group["scopeSpans"][0]["spans"]]


def roots(events, text="", **options):
    """Each fetch's status in the OTLP export, in the order of their ids."""
    spans = [span for span in otlp_spans(events, text, **options) if "parentSpanId" not in span]
    spans.sort(key=lambda span: int(span["attributes"][0]["value"]["intValue"]))
    return [(span["status"].get("code"), span["status"].get("message", "")) for span in spans]


def served(events, text="", **options):
    return [
        (span["name"], span.get("status", {}).get("code")) for span in otlp_spans(events, text, **options)
    ]


def test_otlp_has_the_fetches_that_were_served():
    story = Story()
    for outcome in ("success", "reset", None):
        story.worker.step(worker.TaskStarted("serve", peer=SEED))
        story.worker.step(worker.StageBegan("pack", peer=SEED, rid=NOTES))
        if outcome:
            story.worker.step(worker.TaskFinished("serve", outcome, peer=SEED, rid=NOTES))
    name = "serve notes to seed"
    good, failed, unfinished = (
        [(name, 1), ("pack", None)],
        [(name, 2), ("pack", None)],
        [(name, 2), ("pack", 2)],
    )
    assert served(story.events, batch=2) == good + failed + unfinished
    assert served(story.events, "outcome=reset") == failed
    assert served(story.events, since=story.now) == unfinished


def test_unfinished_and_failed_fetches_are_errors_with_their_reasons():
    assert roots(eventful()) == [
        (1, ""),
        (2, "why"),
        (2, "the marker leaked (proved): its worker's result was thrown away"),
        (2, "still queued behind fetch 3 when the recording ends"),
        (2, "still under way when the recording ends (holder: worker)"),
    ]


@pytest.mark.parametrize("batch", [1, 7, 100_000])
def test_every_fetch_comes_once_however_the_events_are_batched(batch):
    assert roots(busy(300).events, batch=batch) == [(1, "")] * 300


def test_checkpoints_in_the_stream_change_nothing():
    events = eventful()
    with_checkpoints = [e for n, event in enumerate(events, 1) for e in (event, summary_of(fold(events[:n])))]
    assert roots(with_checkpoints, batch=5) == roots(events)


def test_ids_that_start_again_after_a_restart_are_other_fetches():
    before = leak_two().events
    after = list(shifted(Story().connect().fetch().events, before[-1].time))
    assert sorted(code for code, _ in roots(before + after)) == [1, 2]


def test_a_filter_chooses_whole_fetches_and_a_range_cuts_them():
    events = eventful()
    assert roots(events, "kind=timeout") == [(2, "why")]
    assert len(roots(events, "repo=notes")) == 3
    assert len(roots(events, since=10**9)) == 3
    at_work = next(event.time for event in events if event.name == "worker.stage")
    assert roots(events, until=at_work) == [(2, "still under way when the recording ends (holder: worker)")]


@pytest.mark.parametrize("offset", [0, 2**28 - 20_000, 10**15])
def test_perfetto_packets_carry_the_times_and_fields_of_their_events(offset):
    events = list(shifted(eventful(), offset))
    packets = PerfettoTrace.FromString(exported(events, "perfetto")).packet
    found = [
        (packet.timestamp, json.loads(packet.track_event.debug_annotations[0].legacy_json_value)["to"])
        for packet in packets
        if packet.track_event.name == "marker.moved"
    ]
    assert found == [(event.time, event.to) for event in events if event.name == "marker.moved"]


def test_perfetto_takes_a_count_that_is_too_large_for_it():
    story = Story()
    story.emit(reactor.Lagged(2**63))
    packets = PerfettoTrace.FromString(exported(story.events, "perfetto")).packet
    assert max(packet.track_event.counter_value for packet in packets) == 2**63 - 1


def test_chrome_leaves_open_only_the_active_markers():
    phases = Counter(record["ph"] for record in json.loads(exported(eventful(), "chrome"))["traceEvents"])
    assert phases["B"] == phases["E"] > 0
    assert phases["b"] - phases["e"] == 2


def test_mermaid_draws_the_leak_unless_told_otherwise():
    assert b"the marker is never cleared" in exported(eventful(), "mermaid")
    assert b"W->>S: fetched, marker cleared, success" in exported(eventful(), "mermaid", "fetch=1")
    with pytest.raises(NoFetchError):
        exported(eventful(), "mermaid", "fetch=9")


@pytest.mark.parametrize("format_name", FORMATS[1:])
def test_no_text_format_has_a_control_character(format_name):
    assert exported(eventful(), format_name, "peer~img").decode().replace("\n", "").isprintable()


def test_an_empty_trace_gives_empty_documents():
    assert json.loads(exported([], "chrome"))["traceEvents"] == []
    assert json.loads(exported([], "otlp")) == {"resourceSpans": []}
