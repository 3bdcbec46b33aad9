"""Our client, against real `git upload-pack` and against servers that misbehave."""

import os

import pytest
from dulwich.protocol import pkt_line
from hypothesis import given, settings
from hypothesis import strategies as st

from radkit.git.client import Conversation, NotOurRefError
from radkit.git.pack.format import BLOB
from radkit.git.pack.incoming import Incoming
from radkit.git.pktline import FLUSH, PACK_BAND, PROGRESS_BAND, encode_band, encode_lines
from radkit.protocol.worker import FetchError
from radkit.trace.tracer import Tracer
from tests.support.packs import RID, Bare, edits, pack_of, snapshot, whole
from tests.support.pipes import ScriptedChannel, served_by_git

TIP, OBJECTS = snapshot(b"content")
PACK = pack_of(*whole(OBJECTS))
CAPABILITIES = encode_lines(["version 2", "ls-refs", "fetch"]) + FLUSH
LISTING = encode_lines([f"{TIP} refs/rad/id symref-target:refs/other", f"{TIP} refs/unasked"]) + FLUSH
PACKFILE = encode_lines(["packfile"])
NOISE = encode_band(PROGRESS_BAND, b"Counting objects") + encode_band(PACK_BAND, b"")
BANDS = NOISE + encode_band(PACK_BAND, PACK[:40]) + NOISE + encode_band(PACK_BAND, PACK[40:])
REPLY = CAPABILITIES + LISTING + PACKFILE + BANDS + FLUSH


@pytest.fixture(scope="module")
def untouched(tmp_path_factory):
    return Bare(tmp_path_factory.mktemp("untouched"))


def converse(repository, reply, step=1 << 16, tracer=None):
    conversation = Conversation(ScriptedChannel(reply, step), RID, 1 << 20, tracer or Tracer())
    with Incoming(repository.objects) as incoming:
        refs = conversation.ls_refs(["refs/rad/id"])
        conversation.fetch([TIP], [], incoming)
        incoming.check([TIP])
    return refs


def test_a_clone_and_a_thin_pull_from_git(source, target):
    changes = edits(100)
    old = source.commit(*changes[:90])
    with served_by_git(source.path) as channel:
        target.fetch(channel, [old])
    new = source.commit(*changes[90:])
    with served_by_git(source.path) as channel:
        assert target.fetch(channel, [new], [old]) == source.reachable("main", f"^{old.hex()}")
    target.verify(new)
    assert target.stored() == source.reachable("main")


def test_the_header_and_a_listing_take_one_write(source):
    tip = source.commit(*edits(1))
    source.git("update-ref", "refs/rad/id", tip.hex())
    with served_by_git(source.path) as channel:
        listing = Conversation(channel, RID, 1 << 20, Tracer()).ls_refs(["refs/rad/id", "refs/heads/"])
    assert listing == {"refs/rad/id": tip, "refs/heads/main": tip}
    assert channel.sends == 1


def test_an_object_that_git_lacks_ends_the_conversation_but_spares_what_came_before(source, target):
    tip = source.commit(*edits(2))
    with served_by_git(source.path) as channel, Incoming(target.objects) as incoming:
        conversation = Conversation(channel, RID, 1 << 20, Tracer())
        conversation.fetch([tip], [], incoming)
        with pytest.raises(NotOurRefError, match=str(TIP)):
            conversation.fetch([TIP], [], incoming)
        assert not conversation.usable
        incoming.accept()
    target.verify(tip)


def test_a_pack_past_the_limit_fails_early_and_leaves_nothing(source, target):
    tip = source.commit({"file": os.urandom(2 << 20)})
    with served_by_git(source.path) as channel, Incoming(target.objects) as incoming:
        conversation = Conversation(channel, RID, 1 << 20, Tracer())
        with pytest.raises(FetchError, match=r"1,048,576 bytes .*fetchPackReceive") as caught:
            conversation.fetch([tip], [], incoming)
    assert caught.value.kind == "limit"
    assert conversation.received < 1.5 * (1 << 20)
    assert target.files() == []


@pytest.mark.parametrize("step", [1, 7, 1 << 16])
def test_a_reply_may_be_cut_anywhere(untouched, step):
    assert converse(untouched, REPLY, step) == {"refs/rad/id": TIP}


def test_progress_reaches_the_trace(untouched):
    events = []
    tracer = Tracer()
    tracer.emit = events.append
    converse(untouched, REPLY, tracer=tracer)
    assert (events[-1].size, events[-1].objects, events[-1].total) == (len(PACK), 3, 3)


def test_a_slow_pack_is_taken_in_as_it_comes(untouched, monkeypatch):
    monkeypatch.setattr("radkit.git.progress._INTERVAL_SECONDS", 0)
    events = []
    tracer = Tracer()
    tracer.emit = events.append
    pack = pack_of(*whole([*OBJECTS, (BLOB, os.urandom(200_000))]))
    converse(
        untouched, CAPABILITIES + LISTING + PACKFILE + encode_band(PACK_BAND, pack) + FLUSH, 9999, tracer
    )
    assert [event.size for event in events[:3]] == [65_515, 2 * 65_515, 3 * 65_515]


@pytest.mark.parametrize(
    ("reply", "kind", "words"),
    [
        (b"", "refused", "does not seed it, does not have it yet, or it is private"),
        (pkt_line(b"0" * 40 + b" HEAD\0ofs-delta\n"), "corrupt", "version 2"),
        (b"HTTP/1.1 200 OK", "corrupt", "'HTTP' is not the length"),
        (CAPABILITIES + encode_lines(["nonsense"]), "corrupt", "expected a ref"),
        (CAPABILITIES + LISTING + encode_lines(["ERR \x1b[2J busy"]), "refused", r"'\\x1b\[2J busy'"),
        (CAPABILITIES + LISTING + PACKFILE + pkt_line(b"\3disk failed"), "reset", "disk failed"),
        (CAPABILITIES + LISTING + PACKFILE + pkt_line(b"\4what"), "corrupt", "more of the pack"),
        (CAPABILITIES + LISTING + PACKFILE + FLUSH, "corrupt", "ends before its first object"),
        (CAPABILITIES + LISTING + PACKFILE + NOISE * 50_000, "limit", "fetchPackReceive"),
        (REPLY[:-30], "reset", "ended the stream"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_failure_has_its_kind_and_its_cause(untouched, reply, kind, words):
    with pytest.raises(FetchError, match=words) as caught:
        converse(untouched, reply)
    assert caught.value.kind == kind


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.integers(0, len(REPLY)), st.integers(0, 4), st.binary(max_size=4))
def test_a_damaged_reply_gives_the_right_objects_or_our_own_error(untouched, at, removed, inserted):
    try:
        converse(untouched, REPLY[:at] + inserted + REPLY[at + removed :])
    except FetchError as error:
        assert error.kind in ("corrupt", "reset", "refused", "limit")
    assert untouched.files() == []
