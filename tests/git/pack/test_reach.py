"""Random histories and requests, against the plain definition of what an object reaches."""

import random

import pytest

from radkit.git.pack.format import BLOB, COMMIT, TAG, TREE, object_id
from radkit.git.pack.incoming import Incoming
from radkit.git.pack.objects import Objects
from tests.support.packs import commit_of, pack_of, whole


class Graph:
    """Few names and few contents, so that files and folders are shared, moved and reverted all the time."""

    def __init__(self, generator):
        self.objects, self.closures, self.tips = {}, {}, []
        self._random = generator
        commits = []
        for _ in range(40):
            parents = generator.sample(commits[-6:], min(len(commits), generator.choice([0, 1, 1, 1, 1, 2])))
            tree, when = self._tree(depth=2), b"17000000%02d" % generator.randrange(8)
            data = commit_of(tree, *parents).replace(b"1700000000", when)
            commits.append(self._add(COMMIT, data, [tree, *parents]))
        tag = self._add(TAG, b"object %b\ntype commit\ntag v\n" % commits[20].hex().encode(), [commits[20]])
        self.tips = [*commits, tag, self._tree(depth=1)]

    def reached(self, tips):
        return set().union(*(self.closures[tip] for tip in tips))

    def _tree(self, depth):
        entries = {b"100644 file": self._add(BLOB, b"%d" % self._random.randrange(12), [])}
        for name in (b"40000 one", b"40000 two"):
            if depth and self._random.random() < 0.7:
                entries[name] = self._tree(depth - 1)
        return self._add(TREE, b"".join(b"%b\0%b" % item for item in entries.items()), entries.values())

    def _add(self, kind, data, links):
        oid = object_id(kind, data)
        self.objects[oid], self.closures[oid] = (kind, data), {oid} | self.reached(links)
        return oid


@pytest.mark.parametrize("seed", range(8))
def test_a_selection_lacks_nothing_and_holds_nothing_unreachable(tmp_path, monkeypatch, seed):
    monkeypatch.setattr("radkit.git.pack.reach._WORTH_KEEPING", 1)
    generator = random.Random(seed)
    graph, objects = Graph(generator), Objects(tmp_path)
    with Incoming(objects) as incoming:
        incoming.receive([pack_of(*whole(graph.objects.values()))])
        incoming.accept()

    for _ in range(150):
        wants, haves = (generator.sample(graph.tips, generator.randint(low, 3)) for low in (1, 0))
        selection = objects.reach.select(objects, wants, haves)
        sent, wanted, had = set(selection.objects), graph.reached(wants), graph.reached(haves)
        assert (wanted - had) | set(wants) <= sent <= wanted
        assert {*selection.bases, *selection.earlier.values()} <= had | sent


@pytest.mark.parametrize("seed", range(8))
def test_a_tip_is_complete_exactly_when_all_that_it_reaches_is_there(tmp_path, monkeypatch, seed):
    monkeypatch.setattr("radkit.git.pack.incoming._MANY_OBJECTS", 1 if seed % 2 else 1000)
    generator = random.Random(seed)
    graph, objects = Graph(generator), Objects(tmp_path)
    trusted = generator.sample(graph.tips[:15], 2)
    stored = graph.reached(trusted) | set(generator.sample(sorted(graph.objects), 10))
    with Incoming(objects) as incoming:
        incoming.receive([pack_of(*whole(graph.objects[oid] for oid in stored))])
        objects.store(incoming, stored)

    for _ in range(20):
        others = sorted(graph.reached(generator.sample(graph.tips, 4)) - stored)
        sent = set(others) - set(generator.sample(others, min(len(others), generator.randrange(3))))
        with Incoming(objects, trusted) as incoming:
            incoming.receive([pack_of(*whole(graph.objects[oid] for oid in sent))])
            for tip in generator.sample(graph.tips, len(graph.tips)):
                assert incoming.is_complete([tip]) == (graph.closures[tip] <= stored | sent)
