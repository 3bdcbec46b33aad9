"""What a running node does with bytes that break the protocol, and with a home that has a bad spot."""

import sqlite3
from contextlib import closing

import pytest

from radkit.node.attached import AttachedNode
from radkit.protocol.address import Address
from radkit.protocol.errors import InvalidValueError
from radkit.protocol.ids import Oid, RepoId
from radkit.protocol.service import ledger
from radkit.protocol.signing import Signer
from radkit.protocol.wire.filter import Filter
from radkit.protocol.wire.frames import MAGIC, ControlFrame, GitFrame, GossipFrame, encode_varint
from radkit.protocol.wire.messages import (
    MAX_INVENTORY,
    MAX_PONG,
    TIMESTAMP_MAX,
    Info,
    InventoryAnnouncement,
    NodeAnnouncement,
    Ping,
    Pong,
    Subscribe,
)
from radkit.trace.events.node import DiskWorked, Problem
from radkit.trace.events.wire import TeardownBegan
from tests.support.peer import Peer, now_ms

SIGNER = Signer(b"p" * 32)
HOUR_MS = 3_600_000


def gossip(content):
    return GossipFrame(2, content).encode()


def inventory(timestamp):
    return InventoryAnnouncement.signed(SIGNER, timestamp=timestamp, inventory=[RepoId(b"r" * 20)]).encode()


def node_announcement():
    return NodeAnnouncement.signed(
        SIGNER, timestamp=1, alias="alias", addresses=[Address("127.0.0.1", 1)]
    ).encode()


def signed_at(timestamp):
    """An empty inventory, with a timestamp that radkit would not write."""
    body = bytes(2) + timestamp.to_bytes(8)
    return b"\0\4" + SIGNER.nid + SIGNER.sign(body) + body


DROPPED = {
    "starts with": b"GET / HTTP/1.1\r\n",
    "unknown kind": MAGIC + b"\x06",
    "unknown control operation": MAGIC + b"\x00\x03\x0c",
    "over the limit": MAGIC + b"\x02" + encode_varint(2**62 - 1),
    "not a Git stream": MAGIC + b"\x00\x00\x02",
    "stream 13": ControlFrame(0, "open", 13).encode(),
    "unknown message type": gossip(b"\0\x10"),
    "the message is cut short": MAGIC + b"\x02\x00",
    "ponglen: the message is cut short": gossip(Ping(1).encode()[:3]),
    "subtype": gossip(b"\0\x0e\0\2" + Info(RepoId(b"r" * 20), Oid(b"o" * 20)).encode()[4:]),
    "info message: at": gossip(
        Info(RepoId(b"r" * 20), Oid(b"o" * 20)).encode()[:-22] + b"\0\x20" + bytes(32)
    ),
    "filter": gossip(b"\0\x08\0\x10" + bytes(16 + 16)),
    "inventory: 2": gossip(inventory(1)[: 2 + 32 + 64] + (MAX_INVENTORY + 1).to_bytes(2)),
    "unknown address type": gossip(node_announcement().replace(b"\1\x7f\0\0\1", b"\x09\x7f\0\0\1")),
    "alias": gossip(node_announcement().replace(b"alias", b"al\xffas")),
    "after its end": gossip(Subscribe(Filter.everything(), 1).encode()[:-8] + bytes(8)),
    "timestamp: 0": gossip(signed_at(0)),
    "signature": gossip(inventory(1)[:-1] + b"\2"),
    "timestamp: 18": gossip(signed_at(2**64 - 1)),
    "future": gossip(inventory(now_ms() + 24 * HOUR_MS)),
}

IGNORED = {
    "bytes after a message": gossip(Subscribe(Filter.everything(), TIMESTAMP_MAX).encode() + bytes(70_000)),
    "a ping that asks for too much": gossip(Ping(MAX_PONG + 1).encode()),
    "a pong that nobody asked for": gossip(Pong(3).encode()),
    "data on an unknown stream": GitFrame(44, b"0000").encode(),
    "eof on an unknown stream": ControlFrame(0, "eof", 44).encode(),
    "close of an unknown stream": ControlFrame(0, "close", 44).encode(),
    "a stream opened twice": ControlFrame(0, "open", 12).encode() * 2,
    "the other side's gossip stream": GossipFrame(3, Pong(3).encode()).encode(),
}


@pytest.mark.parametrize("reason", DROPPED)
def test_a_peer_that_breaks_the_protocol_loses_its_own_connection_for_a_named_reason(make_node, reason):
    node = make_node()
    with Peer.dial(node.address) as bystander, Peer.dial(node.address, SIGNER) as peer:
        peer.socket.sendall(DROPPED[reason])
        peer.wait_closed()
        teardown = node.wait_for(TeardownBegan)
        assert (teardown.kind, teardown.peer) == ("misbehaviour", str(peer.nid))
        assert reason in teardown.reason
        assert [message.kind for message in bystander.sync()] == ["node", "inventory", "subscribe"]


@pytest.mark.parametrize("name", IGNORED)
def test_what_is_only_odd_is_passed_over(make_node, name):
    with Peer.dial(make_node().address) as peer:
        peer.sync()
        peer.socket.sendall(IGNORED[name])
        assert peer.sync() == []


@pytest.mark.parametrize("host", ["::1%\0", "::1%\u202e" + "x" * 70])
def test_a_host_that_no_socket_would_take_is_never_dialled(make_node, host):
    node = make_node(config={"peers": {"type": "dynamic"}})
    with pytest.raises(InvalidValueError):
        node.connect(f"{SIGNER.nid}@[{host}]:1")

    name = "x" * len(host.encode())
    body = NodeAnnouncement.signed(SIGNER, timestamp=1, alias="a", addresses=[Address(name, 1)]).body
    body = body.replace(name.encode(), host.encode())
    with Peer.dial(node.address) as peer:
        peer.send(NodeAnnouncement.from_body(SIGNER.nid, SIGNER.sign(body), body))
        node.wait_for("service.node", peer=SIGNER.nid)
        node.engine.handle.query(lambda wire: wire.service.peers.top_up())
        peer.sync()
    assert [event.link for event in node.bus.since() if event.name == "wire.opened"] == ["inbound"]


def test_unreadable_rows_are_named_and_the_good_repository_is_served(make_node, short_path, source):
    with make_node(short_path) as first:
        rid = first.publish(source.path).rid
    for path, statement in [
        (first.home.policies_path, "INSERT INTO seeding (id) VALUES ('bad policy')"),
        (first.home.node_database_path, f"INSERT INTO routing VALUES ('bad route', '{first.nid}', 1)"),
    ]:
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.execute(statement)

    node, mirror = make_node(short_path), make_node()
    for row in ("bad policy", "bad route"):
        node.wait_for(Problem, lambda problem, row=row: row in problem.subject + problem.detail)
    mirror.seed(rid)
    assert mirror.fetch(rid, node).repo.rid == rid


def test_a_database_that_cannot_be_written_for_a_while_fails_no_command_and_loses_nothing(
    make_node, source, monkeypatch
):
    monkeypatch.setattr(ledger, "RETRY_DELAY_MS", 10)
    node = make_node()
    node.engine.handle.flush()
    with closing(sqlite3.connect(node.home.node_database_path, isolation_level=None)) as database:
        database.execute("ALTER TABLE refs RENAME TO away")
        rid = AttachedNode(node.home.path).publish(source.path).rid
        seen = node.wait_for(Problem, subject="Save").seq
        database.execute("ALTER TABLE away RENAME TO refs")
        while not (routes := database.execute("SELECT repo FROM routing").fetchall()):
            seen = node.wait_for(DiskWorked, after=seen).seq
    assert routes == [(str(rid),)]
