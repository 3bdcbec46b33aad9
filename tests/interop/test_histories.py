"""Random histories of identity changes, votes and pushes, on which radkit and the reference must agree.

Five nodes write into one storage, with no regard for the rules: they vote when they may not, build on old
changes, and sign the wrong things. A reference node serves the outcome to both implementations.
`RADKIT_HISTORIES=200` tries more seeds.
"""

import os
import random
import shutil

import msgspec
import pytest

from radkit.control.replies import FetchSucceeded
from radkit.git import refnames
from radkit.git.checkout import checkout
from radkit.git.identity.change import Accept, Edit, Redact, Reject
from radkit.git.identity.document import CANONICAL_REFS, PROJECT, embedded_blob
from radkit.git.publish import publish
from radkit.git.storage import Storage
from radkit.node.home import Home
from radkit.protocol.ids import RepoId
from tests.support.reference import Network
from tests.support.repos import MAIN, Peer

SEEDS = range(int(os.environ.get("RADKIT_HISTORIES", "8")))
ROUNDS, STEPS = 3, 25
NAMES = (MAIN, MAIN, MAIN, "refs/heads/next", "refs/tags/v1", "refs/tags/v2", "refs/tags/qa/1")
PATTERNS = ("refs/heads/next", "refs/tags/*", "refs/tags/v*", "refs/tags/qa/*", "refs/*/1")
# The two implementations count votes differently from a threshold of 4 on, and when a tip merges two others.
# So thresholds stay below that and commits have one parent; tests/git/test_canonical.py has both cases.
MAX_THRESHOLD = 3


class History:
    def __init__(self, seed, origin):
        self.random = random.Random(seed)
        self.nodes = [Peer(origin.folder, f"node-{letter}") for letter in "abcde"]
        self.writer = founder = self.nodes[0]
        founder.storage = Storage(origin.home / "storage", founder.signer, "node-a")
        self.rid = founder.found(self.nodes[1 : self.random.randint(1, 3)], name=f"history-{seed}")
        self.objects = founder.repository(self.rid).objects
        self.root = founder.identity(self.rid).root
        self.commits, self.changes = [founder.ref(self.rid, MAIN)], [self.root]
        for node in self.nodes[1:]:
            founder.push(self.rid, {MAIN: self.commits[0]}, node)

    def grow(self):
        steps = [self.push, self.propose, self.vote, self.withdraw, self.race]
        for step in self.random.choices(steps, weights=[8, 3, 6, 1, 1], k=STEPS):
            step(self.writer.identity(self.rid))

    def push(self, identity):
        name, commit = self.random.choice(NAMES), self.random.choice(self.commits[-4:])
        if self.chance(0.5):
            commit = self.writer.commit(self.rid, f"commit {len(self.commits)}", commit)
            self.commits.append(commit)
        if name.startswith(refnames.TAGS) and self.chance(0.5):
            commit = self.writer.tag(self.rid, "tag", commit)
        target = None if name != MAIN and self.chance(0.15) else commit
        for node in self.random.sample(self.nodes, self.random.randint(1, 4)):
            self.writer.push(self.rid, {name: target}, node)

    def propose(self, identity):
        parent = identity.current if self.chance(0.7) else self.revision(identity)
        node = self.voter(parent)
        self.record(node, self.write_revision(node, parent, *self.place(identity)))

    def race(self, identity):
        """Two revisions each win a majority unaware of the other, so only the order of changes can decide."""
        parent = identity.current
        voters = [node for node in self.nodes if node.nid in parent.document.delegates]
        for bearer in self.random.sample(self.nodes, 2):
            author, *others = self.random.sample(voters, parent.majority)
            tip = revision = self.write_revision(author, parent, identity.tips(), self.clock())
            for node in others:
                vote = Accept(str(revision), node.author.endorse(embedded_blob(self.objects, revision)))
                tip = node.author.write(self.objects, vote, "Accept", [tip], self.clock())
            self.record(bearer, tip)

    def write_revision(self, node, parent, tips, when):
        changes = {}
        if self.chance(0.5):
            delegates = tuple(each.nid for each in self.random.sample(self.nodes, self.random.randint(1, 4)))
            changes = {"delegates": delegates, "threshold": self.threshold(delegates)}
        elif self.chance(0.9):
            rules = {pattern: self.rule(parent.document) for pattern in self.random.sample(PATTERNS, 2)}
            changes = {"payload": parent.document.payload | {CANONICAL_REFS: {"rules": rules}}}
        document = msgspec.structs.replace(parent.document, **changes)
        return node.author.propose(
            self.objects, document, f"Revision {len(self.changes)}", parent.id, tips, when
        )

    def vote(self, identity):
        revision = self.revision(identity)
        node = self.voter(revision.parent or revision)
        signature = node.author.endorse(revision.blob if self.chance(0.95) else revision.id)
        action = Accept(str(revision.id), signature) if self.chance(0.75) else Reject(str(revision.id))
        self.act(node, action, identity)

    def withdraw(self, identity):
        revision = self.revision(identity)
        author = next(node for node in self.nodes if node.nid == revision.author)
        action = Redact(str(revision.id)) if self.chance(0.5) else Edit(str(revision.id), "Edited")
        self.act(author if self.chance(0.8) else self.random.choice(self.nodes), action, identity)

    def act(self, node, action, identity):
        self.record(node, node.author.write(self.objects, action, "Act", *self.place(identity)))

    def record(self, node, change):
        self.changes.append(change)
        self.writer.push(self.rid, {refnames.identity_cob(self.root): change}, node)

    def place(self, identity):
        """A change's parents and time. Now and then its author is behind."""
        parents = identity.tips() if self.chance(0.8) else [self.random.choice(self.changes[-6:])]
        return parents, self.clock()

    def clock(self):
        """A little off, but never as early as the first commit: the reference could mistake that for it."""
        return 1_700_000_010 + len(self.changes) + self.random.randint(-2, 2)

    def revision(self, identity):
        known = list(identity.revisions.values())
        active = [revision for revision in known if revision.state == "active"]
        return self.random.choice(active if active and self.chance(0.85) else known)

    def voter(self, revision):
        entitled = [node for node in self.nodes if node.nid in revision.document.delegates]
        return self.random.choice(entitled if self.chance(0.93) else self.nodes)

    def rule(self, document):
        if self.chance(0.6):
            return {"allow": "delegates", "threshold": self.threshold(document.delegates)}
        allowed = [node.nid.did for node in self.random.sample(self.nodes, self.random.randint(1, 3))]
        return {"allow": allowed, "threshold": self.threshold(allowed)}

    def threshold(self, voters):
        return self.random.randint(1, min(len(voters), MAX_THRESHOLD))

    def chance(self, probability):
        return self.random.random() < probability


@pytest.fixture(scope="module")
def hosts():
    """The server, and two nodes of each implementation: one that keeps its copy and one that clones anew."""
    with Network() as network:
        origin = network.add("origin").start("reference")
        clients = {}
        for implementation in ("reference", "radkit"):
            for habit in ("keeps", "clones"):
                host = clients[implementation, habit] = network.add(f"{implementation}-{habit}")
                host.start(implementation).connect(origin)
        yield origin, clients


def fetch(host, origin, rid):
    """The repository's refs after a fetch: those that are canonical, and all the others."""
    host.client.seed(rid)
    reply = host.client.fetch(rid, origin.nid)
    assert isinstance(reply, FetchSucceeded), f"{host}: {reply}"
    host.client.unseed(rid)  # Or it might fetch again by itself, while the history is half grown.
    refs = host.refs(rid)
    copied = {name: refs.pop(name) for name in list(refs) if name.startswith(refnames.RESERVED)}
    return refs, copied


@pytest.mark.parametrize("seed", SEEDS)
def test_both_implementations_reach_the_same_refs(hosts, seed):
    origin, clients = hosts
    history = History(seed, origin)
    rid = str(history.rid)
    origin.client.seed(rid)
    # The reference can never update a copy that had no canonical branch at first.
    fetch(clients["reference", "keeps"], origin, rid)
    before, _ = fetch(clients["radkit", "keeps"], origin, rid)

    for _ in range(ROUNDS):
        history.grow()
        outcomes = {key: fetch(host, origin, rid) for key, host in clients.items()}
        canonical, copied = outcomes["reference", "clones"]
        assert outcomes["radkit", "clones"] == (canonical, copied)
        assert outcomes["reference", "keeps"][1] == copied
        # The reference's old copy misses some changes to canonical refs. radkit's agrees with a new clone,
        # and keeps the old value wherever there is no quorum now.
        assert outcomes["radkit", "keeps"] == (before | canonical, copied)
        before |= canonical
        for implementation in ("reference", "radkit"):
            shutil.rmtree(clients[implementation, "clones"].storage(rid))
    assert clients["radkit", "keeps"].fsck(rid) == ""


def test_rad_and_radkit_take_turns_in_one_working_copy(network):
    host = network.add("laptop")
    rid = host.publish("notes")
    storage = Storage(host.home / "storage", Home(host.home).load_signer(), "laptop")
    copy = checkout(storage, RepoId.parse(rid), host.folder / "copy").path

    for turn in range(2):
        host.commit("copy", f"published by radkit {turn}")
        published = publish(storage, copy, description=f"By radkit {turn}")
        assert str(published.rid) == host.rad("inspect", "--rid", cwd=copy).strip()
        assert f"By radkit {turn}" in host.rad("inspect", "--payload", cwd=copy)
        pushed = host.commit("copy", f"pushed by Git {turn}")
        host.push("copy")
        payload = ["--payload", PROJECT, "description", f'"By rad {turn}"']
        host.rad("id", "update", "--title", "Describe", "--description", "Again", *payload, cwd=copy)
        assert host.head(rid) == pushed

    last = publish(storage, copy)
    assert last.updates == ()
    assert storage.open(last.rid).identity()[1].project.description == "By rad 1"
    assert host.fsck(rid) == ""
