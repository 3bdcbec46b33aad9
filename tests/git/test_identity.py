"""Identity documents, and the votes that choose among them."""

import json
from contextlib import suppress
from types import SimpleNamespace

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radkit.git.canonical.rules import Rules
from radkit.git.errors import IdentityError, RulesError, SigrefsError
from radkit.git.identity import graph as graph_module
from radkit.git.identity.change import Accept, Edit, Redact, Reject
from radkit.git.identity.document import Document, canonical_json, embedded_blob
from radkit.git.identity.evaluate import Identity
from radkit.git.identity.graph import ChangeGraph, reachable
from radkit.git.pack.format import COMMIT
from radkit.git.pack.reader import Reader
from radkit.git.refnames import IDENTITY, ROOT, SIGREFS, identity_cob
from radkit.git.sigrefs import read_sigrefs
from radkit.protocol.ids import Oid
from tests.support.damage import damaged
from tests.support.repos import Peer, fixture_record, git, signer_named

A, B = signer_named("a").nid, signer_named("b").nid
VALID = {"delegates": [A.did], "threshold": 1, "payload": {}}


def decode(**changes):
    return Document.decode(json.dumps(VALID | changes).encode())


def test_canonical_json():
    value = {"z": 'e\u0301 \x1f\x7f\n"/', "é": [1, True, None], "A": {}}
    assert canonical_json(value) == '{"A":{},"z":"é \\u001f\x7f\\n\\"/","é":[1,true,null]}'.encode()
    with pytest.raises(IdentityError, match="whole numbers"):
        canonical_json([1.5])


def test_keys_are_sorted_with_their_quotes_and_escapes():
    as_rad_writes_it = b'{"a b":2,"a!":3,"a":1,"aA":5,"a\\"":4}'
    assert canonical_json({"a": 1, "a b": 2, "a!": 3, 'a"': 4, "aA": 5}) == as_rad_writes_it


def test_readers_are_lenient_where_the_reference_is():
    document = decode(delegates=[B.did, A.did, B.did], unknown=1, version=1, payload={"org.example": 0.5})
    assert (document.delegates, document.public, document.project) == ((B, A), True, None)


def test_documents_are_compared_as_json():
    assert decode(payload={"a": {"x": 1, "y": 2}}).same_as(decode(payload={"a": {"y": 2, "x": 1}}))
    assert not decode(payload={"a": 1}).same_as(decode(payload={"a": True}))


@pytest.mark.parametrize(
    "changes",
    [
        {"delegates": []},
        {"delegates": [str(A)]},
        {"delegates": [signer_named(str(number)).nid.did for number in range(256)]},
        {"delegates": [A.did, A.did], "threshold": 2},
        {"threshold": 0},
        {"version": 2},
        {"visibility": {"type": "secret"}},
        {"visibility": {}},
        {"payload": {"not a name": 1}},
        {"payload": {"a": json.loads("[" * 126 + "]" * 126)}},
        {"payload": {"a": "x" * (1 << 20)}},
    ],
)
def test_malformed_documents(changes):
    with pytest.raises(IdentityError):
        decode(**changes)


class History:
    """An identity with the delegates `voters`, whose changes a test writes one by one."""

    def __init__(self, *voters):
        self.founder = voters[0]
        self.rid = self.founder.found(voters[1:])
        self.objects = self.founder.repository(self.rid).objects
        self.root = self.founder.identity(self.rid).root
        self.written = [self.root]

    def propose(self, peer, parent=None, after=None, **changes):
        parent = parent or self.root
        changes = changes or {"payload": {"note": len(self.written)}}
        document = msgspec.structs.replace(Document.at(self.objects, parent), **changes)
        return self._add(peer.author.propose(self.objects, document, "Title", parent, *self._place(after)))

    def act(self, peer, action, after=None):
        return self._add(peer.author.write(self.objects, action, "Act", *self._place(after)))

    def accept(self, peer, revision, after=None):
        signature = peer.author.endorse(embedded_blob(self.objects, revision))
        return self.act(peer, Accept(str(revision), signature), after)

    def reject(self, peer, revision):
        return self.act(peer, Reject(str(revision)))

    def evaluate(self):
        return Identity(self.objects, self.rid, self.root, self.written)

    def states(self, *revisions):
        known = self.evaluate().revisions
        return [known[revision].state if revision in known else "dropped" for revision in revisions]

    def _place(self, after):
        return [after or self.written[-1]], len(self.written)

    def _add(self, commit):
        self.written.append(commit)
        return commit


@pytest.fixture
def history(a, b, c):
    return History(a, b, c)


def test_a_majority_adopts_a_revision_and_rejects_its_rivals(history, a, b, c):
    first, rival = history.propose(a), history.propose(c)
    on_rival = history.propose(c, rival)
    assert history.states(first, rival, on_rival) == ["active"] * 3
    history.accept(b, first)
    late = history.propose(b)
    assert history.states(first, rival, on_rival, late) == ["accepted", "rejected", "rejected", "rejected"]
    assert history.evaluate().current.id == first


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.tuples(st.sets(st.integers(0, 30), max_size=3), st.integers(0, 4)), max_size=12))
def test_concurrency_is_tracked_as_a_search_would_find_it(shape):
    changes = {0: SimpleNamespace(id=0, parents=(), time=0)}
    for oid, (parents, time) in enumerate(shape, start=1):
        changes[oid] = SimpleNamespace(id=oid, parents=tuple(each % oid for each in parents), time=time)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(graph_module, "read_change", lambda objects, oid: changes[oid])
        graph = ChangeGraph(None, changes)
    lineage = {oid: reachable([oid], lambda each: changes[each].parents) for oid in changes}
    for change, has_concurrent in graph.replay(0):
        unrelated = [
            oid for oid in graph.changes.keys() - lineage[change.id] if change.id not in lineage[oid]
        ]
        assert has_concurrent == bool(unrelated)
        if change.time == 0:
            graph.drop(change.id)


def test_a_change_cannot_spell_out_gigabytes_of_actions(history, a, monkeypatch):
    revision = history.propose(a)
    edit = history.act(a, Edit(str(revision), "x" * 2000))
    assert edit not in history.evaluate().dropped
    monkeypatch.setattr("radkit.git.identity.change.MAX_ACTION_BYTES", 2000)
    assert "limit" in history.evaluate().dropped[edit]


def test_a_revision_that_has_its_votes_waits_for_its_parent(history, a, b):
    first = history.propose(a)
    second = history.propose(a, first)
    history.accept(b, second)
    assert history.evaluate().current.id == history.root
    history.accept(b, first)
    assert history.evaluate().current.id == second


def test_a_voter_backs_one_sibling_at_a_time(history, a, b):
    first, second = history.propose(a), history.propose(b)
    history.accept(a, second)
    assert history.states(first, second) == ["active", "active"]
    history.act(a, Redact(str(first)))
    history.accept(a, second)
    assert history.states(first, second) == ["redacted", "accepted"]


def test_a_second_proposal_does_not_carry_its_authors_vote(history, a, b):
    history.propose(a)
    second = history.propose(a)
    history.accept(b, second)
    assert history.states(second) == ["active"]


def test_a_revision_is_rejected_once_it_cannot_win(history, a, b, c):
    revision = history.propose(a)
    history.reject(b, revision)
    assert history.states(revision) == ["active"]
    history.reject(c, revision)
    assert history.states(revision) == ["rejected"]


def test_a_second_vote_is_invalid_and_yet_replaces_the_first(history, a, b, c):
    revision = history.propose(a)
    rejection = history.reject(b, revision)
    second = history.accept(b, revision)
    identity = history.evaluate()
    assert list(identity.dropped) == [second]
    assert identity.tips() == [rejection]
    assert (identity.revisions[revision].count(True), identity.current.id) == (2, history.root)


@pytest.mark.parametrize(
    ("misstep", "complaint"),
    [
        (lambda history, revision, b, stranger: history.propose(stranger), "not a delegate"),
        (lambda history, revision, b, stranger: history.accept(stranger, revision), "not a delegate"),
        (lambda history, revision, b, stranger: history.reject(stranger, revision), "not a delegate"),
        (lambda history, revision, b, _: history.propose(b, threshold=1), "changes nothing"),
        (lambda history, revision, b, _: history.propose(b, threshold=9), "malformed"),
        (lambda history, revision, b, _: history.act(b, Redact(str(revision))), "not the author"),
        (lambda history, revision, b, _: history.act(b, Edit(str(revision), "x")), "not the author"),
        (lambda history, revision, b, _: history.act(b, Edit(str(history.root), "x")), "already accepted"),
        (lambda history, revision, b, _: history.act(b, Reject("ab" * 20)), "unknown revision"),
        (lambda history, revision, b, _: history.act(b, {"type": "coup"}), "not known"),
        (
            lambda history, revision, b, _: history.act(b, Accept(str(revision), b.author.endorse(revision))),
            "did not sign",
        ),
    ],
)
def test_an_invalid_change_takes_its_descendants_with_it(history, a, b, c, mirror, misstep, complaint):
    revision = history.propose(a)
    invalid = misstep(history, revision, b, mirror)
    history.accept(c, revision)
    assert complaint in history.evaluate().dropped[invalid]
    assert history.states(revision) == ["active"]


def test_a_fetch_that_brings_an_invalid_change_says_why_once(history, a, mirror):
    invalid = history.act(a, Reject("ab" * 20))
    a.push(history.rid, {identity_cob(history.root): invalid})
    for _ in range(2):
        mirror.fetch(history.rid, a)
    (warning,) = (text for text in mirror.warnings() if str(invalid) in text)
    assert "is invalid and does not count: it names the unknown revision" in warning


def test_an_edit_of_a_closed_revision_is_forgiven_if_something_is_concurrent(history, a, b):
    revision = history.propose(a)
    history.act(b, Edit(str(history.root), "x"))
    history.accept(b, revision)
    history.act(a, Edit(str(revision), "x"), after=revision)
    assert history.states(revision) == ["accepted"]


def test_a_signature_does_not_carry_over_to_another_tree(history, a, b):
    revision = history.propose(a)
    vote, rejection = history.accept(b, revision), history.reject(b, revision)
    trees = [str(history.objects.root(commit)).encode() for commit in (rejection, vote)]
    text = (
        history.objects.read(rejection)[1]
        .replace(*trees)
        .replace(*(str(each).encode() for each in (vote, revision)))
    )
    history.written = history.objects.add([(COMMIT, text)])
    assert list(history.evaluate().dropped.values()) == ["its signature does not hold"]


def test_the_highest_id_wins_a_race_under_the_root_and_the_oldest_elsewhere(a):
    history = History(a)
    rivals = [history.propose(a, after=history.root) for _ in range(5)]
    assert history.evaluate().current.id == max(rivals)
    later = [history.propose(a, max(rivals), after=max(rivals)) for _ in range(5)]
    assert history.evaluate().current.id == later[0]


def test_a_change_dated_before_the_first_commit_is_not_mistaken_for_it(a, mirror):
    history = History(a)  # Its changes are dated 1970.
    revision = history.propose(a, payload=Document.at(history.objects, history.root).payload | {"note": 1})
    a.push(history.rid, {identity_cob(history.root): revision})
    assert mirror.fetch(history.rid, a).canonical
    assert mirror.ref(history.rid, IDENTITY) == revision


def test_a_trailer_that_names_no_commit_makes_a_change_unreadable(a):
    history = History(a)
    text = history.objects.read(history.propose(a))[1]
    for trailer, adopted in [(b"Signed-off-by: a", False), (b"Rad-Related: " + b"ab" * 20, True)]:
        history.written = [history.root, *history.objects.add([(COMMIT, text + b"\n" + trailer + b"\n")])]
        assert (history.evaluate().current.id != history.root) == adopted


def test_only_the_founder_can_sign_the_first_commit(history, b):
    forged = b.author.propose(history.objects, Document.at(history.objects, history.root), "Mine")
    with pytest.raises(IdentityError, match="not signed by the founder"):
        Identity(history.objects, history.rid, forged, [forged])


def test_a_history_longer_than_the_stack_is_evaluated(a):
    history = History(a)
    for _ in range(1100):
        history.act(a, Reject(str(history.root)))
    last = history.propose(a)
    assert history.evaluate().current.id == last


class Overlay(Reader):
    """A repository in which one object has other bytes than its id says."""

    def __init__(self, objects, oid, data):
        self.packs, self.refresh, self.unpacked = objects.packs, objects.refresh, objects.unpacked
        self._oid, self._data = oid, data

    packs = refresh = unpacked = None

    def read(self, oid):
        kind, data = super().read(oid)
        return kind, self._data if oid == self._oid else data


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    """A repository with a revision, and the contents of its objects."""
    peer = Peer(tmp_path_factory.mktemp("sample"), "laptop")
    rid = peer.found()
    revision = peer.revise(rid, payload=fixture_record("rules")["document"]["payload"])
    objects = peer.repository(rid).objects
    oids = git(peer.path(rid), "cat-file", "--batch-all-objects", "--batch-check=%(objectname)").split()
    return peer, rid, revision, [(oid, objects.read(oid)[1]) for oid in map(Oid.parse, oids)]


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.data())
def test_any_damaged_object_gives_only_the_error_of_what_reads_it(sample, data):
    peer, rid, revision, contents = sample
    oid, content = data.draw(st.sampled_from(contents))
    objects = Overlay(peer.repository(rid).objects, oid, data.draw(damaged([content])))
    with suppress(SigrefsError):
        read_sigrefs(objects, rid, peer.nid, peer.ref(rid, SIGREFS, peer))
    with suppress(IdentityError, RulesError):
        Rules.of(Identity(objects, rid, peer.ref(rid, ROOT, peer), [revision]).current.document)
