"""Whatever peers say and however often a save fails, `node.db` ends up with what the service knows."""

import random
import sqlite3
from contextlib import closing, suppress

import pytest

from radkit.node.stores import NodeStore, StoreError
from radkit.protocol.address import Address
from radkit.protocol.policy import Following, Seeding
from radkit.protocol.service import address_book, commands
from radkit.protocol.service.clock import DAY, HOUR
from radkit.protocol.service.records import Changes
from radkit.protocol.wire.filter import Filter
from radkit.protocol.wire.messages import TIMESTAMP_MAX, Subscribe
from radkit.protocol.worker import FetchError
from tests.support.service import ME, PUBLIC, A, B, C, Table, X, Y, Z, repo, strangers

ADDRESSES = [PUBLIC, Address("2001:db8::1", 0), Address("seed.invalid", 65535), Address("no name", 1)]
ANNOUNCERS = [A, B, C, ME, *strangers(6)]


def take_a_step(table, chance):
    peer, announcer, rid = chance.choice([A, B, C]), chance.choice(ANNOUNCERS), chance.choice([X, Y, Z])
    age = chance.choice([0, -HOUR, 8 * DAY, table.wall - 1])
    if not table.context.connected(peer.nid):
        table.connect(peer, address=PUBLIC, greet=not table.policies.is_blocked(peer.nid))
        return
    node = table.node(
        announcer, age, addresses=chance.sample(ADDRESSES, 2), features=chance.choice([0, 1, 2**64 - 1])
    )
    inventory = table.inventory(announcer, *chance.choices([X, Y, Z], k=chance.randrange(4)), age=age)
    refs = table.refs(announcer, rid, chance.randrange(3), of=chance.choice([ME, A]), age=age)
    steps = [
        *(lambda said=said: table.receive(peer, said) for said in (node, inventory, refs)),
        lambda: table.receive(peer, Subscribe(Filter.everything(), chance.choice([0, TIMESTAMP_MAX]))),
        lambda: table.lose(peer, chance.choice(["reset", "misbehaviour"])),
        lambda: table.ask(commands.SetSeeding(rid, chance.choice([Seeding("allow"), None]))),
        lambda: table.ask(commands.SetFollowing(peer.nid, chance.choice([Following("block"), None, None]))),
        lambda: table.wait(chance.choice([0.1, 1, 7])),
        table.service.gossip.prune,
    ]
    if table.fetches:
        result = chance.choice([FetchError("timeout", "silence"), repo(table.fetches[0].rid, A=1, ME=2)])
        steps.append(lambda: table.finish(result))
    chance.choice(steps)()


@pytest.mark.parametrize("seed", range(10))
def test_the_file_ends_up_with_what_is_in_memory(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(address_book, "MAX_NODES_KEPT", 6)
    chance = random.Random(seed)
    table = Table(stored=[repo(X, ME=1)], seeded=[X], relay="always", limits={"routingMaxSize": 2})
    for _ in range(400):
        take_a_step(table, chance)
    table.wait(1)

    path = tmp_path / "node.db"
    with NodeStore(path) as store, closing(sqlite3.connect(path, isolation_level=None)) as other:
        for changes in table.saves:
            if chance.random() < 0.3:
                other.execute("ALTER TABLE announcements RENAME TO away")
                with suppress(StoreError):
                    store.save(changes)
                other.execute("ALTER TABLE away RENAME TO announcements")
            else:
                store.save(changes)
        store.save(Changes())
        loaded = store.load()
        assert store.problems == []

    context = table.context
    assert set(loaded.announcements) == set(context.gossip_store.between(0, TIMESTAMP_MAX))
    assert loaded.nodes == context.address_book.nodes
    for nid in loaded.nodes:
        assert loaded.routes.get(nid, {}).keys() == context.routing.of(nid)
