"""Real nodes in states that are worth a trace: stalled in mid-pack, or with a marker leaked."""

import random
from contextlib import contextmanager

from radkit.lab.relay import Relay
from radkit.node.wire import Wire
from radkit.protocol.service import commands


class ForgetfulWire(Wire):
    """Drops every result of its own fetches."""

    def report(self, done):
        pass


def ask_to_fetch(node, rid, peer):
    """Seed a repository and ask for it, without waiting for the answer."""
    node.seed(rid)
    node.engine.handle.submit(commands.Fetch(rid, peer.nid), lambda answer: None)


def leak(node, rid, peer):
    """Make a node that has a `ForgetfulWire` leak a marker."""
    node.connect(peer)
    ask_to_fetch(node, rid, peer)
    result = node.wait_for("marker.moved", to="result")
    node.wait_for("marker.moved", to="reactor", after=result.seq)
    node.peers()  # This is answered in a later turn, or later in that one.
    node.peers()


@contextmanager
def stalled_fetch(node, peer, source):
    """`node` is in the middle of fetching `source` from `peer`, over a link that has stopped."""
    source.commit({"noise": random.Random(1).randbytes(300_000)})
    rid = peer.publish(source.path).rid
    with Relay(peer.listen_addresses[0].port) as relay:
        node.connect(f"{peer.nid}@127.0.0.1:{relay.port}")
        relay.stall(after=100_000)
        ask_to_fetch(node, rid, peer)
        relay.wait_stalled()
        yield rid
