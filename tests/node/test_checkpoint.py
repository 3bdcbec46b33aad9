"""What a node sees of itself has to agree with what its events add up to."""

from types import SimpleNamespace

import pytest

from radkit.analysis import Trace, findings
from radkit.lab import SCENARIOS, Run
from radkit.node.checkpoint import checkpoint
from radkit.trace.model import fold
from tests.support.repos import Source
from tests.support.traces import ForgetfulWire, ask_to_fetch, leak, stalled_fetch


def present(state):
    """The part of a node's state that does not depend on having seen its past."""

    def rows(table, *names):
        return {key: tuple(getattr(row, name) for name in names) for key, row in table.items()}

    wanted = {rid: row for rid, row in state.repositories.items() if row.stored or row.policy}
    return {
        "node": (state.alias, state.agent, state.pool_size, state.listening, state.turn),
        "policies": (state.default_seeding, state.default_scope, state.following),
        "sessions": rows(state.sessions, "state", "link", "address", "conn", "persistent"),
        "connections": rows(state.connections, "peer", "link", "address", "state", "received"),
        "streams": {
            conn: rows(c.streams, "role", "fetch", "received") for conn, c in state.connections.items()
        },
        "active": rows(state.active, "rid", "peer", "holder", "refs", "timeout_ms"),
        "queued": rows(state.queued, "rid", "peer", "behind", "queue_reason"),
        "waiters": rows(state.waiters, "fetch", "rid", "peer"),
        "repositories": rows(wanted, "title", "stored", "public", "namespaces", "policy", "scope"),
    }


def beginnings(state):
    return (
        [fetch.started_at for fetch in state.active.values()],
        [fetch.queued_at for fetch in state.queued.values()],
        sorted(waiter.time for waiter in state.waiters.values()),
    )


def agreed_state(node):
    taken = node.checkpoint()
    folded = fold(node.bus.since(0)[: taken.seq]).nodes[taken.node]
    seen = taken.model.nodes[taken.node]
    assert present(seen) == present(folded)
    assert folded.aliases.items() <= seen.aliases.items()
    return seen


def test_at_rest_after_a_fetch(make_node, source):
    seed, laptop = make_node(alias="seed"), make_node(alias="laptop")
    rid = seed.publish(source.path).rid
    laptop.follow(seed)
    laptop.fetch(rid, seed)
    seen = agreed_state(laptop)
    assert seen.repositories[str(rid)].title == "notes"
    assert seen.aliases[str(seed.nid)] == "seed"
    assert findings(laptop.checkpoint().model) == []


def test_with_a_fetch_stalled_and_another_queued(make_node, source, tmp_path):
    seed, laptop = make_node(), make_node()
    docs = Source(tmp_path / "docs")
    docs.commit({"index": "docs\n"})
    other = seed.publish(docs.path).rid
    with stalled_fetch(laptop, seed, source):
        ask_to_fetch(laptop, other, seed)
        laptop.wait_for("fetcher.waiter-added", rid=other)
        seen = agreed_state(laptop)
        assert [fetch.holder for fetch in seen.active.values()] == ["worker"]
        assert str(other) in [fetch.rid for fetch in seen.queued.values()]
        assert len(seen.waiters) == 2
        assert beginnings(seen) == beginnings(fold(laptop.bus.since(0)).nodes[seen.id])
        assert findings(laptop.checkpoint().model) == []


def test_a_marker_on_its_way_round_is_never_taken_for_leaked(make_node, source):
    seed, laptop = make_node(), make_node()
    rid = seed.publish(source.path).rid
    laptop.connect(seed)
    holders = []
    for _ in range(20):
        ask_to_fetch(laptop, rid, seed)
        while markers := laptop.checkpoint().model.nodes[str(laptop.nid)].active:
            holders += [fetch.holder for fetch in markers.values()]
            assert "nobody" not in holders
    assert "worker" in holders


def test_a_leak_is_seen_after_its_events_have_left_the_ring(make_node, source):
    seed, laptop = make_node(), make_node(wire=ForgetfulWire, ring=1000)
    rid = seed.publish(source.path).rid
    leak(laptop, rid, seed)
    assert [(found.certainty, found.cause) for found in Trace.load(laptop).findings()] == [
        ("proved", "leak-2")
    ]
    for _ in range(500):
        laptop.peers()
    trace = Trace.load(laptop)
    assert not trace.filter("event=marker.*")
    assert [(found.check, found.certainty, found.rid) for found in trace.findings()] == [
        ("marker-leak", "proved", str(rid))
    ]


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_after_every_turn_of_a_simulation(scenario):
    run = Run(scenario)
    for _ in run:
        for node in run.simulation.nodes.values():
            folded = run.simulation.model.nodes[str(node.nid)]
            clock = SimpleNamespace(node=folded.id, seq=folded.seq, turn=folded.turn, now=lambda: 0)
            seen = checkpoint(node.wire, clock, node.controller).model.nodes[folded.id]
            assert present(seen) == present(folded)
