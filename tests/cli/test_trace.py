import gzip
import json
import signal
import subprocess

import pytest

from radkit.analysis import Trace
from radkit.analysis.reference import STUCK_RECORDING
from radkit.analysis.views.panes import PANES
from radkit.trace.file import Header, write_trace
from tests.cli.running import RADKIT, run
from tests.support.exports import eventful

ORIGIN = 1_800_000_000 * 10**9  # 2027-01-15T08:00:00Z


@pytest.fixture
def recording(tmp_path):
    path = tmp_path / "laptop.jsonl"
    write_trace(path, Header(origin_ns=ORIGIN), eventful())
    return path


def trace(*arguments, status=0):
    return run("trace", *arguments, status=status)


def markers_set(recording, *options):
    lines = trace("show", recording, "--json", "--filter", "event=marker.set", *options).stdout.splitlines()
    return [json.loads(line)["fetch"] for line in lines]


def test_show_prints_words_with_names_and_no_escapes(recording):
    output = trace("show", recording).stdout
    assert "fetch 1 of notes from seed started" in output
    assert len(output.splitlines()) == len(eventful())
    assert output.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], [1, 2, 3, 5]),
        (["--since", "1s"], [3, 5]),
        (["--since", "1s", "--until", "1.5s"], [3]),
        (["--since", "-500ms"], [5]),
        (["--until", "2027-01-15T09:00:00.5+01:00"], [1, 2]),
        (["--head", "1"], [1]),
        (["--tail", "2"], [3, 5]),
        (["--tail", "9" * 30], [1, 2, 3, 5]),
    ],
)
def test_show_takes_a_range(recording, options, expected):
    assert markers_set(recording, *options) == expected


def test_a_name_finds_the_events_from_before_it_was_known(recording):
    assert len(trace("show", recording, "--filter", "event=marker.set repo~img").stdout.splitlines()) == 2


@pytest.mark.parametrize("pane", PANES)
def test_every_pane_comes_as_json_and_as_a_table(recording, pane):
    rows = json.loads(trace("show", recording, "--pane", pane, "--json").stdout)
    table = trace("show", recording, "--pane", pane).stdout
    assert len(table.splitlines()) == len(rows) + 1
    assert rows or pane == "waiters"


def test_a_pane_is_filtered_by_its_own_fields_at_any_moment(recording):
    def states(*options):
        return [
            row["state"]
            for row in json.loads(trace("show", recording, "--pane=fetches", "--json", *options).stdout)
        ]

    assert states("--filter", "age>500ms") == ["leaked"]
    assert states("--until", "500ms") == ["timeout", "success"]


def test_stats_counts_what_the_filter_leaves(recording):
    figures = json.loads(trace("stats", recording, "--json", "--filter", "repo=notes").stdout)
    assert (figures["by_event"]["marker.set"], figures["outcomes"]) == (2, {"success": 1})
    assert figures["markers"]["count"] == 1
    assert "1 success, 1 timeout, 1 reset" in trace("stats", recording).stdout


@pytest.mark.parametrize("cut", [["--since", "1.5s"], ["--filter", "layer=wire"]])
def test_a_recorded_part_keeps_the_findings_of_the_whole(recording, tmp_path, cut):
    part = tmp_path / "part.jsonl.gz"
    trace("record", recording, "-o", part, *cut)
    assert len(Trace.load(part)) < len(eventful()) / 2
    assert Trace.load(part).findings() == Trace.load(recording).findings() != []


def test_a_reference_log_becomes_a_trace(tmp_path):
    trace("record", STUCK_RECORDING / "node.log", "-o", tmp_path / "stuck.jsonl")
    assert [finding.certainty for finding in Trace.load(tmp_path / "stuck.jsonl").findings()] == ["proved"]


def test_export_tells_the_format_from_the_name(recording, tmp_path):
    trace("export", recording, "-o", tmp_path / "a.otlp.json.gz")
    assert json.loads(gzip.decompress((tmp_path / "a.otlp.json.gz").read_bytes()))["resourceSpans"]
    assert trace("export", recording, "--format", "mermaid").stdout.startswith("sequenceDiagram")


def test_no_file_is_lost(recording, tmp_path):
    before, kept = recording.read_bytes(), tmp_path / "kept.mmd"
    kept.write_text("mine")
    assert "is a source" in trace("export", recording, "--format=chrome", "-o", recording, status=2).stderr
    assert "is a source" in trace("record", recording, "-o", recording, "--force", status=2).stderr
    assert "--force" in trace("record", recording, "-o", kept, status=1).stderr
    for output in (kept, tmp_path / "new.mmd"):
        assert (
            "there is none" in trace("export", recording, "-o", output, "--filter=fetch=9", status=1).stderr
        )
    assert (recording.read_bytes(), kept.read_text()) == (before, "mine")
    assert sorted(tmp_path.iterdir()) == [kept, recording]


def test_the_log_is_a_source_too(recording, tmp_path):
    log = tmp_path / "node.log"
    log.write_text("mine")
    refusal = trace("export", recording, "--log", log, "--format=chrome", "-o", log, status=2)
    assert ("is a source" in refusal.stderr, log.read_text()) == (True, "mine")


def test_a_dash_means_standard_output_even_beside_a_file_of_that_name(recording, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "-").touch()
    assert '"marker.set"' in trace("record", recording, "-o", "-").stdout


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["show", "--filter", "peeer=x"], 1, "did you mean 'peer'"),
        (["stats", "--since", "5"], 2, "is not a time"),
        (["stats", "--since", "2s", "--until", "1s"], 1, "ends before it begins"),
        (["export"], 2, "--format"),
    ],
)
def test_a_mistake_is_named(recording, arguments, status, words):
    assert words in trace(*arguments, recording, status=status).stderr


def start(*arguments):
    command = [*RADKIT, "trace", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_a_running_node_is_recorded_and_followed(make_node, short_path, source):
    seed, laptop = make_node(alias="seed"), make_node(short_path / "laptop", alias="laptop")
    rid, file = seed.publish(source.path).rid, short_path / "live.jsonl.gz"
    with (
        start("record", short_path / "laptop", "-o", file) as recorder,
        start("show", short_path / "laptop", "-f", "--head=1", "--filter=event=service.fetched") as follower,
    ):
        try:
            assert "Recording" in recorder.stderr.readline()
            laptop.fetch(rid, seed)
            assert " from seed" in follower.communicate(timeout=60)[0]
        finally:
            follower.kill()
            recorder.send_signal(signal.SIGTERM)
        assert "Saved" in recorder.communicate(timeout=60)[1]
    assert recorder.returncode == 0
    assert Trace.load(file).counts()["service.fetched"] == 1
