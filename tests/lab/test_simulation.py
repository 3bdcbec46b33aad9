"""Each fault does to the nodes what its name says."""

import pytest

from radkit.lab import LabError, Simulation
from radkit.lab.simulator.disk import repo_id
from radkit.protocol.service.commands import ConnectError
from radkit.protocol.worker import Fetched
from radkit.trace.events.service import Announced
from radkit.trace.events.wire import ConflictSettled, TeardownBegan


@pytest.fixture
def sim():
    sim = Simulation()
    sim.node("laptop", connect="seed", seeds="notes")
    sim.node("seed")
    sim.publish("seed", "notes")
    sim.run(1)
    return sim


def closings(sim):
    return [event.kind for event in sim.trace().filter(TeardownBegan)]


def test_a_commit_travels_along_a_chain_on_announcements_alone(sim):
    sim.node("mirror", connect="laptop", seeds="notes")
    sim.run(1)
    sim.publish("seed", "notes")
    sim.run(1)
    assert sim["mirror"].disk.copies[repo_id("notes")].versions == {sim["seed"].nid: 2}
    assert sim.findings() == []


@pytest.mark.parametrize(("fault", "kind"), [("reset", "reset"), ("close", "eof")])
def test_both_ends_see_a_link_end(sim, fault, kind):
    getattr(sim, fault)("laptop", "seed")
    sim.run(1)
    assert closings(sim) == [kind, kind]


def test_a_delay_slows_each_trip(sim):
    sim.delay("laptop", "seed", 400)
    call, began = sim.fetch("laptop", "seed", "notes"), sim.now
    sim.run(lambda: call.answers)
    assert 0.8 < sim.now - began < 0.9


def test_a_stall_loses_nothing(sim):
    sim.stall("laptop", "seed")
    call = sim.fetch("laptop", "seed", "notes")
    sim.run(20)
    assert call.answers == []
    sim.mend("laptop", "seed")
    sim.run(1)
    assert isinstance(call.answers[0], Fetched)


def test_a_partition_times_out_the_fetch_and_then_the_peer(sim):
    sim.partition("laptop", "seed")
    call = sim.fetch("laptop", "seed", "notes")
    sim.run(200)
    assert [answer.kind for answer in call.answers] == ["timeout"]
    assert closings(sim)[:2] == ["stale", "stale"]
    dial = sim.dial("seed", "laptop")
    sim.run(1)
    assert isinstance(dial.answers[0], ConnectError)


def test_crossed_dials_leave_one_connection(sim):
    sim.cross_dials("laptop", "seed")
    sim.run(1)
    assert sim.trace().filter(ConflictSettled)
    links = [one.link for node in sim.nodes.values() for one in node.wire.connections.values()]
    assert sorted(links) == ["inbound", "outbound"]


def test_a_restart_keeps_only_what_was_saved(sim):
    sim.publish("seed", "site")
    sim.run(0.1)  # The laptop hears of it, but saves only after a quarter of a second.
    routes = lambda: set(sim["laptop"].service.context.routing.of(sim["seed"].nid))  # noqa: E731
    assert routes() == {repo_id("notes"), repo_id("site")}
    sim.restart("laptop")
    assert routes() == {repo_id("notes")}


def test_a_full_channel_fails_the_fetch(sim):
    sim.fill_channel("laptop")
    call = sim.fetch("laptop", "seed", "notes")
    sim.run(0.1)
    assert [answer.kind for answer in call.answers] == ["queue-full"]


def test_a_clock_far_ahead_gets_a_node_dropped(sim):
    sim.jump_clock("seed", 90)
    sim.publish("seed", "notes")
    sim.run(1)
    first, *_, last = sim.trace().filter(Announced)
    assert (last.timestamp - first.timestamp) // 60_000 == 90
    assert closings(sim)[0] == "misbehaviour"


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda sim: sim.reset("laptop", "sead"), "no node named 'sead'; there are: laptop, seed"),
        (lambda sim: sim.stall("seed", "seed"), "to itself"),
        (lambda sim: sim.node("seed"), "already a node"),
        (lambda sim: sim.run(-1), "cannot let -1 seconds pass"),
        (lambda sim: sim.run("marker.lost"), "no event named 'marker.lost'"),
        (lambda sim: sim.run("marker.set", patience=10), r"waited 10 simulated seconds for marker\.set"),
    ],
)
def test_a_mistake_is_named(sim, mistake, message):
    with pytest.raises(LabError, match=message):
        mistake(sim)
