"""A peer that asks for too much gets less of it, and the others are served as before."""

import socket
from contextlib import ExitStack

from radkit.node import switchboard
from radkit.node.reactor import Accepted, TcpTransport
from radkit.node.stream import Stream
from radkit.node.tasks import Task, TaskChannel
from radkit.protocol.ids import NodeId, RepoId
from radkit.protocol.wire.frames import ControlFrame, GitFrame
from radkit.protocol.worker import FetchRequest
from radkit.trace.tracer import Tracer
from tests.support.peer import Peer


def stream_ids(count, after=0):
    return range(12 + 8 * after, 12 + 8 * (after + count), 8)


def stall_its_workers(node, peer):
    peer.send_frames(*(ControlFrame(0, "open", stream) for stream in stream_ids(4)))
    for stream in stream_ids(4):
        node.wait_for("worker.started", stream=stream)


def test_four_peers_that_stall_all_they_can_leave_a_worker_for_a_fifth(make_node, source):
    node = make_node()
    rid = node.publish(source.path).rid
    with ExitStack() as peers:
        for _ in range(4):
            peer = peers.enter_context(Peer.dial(node.address))
            peer.send_frames(*(ControlFrame(0, "open", stream) for stream in stream_ids(64)))
            peer.sync()
            node.wait_for("worker.started", peer=peer.nid)
        assert make_node().fetch(rid, node, timeout=10).clone


def ask(channel, letter):
    task = Task(NodeId(letter * 32), Stream(12, 1, "inbound", 1, lambda *_: None, None))
    channel.submit(task)
    return task


def test_peers_with_no_worker_come_first():
    channel = TaskChannel(Tracer(), size=4)
    tasks = [ask(channel, letter) for letter in (b"a", b"a", b"a", b"b", b"b")]
    assert [channel.take("serve", "worker") for _ in range(3)] == [tasks[0], tasks[3], None]
    channel.done(tasks[3])
    assert channel.take("serve", "worker") is tasks[4]
    channel.done(tasks[4])
    assert [channel.take("serve", "worker") for _ in range(2)] == [tasks[1], None]


def test_a_peer_that_asks_for_much_neither_starves_nor_is_starved_by_a_stream_of_others():
    channel, served = TaskChannel(Tracer(), size=1), b""
    for _ in range(3):
        ask(channel, b"a")
    for number in range(6):
        ask(channel, b"%d" % number)
        task = channel.take("serve", "worker")
        served += task.remote[:1]
        channel.done(task)
    assert served == b"a0a12a"


def test_streams_that_are_opened_and_closed_again_cannot_fill_the_workers_channel(make_node, source):
    node = make_node()
    rid = node.publish(source.path).rid
    with Peer.dial(node.address) as peer:
        stall_its_workers(node, peer)
        for stream in stream_ids(1100, after=4):
            peer.send_frames(ControlFrame(0, "open", stream), ControlFrame(0, "close", stream))
        peer.sync()
        assert make_node().fetch(rid, node, timeout=10).clone


def test_streams_that_wait_for_a_worker_hold_little_input(make_node):
    node = make_node()
    with Peer.dial(node.address) as peer:
        stall_its_workers(node, peer)
        (stream,) = stream_ids(1, after=4)
        peer.send_frames(ControlFrame(0, "open", stream), GitFrame(stream, bytes(128 << 10)))
        node.wait_for("wire.throttled", state="paused")


def test_a_heap_of_requests_goes_with_its_stream_but_a_pack_can_still_be_read():
    fetch = FetchRequest(1, RepoId(bytes(20)), NodeId(bytes(32)))
    left = []
    for request in (None, fetch):
        stream = Stream(12, 1, "inbound", 1, lambda *_: None, request)
        stream.deliver(bytes(2 << 20))
        stream.close()
        left.append(len(stream.receive()))
    assert left == [0, 2 << 20]


def test_the_oldest_of_too_many_strangers_who_do_not_shake_hands_is_closed(make_node, monkeypatch):
    monkeypatch.setattr(switchboard, "MAX_HANDSHAKES", 2)
    node = make_node()
    pairs = [socket.socketpair() for _ in range(3)]
    for port, (ours, _) in enumerate(pairs):
        visitor = Accepted(TcpTransport(ours), "100.64.0.1", port)
        node.engine.handle.query(lambda wire, visitor=visitor: wire.switchboard.accept(visitor))
    closing = node.wait_for("wire.closing", kind="limit")
    assert closing.conn == node.wait_for("wire.opened", address="100.64.0.1:0").conn
    assert node.engine.handle.query(lambda wire: len(wire.connections)) == 2
    for _, theirs in pairs:
        theirs.close()
