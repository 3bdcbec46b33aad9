"""`radkit lab`, as a user runs it."""

import json
import shlex

import pytest

from radkit.lab import SCENARIOS, VARIANTS
from tests.cli.running import run


def lab(*arguments, status=0):
    return run("lab", *arguments, status=status).stdout


def test_list_names_every_scenario_and_variant():
    assert {line.split()[0] for line in lab("list").splitlines() if line} >= {*SCENARIOS, *VARIANTS}
    assert [one["name"] for one in json.loads(lab("list", "--json"))["scenarios"]] == [*SCENARIOS]


@pytest.mark.parametrize("name", ["leak-1", "leak-2"])
def test_a_leak_exits_1_and_doctor_agrees(name, tmp_path):
    trace = tmp_path / "trace.jsonl"
    assert "marker-leak (proved)" in lab("run", name, "--trace", trace, status=1)
    assert json.loads(run("doctor", trace, "--json", status=1).stdout)["findings"][0]["cause"] == name

    lab("run", name, "--fixed", "--trace", trace)
    run("doctor", trace)


def test_explore_prints_a_command_that_replays_the_failure(tmp_path):
    test = tmp_path / "test_it.py"
    found = lab("explore", "--variant", "drop-task", "--jobs", 1, "--pytest", test, status=1)
    (command,) = (line for line in found.splitlines() if "radkit lab replay" in line)
    replay = shlex.split(command)[1:]
    run(*replay, status=1)
    run(*replay, "--fixed")
    assert "sim.fill_channel(" in test.read_text()


def test_explore_reports_in_json():
    leaky = json.loads(lab("explore", "--leaky", "--jobs", 1, "--json", status=1))
    (failure,) = leaky["failures"]
    assert (failure["check"], leaky["explored"]) == ("marker-leak", failure["seed"] + 1)
    assert json.loads(lab("explore", "--seeds", 5, "--start", failure["seed"], "--json"))["explored"] == 5


def test_twins_and_races_are_printed():
    assert "Its link is 'inbound' on leak-1" in lab("run", "leak-1", "--twin", status=1)
    assert "LEAKS (leak-2)" in lab("races")
    assert list(json.loads(lab("races", "--variant", "leaky", "--json"))["variants"]) == ["leaky"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["run", "leak"],
        ["run", "leak-1", "--variant", "x"],
        ["replay", "a>d"],
        ["explore", "--check", "x"],
        ["run", "leak-1", "--trace", "no-such-folder/trace"],
        ["run", "clean-fetch", "--trace", "x" * 300],
        ["run", "clean-fetch", "--trace", "-"],
    ],
)
def test_a_wrong_name_or_path_is_a_usage_error_and_not_a_failed_check(arguments):
    result = run("lab", *arguments, status=2)
    assert (result.stdout, "Error: " in result.stderr) == ("", True)
