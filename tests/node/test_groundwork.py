"""What a node works out after its start, before any peer has asked."""

import threading

import pytest

from radkit.git.pack.walk import Walk
from radkit.node.node import Node
from radkit.trace.events.node import DiskWorked
from tests.support.packs import spy_on_reads


@pytest.fixture
def stocked(source, tmp_path):
    """A home with a repository of which nothing is known, as the reference leaves one."""
    for number in range(3):
        source.commit({f"part{number}/{name}/file": f"{number} {name}" for name in range(60)})
    with Node(tmp_path / "home") as node:
        rid = node.publish(source.path).rid
    saved = node.home.storage_path / rid.bare / "objects/info/radkit-closure"
    saved.unlink(missing_ok=True)
    return node.home.path, rid, saved


def await_prepared(node):
    event = node.wait_for(DiskWorked, after=0)
    while event.request != "PrepareToServe":
        event = node.wait_for(DiskWorked, after=event.seq)
    return event


def test_a_first_clone_needs_no_walk_even_after_another_restart(stocked, monkeypatch):
    home, rid, _ = stocked
    with Node(home) as server:
        assert await_prepared(server).rid == str(rid)

    reads = spy_on_reads(monkeypatch)
    with Node(home) as server, Node() as client:
        assert client.fetch(rid, server).clone
    assert len(reads) < 100


def test_a_node_stops_in_the_middle_of_a_walk(stocked, monkeypatch):
    home, _, saved = stocked
    walking, run = threading.Event(), Walk.run

    def endless(self, tips):
        walking.set()
        while True:
            run(self, tips)
            self.found.clear()

    monkeypatch.setattr(Walk, "run", endless)
    with Node(home):
        walking.wait()
    assert not saved.exists()
