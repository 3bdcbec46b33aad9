"""Taking packs in: what is accepted, what is refused, and what is left on the disk either way."""

import errno
import os
import signal
import subprocess
import sys
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radkit.git.pack.format import BLOB, COMMIT, ID_DELTA, OFFSET_DELTA, TAG, TREE, object_id
from radkit.git.pack.incoming import Incoming
from radkit.protocol.worker import FetchError
from tests.support.packs import (
    Bare,
    appending,
    commit_of,
    copy,
    delta,
    edits,
    entry,
    pack_of,
    sealed,
    snapshot,
    spy_on_reads,
    whole,
)

BASE = b"the base of a delta"
BASE_ID = object_id(BLOB, BASE)
BASE_ENTRY = entry(BLOB, BASE)
GOOD = pack_of(BASE_ENTRY)
FILLER = [(BLOB, b"filler %d" % number) for number in range(150)]
"""Enough objects for a pack to be judged as a whole instead of walked."""


def on_base(instructions):
    return pack_of(BASE_ENTRY, entry(OFFSET_DELTA, instructions, len(BASE_ENTRY)))


@pytest.mark.parametrize("options", [["--delta-base-offset"], [], ["--compression=0"]], ids=str)
@pytest.mark.parametrize(
    ("step", "pause", "held_bytes"),
    [(1 << 20, [], 1 << 25), (61, [], 1 << 25), (997, [b""], 1 << 25), (1 << 20, [], 5000), (1 << 20, [], 0)],
    ids=["at once", "in crumbs", "with pauses", "with little memory", "with no memory"],
)
def test_the_index_is_the_one_that_git_would_write(
    source, target, monkeypatch, options, step, pause, held_bytes
):
    monkeypatch.setattr("radkit.git.pack.indexer._HELD_BYTES", held_bytes)
    tip = source.commit(*edits(60), {"large": os.urandom(400_000), "empty": b""})
    pack = source.pack("main", options=["--no-reuse-object", *options])
    with Incoming(target.objects) as incoming:
        incoming.receive(
            chunk for at in range(0, len(pack), step) for chunk in [pack[at : at + step], *pause]
        )
        assert incoming.root(tip) == source.tip("main:")
        assert tip not in target.objects
        incoming.accept()

    name = "objects/pack/pack-{}.idx".format(
        source.git("index-pack", "--stdin", feed=pack).split()[1].decode()
    )
    assert (target.path / name).read_bytes() == (source.path / name).read_bytes()
    target.verify(tip)


def test_a_pause_in_the_network_is_used_to_resolve_deltas(target):
    bad = entry(OFFSET_DELTA, delta(len(BASE), 5, copy(100, 5)), len(BASE_ENTRY))
    pack = pack_of(BASE_ENTRY, bad, entry(BLOB, os.urandom(1000)))
    chunks = iter([pack[:-500], b"", pack[-500:]])
    with pytest.raises(FetchError, match="does not fit its base"), Incoming(target.objects) as incoming:
        incoming.receive(chunks)
    assert list(chunks) == [pack[-500:]]


def test_the_packs_of_one_fetch_may_overlap_and_build_on_each_other(source, target):
    tip = source.commit(*edits(120))
    with Incoming(target.objects) as incoming:
        incoming.receive([source.pack("main~110")])
        incoming.receive([source.pack("main~60")])
        incoming.receive([source.pack("main", "^main~60", options=["--thin"])])
        incoming.accept()
    target.verify(tip)
    assert target.stored() == source.reachable("main")


@pytest.mark.parametrize("held_bytes", [0, 1 << 25])
def test_deltas_may_come_before_their_bases_and_objects_twice(target, monkeypatch, held_bytes):
    monkeypatch.setattr("radkit.git.pack.indexer._HELD_BYTES", held_bytes)
    second, third = BASE + b"2", BASE + b"23"
    early = entry(ID_DELTA, appending(BASE, b"2"), BASE_ID)
    pack = pack_of(early, entry(OFFSET_DELTA, appending(second, b"3"), len(early)), BASE_ENTRY, BASE_ENTRY)
    target.receive(pack, [object_id(BLOB, third)])
    target.verify()
    assert target.stored() == {object_id(BLOB, data) for data in (BASE, second, third)}


def test_a_borrowed_base_that_comes_again_on_top_of_its_own_delta_makes_no_loop(target):
    target.objects.add([(BLOB, BASE)])
    longer = object_id(BLOB, BASE + b"+")
    back = delta(len(BASE) + 1, len(BASE), copy(0, len(BASE)))
    target.receive(
        pack_of(entry(ID_DELTA, appending(BASE, b"+"), BASE_ID), entry(ID_DELTA, back, longer)), []
    )
    target.verify(longer)


BAD_PACKS = {
    "does not start as a pack": sealed(b"JUNK" + GOOD[4:-20]),
    "checksum is wrong": GOOD[:-1] + b"\0",
    "goes on after": GOOD + b"\0",
    "ends before its last": GOOD[:20],
    "does not inflate": pack_of(BASE_ENTRY[:-1] + b"\0"),
    "not of the size": pack_of(b"\x35" + zlib.compress(bytes(1 << 20))),
    "malformed header": pack_of(b"\xbf" + b"\xff" * 100),
    "has a malformed header": pack_of(b"\xb1" + b"\x80" * 8 + b"\0" + zlib.compress(b"x")),
    "its own base": pack_of(entry(OFFSET_DELTA, appending(BASE, b"+"), 0)),
    "not an entry": pack_of(BASE_ENTRY, entry(OFFSET_DELTA, appending(BASE, b"+"), 3)),
    "form a loop": pack_of(
        entry(ID_DELTA, appending(BASE, b"+"), BASE_ID),
        entry(ID_DELTA, delta(len(BASE) + 1, len(BASE), copy(0, len(BASE))), object_id(BLOB, BASE + b"+")),
    ),
    "does not fit its base": on_base(delta(len(BASE), 30, copy(0, 30))),
    "does not fit": on_base(delta(len(BASE), 3, copy(0, 3) + copy(0, 3))),  # dulwich alone accepts this.
    "no instructions": on_base(delta(len(BASE), 0, b"")),
}


@pytest.mark.parametrize("problem", BAD_PACKS)
def test_a_corrupt_pack_is_refused_by_name(target, problem):
    with pytest.raises(FetchError, match=problem) as caught:
        target.receive(BAD_PACKS[problem], [])
    assert caught.value.kind == "corrupt"
    assert target.files() == []


def broken_histories():
    blob, tree = object_id(BLOB, b"x"), b"100644 file\0" + object_id(BLOB, b"x")
    sound = [(TREE, tree), (BLOB, b"x")]

    def under_commit(root, *others):
        return [(COMMIT, commit_of(object_id(TREE, root))), (TREE, root), *others]

    tag = b"object %b\ntype commit\ntag v1\n" % blob.hex().encode()
    return {
        "no tree": ("is missing", [(COMMIT, commit_of(object_id(TREE, tree)))]),
        "no blob": ("is missing", under_commit(tree)),
        "no parent": ("is missing", [(COMMIT, commit_of(object_id(TREE, tree), bytes(20))), *sound]),
        "blob as tree": ("is a blob, not a tree", under_commit(b"40000 folder\0" + blob, (BLOB, b"x"))),
        "tree as blob": (
            "is a tree, not a blob",
            under_commit(b"100644 a\0" + object_id(TREE, tree), *sound),
        ),
        "as both": ("is a ", under_commit(tree + b"40000 folder\0" + blob, (BLOB, b"x"))),
        "cut tree": ("tree .* is malformed", under_commit(tree + tree[:-1], (BLOB, b"x"))),
        "odd mode": ("tree .* is malformed", under_commit(b"70000 file\0" + blob, (BLOB, b"x"))),
        "no commit": ("commit .* is malformed", [(COMMIT, b"words")]),
        "lying tag": ("is a blob, not a commit", [(TAG, tag), (BLOB, b"x")]),
    }


@pytest.mark.parametrize("filler", [[], FILLER], ids=["small", "large"])
@pytest.mark.parametrize("case", broken_histories())
def test_a_broken_history_is_found_and_costs_a_sound_one_nothing(target, case, filler):
    problem, broken = broken_histories()[case]
    bad = object_id(*broken[0])
    good, sound = snapshot(b"sound")
    with Incoming(target.objects) as incoming:
        incoming.receive([pack_of(*whole(broken + sound + filler))])
        with pytest.raises(FetchError, match=problem):
            incoming.check([bad])
        assert incoming.is_complete([good])
        assert not incoming.is_complete([good, bad])
        incoming.accept()
    target.verify(good)
    assert bad not in target.objects


@pytest.mark.parametrize("filler", [[], FILLER], ids=["small", "large"])
def test_what_merely_lies_in_the_repository_is_not_taken_to_be_complete(target, filler):
    parent, (commit, tree, blob) = snapshot(b"half fetched")
    target.objects.add([commit, tree])
    child = commit_of(object_id(*tree), parent)
    pack, tip = pack_of(*whole([(COMMIT, child), *filler])), object_id(COMMIT, child)
    with pytest.raises(FetchError, match=object_id(*blob).hex()):
        target.receive(pack, [tip])
    target.objects.add([blob])
    target.receive(pack, [tip])
    target.verify(tip)


@pytest.mark.parametrize("filler", [[], FILLER], ids=["small", "large"])
def test_one_changed_id_in_a_wide_tree_is_noticed(target, filler):
    blobs = [(BLOB, b"%d" % number) for number in range(90)]
    old = b"".join(b"100644 file%03d\0%b" % (number, object_id(*blob)) for number, blob in enumerate(blobs))
    new = old.replace(object_id(*blobs[41]), b"\1" * 20)
    first = commit_of(object_id(TREE, new))
    second = commit_of(object_id(TREE, old), object_id(COMMIT, first))
    base = entry(TREE, old)
    at = new.index(b"\1" * 20)
    change = delta(len(old), len(new), copy(0, at) + b"\x14" + b"\1" * 20 + copy(at + 20, len(old) - at - 20))
    others = whole([(COMMIT, first), (COMMIT, second), *blobs, *filler])
    with pytest.raises(FetchError, match="01" * 20):
        target.receive(
            pack_of(base, entry(OFFSET_DELTA, change, len(base)), *others), [object_id(COMMIT, second)]
        )


def test_a_submodule_need_not_be_there(target):
    tree = b"160000 library\0" + b"\1" * 20
    tip = object_id(COMMIT, commit_of(object_id(TREE, tree)))
    target.receive(pack_of(*whole([(COMMIT, commit_of(object_id(TREE, tree))), (TREE, tree)])), [tip])
    target.verify(tip)


def test_checking_a_pull_reads_what_changed_and_not_the_repository(source, target, monkeypatch):
    old = source.commit({f"folder{number}/file": b"%d" % number for number in range(200)}, *edits(100))
    target.receive(source.pack("main"), [old])
    new = source.commit({"folder7/file": b"changed"}, branch="patch", start="main~3")
    with Incoming(target.objects, [old]) as incoming:
        incoming.receive([source.pack("patch", "^main", options=["--thin"])])
        reads = spy_on_reads(monkeypatch)
        assert incoming.is_complete([new])
    assert len(reads) < 20


def test_a_full_disk_leaves_nothing(source, target, monkeypatch):
    tip = source.commit(*edits(2))
    syncs = []

    def fail_second(descriptor):
        syncs.append(descriptor)
        if len(syncs) == 2:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail_second)
    with pytest.raises(OSError, match="No space"):
        target.receive(source.pack("main"), [tip])
    assert target.files() == []


def test_the_next_fetch_sweeps_up_after_a_killed_one_but_not_after_a_running_one(target):
    script = """if True:
        import sys
        from radkit.git.pack.incoming import Incoming
        from radkit.git.pack.objects import Objects
        def chunks():
            yield sys.stdin.buffer.read(500_000)
            print(flush=True)
            sys.stdin.read()
        Incoming(Objects(sys.argv[1])).receive(chunks())
    """
    command = [sys.executable, "-c", script, target.path / "objects"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(pack_of(entry(BLOB, os.urandom(600_000)))[:500_000])
        process.stdin.flush()
        process.stdout.readline()
        with Incoming(target.objects):
            assert len(target.files()) == 1
        process.send_signal(signal.SIGKILL)
    with Incoming(target.objects):
        assert target.files() == []


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return Bare(tmp_path_factory.mktemp("scratch"))


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.data())
def test_a_damaged_pack_gives_true_objects_or_our_own_error(scratch, data):
    def damaged(original):
        if data.draw(st.integers(0, 5)):
            return original
        at = data.draw(st.integers(0, len(original)))
        return (
            original[:at] + data.draw(st.binary(max_size=3)) + original[at + data.draw(st.integers(0, 3)) :]
        )

    entries = [entry(kind, damaged(content)) for kind, content in snapshot(BASE)[1]]
    entries.append(entry(OFFSET_DELTA, damaged(appending(BASE, b"1")), len(entries[-1])))
    entries.append(entry(ID_DELTA, damaged(appending(BASE, b"2")), BASE_ID))
    with Incoming(scratch.objects) as incoming:
        try:
            incoming.receive([sealed(damaged(pack_of(*entries)[:-20]))])
        except FetchError as error:
            assert error.kind in ("corrupt", "limit")
            return
        for oid in incoming.packs()[-1].listing().ids:
            assert object_id(*incoming.read(oid)) == oid
            incoming.is_complete([oid])
