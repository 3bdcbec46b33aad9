"""Stored Radicle repositories, packed by Git itself. Both sides of a comparison get the same bytes."""

import os
import shutil
import subprocess
from pathlib import Path

from msgspec import Struct

from radkit.git import refnames
from radkit.git.publish import publish
from radkit.git.signing import sign_namespace
from tests.benchmarks.inputs import histories
from tests.benchmarks.inputs.cache import cached
from tests.benchmarks.model import expect
from tests.support.repos import MAIN, Peer, git, git_refs, signer_named

OWNER = signer_named("owner")

_PACK = ("repack", "-adq", "--no-write-bitmap-index")


class Stored(Struct, frozen=True):
    path: Path

    @property
    def rid(self):
        return f"rad:{self.path.name}"

    def copy_to(self, folder):
        """What radkit worked out and noted down when it published the repository is left behind."""
        shutil.copytree(
            self.path, folder, ignore=shutil.ignore_patterns("radkit-*"), copy_function=_share_if_pack
        )

    def check_copy(self, host):
        check_copy(self.path, host.storage(self.rid))


def check_copy(original, copy):
    """A copy has the same namespaces and canonical head, and Git finds every object that they need."""
    expect(_shared_refs(copy), _shared_refs(original), f"the refs of {copy}")
    git(copy, "rev-list", "--objects", "--all", "--quiet")


def _shared_refs(folder):
    """All but the owner's `refs/rad/id`, a symbolic ref that a node need not copy."""
    return {
        name: oid
        for name, oid in git_refs(folder).items()
        if name == MAIN or (name.startswith(refnames.NAMESPACES) and not name.endswith(refnames.IDENTITY))
    }


def _share_if_pack(source, target):
    if source.endswith(".pack") and os.stat(source).st_dev == Path(target).parent.stat().st_dev:  # noqa: PTH116
        os.link(source, target)
    else:
        shutil.copy(source, target)


def owner_in(folder):
    """The owner's hand in the storage of the home or cache entry `folder`."""
    return Peer(folder, "storage", OWNER)


def project(objects, seed=0):
    return _generated(f"project-{objects}-{seed}", histories.project(objects, seed))


def deep_deltas(commits):
    return _generated(f"deltas-{commits}", histories.one_file(commits), packing=("-F", "--depth=4095"))


def binaries(count, size):
    return _generated(f"binaries-{count}-{size}", histories.binaries(count, size), packing=("--window=0",))


def many_refs(count):
    return _generated(f"refs-{count}", histories.branches(count))


def many_namespaces(count):
    """A small project, of which each of `count` other nodes has a fork with one commit of its own."""

    def fill(folder):
        original = project(700)
        original.copy_to(folder / "storage" / original.path.name)
        owner = owner_in(folder)
        (rid,) = owner.storage.rids()
        repository, head, root = owner.repository(rid), owner.ref(rid, MAIN), owner.identity(rid).root

        def fork(refs):
            for number in range(count):
                changes = {MAIN: owner.commit(rid, f"Fork {number}", head), refnames.ROOT: root}
                sign_namespace(repository, refs, signer_named(f"fork{number}"), changes)

        repository.change(fork)
        git(repository.path, *_PACK)

    return _only(cached(f"namespaces-{count}", fill))


def real(path):
    """The history of `HEAD` in any Git repository."""
    head = git(path, "rev-parse", "HEAD")

    def load(source):
        git(source, "fetch", "--quiet", "--no-tags", path.resolve(), f"HEAD:{MAIN}")

    return _only(cached(f"real-{head}", lambda folder: _publish(folder, "real", load, ("-F",))))


def crowd(count):
    """A storage folder with many repositories of one commit each."""

    def fill(folder):
        owner = owner_in(folder)
        for number in range(count):
            owner.found(name=f"project{number}")

    return cached(f"crowd-{count}", fill) / "storage"


def _generated(name, stream, packing=("-F",)):
    def load(source):
        command = ["git", "-C", source, "-c", "core.compression=0", "fast-import", "--quiet"]
        with subprocess.Popen(command, stdin=subprocess.PIPE) as importer:
            importer.stdin.writelines(stream)
        expect(importer.returncode, 0, "the status of git fast-import")

    return _only(cached(name, lambda folder: _publish(folder, name, load, packing)))


def _publish(folder, name, load, packing):
    source = folder / "source"
    git(folder, "init", "--quiet", "--bare", "--initial-branch=main", source)
    load(source)
    publish(owner_in(folder).storage, source, name=name, refs=list(git_refs(source)))
    git(_only(folder).path, *_PACK, *packing)
    shutil.rmtree(source)


def _only(folder):
    (path,) = (folder / "storage").iterdir()
    return Stored(path)
