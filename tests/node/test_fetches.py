"""Fetches between real nodes, when links, peers and workers go wrong."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from radkit import ConnectError, FetchError
from radkit.lab.relay import Relay
from radkit.node import stream
from radkit.node.worker import GitWork
from radkit.protocol.signing import Signer
from radkit.protocol.wire.frames import ControlFrame, GitFrame
from tests.support.peer import Peer
from tests.support.repos import Source, fsck

MID_PACK = 100_000


@pytest.fixture
def pool():
    with ThreadPoolExecutor(4) as pool:
        yield pool


def publish(node, folder, size=0):
    source = Source(folder)
    source.commit({"data": random.Random(0).randbytes(size).hex() + folder.name})
    return node.publish(folder).rid


@pytest.fixture
def origin(make_node, tmp_path):
    """A node with a repository of 300 kB, behind a relay."""
    node = make_node()
    node.rid = publish(node, tmp_path / "assets", 300_000)
    with Relay(node.address.address.port) as node.relay:
        node.relayed = f"{node.nid}@127.0.0.1:{node.relay.port}"
        yield node


def begin_stalled_fetch(pool, node, origin, **options):
    node.seed(origin.rid)
    origin.relay.stall(after=MID_PACK)
    fetch = pool.submit(node.fetch, origin.rid, origin.nid, **options)
    origin.relay.wait_stalled()
    return fetch


def failure(fetch):
    with pytest.raises(FetchError) as raised:
        fetch.result(30)
    return raised.value


def named(node, name):
    return [event for event in node.bus.since() if event.name == name]


def test_a_marker_passes_through_every_holder_and_each_step_has_its_cause(make_node, origin):
    node = make_node()
    node.fetch(origin.rid, origin)
    assert [event.to for event in named(node, "marker.moved")] == [
        *("outbox", "reactor", "channel", "worker", "result", "reactor")
    ]
    by_seq = {event.seq: event for event in node.bus.since()}
    chain = named(node, "marker.cleared")
    while chain[-1].cause:
        chain.append(by_seq[chain[-1].cause])
    assert {"worker.started", "marker.set", "service.command"} <= {event.name for event in chain}


def test_a_reset_in_mid_pack_fails_the_caller_and_leaves_no_marker(make_node, origin, pool):
    node = make_node()
    node.connect(origin.relayed)
    fetch = begin_stalled_fetch(pool, node, origin)
    origin.relay.reset()
    assert failure(fetch).kind == "reset"
    assert node.status().active_fetches == 0
    origin.relay.resume()
    node.fetch(origin.rid, origin.relayed)
    fsck(node.home.storage_path / origin.rid.bare)


def test_the_four_steps_that_jam_the_reference_leave_no_marker(make_node, origin, pool):
    node = make_node()

    def reset(relay):
        seen = node.bus.seq, origin.bus.seq
        relay.reset()
        for end, after in zip((node, origin), seen, strict=True):
            end.wait_for("wire.closed", after=after)

    node.connect(origin.relayed, persistent=True)
    reset(origin.relay)
    with Relay(node.address.address.port) as back:
        origin.connect(f"{node.nid}@127.0.0.1:{back.port}")
        assert node.peers()[0].link == "inbound"
        reset(back)
    node.connect(origin.relayed)
    assert node.peers()[0].link == "outbound"
    fetch = begin_stalled_fetch(pool, node, origin)
    reset(origin.relay)

    assert failure(fetch).kind == "reset"
    assert (node.status().active_fetches, node.peers()[0].state) == (0, "disconnected")
    origin.relay.resume()
    assert node.fetch(origin.rid, origin.relayed).repo.name == "assets"


def test_a_conflict_that_replaces_the_connection_ends_its_fetch(make_node, origin, pool):
    keys = (bytes([n]) * 32 for n in range(256))
    node = make_node(key=min(keys, key=lambda key: Signer(key).nid))
    node.connect(origin.relayed)
    fetch = begin_stalled_fetch(pool, node, origin)
    with Peer.dial(node.address, origin.engine.signer):
        assert "replaced" in failure(fetch).reason
        assert node.peers()[0].link == "inbound"


def test_a_stalled_pack_times_out_and_the_connection_stays(make_node, origin, pool):
    node = make_node(config={"workers": 1})
    node.connect(origin.relayed)
    assert failure(begin_stalled_fetch(pool, node, origin, timeout=0.5)).kind == "timeout"
    origin.relay.resume()
    assert node.fetch(origin.rid, origin.nid).repo.name == "assets"
    assert named(node, "wire.closing") == []


def test_the_timeout_limits_silence_and_not_the_whole_fetch(make_node, origin):
    node = make_node()
    node.connect(origin.relayed)
    origin.relay.trickle(100_000)
    assert node.fetch(origin.rid, origin.nid, timeout=1).clone


def test_a_frame_that_takes_longer_than_the_timeout_to_arrive_is_not_silence(make_node, origin, tmp_path):
    rid, node = publish(origin, tmp_path / "small", 55_000), make_node()
    node.connect(origin.relayed)
    origin.relay.trickle(25_000)
    assert node.fetch(rid, origin.nid, timeout=1).repo.name == "small"


def test_a_clone_past_the_configured_size_names_the_limit_and_leaves_nothing(make_node, origin):
    node = make_node(config={"limits": {"fetchPackReceive": "100 KiB"}})
    with pytest.raises(FetchError, match="fetchPackReceive") as raised:
        node.fetch(origin.rid, origin)
    assert raised.value.kind == "limit"
    assert list(node.home.storage_path.iterdir()) == []


def test_a_full_task_channel_fails_the_fetch_that_did_not_fit(make_node, origin, pool, tmp_path):
    node = make_node(config={"workers": 1, "limits": {"fetchConcurrency": 3}})
    node.engine.wire.workers.capacity = 1
    second, third = (publish(origin, tmp_path / name) for name in ("second", "third"))
    node.connect(origin.relayed)
    running = begin_stalled_fetch(pool, node, origin)
    waiting = pool.submit(node.fetch, second, origin.nid)
    node.wait_for("marker.moved", to="channel", rid=second)
    assert failure(pool.submit(node.fetch, third, origin.nid)).kind == "queue-full"
    origin.relay.resume()
    assert [fetch.result(30).repo.name for fetch in (running, waiting)] == ["assets", "second"]
    assert node.status().active_fetches == 0


def test_a_worker_that_raises_still_reports_and_lives_on(make_node, origin, monkeypatch):
    node = make_node(config={"workers": 1})
    with monkeypatch.context() as patch:
        patch.setattr(GitWork, "run", lambda *_: 1 / 0)
        with pytest.raises(FetchError, match="ZeroDivisionError"):
            node.fetch(origin.rid, origin)
    assert node.fetch(origin.rid, origin).clone


def test_a_worker_that_raises_while_it_tidies_lives_on(make_node, origin, monkeypatch):
    monkeypatch.setattr(GitWork, "tidy", lambda *_: 1 / 0)
    node = make_node(config={"workers": 1})
    node.fetch(origin.rid, origin)
    assert "ZeroDivisionError" in node.wait_for("node.problem").detail
    assert not node.fetch(origin.rid, origin).clone


def test_peers_that_stall_every_serving_worker_do_not_stop_our_own_fetches(make_node, origin):
    node = make_node(config={"workers": 1})
    with Peer.dial(node.address) as staller:
        staller.send_frames(ControlFrame(0, "open", 12))
        node.wait_for("worker.started", role="serve")
        assert node.fetch(origin.rid, origin).clone


def test_one_stalling_peer_cannot_take_every_serving_worker(make_node, origin):
    with Peer.dial(origin.address) as staller:
        staller.send_frames(*(ControlFrame(0, "open", 12 + 8 * number) for number in range(100)))
        origin.wait_for("wire.declined", what="open")
        assert make_node().fetch(origin.rid, origin, timeout=10).clone


def test_two_nodes_with_one_worker_each_fetch_from_each_other(make_node, pool, tmp_path):
    a, b = (make_node(config={"workers": 1}) for _ in range(2))
    of_a, of_b = publish(a, tmp_path / "a", 3_000_000), publish(b, tmp_path / "b", 3_000_000)
    a.connect(b)
    fetches = [pool.submit(a.fetch, of_b, b), pool.submit(b.fetch, of_a, a.nid)]
    assert [fetch.result(60).repo.name for fetch in fetches] == ["b", "a"]


def test_a_worker_that_is_behind_slows_the_sender(make_node, pool, monkeypatch):
    go, received = threading.Event(), []

    def lazy_reader(_, task, tracer):
        go.wait(30)
        received.extend(map(len, iter(task.stream.receive, b"")))
        raise FetchError("corrupt", "enough")

    monkeypatch.setattr(GitWork, "run", lazy_reader)
    node = make_node()
    with Peer.dial(node.address, timeout=60) as peer:
        frames = [
            ControlFrame(0, "open", 12),
            *[GitFrame(12, bytes(1 << 16))] * 500,
            ControlFrame(0, "eof", 12),
        ]
        sending = pool.submit(peer.send_frames, *frames)
        node.wait_for("wire.throttled", state="paused")
        go.set()
        sending.result(60)
        node.wait_for("worker.finished")
    assert sum(received) == 500 << 16
    assert max(received) < 2 * stream.RECEIVE_WINDOW


def test_a_peer_that_does_not_read_holds_its_worker_up_and_not_our_memory(make_node, monkeypatch):
    monkeypatch.setattr(
        GitWork, "run", lambda _, task, tracer: [task.stream.send(bytes(1 << 20)) for _ in range(500)]
    )
    node = make_node(config={"limits": {"fetchTimeout": 1}})
    with Peer.dial(node.address) as peer:
        peer.send_frames(ControlFrame(0, "open", 12))
        assert node.wait_for("worker.finished").outcome == "timeout"
        assert node.wait_for("wire.stream-closed").sent < 30 << 20


def test_a_caller_is_answered_when_the_node_stops(make_node, origin, pool):
    node = make_node()
    node.connect(origin.relayed)
    fetch = begin_stalled_fetch(pool, node, origin)
    node.stop()
    assert "stopping" in failure(fetch).reason
    assert list(node.home.storage_path.glob("z*")) == []


def test_a_node_that_was_away_learns_what_it_missed_and_keeps_its_routes(make_node, source, short_path):
    laptop, seed = make_node(), make_node(short_path / "seed")
    rid = laptop.publish(source.path).rid
    seed.fetch(rid, laptop)
    seed.stop()
    source.commit({"README": "changed\n"})
    laptop.publish(source.path)

    seed = make_node(short_path / "seed")
    assert [known.nid for known in seed.seeds(rid)] == [laptop.nid]
    seed.connect(laptop)
    assert seed.wait_for("service.fetched").changed
    assert seed.repos()[0].head == laptop.repos()[0].head


def test_a_system_out_of_threads_fails_the_work_and_not_the_node(make_node, origin, monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    node = make_node()
    node.connect(origin)
    with monkeypatch.context() as patch:
        patch.setattr(threading.Thread, "start", refuse)
        with pytest.raises(FetchError):
            node.fetch(origin.rid, origin)
        with pytest.raises(ConnectError, match="new thread"):
            node.connect(f"{Signer(bytes(32)).nid}@localhost:1")
    assert node.fetch(origin.rid, origin).clone
