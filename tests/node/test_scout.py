"""A burst has the same effect as its announcements one by one, whichever thread checks their signatures."""

import threading

import pytest
from msgspec.structs import replace

from radkit.protocol.ids import Oid, RefsAt, RepoId
from radkit.protocol.wire.messages import RefsAnnouncement
from radkit.trace.events.service import RefsLearned
from tests.support.peer import Peer, now_ms

BURST = 300


def burst_from(peer):
    refs = [RefsAt(peer.nid, Oid(bytes(20)))]
    rids = [RepoId(number.to_bytes(20)) for number in range(BURST)]
    return [RefsAnnouncement.signed(peer.signer, timestamp=now_ms(), rid=rid, refs=refs) for rid in rids]


def learnt(node):
    return [event.rid for event in node.bus.since() if isinstance(event, RefsLearned)]


def has_scout():
    return any(thread.name == "scout" for thread in threading.enumerate())


def test_a_burst_is_learnt_in_order_and_the_scout_ends_with_the_node(make_node):
    node = make_node()
    with Peer.dial(node.address) as peer:
        peer.introduce()
        burst = burst_from(peer)
        peer.send(*burst)
        peer.sync()
    assert learnt(node) == [str(announcement.rid) for announcement in burst]
    assert has_scout()
    node.stop()
    assert not has_scout()


@pytest.mark.parametrize("position", [1, BURST // 2, BURST - 1])
@pytest.mark.parametrize("fault", ["signature", "cut short"])
def test_a_burst_is_learnt_up_to_its_first_fault(make_node, position, fault):
    node = make_node()
    with Peer.dial(node.address) as peer:
        peer.introduce()
        burst = burst_from(peer)
        # Its neighbour's signature has just been found good, for another body.
        forged = replace(burst[position], signature=burst[position - 1].signature)
        bad = forged if fault == "signature" else burst[position].encode()[:50]
        peer.send(*burst[:position], bad, *burst[position + 1 :])
        peer.wait_closed()
    assert learnt(node) == [str(announcement.rid) for announcement in burst[:position]]
    assert node.wait_for("wire.closing").kind == "misbehaviour"
