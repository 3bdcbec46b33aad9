"""A real node's control socket, against the reference's recordings and the faults that it has."""

import json
import os
import socket
import threading
from collections import defaultdict

import pytest

from radkit.analysis import Trace
from radkit.control.client import Client
from radkit.control.errors import RefusedError
from radkit.control.events import EVENTS, PeerDisconnected
from radkit.lab.relay import Relay
from radkit.node.control.answers import SUBSCRIBER_BACKLOG
from radkit.trace.events import service
from tests.support.control import EVENT_LINES, EXCHANGES, NOTES, A, B, answer, call, exchange, leaves
from tests.support.repos import Source

DOCS = "rad:z2Y1883G6iTcdjufSm71Rc1bpK643"
FOR_EVER = {"secs": 2**64 - 1, "nanos": 0}

NOT_IN_THE_RECORDINGS = {
    ("[]", "addrs", "[]", "lastSuccess", "int"),
    ("[]", "addrs", "[]", "lastAttempt", "int"),
}


def published(node, folder, **files):
    source = Source(folder)
    source.commit({"README": folder.name, **files})
    return node.publish(source.path).rid


def outline(reply):
    """What must be equal in the reference's reply and ours."""
    if not isinstance(reply, dict):
        return type(reply)
    if "error" in reply:
        return reply["error"].split(": ")[0]
    return None if "alias" in reply else (sorted(reply), reply.get("status"))


def test_the_recorded_conversation_gets_answers_of_the_recorded_shapes(make_node, tmp_path):
    a, b = make_node(alias="node-a"), make_node(alias="node-b")
    recorded = defaultdict(set)
    for row in EXCHANGES[:-1]:
        if row["reply"] and row["request"].startswith("{"):
            recorded[json.loads(row["request"])["command"].removesuffix("For")] |= leaves(
                json.loads(row["reply"])
            )

    with socket.socket() as closed, socket.create_server(("127.0.0.1", 0)) as silent:
        closed.bind(("127.0.0.1", 0))
        ours = {
            A: a.nid,
            B: b.nid,
            NOTES[4:]: published(a, tmp_path / "notes").bare,
            DOCS[4:]: published(a, tmp_path / "docs").bare,
            ":8776": f":{a.address.address.port}",
            ":8777": f":{b.address.address.port}",
            ":8778": f":{closed.getsockname()[1]}",
            ':9776","opts":{"persistent":false,"timeout":{"secs":2': (
                f':{silent.getsockname()[1]}","opts":{{"persistent":false,"timeout":{{"secs":0'
            ),
        }
        differing = []
        for row in EXCHANGES:
            request = row["request"]
            for theirs, replacement in ours.items():
                request = request.replace(theirs, str(replacement))
            reply = exchange((a if row["node"] == "node-a" else b).home.socket_path, request.encode())
            if row["reply"] is None or outline(reply) != outline(json.loads(row["reply"])):
                differing.append((json.loads(row["request"]), reply))
            elif request.startswith("{") and (command := json.loads(request)["command"]) != "config":
                assert leaves(reply) - NOT_IN_THE_RECORDINGS <= recorded[command.removesuffix("For")], request
            elif "config" in request:
                assert leaves(reply) >= recorded["config"] - {("listen", "[]", "str")}

    assert [(request["command"], outline(reply)) for request, reply in differing] == [
        ("addInventory", ([], None)),  # It is not seeded, so it is not announced either.
        ("session", (["addr", "link", "nid", "state"], None)),  # `did:key:` is understood.
        ("disconnect", ([], None)),  # The reference never answers when there is no connection.
    ]
    assert b.wait(timeout=10)
    assert not b.home.socket_path.exists()


def test_all_twelve_events_come_in_the_recorded_shapes(make_node, source, tmp_path):
    a, b = make_node(), make_node()
    notes, site = a.publish(source.path).rid, published(b, tmp_path / "site")
    connection = call(a.home.socket_path, {"command": "subscribe"})
    Client.for_home(a.home).status()

    b.fetch(notes, a)
    a.fetch(site, b)
    source.commit({"README": "again"})
    a.wait_for(service.RefsSynced, at=a.publish(source.path).sigrefs.at)
    b.unseed(notes)
    a.wait_for(service.InventoryLearned, removed=1)
    a.disconnect(b)
    a.stop()

    with connection, connection.makefile("rb") as lines:
        events = [json.loads(line) for line in lines]
    assert {event["type"] for event in events} == set(EVENTS)
    recorded = defaultdict(set)
    for event in map(json.loads, EVENT_LINES):
        recorded[event["type"]] |= leaves(event)
    for event in events:
        assert leaves(event) <= recorded[event["type"]]
    assert [event["type"] for event in events if event["type"].startswith("peer")] == [
        "peerConnected",
        "peerDisconnected",
    ]


@pytest.fixture
def stalled(make_node, tmp_path):
    """A node with one caller whose fetch is stalled, and a second whose fetch is queued behind that."""
    a, b = make_node(), make_node()
    with Relay(a.address.address.port) as relay:
        rids = [published(a, tmp_path / "assets", noise=os.urandom(1 << 20)), published(a, tmp_path / "docs")]
        b.connect(f"{a.nid}@127.0.0.1:{relay.port}")
        relay.stall(after=100_000)
        callers = []
        for rid in rids:
            b.seed(rid)
            request = {"command": "fetch", "rid": str(rid), "nid": str(a.nid), "timeout": FOR_EVER}
            callers.append(call(b.home.socket_path, request))
            b.wait_for("fetcher.waiter-added", rid=rid)
        relay.wait_stalled()
        yield b, relay, rids, callers
        for caller in callers:
            caller.close()


def test_debug_shows_the_marker_and_the_queue_and_a_reset_answers_both(stalled):
    node, relay, rids, callers = stalled
    client = Client.for_home(node.home)
    debug = client.debug()
    assert [fetch.rid for fetch in (*debug.fetching.active, *debug.fetching.queued)] == list(map(str, rids))
    assert debug.metrics.open_channels == 1
    assert debug.metrics.peers[debug.fetching.active[0].nid].sent_fetch_requests == 1
    relay.reset()
    assert [answer(caller)["status"] for caller in callers] == ["failed", "failed"]
    assert not client.debug().fetching.active


def test_a_caller_is_answered_when_its_queued_repository_is_unseeded(stalled):
    node, relay, rids, callers = stalled
    node.unseed(rids[1])
    relay.resume()
    assert answer(callers[0])["status"] == "success"
    assert "not seeded" in answer(callers[1])["reason"]


def test_a_caller_that_leaves_is_noticed_and_the_fetch_goes_on(stalled):
    node, relay, rids, callers = stalled
    callers[1].shutdown(socket.SHUT_WR)
    callers[0].close()
    node.wait_for("fetcher.waiter-left", rid=rids[0])
    relay.resume()
    node.wait_for(service.FetchSucceeded, rid=rids[0])
    assert answer(callers[1])["status"] == "success"


def test_waiting_callers_are_answered_when_the_node_stops(stalled):
    node, _, _, callers = stalled
    Client.for_home(node.home).shutdown()
    for reply in map(answer, callers):
        assert reply.get("error") or reply["status"] == "failed"


def test_a_peer_that_closes_in_good_order_is_reported_at_once(make_node):
    a, b = make_node(), make_node()
    a.connect(b)
    with Client.for_home(a.home).subscribe() as events:
        b.stop()
        assert next(event for event in events if isinstance(event, PeerDisconnected)).nid == str(b.nid)


def test_a_subscriber_that_falls_behind_is_told_and_the_node_is_not_slowed(make_node):
    node = make_node()
    client, tracer = Client.for_home(node.home), node.bus.tracer("test")
    with client.subscribe() as events:
        for _ in range(4 * SUBSCRIBER_BACKLOG):
            tracer.emit(service.RouteAdded(peer=A, rid=NOTES))
        assert client.debug().events.subscribers == 1
        with pytest.raises(RefusedError, match="fell behind"):
            list(events)


def test_trace_streams_a_trace_file(make_node, tmp_path):
    a, b = make_node(), make_node()
    a.connect(b)
    client = Client.for_home(a.home)
    assert client.implementation() == "radkit"
    with client.trace() as stream:
        a.seed(NOTES)
        a.stop()
        (tmp_path / "trace.jsonl").write_bytes(b"".join(stream))
    trace = Trace.load(tmp_path / "trace.jsonl")
    header, (checkpoint, *events) = trace.header, trace
    assert header.node == str(a.nid)
    assert str(b.nid) in checkpoint.model.nodes[header.node].sessions
    assert [event.seq for event in events] == list(range(1, a.bus.seq + 1))
    assert events[-1].name == "node.stopped"


def test_a_subscriber_for_whom_there_is_no_thread_leaves_no_queue_behind(make_node, monkeypatch):
    def out_of_threads(thread):
        raise RuntimeError("can't start new thread")

    node = make_node()
    with monkeypatch.context() as patch:
        patch.setattr(threading.Thread, "start", out_of_threads)
        assert "can't start new thread" in exchange(node.home.socket_path, {"command": "subscribe"})["error"]
    assert Client.for_home(node.home).debug().events.subscribers == 0
    assert not node.bus.wants(service.RefsSynced)
