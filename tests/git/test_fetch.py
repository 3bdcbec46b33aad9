"""Fetching from an honest peer: what is asked for, what is stored, and what is reported."""

import threading

import pytest

from radkit.git.refnames import IDENTITY, SIGREFS, namespace
from radkit.protocol.policy import Policies
from radkit.protocol.worker import RefUpdate
from radkit.trace.events.worker import RefUpdated, StageBegan
from tests.support.repos import MAIN, Peer, fsck, git_refs


@pytest.fixture
def rid(laptop, a, b):
    """A repository of the laptop's, to which `a` and `b` have contributed."""
    rid = laptop.found()
    laptop.advance(rid, "by a", a)
    laptop.advance(rid, "by b", b)
    return rid


def namespaces(peer, rid):
    return set(peer.storage.inspect(rid).sigrefs)


def test_a_clone_goes_through_the_stages_and_reports_every_ref(laptop, mirror, rid):
    mirror.fetch(rid, laptop)

    stages = [event.stage for event in mirror.events(StageBegan)]
    assert stages == ["handshake", "identity", "sigrefs", "data", "validate", "lock", "apply", "canonical"]
    assert {event.ref: event.new for event in mirror.events(RefUpdated)} == git_refs(laptop.path(rid))
    assert git_refs(mirror.path(rid)) == git_refs(laptop.path(rid))
    assert [path.name for path in mirror.storage.path.iterdir()] == [rid.bare]


def test_an_announced_pull_takes_only_the_namespaces_named(laptop, mirror, a, rid):
    mirror.fetch(rid, laptop)
    old, old_of_a = mirror.ref(rid, MAIN), mirror.ref(rid, MAIN, a)
    new = laptop.advance(rid, "second")
    laptop.advance(rid, "more by a", a)

    fetched = mirror.fetch(rid, laptop, [laptop])

    assert fetched.namespaces == (laptop.nid,)
    assert fetched.canonical == (RefUpdate(MAIN, old, new),)
    changed = {update.name for update in fetched.updates if update.changed}
    assert changed == {namespace(laptop.nid) + MAIN, namespace(laptop.nid) + SIGREFS}
    assert mirror.ref(rid, MAIN, a) == old_of_a
    assert len(mirror.channel.sent) == 3
    assert str(a.nid).encode() not in b"".join(laptop.channel.sent)


def test_a_peer_that_has_moved_on_since_it_announced_leaves_refs_and_signature_in_step(laptop, mirror, rid):
    mirror.fetch(rid, laptop)
    laptop.advance(rid, "announced")
    answer = laptop.serve
    laptop.serve = lambda channel: (laptop.advance(rid, "later"), answer(channel))

    mirror.fetch(rid, laptop, [laptop])

    assert mirror.refs(rid) == laptop.refs(rid)


def test_an_announcement_for_a_repository_that_we_lack_clones_it(laptop, mirror, a, rid):
    assert mirror.fetch(rid, laptop, [a]).clone
    assert mirror.refs(rid) == laptop.refs(rid)


def test_scope_followed_takes_the_delegates_and_the_followed(laptop, mirror, a, b, c, rid):
    mirror.set_policies("followed", follow=[a, c])
    mirror.fetch(rid, laptop)
    assert namespaces(mirror, rid) == {laptop.nid, a.nid}

    laptop.revise(rid, delegates=(laptop.nid, b.nid))
    mirror.fetch(rid, laptop)
    assert namespaces(mirror, rid) == {laptop.nid, a.nid, b.nid}


def test_a_blocked_node_is_never_taken(laptop, mirror, a, b, rid):
    mirror.set_policies(block=[a])
    mirror.fetch(rid, laptop)
    mirror.fetch(rid, laptop, [a])
    assert namespaces(mirror, rid) == {laptop.nid, b.nid}


def test_blocking_a_delegate_does_not_lower_the_threshold(laptop, mirror, rid):
    mirror.set_policies(block=[laptop])
    error = mirror.fail_to_fetch(rid, laptop)
    assert (error.kind, "blocked" in error.reason) == ("validation", True)


def test_our_own_namespace_is_restored_by_a_clone_but_never_pulled(laptop, a, rid):
    a.fetch(rid, laptop)
    ours = a.ref(rid, MAIN, a)
    assert ours == laptop.ref(rid, MAIN, a)
    assert a.storage.inspect(rid).signed_at > 0

    laptop.advance(rid, "from another machine", a)
    a.fetch(rid, laptop)
    a.fetch(rid, laptop, [a])
    assert a.ref(rid, MAIN, a) == ours


def test_a_delegate_needs_one_fewer_of_the_others(laptop, a, mirror):
    rid = laptop.found([a], threshold=2)
    assert mirror.fail_to_fetch(rid, laptop).kind == "validation"
    assert a.fetch(rid, laptop).namespaces == (laptop.nid,)


def test_what_is_not_seeded_is_not_asked_for(laptop, mirror, rid):
    mirror.policies = Policies()
    assert mirror.fail_to_fetch(rid, laptop).kind == "not-seeded"
    assert mirror.channel.sent == []


def test_the_size_limit_leaves_nothing_behind(laptop, mirror, rid):
    assert mirror.fail_to_fetch(rid, laptop, max_bytes=3000).kind == "limit"


def test_refs_are_rewound_and_deleted_as_signed(laptop, mirror, rid):
    first = laptop.ref(rid, MAIN)
    laptop.push(rid, {"refs/heads/topic": laptop.advance(rid, "second")})
    mirror.fetch(rid, laptop)
    laptop.push(rid, {MAIN: first, "refs/heads/topic": None})

    mirror.fetch(rid, laptop, [laptop])

    assert git_refs(mirror.path(rid)) == git_refs(laptop.path(rid))
    assert mirror.ref(rid, MAIN) == first


def test_a_branch_can_become_a_folder_of_branches_and_back(laptop, mirror, rid):
    tip = laptop.ref(rid, MAIN)
    mirror.fetch(rid, laptop)
    for old, new in [("g", "f"), ("f", "f/g/h"), ("f/g/h", "f"), ("f", "f/g")]:
        laptop.push(rid, {f"refs/heads/{old}": None, f"refs/heads/{new}": tip})
        mirror.fetch(rid, laptop, [laptop])
        tip = laptop.commit(rid, new, tip)
        laptop.push(rid, {f"refs/heads/{new}": tip})
        mirror.fetch(rid, laptop, [laptop])
        assert git_refs(mirror.path(rid)) == git_refs(laptop.path(rid))
        assert mirror.ref(rid, f"refs/heads/{new}", laptop) == tip
    assert fsck(mirror.path(rid)) == []


def test_a_namespace_stays_when_the_peer_lacks_it(laptop, mirror, a, b, rid):
    mirror.fetch(rid, laptop)
    laptop.tamper(rid, dict.fromkeys(laptop.repository(rid).refs.of(a.nid)), a)
    mirror.fetch(rid, laptop)
    assert namespaces(mirror, rid) == {laptop.nid, a.nid, b.nid}


def test_a_founder_who_left_is_fetched_if_it_alone_can_prove_the_identity(laptop, mirror, a, b, rid):
    handover = laptop.revise(rid, delegates=(a.nid,))
    mirror.set_policies("followed")

    mirror.fetch(rid, laptop)

    assert namespaces(mirror, rid) == {laptop.nid, a.nid}
    assert mirror.ref(rid, IDENTITY) == handover
    assert mirror.ref(rid, MAIN) == laptop.ref(rid, MAIN, a)
    assert mirror.fetch(rid, laptop).namespaces == (a.nid,)


def test_a_full_pull_mends_what_the_reference_left_half_done(laptop, mirror, rid):
    mirror.fetch(rid, laptop)
    mirror.tamper(rid, {IDENTITY: None, MAIN: None, namespace(laptop.nid) + MAIN: None})
    mirror.fetch(rid, laptop)
    assert mirror.refs(rid) == laptop.refs(rid)


def overtaken(mirror, rid, server, interruption):
    """Fetch, and run `interruption` when all has been received and judged but nothing is stored."""
    emit = mirror.tracer.emit

    def interrupting(event):
        if event == StageBegan("lock"):
            mirror.tracer.emit = emit
            interruption()
        return emit(event)

    mirror.tracer.emit = interrupting
    return mirror.fetch(rid, server)


@pytest.mark.parametrize("is_clone", [True, False])
def test_a_slow_fetch_does_not_undo_a_newer_one(laptop, mirror, rid, is_clone):
    if not is_clone:
        mirror.fetch(rid, laptop)
    laptop.advance(rid, "older")

    overtaken(mirror, rid, laptop, lambda: (laptop.advance(rid, "newer"), mirror.fetch(rid, laptop)))

    assert mirror.refs(rid) == laptop.refs(rid)
    assert [path.name for path in mirror.storage.path.iterdir()] == [rid.bare]


def test_a_clone_that_finishes_second_adds_what_it_has(laptop, mirror, c, rid):
    c.fetch(rid, laptop)
    laptop.advance(rid, "newer")

    fetched = overtaken(mirror, rid, laptop, lambda: mirror.fetch(rid, c))

    assert not fetched.clone
    assert mirror.refs(rid) == laptop.refs(rid)
    assert fsck(mirror.path(rid)) == []


def test_fetches_into_one_storage_can_run_at_once(tmp_path, laptop, rid):
    def keep_fetching():
        mirror = Peer(tmp_path, "mirror")  # A `Storage` of its own, as another process would have.
        for _ in range(10):
            mirror.fetch(rid, laptop)

    threads = [threading.Thread(target=keep_fetching) for _ in range(3)]
    for thread in threads:
        thread.start()
    for number in range(20):
        laptop.advance(rid, str(number))
    for thread in threads:
        thread.join()

    mirror = Peer(tmp_path, "mirror")
    mirror.fetch(rid, laptop, [laptop])
    assert mirror.refs(rid) == laptop.refs(rid)
    assert fsck(mirror.path(rid)) == []
