"""A power cut, played by keeping every name and blanking the files that had not been flushed."""

import os
import shutil
from pathlib import Path

import pytest

from radkit.git import journal
from radkit.trace.events.node import Problem
from tests.git.test_crashes import check_sound
from tests.support.repos import MAIN, Peer, git


class Disk:
    """Watches a peer's storage, and keeps a copy of what a power cut would leave at each flush and rename."""

    def __init__(self, peer, monkeypatch, blank):
        self.remains = []
        self.flushes = 0
        self._top, self._blank = peer.storage.path, blank
        self._safe = set(self._files().values())
        rename = os.rename

        def watch_rename(*paths):
            self.cut()
            rename(*paths)

        monkeypatch.setattr("os.fsync", self._flush)
        monkeypatch.setattr("os.rename", watch_rename)

    def cut(self):
        folder = self._top.with_name(f"cut-{len(self.remains)}")
        copy = folder / self._top.name
        shutil.copytree(self._top, copy, copy_function=shutil.copyfile)
        for path, stamp in self._files().items():
            if stamp not in self._safe:
                (copy / path).write_bytes(self._blank * (copy / path).stat().st_size)
            os.utime(copy / path, (1, 1))  # Long before this machine booted.
        self.remains.append(folder)

    def _flush(self, descriptor):
        self.cut()
        self.flushes += 1
        self._safe.add(_stamp(os.fstat(descriptor)))

    def _files(self):
        files = filter(Path.is_file, self._top.rglob("*"))
        return {path.relative_to(self._top): _stamp(path.stat()) for path in files}


def _stamp(status):
    return status.st_ino, status.st_mtime_ns


def restart(folder, rid):
    peer = Peer(folder, "mirror")
    for info in peer.storage.scan(peer.tracer):
        check_sound(peer, info)
        assert "user.name" in git(peer.path(rid), "config", "--local", "--list")
    assert peer.events(Problem) == []
    return peer, peer.repository(rid) and peer.refs(rid)


@pytest.mark.parametrize(("is_clone", "blank"), [(True, b""), (False, b""), (False, b"\0")])
def test_a_fetch_is_whole_or_absent_and_whole_once_it_has_returned(
    laptop, mirror, a, monkeypatch, is_clone, blank
):
    rid = laptop.found()
    before = None
    if not is_clone:
        mirror.fetch(rid, laptop)
        mirror.storage.maintain(rid, mirror.tracer)
        before = mirror.refs(rid)
    laptop.advance(rid, "second")
    laptop.advance(rid, "a contribution", a)

    with monkeypatch.context() as patch:
        disk = Disk(mirror, patch, blank)
        mirror.fetch(rid, laptop)
        returned = len(disk.remains)
        disk.cut()
        mirror.storage.maintain(rid, mirror.tracer)
        disk.cut()

    after = mirror.refs(rid)
    for number, folder in enumerate(disk.remains):
        restarted, refs = restart(folder, rid)
        assert refs in ([after] if number >= returned else [before, after])
        restarted.fetch(rid, laptop)
        assert restarted.refs(rid) == after


def test_a_pull_waits_for_the_disk_once_for_all_its_refs(laptop, mirror, monkeypatch):
    rid = laptop.found()
    mirror.fetch(rid, laptop)
    mirror.storage.maintain(rid, mirror.tracer)
    laptop.push(rid, {f"refs/heads/{number}": laptop.advance(rid, str(number)) for number in range(5)})
    disk = Disk(mirror, monkeypatch, b"")
    mirror.fetch(rid, laptop)
    assert disk.flushes == 3  # The pack, its index and the plan.


def test_finishing_late_does_not_undo_what_rad_did_meanwhile(laptop):
    rid = laptop.found()
    first = laptop.ref(rid, MAIN)
    laptop.advance(rid, "second")
    repository = laptop.repository(rid)
    git(repository.path, "update-ref", MAIN, first)
    assert journal.is_unfinished(repository.refs)
    repository.recover()
    assert (repository.refs.get(MAIN), journal.is_unfinished(repository.refs)) == (first, False)
