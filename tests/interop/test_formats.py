"""radkit's formats against the reference, with no radkit node in between."""

import json
import socket
import sqlite3
from collections import Counter
from contextlib import closing
from itertools import product

import pytest

from radkit.node.home import Home
from radkit.protocol.address import Address
from radkit.protocol.config import parse_config
from radkit.protocol.ids import NodeId, RepoId
from radkit.protocol.signing import Signer
from radkit.protocol.wire.errors import WireError
from radkit.protocol.wire.messages import (
    MAX_INVENTORY,
    MAX_PING,
    MAX_PONG,
    InventoryAnnouncement,
    NodeAnnouncement,
    Ping,
    Pong,
    Subscribe,
    decode_message,
)
from tests.support.peer import Peer, now_ms
from tests.support.reference import LOOPBACK
from tests.support.vectors import vector

SIGNER = Signer(b"p" * 32)


def test_the_reference_dials_our_handshake_and_subscribes_with_our_filter(network):
    host = network.add("a").start("reference")
    rids = [RepoId(bytes([number]) * 20) for number in range(1, 4)]
    host.client.seed(rids[0])
    host.client.seed(rids[1])
    with socket.create_server((LOOPBACK, 0)) as listener:
        listener.settimeout(10)
        host.stop()
        host.configure(connect=[f"{SIGNER.nid}@{LOOPBACK}:{listener.getsockname()[1]}"]).start("reference")
        with Peer(listener.accept()[0], SIGNER) as peer:
            assert str(peer.remote) == host.nid
            subscription = peer.next_message(Subscribe)
    assert [rid in subscription.filter for rid in rids] == [True, True, False]


def test_the_reference_takes_every_kind_of_address_and_the_largest_messages(network):
    host = network.add("a").start("reference")
    addresses = [Address.parse(text) for text in vector("addresses")["configured"]]
    rids = [RepoId(number.to_bytes(20)) for number in range(1, MAX_INVENTORY + 1)]
    node = NodeAnnouncement.signed(SIGNER, timestamp=now_ms(), alias="sésame", addresses=addresses)
    inventory = InventoryAnnouncement.signed(SIGNER, timestamp=now_ms(), inventory=rids)
    with Peer.dial(host.address, SIGNER) as peer:
        peer.send(node, inventory, Ping(MAX_PONG, MAX_PING))
        assert peer.next_message(Pong) == Pong(MAX_PONG)
    host.stop()

    home = Home(host.home)
    with home.open_nodes(home.load_config()) as store:
        memory = store.load()
    assert store.problems == []
    assert {known.address for known in memory.nodes[SIGNER.nid].addresses} == set(addresses)
    assert memory.routes[SIGNER.nid].keys() == set(rids)
    assert {node, inventory} <= set(memory.announcements)


def shape_of(path):
    """A database's version, columns, unique keys and foreign keys."""
    with closing(sqlite3.connect(path)) as connection:

        def rows(statement, *parameters):
            return connection.execute(statement, parameters).fetchall()

        shape = {"version": rows("PRAGMA user_version"), "journal": rows("PRAGMA journal_mode")}
        for (table,) in rows("SELECT name FROM sqlite_master WHERE type = 'table'"):
            indexes = rows('SELECT name, "unique" FROM pragma_index_list(?)', table)
            shape[table] = (
                rows('SELECT name, upper(type), "notnull" FROM pragma_table_info(?)', table),
                sorted((rows("SELECT name FROM pragma_index_info(?)", name), flag) for name, flag in indexes),
                rows("SELECT * FROM pragma_foreign_key_list(?)", table),
            )
        return shape


def test_a_new_home_has_the_databases_that_rad_auth_makes(network):
    theirs, ours = network.add("a").home, network.add("b", made_by="radkit").home
    names = sorted(path.relative_to(theirs) for path in theirs.rglob("*.db"))
    assert len(names) == 4
    assert {name: shape_of(ours / name) for name in names} == {
        name: shape_of(theirs / name) for name in names
    }


@pytest.mark.parametrize("made_by", ["reference", "radkit"])
def test_each_opens_the_others_encrypted_key(network, made_by):
    host = network.add("a", made_by=made_by, passphrase="open sesame", key=SIGNER.seed).start("reference")
    home = Home(host.home)
    assert NodeId.parse(host.client.node_id()) == home.load_signer("open sesame").nid == SIGNER.nid
    home.pin_key(SIGNER.nid)  # Raises unless our fingerprint is the one that the reference wrote.


def test_the_reference_reads_our_configuration_as_we_do(network):
    limits = {"fetchPackReceive": "1.5 GiB", "fetchTimeout": 7, "connection": {"inbound": 3}}
    fetch = {"signedReferences": {"featureLevel": {"minimum": "root"}}}
    host = network.add("a", made_by="radkit").configure(limits=limits, fetch=fetch, userAgent="/a:1/")
    host.configure(policy="allow", scope="followed", relay=False, log="debug").start("reference")
    theirs = parse_config(json.dumps({"node": host.client.config()}))
    assert (theirs.node, theirs.warnings) == (Home(host.home).load_config().node, ())


def we_accept(data):
    try:
        return decode_message(data).is_authentic()
    except WireError as error:
        return None if "cut short" in str(error) else False  # The reference would wait for the rest.


def it_accepts(host, data):
    with Peer.dial(host.address) as peer:
        try:
            peer.send(data)
            peer.sync()
        except ConnectionError:
            return False
    return True


def test_we_accept_exactly_the_node_announcements_that_the_reference_does(network):
    """Were we more lenient, the reference would drop us for relaying; were we stricter, we would drop it."""
    host = network.add("a").start("reference")
    addresses = [Address.parse(text) for text in vector("addresses")["configured"]]
    fields = {"timestamp": now_ms(), "alias": "a\N{EN DASH}b", "agent": "/ab:cd/e/", "addresses": addresses}
    good = NodeAnnouncement.signed(SIGNER, features=0, **fields).body
    alias_offset = 1 + 8 + 8
    verdicts = Counter()
    for offset, value in product(range(alias_offset, len(good)), b"\0\3 /:1Ab\x7f\x80\xa8"):
        body = good[:offset] + bytes([value]) + good[offset + 1 :]
        data = b"\0\2" + SIGNER.nid + SIGNER.sign(body) + body
        if (verdict := we_accept(data)) is not None:
            assert it_accepts(host, data) == verdict, body
            verdicts[verdict] += 1
    assert min(verdicts[True], verdicts[False]) > 500
