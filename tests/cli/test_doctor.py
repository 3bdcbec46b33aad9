"""`radkit doctor` and `radkit explain`."""

import json
import subprocess
from pathlib import Path

import pytest

from radkit.node.options import Logging
from radkit.trace.file import Header, write_trace
from tests.cli.running import RADKIT, run
from tests.support.story import NOTES, SEED, busy, leak_two
from tests.support.traces import ForgetfulWire, leak

DATA = Path(__file__).parents[1] / "data"


@pytest.fixture
def saved(tmp_path):
    def save(events):
        write_trace(tmp_path / "trace.jsonl", Header(), events)
        return tmp_path / "trace.jsonl"

    return save


@pytest.mark.parametrize("form", ["human", "json"])
def test_radkits_own_log_is_not_taken_for_the_references(form, make_node, tmp_path):
    with (tmp_path / "seed.log").open("w") as log:
        make_node(log=Logging(log, "info", form)).stop()
    assert "is a log of radkit" in run("doctor", tmp_path / "seed.log", status=2).output


def test_a_folder_that_is_no_home_is_called_that(tmp_path):
    assert "not a node's home" in run("doctor", tmp_path, status=2).output


def test_a_healthy_trace_exits_0(saved):
    assert run("doctor", saved(busy(2).events)).output == "trace.jsonl: healthy: no findings\n"


def test_a_leak_exits_1_with_its_evidence_and_remedy(saved):
    path = saved(leak_two().events)
    result = run("doctor", path, "--json", status=1)
    finding = json.loads(result.stdout)["findings"][0]
    assert [finding[key] for key in ("check", "certainty", "rid", "peer")] == [
        "marker-leak",
        "proved",
        NOTES,
        SEED,
    ]
    assert finding["evidence"] in run("doctor", path, status=1).output
    assert finding["remedy"] in run("explain", path, "--repo", "notes").output


def test_a_healed_leak_is_listed_on_request_and_exits_0(saved):
    story = leak_two()
    story.connect().disconnect()
    result = run("doctor", saved(story.events), "--healed")
    assert "marker-leak (proved, healed)" in result.output


@pytest.mark.parametrize("events", [[], busy(2).events[20:]], ids=["no events", "a gap"])
def test_too_little_evidence_exits_2(saved, events):
    result = run("doctor", saved(events), status=2)
    assert "cannot tell" in result.output


@pytest.mark.parametrize("arguments", [[], ["no-such-file"], [DATA / "configs" / "minimal.json"]])
def test_a_source_that_cannot_be_read_exits_2(arguments):
    result = run("doctor", *arguments, "--json", status=2)
    assert json.loads(result.stdout)["findings"] == []
    assert result.stderr.startswith("Error: ")


@pytest.mark.parametrize(
    ("source", "certainty"), [("", "proved"), ("node.log", "proved"), ("debug.json", "likely")]
)
def test_the_recording_of_the_jammed_reference(source, certainty):
    result = run("doctor", DATA / "stuck" / source, "--json", status=1)
    finding = json.loads(result.stdout)["findings"][0]
    assert (finding["check"], finding["certainty"]) == ("marker-leak", certainty)


@pytest.mark.parametrize(
    ("file", "status", "words"),
    [
        ("stuck/node.log", 1, "marker-leak (proved)"),
        ("traces/version-1.jsonl", 1, "marker-leak (proved)"),
        ("configs/minimal.json", 2, "/dev/stdin: not a radkit trace"),
    ],
)
def test_a_source_may_come_through_a_pipe(file, status, words):
    command = [*RADKIT, "doctor", "-"]
    done = subprocess.run(command, input=(DATA / file).read_text(), capture_output=True, text=True)
    assert (done.returncode, words in done.stdout + done.stderr) == (status, True)


def test_a_log_that_is_not_there_is_not_passed_over(saved):
    result = run("doctor", saved(busy(1).events), "--log", "no-such.log", status=2)
    assert "no-such.log" in result.output


def test_a_remedy_for_another_home_says_how_to_reach_that_node(make_node, monkeypatch):
    home = make_node().home.path
    assert f"add `--home {home}`" in run("explain", home, "--repo", NOTES).output
    monkeypatch.setenv("RADKIT_HOME", str(home))
    assert "--home" not in run("explain", "--repo", NOTES).output


def test_the_running_node_is_the_default_source(make_node, source, monkeypatch):
    seed, laptop = make_node(), make_node(wire=ForgetfulWire)
    monkeypatch.setenv("RADKIT_HOME", str(laptop.home.path))
    run("doctor", status=0)
    rid = seed.publish(source.path).rid
    leak(laptop, rid, seed)
    run("doctor", status=1)
    (explanation,) = json.loads(run("explain", "--repo", str(rid)[:10], "--json").stdout)["explanations"]
    assert (explanation["cause"], explanation["up_to_date"]) == ("leaked-marker", False)
