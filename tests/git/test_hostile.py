"""Histories that are odd or cost far more to judge than to send, and peers that outstay a welcome."""

import threading
from contextlib import suppress

import pytest

from radkit.git import validation
from radkit.git.client import Conversation
from radkit.git.pack import incoming as incoming_module
from radkit.git.pack.format import COMMIT
from radkit.git.pack.incoming import Incoming
from radkit.git.refnames import SIGREFS, identity_cob
from radkit.protocol.worker import FetchError
from tests.support.repos import MAIN, channel_pair

ODD_COMMITTERS = [b"", b"committer a <a> 1 nonsense\n", b"committer a <a>\n", b"committer a\n"]


def with_committer(peer, rid, commit, line):
    """A copy of a commit with another line for its committer, which no signature covers."""
    objects = peer.repository(rid).objects
    lines = objects.content(commit, COMMIT).splitlines(keepends=True)
    data = b"".join(line if old.startswith(b"committer ") else old for old in lines)
    return objects.add([(COMMIT, data)])[0]


@pytest.mark.parametrize("line", ODD_COMMITTERS)
def test_an_odd_commit_does_not_stop_the_quorum(laptop, mirror, a, line):
    rid = laptop.found([a])
    odd = with_committer(laptop, rid, laptop.commit(rid, "odd", laptop.ref(rid, MAIN)), line)
    laptop.push(rid, {MAIN: odd}, a)
    mirror.fetch(rid, laptop)
    assert mirror.ref(rid, MAIN) == odd


@pytest.mark.parametrize("line", ODD_COMMITTERS)
def test_a_strangers_odd_change_does_not_stop_the_count(laptop, mirror, a, line):
    rid = laptop.found(threshold=1)
    root, revision = laptop.identity(rid).root, laptop.revise(rid, payload={"note": 1})
    objects, document = laptop.repository(rid).objects, laptop.identity(rid).current.document
    laptop.revise(rid, payload={"note": 2})
    rival = a.author.propose(objects, document, "Rival", root, [revision])
    laptop.push(rid, {identity_cob(root): with_committer(laptop, rid, rival, line)}, a)
    mirror.fetch(rid, laptop)
    assert mirror.identity(rid).current.document.payload == {"note": 2}


@pytest.mark.parametrize("line", ODD_COMMITTERS)
def test_our_own_signed_refs_may_come_back_in_an_odd_commit(laptop, mirror, line):
    rid = laptop.found()
    tip = laptop.push(rid, {MAIN: laptop.ref(rid, MAIN)}, mirror)
    laptop.tamper(rid, {SIGREFS: with_committer(laptop, rid, tip, line)}, mirror)
    assert mirror.nid in mirror.fetch(rid, laptop).repo.sigrefs


def test_a_stream_that_is_held_open_gets_nothing_once_the_repository_is_private(laptop, mirror):
    rid = laptop.found()
    ours, theirs = channel_pair()

    def answer():
        with suppress(FetchError):
            laptop.serve(theirs)
        theirs.send_eof()

    thread = threading.Thread(target=answer)
    thread.start()
    try:
        conversation = Conversation(ours, rid, 1 << 20, mirror.tracer)
        assert MAIN in conversation.ls_refs(["refs/"])
        laptop.revise(rid, public=False)
        laptop.advance(rid, "a secret")
        with pytest.raises(FetchError, match="ended the stream"):
            conversation.ls_refs(["refs/"])
    finally:
        ours.send_eof()
        thread.join()


def test_namespaces_that_share_one_long_list_cannot_fill_the_memory(laptop, mirror, a, b, c, monkeypatch):
    rid = laptop.found()
    branches = {f"refs/heads/{number}": laptop.ref(rid, MAIN) for number in range(30)}
    for stranger in a, b, c:
        laptop.push(rid, branches, stranger)
    monkeypatch.setattr(validation, "MAX_SIGNED_REFS", 50)
    mirror.fetch(rid, laptop)
    verdicts = sorted(mirror.verdict(peer) for peer in (a, b, c))
    assert [mirror.verdict(laptop), *verdicts[:2]] == ["accepted"] * 3
    assert "limit of 50 signed refs" in verdicts[2]


def test_a_chain_that_repeats_one_list_is_not_verified_without_end(laptop, mirror, a, monkeypatch):
    rid = laptop.found()
    branches = {f"refs/heads/{number}": laptop.ref(rid, MAIN) for number in range(30)}
    tip = laptop.sign(rid, branches, by=a)
    for _ in range(10):
        tip = laptop.sign(rid, branches, tip, by=a)
    monkeypatch.setattr(validation, "MAX_LIST_BYTES", 10_000)
    mirror.fetch(rid, laptop)
    assert mirror.verdict(laptop) == "accepted"
    assert "limit of 10,000 bytes" in mirror.verdict(a)


def test_a_broken_history_is_not_walked_again_for_every_ref(laptop, monkeypatch):
    rid = laptop.found()
    objects = laptop.repository(rid).objects
    chain = [laptop.commit(rid, "on a parent that is missing", b"\1" * 20)]
    for number in range(100):
        chain.append(laptop.commit(rid, "next", chain[-1], files={b"number": b"%d" % (number % 2)}))
    monkeypatch.setattr(incoming_module, "_WASTED_STEPS", 300)
    reads = []
    monkeypatch.setattr(Incoming, "read", lambda self, oid: reads.append(oid) or objects.read(oid))
    with Incoming(objects) as incoming:
        assert not any(incoming.is_complete([commit]) for commit in chain)
        assert len(reads) < 500
        incoming.check([laptop.ref(rid, MAIN)])  # A sound history still passes.
        complaints = []
        for commit in chain:
            with pytest.raises(FetchError) as failure:
                incoming.check([commit])
            complaints.append(failure.value.kind)
    assert (complaints[0], complaints[-1]) == ("corrupt", "limit")
    assert len(reads) < 1000
