"""Fetching from a peer that is mistaken or dishonest."""

import pytest

from radkit.git.identity.document import Document
from radkit.git.pack.format import COMMIT
from radkit.git.pack.writer import PackWriter
from radkit.git.refnames import IDENTITY, ROOT, SIGREFS, identity_cob
from radkit.git.server import read_request, upload_pack
from radkit.git.sigrefs import PARENT_ENTRY
from radkit.git.writing import CommitDraft
from radkit.protocol.ids import Oid, RefsAt
from radkit.protocol.worker import FetchError
from radkit.trace.events.worker import ServeRefused
from tests.support.pipes import served_by_git
from tests.support.repos import MAIN, fsck, git_refs

NOWHERE = Oid(b"\x11" * 20)


@pytest.fixture
def rid(laptop, mirror, a, b):
    """The laptop is the delegate and `a` and `b` contribute. The mirror has a copy, now a little old."""
    rid = laptop.found()
    for owner in (laptop, a, a, b):
        laptop.advance(rid, f"old work of {owner.nid}", owner)
    mirror.fetch(rid, laptop)
    laptop.advance(rid, "new work", b)
    return rid


def reparented(peer, rid, commit, *parents):
    """The same tree under a new commit, which anyone can make without the key."""
    objects = peer.repository(rid).objects
    lines = [f"tree {objects.root(commit)}", *(f"parent {parent}" for parent in parents)]
    lines += ["author x <x> 1 +0000", "committer x <x> 1 +0000", "", "Copy", ""]
    return objects.add([(COMMIT, "\n".join(lines).encode())])[0]


def sign_next(server, rid, owner, extra):
    tip = server.ref(rid, SIGREFS, owner)
    return server.sign(rid, server.signed_list(rid, owner) | {PARENT_ENTRY: tip} | extra, tip, by=owner)


def replayed(server, rid, owner):
    old = server.ref(rid, SIGREFS, owner)
    server.advance(rid, "to be hidden", owner)
    server.tamper(rid, {SIGREFS: reparented(server, rid, old, server.ref(rid, SIGREFS, owner))}, owner)


def from_another_repository(server, rid, owner):
    other = Document((owner.nid,), 1, {})
    root = owner.author.propose(server.repository(rid).objects, other, "Another")
    sign_next(server, rid, owner, {ROOT: root})


def downgraded(server, rid, owner):
    server.sign(rid, server.signed_list(rid, owner), server.ref(rid, SIGREFS, owner), by=owner)


def with_files(files):
    def corrupt(server, rid, owner):
        parents, objects = [server.ref(rid, SIGREFS, owner)], server.repository(rid).objects
        tip = CommitDraft(files).write(objects, author="x <x>", message="x", parents=parents)
        server.tamper(rid, {SIGREFS: tip}, owner)

    return corrupt


def with_entries(*names, target=None):
    def sign(server, rid, owner):
        sign_next(server, rid, owner, dict.fromkeys(names, target or server.ref(rid, MAIN)))

    return sign


def with_unsigned_identity(server, rid, owner):
    server.tamper(rid, {IDENTITY: None}, owner)
    server.push(rid, {"refs/heads/other": server.ref(rid, MAIN)}, owner)
    server.tamper(rid, {IDENTITY: server.ref(rid, IDENTITY)}, owner)


FAULTS = {
    "replayed": (replayed, "replayed"),
    "moved": (from_another_repository, "another repository"),
    "downgraded": (downgraded, "downgraded from feature level 'parent' to 'root'"),
    "forged": (with_files({b"refs": b"", b"signature": bytes(64)}), "signature does not hold"),
    "garbled": (with_files({b"refs": b"\xff nonsense", b"signature": bytes(64)}), "malformed"),
    "empty": (with_files({b"other": b""}), "not a commit of signed refs"),
    "dots": (with_entries("refs/heads/../../../../heads/main"), "forbidden ref name"),
    "absolute": (with_entries("/tmp/refs/x"), "forbidden ref name"),
    "short": (with_entries("refs/stash"), "forbidden ref name"),
    "config": (with_entries("config"), "forbidden ref name"),
    "lock": (with_entries("refs/heads/main.lock"), "forbidden ref name"),
    "nested": (with_entries("refs/namespaces/z6Mk/refs/rad/sigrefs"), "forbidden ref name"),
    "long": (with_entries("refs/heads/" + "x" * 300), "forbidden ref name"),
    "clashing": (with_entries("refs/heads/f", "refs/heads/f/g"), "both as a ref and as a folder"),
    "under sigrefs": (with_entries("refs/rad/sigrefs/x"), "both as a ref and as a folder"),
    "unsuppliable": (with_entries("refs/heads/ghost", target=NOWHERE), "incomplete"),
    "unsigned identity": (with_unsigned_identity, "refs/rad/id is not signed"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_contributors_bad_namespace_is_dropped_and_the_others_arrive(laptop, mirror, a, b, rid, fault):
    spoil, reason = FAULTS[fault]
    spoil(laptop, rid, a)
    before = mirror.repository(rid).refs.of(a.nid)

    fetched = mirror.fetch(rid, laptop)

    assert mirror.verdict(a).startswith("dropped")
    assert reason in mirror.verdict(a)
    assert set(fetched.namespaces) == {laptop.nid, b.nid}
    assert mirror.repository(rid).refs.of(a.nid) == before
    assert mirror.ref(rid, MAIN, b) == laptop.ref(rid, MAIN, b)
    assert fsck(mirror.path(rid)) == []


@pytest.mark.parametrize("fault", FAULTS)
def test_the_sole_delegates_bad_namespace_fails_the_fetch(laptop, mirror, rid, fault):
    spoil, reason = FAULTS[fault]
    spoil(laptop, rid, laptop)

    error = mirror.fail_to_fetch(rid, laptop)

    assert error.kind == "validation"
    assert f"{laptop.nid}: " in error.reason
    assert reason in error.reason


def test_one_bad_delegate_of_three_passes_at_threshold_two(laptop, mirror, a, b):
    rid = laptop.found([a, b], threshold=2)
    for owner in (a, b):
        laptop.push(rid, {MAIN: laptop.ref(rid, MAIN, laptop)}, owner)
    FAULTS["forged"][0](laptop, rid, a)
    assert set(mirror.fetch(rid, laptop).namespaces) == {laptop.nid, b.nid}
    assert mirror.verdict(a).startswith("failed")

    laptop.tamper(rid, {SIGREFS: None}, b)
    assert "the peer has no signed refs" in mirror.fail_to_fetch(rid, laptop).reason
    assert mirror.fetch(rid, laptop, [laptop]).namespaces == (laptop.nid,)


def test_a_peer_that_is_behind_changes_nothing_and_is_no_failure(laptop, mirror, c, rid):
    c.fetch(rid, laptop)
    laptop.advance(rid, "newest")
    mirror.fetch(rid, laptop)

    mirror.fetch(rid, c)

    assert mirror.verdict(laptop) == "dropped: the peer's copy is behind ours"
    assert mirror.refs(rid) == laptop.refs(rid)


def fork(server, rid, owner):
    ours = server.ref(rid, SIGREFS, owner)
    server.tamper(rid, {SIGREFS: server.repository(rid).objects.parents(ours)[0]}, owner)
    server.advance(rid, "from a second home", owner)
    return ours, server.ref(rid, SIGREFS, owner)


def test_a_contributors_fork_is_dropped(laptop, mirror, a, rid):
    ours, _ = fork(laptop, rid, a)
    mirror.fetch(rid, laptop)
    assert "diverged" in mirror.verdict(a)
    assert mirror.ref(rid, SIGREFS, a) == ours


def test_a_delegates_fork_fails_the_fetch_and_names_both_commits(laptop, mirror, rid):
    ours, theirs = fork(laptop, rid, laptop)
    error = mirror.fail_to_fetch(rid, laptop, [laptop])
    assert error.reason == f"delegate '{laptop.nid}' has diverged 'rad/sigrefs': {ours} -> {theirs}"


def test_a_delegates_forked_identity_ref_fails_a_full_pull_only(laptop, mirror, rid):
    laptop.push(rid, {IDENTITY: laptop.commit(rid, "unrelated")})
    assert "has diverged 'rad/id'" in mirror.fail_to_fetch(rid, laptop).reason
    assert laptop.nid in mirror.fetch(rid, laptop, [laptop]).namespaces


def test_only_signed_values_are_stored(laptop, mirror, rid):
    signed = laptop.signed_list(rid)
    planted = laptop.commit(rid, "planted", laptop.ref(rid, MAIN))
    laptop.tamper(rid, {MAIN: planted, IDENTITY: planted, "refs/heads/extra": planted}, laptop)
    laptop.tamper(rid, {MAIN: planted, "refs/tags/v1": planted})

    mirror.fetch(rid, laptop)

    assert mirror.signed_list(rid, laptop) == signed
    assert planted not in mirror.repository(rid).objects


def test_signed_refs_from_before_roots_pass_unless_a_level_is_demanded(laptop, mirror, c, rid):
    laptop.sign(rid, {MAIN: laptop.ref(rid, MAIN)}, by=c)
    mirror.fetch(rid, laptop, minimum_level="root")
    assert mirror.verdict(c) == "dropped: its signed refs have feature level 'none', below the minimum 'root'"
    mirror.fetch(rid, laptop)
    assert mirror.ref(rid, MAIN, c) == laptop.ref(rid, MAIN)


def test_an_old_style_replay_is_stored_but_its_refs_are_not(laptop, mirror, c, rid):
    old, new = laptop.ref(rid, MAIN, laptop), laptop.advance(rid, "new")
    tips = []
    for commit in (old, new, old):
        tips.append(laptop.sign(rid, {MAIN: commit}, *tips[-1:], by=c))
    mirror.fetch(rid, laptop)
    assert mirror.repository(rid).refs.of(c.nid) == {MAIN: new, SIGREFS: tips[-1]}


def test_a_new_tip_recovers_from_a_downgrade(laptop, mirror, a, rid):
    downgraded(laptop, rid, a)
    laptop.advance(rid, "recovered", a)
    mirror.fetch(rid, laptop)
    assert mirror.refs(rid) == laptop.refs(rid)


def test_a_stored_downgrade_gives_way_only_to_the_level_that_it_lost(laptop, mirror, a, rid):
    downgraded(mirror, rid, a)
    good = laptop.ref(rid, SIGREFS, a)
    laptop.sign(rid, {MAIN: laptop.ref(rid, MAIN)}, by=a)
    mirror.fetch(rid, laptop)
    assert mirror.verdict(a) == "dropped: its signed refs are below level 'parent'"

    laptop.tamper(rid, {SIGREFS: good}, a)
    mirror.fetch(rid, laptop)
    assert mirror.ref(rid, SIGREFS, a) == good


def test_damage_to_our_own_copy_fails_the_fetch_and_says_so(laptop, mirror, a, rid):
    FAULTS["forged"][0](mirror, rid, a)
    error = mirror.fail_to_fetch(rid, laptop)
    assert error.kind == "storage"
    assert f"our copy of namespace {a.nid} is damaged" in error.reason


@pytest.mark.parametrize("is_announced", [False, True])
def test_git_dying_on_an_unknown_id_costs_only_that_namespace(laptop, mirror, a, b, rid, is_announced):
    FAULTS["unsuppliable"][0](laptop, rid, a)
    announced = frozenset(map(RefsAt._make, laptop.storage.inspect(rid).sigrefs.items()))
    with served_by_git(laptop.path(rid)) as channel:
        fetched = mirror.fetch_over(channel, rid, laptop, announced if is_announced else None)
    assert set(fetched.namespaces) == {laptop.nid, b.nid}
    assert mirror.ref(rid, MAIN, b) == laptop.ref(rid, MAIN, b)


@pytest.mark.parametrize("missing", ["tree", "blob"])
def test_a_pack_that_lacks_part_of_a_history_moves_no_ref_to_it(
    laptop, mirror, a, b, rid, missing, monkeypatch
):
    broken = laptop.advance(rid, "incomplete", a)
    objects = laptop.repository(rid).objects
    tree = objects.root(broken)
    left_out = tree if missing == "tree" else objects.entries(tree)[b"README"][1]

    class Lossy(PackWriter):
        def __init__(self, reader, wanted, **options):
            super().__init__(reader, wanted._replace(objects=set(wanted.objects) - {left_out}), **options)

    with monkeypatch.context() as patch:
        patch.setattr("radkit.git.server.PackWriter", Lossy)
        fetched = mirror.fetch(rid, laptop)

    assert set(fetched.namespaces) == {laptop.nid, b.nid}
    assert str(left_out) in mirror.verdict(a)
    assert fsck(mirror.path(rid)) == []
    mirror.fetch(rid, laptop)
    assert git_refs(mirror.path(rid)) == git_refs(laptop.path(rid))


def serve_regardless(server, rid, hidden=()):
    """Serve without asking who may see the repository."""
    repository = server.repository(rid)

    def listing(prefixes):
        return {name: oid for name, oid in server.refs(rid).items() if name not in hidden}

    server.serve = lambda channel: upload_pack(
        read_request(channel), listing, repository.objects, server.tracer
    )


def test_a_peer_that_lists_no_identity_gets_a_plain_failure(laptop, c, rid):
    serve_regardless(laptop, rid, hidden=[IDENTITY])
    assert c.fail_to_fetch(rid, laptop).reason == "the peer lists no refs/rad/id"


def test_an_identity_without_a_document_fails_the_fetch(laptop, mirror, rid):
    serve_regardless(laptop, rid)
    laptop.tamper(rid, {IDENTITY: laptop.ref(rid, MAIN)})
    assert "has no identity document" in mirror.fail_to_fetch(rid, laptop).reason


def test_another_repository_cannot_be_passed_off_as_this_one(laptop, a, c, rid):
    serve_regardless(a, a.found(name="impostor"))
    assert "another repository" in c.fail_to_fetch(rid, a).reason


def test_a_revision_without_votes_does_not_become_our_identity(laptop, mirror, a, rid):
    root = laptop.ref(rid, IDENTITY)
    laptop.tamper(rid, {IDENTITY: laptop.revise(rid, a, delegates=(a.nid,))})
    mirror.fetch(rid, laptop)
    assert mirror.storage.inspect(rid).delegates == (laptop.nid,)
    assert mirror.ref(rid, IDENTITY) == root
    assert mirror.ref(rid, MAIN) == laptop.ref(rid, MAIN, laptop)


def test_a_copy_of_the_first_commit_cannot_roll_the_identity_back(laptop, mirror, a, b, c, rid):
    objects, root = laptop.repository(rid).objects, laptop.identity(rid).root
    revision = laptop.revise(rid, delegates=(b.nid,))
    first = objects.read(root)[1]
    copies = objects.add([(COMMIT, first + b"%d\n" % number) for number in range(40)])
    assert min(copies) < root
    laptop.push(rid, {identity_cob(min(copies)): min(copies)}, a)
    mirror.fetch(rid, laptop)
    laptop.push(rid, {ROOT: min(copies)}, a)

    for peer in (mirror, c):
        peer.fetch(rid, laptop)
        assert peer.ref(rid, IDENTITY) == revision
    assert mirror.ref(rid, ROOT, a) == min(copies)


def test_a_private_repository_is_not_cloned_even_if_it_is_offered(laptop, c, rid):
    laptop.revise(rid, public=False, allow=frozenset([c.nid]))
    serve_regardless(laptop, rid)
    assert c.fail_to_fetch(rid, laptop).kind == "private"
    assert len(c.channel.sent) == 2  # The listing and the identity.


def test_a_private_repository_is_not_cloned_by_way_of_an_old_identity(laptop, c, rid):
    public = laptop.ref(rid, IDENTITY)
    laptop.revise(rid, public=False)
    laptop.tamper(rid, {IDENTITY: public})
    assert c.fail_to_fetch(rid, laptop).kind == "private"


@pytest.mark.parametrize("peer_admits_it", [True, False])
def test_a_repository_that_turns_private_is_served_and_fetched_no_more(
    laptop, mirror, b, c, rid, peer_admits_it
):
    before = mirror.refs(rid)
    revision = laptop.revise(rid, public=False, allow=frozenset([mirror.nid]))
    secret = laptop.advance(rid, "secret")
    serve_regardless(laptop, rid)
    if not peer_admits_it:
        laptop.tamper(rid, {IDENTITY: before[IDENTITY]})

    with pytest.raises(FetchError, match="has become private"):
        mirror.fetch(rid, laptop, [b] if peer_admits_it else None)

    assert mirror.refs(rid) == before | {IDENTITY: revision}
    assert not mirror.storage.inspect(rid).public
    assert not (peer_admits_it and secret in mirror.repository(rid).objects)
    assert fsck(mirror.path(rid)) == []
    assert c.fail_to_fetch(rid, mirror).kind == "refused"
    assert mirror.events(ServeRefused)[-1].reason == "private"
    assert mirror.fail_to_fetch(rid, laptop).kind == "private"
    assert mirror.channel.sent == []


def test_a_peer_cannot_make_a_repository_private_by_saying_so(laptop, mirror, a, rid):
    laptop.tamper(rid, {IDENTITY: laptop.revise(rid, a, public=False)})
    serve_regardless(laptop, rid)
    assert "no vote shows it" in mirror.fail_to_fetch(rid, laptop).reason
    assert mirror.storage.inspect(rid).public
