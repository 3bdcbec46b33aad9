"""Connections to a real node, from a scripted peer on loopback."""

import os
import socket
import struct
import subprocess
import sys
import threading
from contextlib import suppress

import pytest

from radkit import ConnectError
from radkit.node import multiplexer, switchboard
from radkit.protocol.service.peers import STALE_AFTER_MS
from radkit.protocol.signing import Signer
from radkit.protocol.wire.frames import ControlFrame, GitFrame
from radkit.protocol.wire.handshake import Handshake
from radkit.protocol.wire.messages import MAX_PONG, Ping, Pong
from tests.support.peer import Peer

SMALLER, MIDDLE, LARGER = sorted((Signer(bytes([n]) * 32) for n in (1, 2, 3)), key=lambda signer: signer.nid)
ONION = "5vesrrri2hbmn2xjam4jawmvmeuvsjz2lrr7snrwyfdbjlehg7iuvmyd.onion"


def raw_socket(node):
    return socket.create_connection(("127.0.0.1", node.address.address.port), timeout=10)


def test_frames_for_streams_that_are_not_open_are_ignored(make_node):
    node = make_node()
    with Peer.dial(node.address) as peer:
        peer.send_frames(GitFrame(20, b"0000"), ControlFrame(0, "eof", 20), ControlFrame(0, "close", 20))
        peer.sync()
    declined = [event.what for event in node.bus.since() if event.name == "wire.declined"]
    assert declined == ["git frame", "eof", "close"]


def test_git_data_is_a_sign_of_life(make_node):
    node = make_node()

    def fall_silent(wire):
        wire.service.sessions[peer.nid].last_heard -= STALE_AFTER_MS

    with Peer.dial(node.address) as peer:
        peer.sync()
        node.engine.handle.query(fall_silent)
        peer.send_frames(GitFrame(20, b"0000"))
        node.wait_for("wire.frame-in")
        node.engine.handle.query(lambda wire: wire.service.peers.check_on_everyone())
        assert peer.sync() == []


def test_acts_that_are_split_across_writes_work(make_node):
    node = make_node()
    handshake = Handshake(SMALLER, os.urandom(32), node.nid)

    def dribble(data):
        for byte in data:
            seen = node.bus.seq
            sock.sendall(bytes([byte]))
            node.wait_for("reactor.reaction", lambda event: event.size, after=seen)

    with raw_socket(node) as sock:
        dribble(handshake.start())
        dribble(handshake.feed(sock.recv(32)))
        assert node.wait_for("wire.established").peer == str(SMALLER.nid)


@pytest.mark.parametrize("spoilt", ["first", "last"])
def test_a_spoilt_act_ends_the_handshake_and_makes_no_session(make_node, spoilt):
    node = make_node()
    handshake = Handshake(SMALLER, os.urandom(32), node.nid)
    with raw_socket(node) as sock:
        if spoilt == "first":
            sock.sendall(bytes(len(handshake.start())))  # A point of small order.
        else:
            sock.sendall(handshake.start())
            sock.sendall(handshake.feed(sock.recv(32))[::-1])
        assert node.wait_for("wire.closing").kind == "handshake"
    assert node.peers() == []


def test_a_silent_socket_is_closed_by_a_deadline(make_node, monkeypatch):
    monkeypatch.setattr(switchboard, "HANDSHAKE_DEADLINE_MS", 10)
    node = make_node()
    with raw_socket(node) as sock, pytest.raises(ConnectionResetError):
        sock.recv(1)
    assert "no handshake" in node.wait_for("wire.closing").reason


@pytest.mark.parametrize("how", [socket.SHUT_WR, socket.SHUT_RDWR])
def test_an_orderly_close_is_noticed_at_once(make_node, how):
    node = make_node()
    with Peer.dial(node.address) as peer:
        peer.sync()
        peer.socket.shutdown(how)
        node.wait_for("wire.closed")
    assert node.wait_for("wire.closing").kind == "eof"
    assert node.peers() == []


@pytest.mark.parametrize("first", ["inbound", "outbound"])
@pytest.mark.parametrize(("signer", "survivor"), [(SMALLER, "outbound"), (LARGER, "inbound")])
def test_of_crossed_dials_the_larger_keys_survives(make_node, first, signer, survivor):
    with socket.create_server(("127.0.0.1", 0)) as server:
        node = make_node(key=MIDDLE.seed, connect=f"{signer.nid}@127.0.0.1:{server.getsockname()[1]}")
        dialled = server.accept()[0]
    shake = {"inbound": lambda: Peer.dial(node.address, signer), "outbound": lambda: Peer(dialled, signer)}
    peers = {first: shake.pop(first)()}
    peers[first].sync()
    with suppress(ConnectionResetError):  # A loser may be reset before it has read the last act.
        peers |= {link: second() for link, second in shake.items()}

    with dialled, peers.pop(survivor) as kept:
        for lost in peers.values():
            with lost:
                lost.wait_closed()
        kept.sync()
        assert [(session.link, session.state) for session in node.peers()] == [(survivor, "connected")]


def test_a_second_connection_in_the_same_direction_loses_and_the_first_is_probed(make_node):
    node = make_node()
    with Peer.dial(node.address, SMALLER) as older:
        older.sync()
        with Peer.dial(node.address, SMALLER) as newer:
            newer.wait_closed()
        assert isinstance(older.next_message(), Ping)


def test_a_closed_port_and_a_wrong_id_give_prompt_errors(make_node):
    node, other = make_node(), make_node()
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(ConnectError, match="connection refused"):
            node.connect(f"{SMALLER.nid}@127.0.0.1:{unused.getsockname()[1]}")
    for address in (other.address.address, node.address.address):
        with pytest.raises(ConnectError, match="wrong node id"):
            node.connect(f"{SMALLER.nid}@{address}")
    assert node.peers() == other.peers() == []


def test_an_ipv6_listener_takes_ipv4_peers_and_knows_them_as_such(make_node):
    node = make_node(listen="[::ffff:127.0.0.1]:0")
    with Peer.dial(f"{node.nid}@127.0.0.1:{node.address.address.port}") as peer:
        peer.sync()
        assert [session.address.host for session in node.peers()] == ["127.0.0.1"]


def test_a_slow_lookup_does_not_hold_up_the_reactor(make_node, monkeypatch):
    other, released, lookup = make_node(), threading.Event(), socket.getaddrinfo

    def slow_lookup(host, *rest, **options):
        if host == "slow.invalid":
            released.wait(30)
        return lookup("127.0.0.1", *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", slow_lookup)
    node = make_node(connect=f"{other.nid}@slow.invalid:{other.address.address.port}")
    with Peer.dial(node.address) as peer:
        peer.sync()
    released.set()
    assert node.wait_for("wire.established", peer=other).link == "outbound"


@pytest.mark.parametrize("host", ["seed.invalid", ONION])
def test_a_proxy_is_given_the_name_to_look_up(make_node, host):
    with socket.create_server(("127.0.0.1", 0)) as proxy, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        right, wrong = (f"127.0.0.1:{sock.getsockname()[1]}" for sock in (proxy, closed))
        general, onion = (wrong, right) if host == ONION else (right, wrong)
        config = {"proxy": general, "onion": {"mode": "proxy", "address": onion}}
        node = make_node(config=config, connect=f"{SMALLER.nid}@{host}:8776")
        proxy.settimeout(10)
        sock = proxy.accept()[0]
    assert sock.recv(16) == b"\x05\x01\x00"
    sock.sendall(b"\x05\x00")
    assert sock.recv(128) == bytes([5, 1, 0, 3, len(host)]) + host.encode() + struct.pack(">H", 8776)
    sock.sendall(b"\x05\x00\x00\x01" + bytes(6))
    with Peer(sock, SMALLER) as peer:
        assert peer.next_message().announcer == node.nid


@pytest.mark.parametrize("limit", ["MAX_QUEUED_OUTPUT", "UNREAD_DEADLINE_MS"])
def test_a_peer_that_never_reads_costs_little_and_is_dropped(make_node, monkeypatch, limit):
    monkeypatch.setattr(multiplexer, limit, 50)
    node = make_node()
    with Peer.dial(node.address) as peer:
        peer.send(*[Ping(MAX_PONG)] * 2000)  # The answers would come to 130 MB.
        assert node.wait_for("wire.closing").kind == "limit"
    written = sum(event.size for event in node.bus.since() if event.name == "wire.message-out")
    assert written < 30_000_000


def test_a_peer_that_reads_late_gets_everything(make_node):
    node = make_node()
    with Peer.dial(node.address) as peer:
        peer.send(*[Ping(MAX_PONG - number) for number in range(500)])
        assert [peer.next_message(Pong).zeroes for _ in range(500)] == [
            MAX_PONG - number for number in range(500)
        ]


FEW_DESCRIPTORS = """
import os, resource, sys
from radkit import Node

with Node() as node:
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
    before = len(os.listdir("/dev/fd"))
    print(node.address, flush=True)
    print(node.wait_for("node.problem").detail, flush=True)
    node.wait_for("wire.established", timeout=60)
    node.wait_for("service.session", state="removed")
    node.peers()
    turns = node.bus.turn
    print(len(os.listdir("/dev/fd")) - before, turns, flush=True)
"""


def test_more_connections_than_descriptors_neither_crash_nor_spin():
    with subprocess.Popen(
        [sys.executable, "-c", FEW_DESCRIPTORS], stdout=subprocess.PIPE, text=True
    ) as child:
        address = child.stdout.readline().strip()
        crowd = [socket.create_connection(("127.0.0.1", int(address.rpartition(":")[2]))) for _ in range(100)]
        assert "too many open files" in child.stdout.readline()
        for sock in crowd:
            sock.close()
        with Peer.dial(address, timeout=60) as peer:
            peer.sync()
        extra_descriptors, turns = map(int, child.stdout.readline().split())
    assert (child.returncode, extra_descriptors) == (0, 0)
    assert turns < 1000
