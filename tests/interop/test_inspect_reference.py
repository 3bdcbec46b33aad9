"""`radkit doctor` and the reference sources against a real radicle-node."""

import json
import subprocess
import sys

import pytest

from radkit.analysis.explain import explain
from radkit.analysis.history import History
from radkit.analysis.reference import LogSource, ReferenceSource
from radkit.lab.relay import Relay
from tests.support.jam import jammed, publish_large, stall_fetch
from tests.support.reference import Network, wait_until

DEBUG = ("--log-level", "debug")


@pytest.fixture
def pair():
    """A stopped laptop, and a running seed that has a large repository."""
    with Network() as network:
        seed = network.add("seed")
        rid = publish_large(seed)
        yield network.add("laptop"), seed.start("reference"), rid


def doctor(target):
    command = [sys.executable, "-m", "radkit", "doctor", str(target), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)["findings"]


def leaks(findings):
    return [(f["certainty"], f["rid"], f["peer"]) for f in findings if f["check"] == "marker-leak"]


def keep_log_in_home(host):
    """Where `rad node start` puts it."""
    (host.home / "node" / "node.log").symlink_to(host.log_path)


def watch_until(history, condition):
    return wait_until(lambda: history.pull() >= 0 and condition())


def names_of_events(history):
    return [event.name for event in history]


def test_a_jammed_node_is_diagnosed_from_each_kind_of_evidence(pair):
    laptop, seed, rid = pair
    with jammed(laptop, seed, rid, "reference", *DEBUG):
        status, findings = doctor(laptop.home)
        assert (status, leaks(findings)) == (1, [("likely", rid, seed.nid)])
        assert "seed" in findings[0]["summary"]
        assert "Restart" in findings[0]["remedy"]

        keep_log_in_home(laptop)
        for target in (laptop.home, laptop.log_path):
            status, findings = doctor(target)
            assert (status, leaks(findings)) == (1, [("proved", rid, seed.nid)])

        # The remedy that is not a restart does clear it, and a viewer sees that happen.
        with History(ReferenceSource(laptop.home)).catch_up() as history:
            seed.connect(laptop)
            wait_until(lambda: "(Inbound)" in laptop.log().rpartition("ignoring fetch result")[2])
            laptop.client.disconnect(seed.nid)
            watch_until(history, lambda: history.model.nodes[laptop.nid].healed)
        assert leaks(doctor(laptop.home)[1]) == []


def test_a_log_at_the_default_level_adds_the_true_direction_but_no_proof(pair):
    laptop, seed, rid = pair
    keep_log_in_home(laptop)
    with jammed(laptop, seed, rid, "reference", "--log-level", "info"):
        status, findings = doctor(laptop.home)
    assert (status, leaks(findings)) == (1, [("likely", rid, seed.nid)])
    assert [finding["cause"] for finding in findings if finding["check"] == "session-mismatch"] == [
        "direction"
    ]


def test_the_log_of_an_earlier_jammed_run_is_not_held_against_the_node(pair):
    laptop, seed, rid = pair
    with jammed(laptop, seed, rid, "reference", *DEBUG, "--log-logger", "structured"):
        wait_until(lambda: "ignoring fetch result" in laptop.log())
        laptop.kill()
    old_log = laptop.log_path.rename(laptop.home / "node" / "node.log")
    laptop.configure(connect=[]).start("reference")
    assert leaks(doctor(old_log)[1]) == [("proved", rid, seed.nid)]
    assert doctor(laptop.home) == (0, [])


@pytest.mark.parametrize("with_log", [False, True], ids=["socket", "log"])
def test_a_stalled_or_slow_transfer_is_no_leak(pair, with_log):
    laptop, seed, rid = pair
    laptop.start("reference", *DEBUG)
    if with_log:
        keep_log_in_home(laptop)
    with Relay(seed.port) as relay:
        laptop.connect(seed, port=relay.port)
        stall_fetch(laptop, seed, relay, rid)
        assert leaks(doctor(laptop.home)[1]) == []

        with History(ReferenceSource(laptop.home)).catch_up() as history:
            node = history.model.nodes[laptop.nid]
            assert node.marker(rid).peer == seed.nid
            relay.resume()
            relay.trickle(200_000)
            watch_until(history, lambda: "service.fetched" in names_of_events(history))
            assert "worker.progress" in names_of_events(history)
            assert "observer.unheld" not in names_of_events(history)
            assert (history.findings(), node.active) == ([], {})
            watch_until(history, lambda: history.names.title(rid) == "notes")


def test_failures_get_their_true_names(pair):
    laptop, seed, rid = pair
    laptop.start("reference", *DEBUG)

    def cause():
        with History(LogSource(laptop.log_path)).catch_up() as history:
            return history.model.nodes[laptop.nid].repositories[rid].news[seed.nid].reason

    def fetch_fails_with(kind):
        laptop.client.fetch(rid, seed.nid, timeout=1.5)
        wait_until(lambda: cause() == kind, 5, f"{kind} in:\n{laptop.log()[-1500:]}")

    with Relay(seed.port) as relay:
        laptop.client.seed(rid)
        fetch_fails_with("not-connected")

        seed.client.unseed(rid)  # Or the laptop would clone it as soon as they are connected.
        laptop.connect(seed, port=relay.port)
        fetch_fails_with("refused")

        seed.client.seed(rid)
        laptop.client.fetch(rid, seed.nid)
        seed.commit(
            "notes",
            seed.storage(rid).name.encode() + bytes(reversed((seed.folder / "notes/noise").read_bytes())),
        )
        relay.stall(after=50_000)
        seed.push("notes")
        fetch_fails_with("timeout")


def test_a_viewer_outlives_a_restart_and_explains_from_the_socket(pair):
    laptop, seed, rid = pair
    laptop.start("reference").connect(seed)
    with History(ReferenceSource(laptop.home)).catch_up() as history:
        assert history.model.nodes[laptop.nid].sessions[seed.nid].state == "connected"
        [explanation] = explain(history.model, rid)
        assert explanation.cause == "not-seeded"

        laptop.stop()
        watch_until(history, lambda: "gone" in history.source.status)
        laptop.start("reference")
        watch_until(history, lambda: names_of_events(history).count("node.started") == 2)
        assert history.model.nodes[laptop.nid].sessions == {}
        assert history.source.status == ""
