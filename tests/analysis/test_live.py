"""The analysis of real nodes, through their control sockets."""

import pytest

from radkit.analysis import History, Trace, open_source
from radkit.analysis.views.onion import hops
from radkit.protocol.ids import Oid, RefsAt
from radkit.protocol.policy import Seeding
from radkit.protocol.service.commands import SetSeeding
from radkit.protocol.wire.messages import NodeAnnouncement, RefsAnnouncement
from radkit.protocol.worker import FetchError
from tests.support.peer import Peer, now_ms
from tests.support.repos import Source, git, load_fixture, signer_named
from tests.support.traces import ForgetfulWire, ask_to_fetch, leak, stalled_fetch


def pull_until(history, condition):
    while not condition():
        history.pull(wait=0.05)


def cause(node, rid):
    node.peers()  # Let the turn end in which the awaited event happened.
    return Trace.load(node.home).explain(rid).cause


def cause_at(node, rid, event):
    """The node goes on to retry, so ask about the moment itself."""
    return Trace(node.bus.since(0)[: event.seq]).explain(rid).cause


@pytest.fixture
def pair(make_node, source):
    """A laptop that has the seed's repository and is connected to it."""
    seed, laptop = make_node(alias="seed"), make_node(alias="laptop")
    rid = seed.publish(source.path).rid
    laptop.fetch(rid, seed)
    return laptop, seed, rid


def test_a_real_fetch_has_every_hop_and_a_cause_that_crosses_threads(pair):
    laptop, _, rid = pair
    trace = Trace.load(laptop.home)
    fetch = next(iter(trace.model.nodes[str(laptop.nid)].ended.values()))
    assert {hop.state for hop in hops(fetch)} == {"done"}
    chain = trace.why(trace.filter("event=service.fetched")[0])
    assert chain.complete
    assert chain.steps[0].event.name == "reactor.turn"
    assert len({step.event.thread for step in chain.steps}) > 1
    assert trace.findings() == []
    assert cause(laptop, rid) == "up-to-date"


def test_a_loaded_trace_lets_go_of_its_node(make_node):
    trace = Trace.load(make_node().home)
    assert trace.history.source.ended
    assert trace.counts()["node.started"] == 1


def test_the_history_goes_on_across_a_restart(make_node, short_path, source):
    seed, first = make_node(), make_node(short_path / "home", wire=ForgetfulWire)
    leak(first, seed.publish(source.path).rid, seed)
    with History(open_source(first.home)).catch_up() as history:
        assert [finding.cause for finding in history.findings()] == ["leak-2"]
        first.stop()
        pull_until(history, lambda: history.source.status)
        assert history.source.now() is None
        make_node(short_path / "home")
        pull_until(history, history.source.now)
        events = list(history)
        assert [event.name for event in events].count("node.started") == 2
        restart = [event.name for event in events].index("node.started", 1)
        assert events[restart].time > events[restart - 1].time
        assert history.findings() == []
        assert [finding.healed for finding in history.findings(healed=True)] == [True]


def test_not_seeded_and_blocked(pair):
    laptop, _, rid = pair
    laptop.unseed(rid)
    assert cause(laptop, rid) == "not-seeded"
    laptop.engine.handle.ask(SetSeeding(rid, Seeding("block")))
    assert cause(laptop, rid) == "blocked"


def test_refused(pair):
    laptop, seed, rid = pair
    seed.unseed(rid)
    with pytest.raises(FetchError):
        laptop.fetch(rid, seed)
    assert cause_at(laptop, rid, laptop.wait_for("service.fetch-failed")) == "refused"


def test_in_progress_queued_and_then_reset(make_node, source, tmp_path):
    seed, laptop = make_node(), make_node()
    docs = Source(tmp_path / "docs")
    docs.commit({"index": "docs\n"})
    other = seed.publish(docs.path).rid
    with stalled_fetch(laptop, seed, source) as rid:
        ask_to_fetch(laptop, other, seed)
        assert (cause(laptop, rid), cause(laptop, other)) == ("in-progress", "queued")
    laptop.wait_for("service.fetch-failed", rid=rid)
    assert cause(laptop, rid) == "reset"


def test_timed_out(make_node, source):
    seed, laptop = make_node(), make_node(config={"limits": {"fetchTimeout": 1}})
    with stalled_fetch(laptop, seed, source) as rid:
        assert cause_at(laptop, rid, laptop.wait_for("service.fetch-failed")) == "timed-out"


def announce(peer, rid, announcer, timestamp=None):
    """Through a scripted peer, `announcer` announces refs in its own namespace."""
    refs = [RefsAt(announcer.nid, Oid(bytes([7]) * 20))]
    peer.send(NodeAnnouncement.signed(announcer, timestamp=now_ms(), alias="mirror"))
    peer.send(RefsAnnouncement.signed(announcer, rid=rid, refs=refs, timestamp=timestamp or now_ms()))
    peer.sync()


def test_announcements_that_lead_to_no_fetch(pair):
    laptop, _, rid = pair
    with Peer.dial(laptop.address) as peer:
        announce(peer, rid, signer_named("far away"))
        explanation = Trace.load(laptop.home).explain("notes")
        assert explanation.cause == "not-connected"
        assert "mirror" in explanation.summary

        laptop.block(signer_named("blocked").nid)
        announce(peer, rid, signer_named("blocked"))
        assert cause(laptop, rid) == "peer-blocked"

        laptop.seed(rid, "followed")
        announce(peer, rid, peer.signer)
        assert cause(laptop, rid) == "out-of-scope"


def test_an_announcement_from_a_clock_that_went_back(pair):
    laptop, _, rid = pair
    held = [RefsAt(*entry) for entry in laptop.storage.inspect(rid).sigrefs.items()]
    with Peer.dial(laptop.address) as peer:
        peer.introduce()
        peer.send(RefsAnnouncement.signed(peer.signer, rid=rid, refs=held, timestamp=now_ms()))
        peer.sync()
        assert cause(laptop, rid) == "up-to-date"
        announce(peer, rid, peer.signer, timestamp=now_ms() - 60_000)
        assert cause(laptop, rid) == "stale"


def test_failed_validation(make_node, source):
    seed, laptop = make_node(), make_node()
    rid = seed.publish(source.path).rid
    namespace = f"refs/namespaces/{seed.nid}/refs"
    git(seed.storage.path / rid.bare, "update-ref", f"{namespace}/rad/sigrefs", f"{namespace}/heads/main")
    with pytest.raises(FetchError):
        laptop.fetch(rid, seed)
    assert cause_at(laptop, rid, laptop.wait_for("service.fetch-failed")) == "failed-validation"


def test_private(make_node, short_path):
    home = make_node(short_path / "home")
    home.stop()
    rid = load_fixture(home.storage, "private")
    assert cause(make_node(short_path / "home"), rid) == "private"
