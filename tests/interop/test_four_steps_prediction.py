"""The simulator's `leak-2` predicts what the four steps do to the reference, and what undoes it."""

import pytest

from radkit.control.errors import ControlTimeoutError
from radkit.lab import run
from tests.support.jam import jammed, publish_large
from tests.support.reference import wait_until


def simulated(sim):
    laptop, seed = sim["laptop"], sim["seed"]

    def link(node, peer):
        session = node.service.context.connected(peer.nid)
        return session.link if session else None

    return {
        "markers": len(laptop.service.fetcher.state.active),
        "streams": sum(len(connection.streams) for connection in laptop.wire.connections.values()),
        "tasks": len(laptop.workers),
        "fetcher's session": link(laptop, seed),
        "seed's session": link(seed, laptop),
    }


def observed(fetcher, seed):
    debug = fetcher.client.debug()
    return {
        "markers": len(debug.fetching.active),
        "streams": debug.metrics.open_channels,
        "tasks": debug.metrics.worker_queue_size,
        "fetcher's session": fetcher.link_to(seed),
        "seed's session": seed.link_to(fetcher),
    }


def test_the_leaky_variant_predicts_the_reference(network):
    a, b = network.add("a"), network.add("b")
    rid = publish_large(b)
    sim = run("leak-2").simulation

    def expect_markers(count):
        sim.run(1)
        predicted = simulated(sim)
        assert predicted["markers"] == count
        wait_until(
            lambda: observed(a, b) == predicted, timeout=10, what=f"the reference to be at {predicted}"
        )

    with jammed(a, b.start("reference"), rid, "reference"):
        call = sim.fetch("laptop", "seed", "notes")
        with pytest.raises(ControlTimeoutError):
            a.client.fetch(rid, b.nid, patience=2)
        expect_markers(1)
        assert call.answers == []

        sim.dial("seed", "laptop")
        b.connect(a)
        expect_markers(1)

        sim.disconnect("laptop", "seed")
        a.client.disconnect(b.nid)
        sim.run(1)
        assert simulated(sim)["markers"] == 0
        wait_until(lambda: observed(a, b)["markers"] == 0, timeout=10, what="the marker to be cleared")
