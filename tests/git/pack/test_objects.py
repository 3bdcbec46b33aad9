"""The object database, beside a real `git` that reads and changes the same folder."""

import io
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from dulwich.objects import Blob
from dulwich.pack import write_pack_index_v2

from radkit.git.pack.format import BLOB, COMMIT, ID_DELTA, TREE, MissingObjectError, object_id
from radkit.git.pack.index import Listing, PackIndex, encode_index
from radkit.git.pack.objects import Objects
from radkit.protocol.worker import FetchError
from tests.support.packs import appending, edits, entry, pack_of


def test_objects_are_found_wherever_git_moves_them(source):
    changes = edits(60)
    for part, tidy in [(changes[:3], "count-objects"), (changes[3:], "repack"), (changes[:2], "gc")]:
        tip = source.commit(*part)
        assert tip in source.objects
        source.git(tidy)
        for oid in source.reachable("main"):
            kind, data = source.objects.read(oid)
            assert (object_id(kind, data), source.objects.kind(oid)) == (oid, kind)
    assert bytes(20) not in source.objects
    with pytest.raises(MissingObjectError):
        source.objects.read(bytes(20))


def test_readers_on_several_threads_survive_repacks(source):
    source.commit(*edits(40))
    oids = source.reachable("main")

    def read_all(_):
        source.objects.close()
        return {object_id(*source.objects.read(oid)) for oid in oids}

    with ThreadPoolExecutor(3) as pool:
        results = pool.map(read_all, range(30))
        for depth in range(1, 6):
            source.git("repack", "-adfq", f"--depth={depth}")
        assert all(result == oids for result in results)


def test_typed_access(source):
    first = source.commit({"folder/file": b"text"})
    second = source.commit({"other": b""})
    source.git("tag", "-a", "-m", "one", "v1", "main")
    objects, tag = source.objects, source.tip("v1")
    assert objects.parents(second) == [first]
    assert objects.commit(second).tree.decode() == objects.root(second).hex()
    assert objects.entries(objects.root(first)) == {b"folder": (0o40000, source.tip("main:folder"))}
    assert list(objects.entries(objects.root(second))) == [b"folder", b"other"]
    assert objects.blob(source.tip("main:folder/file")) == b"text"
    assert objects.read(tag)[1].startswith(b"object " + second.hex().encode())
    with pytest.raises(FetchError, match="is a commit, not a tree"):
        objects.entries(first)


@pytest.mark.parametrize("data", [b"nonsense", b"author x> y z\n", b"tagger x> 1 \n", b" \n", b"type what\n"])
def test_what_dulwich_cannot_parse_gives_our_own_error(source, data):
    (oid,) = source.objects.add([(COMMIT, b"nonsense\n" + data)])
    with pytest.raises(FetchError, match="malformed"):
        source.objects.commit(oid)


@pytest.mark.parametrize("step", [60, 0, -60], ids=["rising", "stopped", "falling"])
def test_ancestry_agrees_with_git_whatever_the_clocks_say(source, step):
    source.commit(*edits(6), step=step)
    source.commit(*edits(3, seed=1), branch="side", start="main~4", step=step)
    source.commit(*edits(2, seed=2), merge="side~1", step=step)
    commits = source.git("rev-list", "--all").decode().split()
    for descendant in commits:
        ancestors = source.git("rev-list", descendant).decode().split()
        for commit in commits:
            found = source.objects.is_ancestor(bytes.fromhex(commit), bytes.fromhex(descendant))
            assert found == (commit in ancestors)


def test_the_empty_tree_is_copied_though_git_never_wrote_it(source, target):
    tip = bytes.fromhex(source.git("commit-tree", "-m", "nothing", object_id(TREE, b"").hex()).decode())
    target.objects.copy_from(source.objects, [tip])
    assert target.stored() == {tip, object_id(TREE, b"")}


def test_a_damaged_index_is_blamed_on_the_disk(source):
    tip = source.commit(*edits(60))
    (index,) = source.path.glob("objects/pack/*.idx")
    data = index.read_bytes()
    index.unlink()
    index.write_bytes(data[:2000])
    with pytest.raises(FetchError, match=f"{index.stem}.*cut short") as caught:
        source.objects.read(tip)
    assert caught.value.kind == "storage"


def test_git_reads_what_we_add(target):
    oids = target.objects.add([Blob.from_string(b"one"), (BLOB, b"two"), (BLOB, b"two")])
    assert [target.git("cat-file", "blob", oid.hex()) for oid in oids] == [b"one", b"two", b"two"]
    target.verify()


def test_copying_takes_the_closure_and_nothing_else_even_from_a_borrower(source, target, tmp_path):
    old = source.commit(*edits(60))
    source.commit({"private": b"stays behind"}, branch="other", start="main")
    new = source.commit(*edits(3, seed=1))
    source.git("clone", "--quiet", "--bare", "--shared", ".", tmp_path / "borrower")
    target.objects.copy_from(source.objects, [old])
    target.objects.copy_from(Objects(tmp_path / "borrower/objects"), [new], [old])
    assert target.stored() == source.reachable("main")
    target.verify(new)


def test_many_small_pulls_leave_few_packs_and_keep_their_deltas_short(target):
    text = os.urandom(5000)
    target.receive(pack_of(entry(BLOB, text)), [])
    (kept,) = target.path.glob("objects/pack/*.pack")
    kept.with_suffix(".keep").touch()
    for number in range(200):
        target.receive(pack_of(entry(ID_DELTA, appending(text, b"+"), object_id(BLOB, text))), [])
        text += b"+"
        if number == 5:
            target.git("multi-pack-index", "write")
        target.objects.maintain()

    target.verify(object_id(BLOB, text))
    packs = list(target.path.glob("objects/pack/*.pack"))
    assert len(target.stored()) == 201
    assert kept in packs
    assert len(packs) <= 13
    assert sum(pack.stat().st_size for pack in packs) < 30 * len(text)
    report = target.git("verify-pack", "--stat-only", *packs)
    assert b"chain length = 50:" in report
    assert b"chain length = 51:" not in report


def test_loose_objects_are_packed_once_there_are_many(target):
    candidates = ((BLOB, b"%d" % number) for number in range(15_000))
    oids = target.objects.add([blob for blob in candidates if object_id(*blob)[0] == 0])
    assert target.objects.maintain()
    assert not target.objects.maintain()
    assert len(target.files()) == 2
    assert target.stored() == set(oids)
    target.verify()


def test_many_repositories_share_a_few_descriptors(source, tmp_path):
    data = os.urandom(300_000)
    source.receive(pack_of(entry(BLOB, data)), [])
    before = len(os.listdir("/dev/fd"))  # noqa: PTH208
    databases = [
        Objects(shutil.copytree(source.path / "objects", tmp_path / str(number), copy_function=os.link))
        for number in range(60)
    ]
    assert all(objects.blob(object_id(BLOB, data)) == data for objects in databases)
    assert len(os.listdir("/dev/fd")) <= before + 20  # noqa: PTH208
    for objects in databases:
        objects.close()
    assert len(os.listdir("/dev/fd")) <= before  # noqa: PTH208


def test_an_index_with_far_offsets_and_many_like_ids_is_dulwich_s_and_reads_back():
    ids = [b"\7" + object_id(BLOB, b"%d" % number)[1:] for number in range(500)]
    offsets = [12 + number * 10_000_000 for number in range(501)]
    data = encode_index(Listing(ids, offsets), range(500), bytes(20))
    theirs = io.BytesIO()
    write_pack_index_v2(theirs, sorted(zip(ids, offsets, range(500), strict=False)), bytes(20))
    assert data == theirs.getvalue()

    index = PackIndex(data, offsets[-1] + 20)
    assert [index.find(oid) for oid in ids] == offsets[:-1]
    assert index.find(b"\7" * 20) is None
    assert (list(index.listing.ids), list(index.listing.offsets)) == (ids, offsets)
