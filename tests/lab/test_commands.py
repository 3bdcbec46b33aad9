"""`radkit lab`, as a user runs it."""

import json
import shlex

import pytest
from click.testing import CliRunner

from radkit.cli import main
from radkit.lab import SCENARIOS, VARIANTS


def radkit(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_list_names_every_scenario_and_variant():
    names = {line.split()[0] for line in radkit("lab", "list").stdout.splitlines() if line}
    assert names >= {*SCENARIOS, *VARIANTS}
    assert [one["name"] for one in json.loads(radkit("lab", "list", "--json").stdout)["scenarios"]] == [
        *SCENARIOS
    ]


@pytest.mark.parametrize("name", ["leak-1", "leak-2"])
def test_a_leak_exits_1_and_doctor_agrees(name, tmp_path):
    trace = tmp_path / "trace.jsonl"
    leaky = radkit("lab", "run", name, "--trace", trace)
    assert (leaky.exit_code, "marker-leak (proved)" in leaky.stdout) == (1, True)
    assert json.loads(radkit("doctor", trace, "--json").stdout)["findings"][0]["cause"] == name

    assert radkit("lab", "run", name, "--fixed", "--trace", trace).exit_code == 0
    assert radkit("doctor", trace).exit_code == 0


def test_explore_prints_a_command_that_replays_the_failure(tmp_path):
    found = radkit(
        "lab", "explore", "--variant", "drop-task", "--jobs", 1, "--pytest", tmp_path / "test_it.py"
    )
    (command,) = (line for line in found.stdout.splitlines() if "radkit lab replay" in line)
    replay = shlex.split(command)[1:]
    assert (found.exit_code, radkit(*replay).exit_code, radkit(*replay, "--fixed").exit_code) == (1, 1, 0)
    assert "sim.fill_channel(" in (tmp_path / "test_it.py").read_text()


def test_explore_reports_in_json():
    leaky = json.loads(radkit("lab", "explore", "--leaky", "--jobs", 1, "--json").stdout)
    (failure,) = leaky["failures"]
    assert (failure["check"], leaky["explored"]) == ("marker-leak", failure["seed"] + 1)

    clean = radkit("lab", "explore", "--seeds", 5, "--start", failure["seed"], "--json")
    assert (clean.exit_code, json.loads(clean.stdout)["explored"]) == (0, 5)


def test_twins_and_races_are_printed():
    assert "Its link is 'inbound' on leak-1" in radkit("lab", "run", "leak-1", "--twin").stdout
    assert "LEAKS (leak-2)" in radkit("lab", "races").stdout
    assert list(json.loads(radkit("lab", "races", "--variant", "leaky", "--json").stdout)["variants"]) == [
        "leaky"
    ]


@pytest.mark.parametrize(
    "arguments",
    [
        ["run", "leak"],
        ["run", "leak-1", "--variant", "x"],
        ["replay", "a>d"],
        ["explore", "--check", "x"],
        ["run", "leak-1", "--trace", "no-such-folder/trace"],
    ],
)
def test_a_wrong_name_or_path_is_a_usage_error_and_not_a_failed_check(arguments):
    result = radkit("lab", *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "Error: " in result.stderr
