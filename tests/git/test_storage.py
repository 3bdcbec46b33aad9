"""The storage folder as a node finds it, and serving from it."""

import shutil
import subprocess
import sys

import pytest

from radkit.git.errors import StorageError
from radkit.protocol.ids import RepoId
from radkit.protocol.policy import Policies
from radkit.protocol.worker import FetchError
from radkit.trace.events.node import Problem
from radkit.trace.events.worker import ServeRefused, StageBegan
from tests.support.pipes import ScriptedChannel
from tests.support.repos import MAIN, Peer, fsck, git, load_fixture

ABSENT = RepoId(bytes(range(20)))

DAMAGE = {
    "no objects": lambda folder: (shutil.rmtree(folder / "objects"), (folder / "objects").mkdir()),
    "no refs": lambda folder: (folder / "packed-refs").unlink(),
    "garbled refs": lambda folder: (folder / "packed-refs").write_bytes(b"\xff\0 nonsense\n"),
    "garbled objects": lambda folder: [
        (path.unlink(), path.write_bytes(b"nonsense")) for path in folder.glob("objects/??/*")
    ],
}


def test_an_empty_storage_is_scanned_without_loading_dulwich(tmp_path):
    script = f"""
import sys, pathlib
from radkit.git.storage import Signer, Storage, Tracer
storage = Storage(pathlib.Path({str(tmp_path)!r}), Signer(bytes(32)), "a")
print(storage.scan(Tracer()), "dulwich" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[] False\n"


def test_a_scan_names_strays_and_private_repositories_and_goes_on(laptop):
    good, private = laptop.found(), load_fixture(laptop.storage, "private")
    for folder in ("lost+found", ABSENT.bare, ".hidden", "x.lock", "notes.tmp"):
        (laptop.storage.path / folder).mkdir()
    (laptop.storage.path / "README").touch()

    found = laptop.storage.scan(laptop.tracer)

    assert {info.rid: info.public for info in found} == {good: True, private: False}
    problems = {event.subject.removeprefix("storage/"): event.detail for event in laptop.events(Problem)}
    assert problems.keys() == {"lost+found", ABSENT.bare, private.bare, "notes.tmp"}
    assert "private" in problems[private.bare]
    assert laptop.storage.rids() == {good, private, ABSENT}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_corrupt_repository_is_named_and_the_good_one_is_served(tmp_path, laptop, mirror, damage):
    good, bad = laptop.found(name="good"), laptop.found(name="bad")
    DAMAGE[damage](laptop.path(bad))
    laptop = Peer(tmp_path, "laptop")

    assert [info.rid for info in laptop.storage.scan(laptop.tracer)] == [good]
    assert [event.subject for event in laptop.events(Problem)] == [f"storage/{bad.bare}"]
    with pytest.raises(StorageError, match=f"{bad} is unreadable"):
        laptop.storage.inspect(bad)
    assert mirror.fetch(good, laptop).clone
    assert mirror.fail_to_fetch(bad, laptop).kind == "refused"
    assert [event.reason for event in laptop.events(ServeRefused)] == ["unreadable"]


def test_a_scan_removes_abandoned_clones_but_not_one_in_progress(tmp_path, laptop):
    (laptop.storage.path / f"{ABSENT.bare}.tmp" / "objects").mkdir(parents=True)
    with laptop.storage.draft(ABSENT) as draft:
        other = Peer(tmp_path, "laptop")
        assert other.storage.scan(other.tracer) == []
        assert list(laptop.storage.path.iterdir()) == [draft.path]


def test_a_stray_folder_in_a_clones_way_is_named_and_kept(laptop, mirror):
    rid = laptop.found()
    (mirror.path(rid) / "precious").mkdir(parents=True)
    assert mirror.fail_to_fetch(rid, laptop).reason == f"{mirror.path(rid)} is in the way"


def test_a_repository_that_was_removed_is_absent_and_can_be_cloned_again(laptop, mirror):
    rid = laptop.found()
    mirror.fetch(rid, laptop)
    shutil.rmtree(mirror.path(rid))
    assert mirror.storage.inspect(rid) is None
    assert mirror.fetch(rid, laptop).clone
    assert fsck(mirror.path(rid)) == []


def test_git_can_collect_garbage_on_both_sides_between_fetches(laptop, mirror):
    rid = laptop.found()
    for number in range(3):
        laptop.advance(rid, str(number))
        git(laptop.path(rid), "gc", "--quiet", "--prune=now")
        mirror.fetch(rid, laptop, [laptop])
        git(mirror.path(rid), "gc", "--quiet", "--prune=now")
    assert mirror.refs(rid) == laptop.refs(rid)
    assert fsck(mirror.path(rid)) == []


def test_packs_do_not_pile_up(laptop, mirror):
    rid = laptop.found()
    for number in range(60):
        laptop.advance(rid, str(number))
        mirror.fetch(rid, laptop, [laptop])
        mirror.storage.maintain(rid, mirror.tracer)
    assert len(list(mirror.path(rid).glob("objects/pack/*.pack"))) < 30
    assert "repack" in {event.stage for event in mirror.events(StageBegan)}
    assert mirror.ref(rid, MAIN) == laptop.ref(rid, MAIN)
    assert fsck(mirror.path(rid)) == []


def test_an_alias_stays_text_in_the_repositorys_config(tmp_path):
    alias = 'a"\\#;<é>'
    peer = Peer(tmp_path, alias)
    folder = peer.path(peer.found())
    assert git(folder, "config", "user.name") == alias
    assert fsck(folder) == []


def test_the_three_refusals_look_alike_from_outside_but_not_in_the_trace(laptop, mirror):
    unseeded, private = laptop.found(), load_fixture(laptop.storage, "private")
    for rid in (ABSENT, private, unseeded):
        if rid == unseeded:
            laptop.policies = Policies()
        assert mirror.fail_to_fetch(rid, laptop).kind == "refused"
        assert laptop.channel.sent == []
    refusals = [(event.rid, event.reason) for event in laptop.events(ServeRefused)]
    assert refusals == [(str(ABSENT), "absent"), (str(private), "private"), (str(unseeded), "not-seeded")]


def test_a_request_that_makes_no_sense_is_refused(laptop):
    channel = ScriptedChannel(b"0009hello")
    with pytest.raises(FetchError):
        laptop.serve(channel)
    assert [event.reason for event in laptop.events(ServeRefused)] == ["bad-request"]
    assert channel.sent == b""
