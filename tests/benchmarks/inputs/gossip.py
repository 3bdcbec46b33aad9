"""Bursts of announcements, signed and framed beforehand so that sending them costs next to nothing."""

from functools import cache
from random import Random

from radkit.protocol.ids import Oid, RefsAt, RepoId
from radkit.protocol.wire.frames import GossipFrame, gossip_stream
from radkit.protocol.wire.messages import InventoryAnnouncement, NodeAnnouncement, RefsAnnouncement
from tests.support.peer import now_ms
from tests.support.repos import signer_named


def framed(messages, link="outbound"):
    return b"".join(GossipFrame(gossip_stream(link), message.encode()).encode() for message in messages)


def _announcers(count):
    return [signer_named(f"announcer{number}") for number in range(count)]


@cache
def node_announcements(nodes):
    return framed(
        NodeAnnouncement.signed(signer, timestamp=now_ms(), alias=f"node{number}")
        for number, signer in enumerate(_announcers(nodes))
    )


@cache
def inventories(nodes, size):
    """Each node holds a different part of a network that has ten times `size` repositories."""
    random = Random(0)
    rids = [RepoId(random.randbytes(20)) for _ in range(10 * size)]
    return framed(
        InventoryAnnouncement.signed(signer, timestamp=now_ms(), inventory=random.sample(rids, size))
        for signer in _announcers(nodes)
    )


@cache
def refs_announcements(nodes, each):
    """They are of repositories that the receiver does not seed, so it fetches nothing."""
    random = Random(1)
    rids = [RepoId(random.randbytes(20)) for _ in range(each)]
    return framed(
        RefsAnnouncement.signed(
            signer, timestamp=now_ms(), rid=rid, refs=[RefsAt(signer.nid, Oid(random.randbytes(20)))]
        )
        for signer in _announcers(nodes)
        for rid in rids
    )
