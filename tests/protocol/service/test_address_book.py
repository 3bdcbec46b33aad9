"""Who gets into the address book, how each has behaved, and whom that makes us dial."""

import pytest

from radkit.protocol.address import Address
from radkit.protocol.network import public_seeds
from radkit.protocol.service.records import KnownAddress, KnownNode, Memory
from tests.support.service import ME, PUBLIC, A, B, C, Table, X, at, strangers

DYNAMIC = {"type": "dynamic"}


def known(signer, port=1, **fields):
    address = KnownAddress(Address("127.0.0.1", port), "peer", 1)
    return {signer.nid: KnownNode(signer.nid, "peer", 1, addresses=(address,), **fields)}


def penalty(table, signer):
    return table.context.address_book.nodes[signer.nid].penalty


def test_the_eight_nodes_with_the_lowest_penalties_are_dialled_and_a_lost_one_is_replaced():
    crowd, nodes = strangers(20), {}
    for points, signer in enumerate(crowd):
        nodes |= known(signer, penalty=points)
    table = Table(peers=DYNAMIC, memory=Memory(nodes))
    assert [peer.nid for peer in table.dials] == [signer.nid for signer in crowd[:8]]
    table.lose(crowd[0], "dial")
    assert [peer.nid for peer in table.dials[8:]] == [crowd[8].nid]


@pytest.mark.parametrize("flaw", [{"version": 2}, {"penalty": 32}, {"banned": True}])
def test_a_node_of_another_version_or_of_ill_repute_is_not_dialled(flaw):
    table = Table(peers=DYNAMIC, memory=Memory(known(A, **flaw) | known(B, penalty=31)))
    assert [peer.nid for peer in table.dials] == [B.nid]


def test_our_own_entry_is_not_dialled_and_with_static_peers_nobody_is():
    assert Table(peers=DYNAMIC, memory=Memory(known(ME))).dials == []
    assert Table(memory=Memory(known(A))).dials == []


def test_the_public_seeds_enter_only_an_empty_book_of_a_node_that_knows_no_other_way_in():
    def added(**options):
        table = Table(**options)
        return table.context.address_book.nodes.keys() - {ME.nid, A.nid}

    assert added(network="main") == {seed.nid for seed in public_seeds("main")} != set()
    assert added(network="test") == set()
    assert added(network="main", connect=[at(A)]) == set()
    assert added(network="main", memory=Memory(known(A))) == set()


def test_a_node_that_is_no_seed_stays_out_and_its_inventory_is_ignored():
    table = Table()
    table.connect(A)
    table.receive(A, table.node(B, features=0))
    table.receive(A, table.inventory(B, X))
    assert table.reasons("service.ignored") == ["unknown-announcer"]


def test_a_lost_connection_counts_against_a_peer_only_while_the_internet_is_seen_to_work():
    table = Table()
    table.connect(A)
    table.lose(A)
    assert penalty(table, A) == 0

    table.connect(B, address=PUBLIC)
    for peer, kind in ((A, "reset"), (C, "conflict")):
        table.connect(peer)
        table.lose(peer, kind)
    assert (penalty(table, A), penalty(table, C)) == (1, 0)

    table.wait(31)
    table.connect(A)
    table.lose(A)
    assert penalty(table, A) == 1


def test_a_stable_connection_halves_the_penalty_at_each_idle_task():
    table = Table(memory=Memory(known(A, penalty=16)))
    table.connect(A)
    penalties = []
    for _ in range(3):
        table.wait(36)
        penalties.append(penalty(table, A))
    assert penalties == [16, 8, 4]
