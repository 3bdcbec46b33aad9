"""Each export, read by the program or schema that it is meant for."""

import base64
import json
import re

import pytest
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from radkit.analysis import Trace
from radkit.analysis.reference import STUCK_RECORDING
from radkit.lab import run
from radkit.trace.events import fetcher, reactor
from tests.support.consumers import ask_perfetto, parse_mermaid
from tests.support.control import RECORDINGS
from tests.support.exports import eventful, exported

BOTH = pytest.mark.parametrize("format_name", ["perfetto", "chrome"])
QUERIES = {
    "errors": "select name, value from stats where value > 0 and severity in ('error', 'data_loss')",
    "open": "select name from slice where dur = -1 order by ts",
    "slices": "select name, count(*) as n from slice group by name",
    "flows": "select count(*) as n from flow",
    "processes": "select name from process where name is not null",
}


def load(trace, **more):
    answers = ask_perfetto(trace, **QUERIES, **more)
    assert answers["errors"] == []
    return answers | {"slices": dict(answers["slices"]), "open": [name for (name,) in answers["open"]]}


@BOTH
def test_the_processor_finds_every_turn_arrow_and_open_marker(format_name):
    events = eventful()
    found = load(
        exported(events, format_name, batch=7),
        leak="select a.string_value as why from slice s join args a using (arg_set_id) "
        "where s.name = 'marker leaked' and a.key like '%.reason'",
        counters="select t.name, max(c.value) as peak from counter c join counter_track t on t.id = track_id "
        "group by t.name",
        stages="select parent.name from slice s join slice parent on parent.id = s.parent_id "
        "where s.name = 'data'",
    )
    leaked, running = found["open"]
    assert leaked == "fetch notes from seed"
    assert running.startswith("fetch x;")
    assert found["leak"] == [("the marker leaked (proved): its worker's result was thrown away",)]
    assert found["slices"]["turn"] == sum(isinstance(event, reactor.TurnBegan) for event in events)
    assert found["slices"]["marker.moved"] == sum(isinstance(event, fetcher.MarkerMoved) for event in events)
    # The queued fetch, the running one, and the task of its worker.
    assert found["slices"]["unfinished"] == 3
    # Outbox, channel, worker, result and the end: twice in full, once to the result, once to the worker.
    assert found["flows"] == [(4 + 4 + 3 + 2,)]
    assert [name[:6] for (name,) in found["processes"]] == ["laptop"]
    peaks = {name.strip(): peak for name, peak in found["counters"]}
    assert peaks == {"active markers": 2, "queued fetches": 1, "reactor lag (ms)": 120}
    assert sorted(name.split()[0] for (name,) in found["stages"]) == ["fetch"] * 4


@BOTH
def test_a_slice_of_a_trace_still_shows_a_leak_from_before_it(format_name):
    events = eventful()
    found = load(exported(events, format_name, "repo=notes", since=events[-1].time - 10**6))
    assert found["open"] == ["fetch notes from seed"]
    assert found["slices"]["marker leaked"] == 1
    assert "turn" not in found["slices"]


@BOTH
@pytest.mark.parametrize(
    ("log", "open_markers"), [(STUCK_RECORDING / "node.log", 1), (RECORDINGS / "cut-fetcher.log", 0)]
)
def test_a_log_of_the_reference_loads(format_name, log, open_markers):
    assert len(load(exported(list(Trace.load(log)), format_name))["open"]) == open_markers


@BOTH
@pytest.mark.parametrize(("scenario", "fixed"), [("leak-1", False), ("leak-2", False), ("leak-2", True)])
def test_a_simulation_shows_its_leak_as_the_one_open_slice(format_name, scenario, fixed):
    found = load(exported(list(run(scenario, fixed=fixed).events), format_name))
    assert found["open"] == ([] if fixed else ["fetch notes from seed"])
    assert found["slices"].get("marker leaked", 0) == len(found["open"])


@BOTH
def test_a_fetch_between_real_nodes_loads(format_name, make_node, source):
    seed, laptop = make_node(alias="seed"), make_node(alias="laptop")
    laptop.fetch(seed.publish(source.path).rid, seed)
    found = load(exported(list(Trace.load(laptop, seed)), format_name))
    assert found["slices"].keys() >= {"fetch notes from seed", "serve", "turn", "io", "data"}
    assert len(found["processes"]) == 2


def test_a_track_has_a_name_that_is_learnt_only_later():
    found = load(
        exported(eventful(), "perfetto", batch=1), tracks="select name from track where name is not null"
    )
    markers = sorted(name[:13] for (name,) in found["tracks"] if name.startswith("marker:"))
    assert markers == ["marker: notes", r"marker: x;\nP"]


def test_otlp_passes_its_schema():
    document = json.loads(exported(eventful(), "otlp"))
    spans = [span for group in document["resourceSpans"] for span in group["scopeSpans"][0]["spans"]]
    # OTLP departs from protobuf's JSON in writing ids as hex, where the parser expects base64.
    for span in spans:
        for key, digits in (("traceId", 32), ("spanId", 16), ("parentSpanId", 16)):
            if key in span:
                assert re.fullmatch(f"[0-9a-f]{{{digits}}}", span[key])
                span[key] = base64.b64encode(bytes.fromhex(span[key])).decode()
    request = ParseDict(document, ExportTraceServiceRequest())

    parsed = [span for group in request.resource_spans for span in group.scope_spans[0].spans]
    by_id = {(span.trace_id, span.span_id): span for span in parsed}
    assert len(by_id) == len(spans)
    assert len({span.trace_id for span in parsed}) == 5
    for span in parsed:
        parent = by_id[span.trace_id, span.parent_span_id or span.span_id]
        times = [parent.start_time_unix_nano, span.start_time_unix_nano, span.end_time_unix_nano]
        assert 10**18 < times[0] <= times[1] <= times[2] <= parent.end_time_unix_nano


@pytest.mark.parametrize("fetch", [1, 2, 3, 4, 5])
def test_mermaid_takes_each_line_as_one_message(fetch):
    diagram = exported(eventful(), "mermaid", f"fetch={fetch}")
    parsed = parse_mermaid(diagram)
    assert [name.split()[0] for name in parsed["participants"]] == ["Service", "Wire", "Worker", "Peer"]
    assert len(parsed["messages"]) == len(diagram.splitlines()) - 5
    assert "<" not in json.dumps(parsed)


def test_the_consumers_do_refuse_what_is_wrong():
    with pytest.raises(RuntimeError, match="parseError"):
        parse_mermaid(b"sequenceDiagram\n    A->>B: x; y\n")
    overlapping = [{"ph": "X", "name": "n", "pid": 1, "tid": 1, "ts": ts, "dur": 5} for ts in (1, 3)]
    assert ask_perfetto(json.dumps({"traceEvents": overlapping}).encode(), errors=QUERIES["errors"])["errors"]
