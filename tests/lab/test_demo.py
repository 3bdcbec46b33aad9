"""The demo, on real sockets."""

import os
import subprocess
import sys

import pytest

from radkit.analysis import Trace, findings, open_source
from radkit.lab import DemoNetwork, DemoProcess, LabError
from radkit.lab.demo import stories
from radkit.trace.events.fetcher import MarkerCleared
from radkit.trace.model import fold
from radkit.trace.state import Model


def demo(folder, *options):
    """With no program to be found, and a temporary folder of its own."""
    environment = os.environ | {"PATH": "", "TMPDIR": str(folder)}
    command = [sys.executable, "-m", "radkit", "demo", *map(str, options)]
    done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert (done.returncode, done.stderr, list(folder.iterdir())) == (0, "", [])
    assert done.stdout.splitlines()[-1].startswith("Verified")
    return done.stdout


def test_it_narrates_a_sync_and_leaves_nothing_behind(short_path):
    journey = "set -> outbox -> reactor -> channel -> worker -> result -> reactor -> cleared by fetched"
    assert demo(short_path).count(journey) == 4


@pytest.mark.parametrize("name", ["leak-1", "leak-2"])
def test_it_stages_a_leak_and_its_remedy(name, short_path, tmp_path):
    assert "marker-leak (proved)" in demo(short_path, "--scenario", name, "--trace", tmp_path / "demo.jsonl")
    found = Trace.load(tmp_path / "demo.jsonl").findings(healed=True)
    (leak,) = (finding for finding in found if finding.check == "marker-leak")
    assert (leak.cause, leak.healed) == (name, True)


def test_the_same_steps_leave_the_real_node_clean(short_path):
    assert "marker-leak" not in demo(short_path, "--scenario", "leak-2", "--fixed")


def test_the_watched_story_also_cuts_a_fetch(monkeypatch):
    monkeypatch.setattr(stories, "TRICKLE_BYTES_PER_SECOND", 10**8)
    monkeypatch.setattr(stories, "WATCHED_ROUNDS", 2)
    with DemoNetwork() as network:
        assert list(stories.sync(network, watching=True))[-1].startswith("Verified")
        assert "cancel" in [event.by for event in network.trace().filter(MarkerCleared)]


def test_a_copy_that_is_behind_is_not_verified():
    with DemoNetwork() as network:
        network.publish(network.laptop)
        network.seed.fetch(network.rid, network.laptop)
        network.seed.disconnect(network.laptop)
        network.project.commit()
        with pytest.raises(LabError, match="files that seed has differ"):
            network.verify(network.seed, network.laptop)
        network.publish(network.laptop)
        with pytest.raises(LabError, match="signed refs of seed differ"):
            network.verify(network.seed, network.laptop)


def test_another_process_can_watch_the_leak_which_stays():
    with DemoProcess("leak-2", pause=0) as running, open_source(*running.homes) as source:
        model = Model()
        while "marker-leak" not in [finding.check for finding in findings(model)]:
            fold(source.read(timeout=1), model)
            assert "stops here" not in running.narration()
    assert not running.homes[0].parent.exists()
