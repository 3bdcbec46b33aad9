"""radkit's everyday commands and its client, driving the reference's node."""

import json

import pytest

from radkit.control.events import PeerConnected


@pytest.fixture
def laptop(network):
    return network.add("laptop").start("reference")


@pytest.fixture
def seed(network):
    return network.add("seed").start("reference")


def test_the_commands_drive_the_reference(laptop, seed):
    rid = json.loads(laptop.radkit("publish", laptop.working_copy("notes"), "--json"))["rid"]
    assert "running (reference)" in seed.radkit("status")
    assert "was not connected" in seed.radkit("disconnect", laptop.nid)
    with seed.client.subscribe() as events:
        seed.radkit("connect", laptop.address)
        assert PeerConnected(laptop.nid) in events
    assert [peer["state"] for peer in json.loads(seed.radkit("peers", "--json"))] == ["connected"]

    seed.radkit("clone", rid)
    assert (seed.folder / "notes" / "README").read_text() == "notes, by laptop"
    head = laptop.commit("notes", "again")
    laptop.radkit("publish", laptop.working_copy("notes"))
    seed.radkit("fetch", rid)
    assert [repo["head"] for repo in json.loads(seed.radkit("repos", "--json"))] == [head]

    assert "No longer seeding" in seed.radkit("unseed", rid)
    assert "Blocked" in seed.radkit("block", laptop.nid)
    assert "Stopped" in seed.radkit("stop")


def test_radkit_does_not_start_beside_the_reference(laptop):
    assert "already running" in laptop.radkit("node", "--force", check=False)
    assert laptop.client.implementation() == "reference"
