"""Making a working copy of a stored repository.

The tree comes from strangers. So every name in it is checked before anything is written, and then nothing
is opened or entered that this checkout did not just create: a symbolic link cannot lead a later file astray.
"""

import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from dulwich.index import (
    Index,
    IndexEntry,
    cleanup_mode,
    index_entry_from_stat,
    validate_path_element_hfs,
    validate_path_element_ntfs,
)
from dulwich.objects import S_ISGITLINK
from dulwich.refs import HEADREF, Ref
from dulwich.repo import Repo
from msgspec import Struct

from radkit.git import refnames
from radkit.git.errors import StorageError, WorkingCopyError, describe
from radkit.git.pack.reader import Reader
from radkit.git.repository import Repository
from radkit.git.storage import Storage
from radkit.git.workingcopy import WorkingCopy
from radkit.protocol.ids import NodeId, Oid, RepoId

MAX_FILES = 1_000_000
"""Trees can share subtrees, so a few small objects can spell out billions of paths."""
MAX_PATH_BYTES = 4096
MAX_TOTAL_PATH_BYTES = 256 << 20
MAX_DEPTH = 256
"""Of folders. Python cannot remove a much deeper tree, as it must when a checkout fails."""


class CheckedOut(Struct, frozen=True):
    path: Path
    branch: str
    head: Oid


class Entry(NamedTuple):
    """A file, link, folder or submodule, as a tree has it."""

    mode: int
    oid: Oid


def checkout(storage: Storage, rid: RepoId, target: Path) -> CheckedOut:
    """Check out the canonical default branch in `target`, which must be new or empty."""
    try:
        repository = storage.open(rid)
        if repository is None:
            raise StorageError(f"{rid} is not in storage; fetch it first")
        branch, head = repository.refs.read(refnames.HEAD), repository.refs.get(refnames.HEAD)
        if head is None or not isinstance(branch, str):
            raise WorkingCopyError(f"{rid} has nothing to check out: there is no quorum for {branch}")
        ensure_vacant(target)
        entries = dict(walk(repository.objects, head))
        existed = target.exists()
        target.mkdir(parents=True, exist_ok=True)
        try:
            _make_repository(repository, target, branch, head, storage.signer.nid)
            _write_files(repository.objects, entries, target)
        except BaseException:
            _clear(target, keep_folder=existed)
            raise
    except OSError as error:
        raise WorkingCopyError(f"could not check out {rid}: {describe(error)}") from error
    return CheckedOut(target, branch.removeprefix(refnames.BRANCHES), head)


def ensure_vacant(target: Path) -> None:
    """Refuse a place where a checkout would overwrite something. Worth asking before a long fetch."""
    if os.path.lexists(target) and not (target.is_dir() and not any(target.iterdir())):
        raise WorkingCopyError(f"{target} already exists and is not an empty folder")


def walk(objects: Reader, commit: Oid) -> Iterator[tuple[bytes, Entry]]:
    """Every path in a commit, a folder before what is in it. One that is not safe to write is an error."""
    waiting, count, size = [(b"", objects.root(commit))], 0, 0
    while waiting:
        folder, tree = waiting.pop()
        for name, (mode, oid) in objects.entries(tree).items():
            path = folder + name
            if not _is_safe(name) or len(path) > MAX_PATH_BYTES or path.count(b"/") > MAX_DEPTH:
                shown = path[:200].decode(errors="replace")
                raise WorkingCopyError(f"the repository has the path {shown!r}, which is not safe to write")
            if (count := count + 1) > MAX_FILES:
                raise WorkingCopyError(f"the repository has more than {MAX_FILES} files and folders")
            if (size := size + len(path)) > MAX_TOTAL_PATH_BYTES:
                raise WorkingCopyError(
                    f"the repository's paths take more than {MAX_TOTAL_PATH_BYTES:,} bytes"
                )
            yield path, Entry(cleanup_mode(mode), oid)
            if stat.S_ISDIR(mode):
                waiting.append((path + b"/", oid))


def _is_safe(name: bytes) -> bool:
    """Whether `name` is one component, and not `..` or `.git` in the spelling of any file system."""
    if b"/" in name:
        return False
    readable = name.decode(errors="replace").encode()
    return all(validate_path_element_ntfs(part) for part in readable.split(b"\\") if part) and (
        validate_path_element_hfs(readable)
    )


def _make_repository(repository: Repository, target: Path, branch: str, head: Oid, nid: NodeId) -> None:
    with Repo.init(os.fspath(target)) as made:
        made.refs.set_symbolic_ref(HEADREF, Ref(branch.encode()))
    with WorkingCopy(target) as copy:
        branches = copy.fetch(repository)
        copy.objects.copy_from(repository.objects, [head], branches.values())  # It may have moved meanwhile.
    copy.move(branch, None, head, f"clone: from {repository.rid}")
    copy.link(repository.rid, nid, refnames.branches({branch: head}))


def _write_files(objects: Reader, entries: dict[bytes, Entry], target: Path) -> None:
    index = Index(target / ".git" / "index", read=False)
    for name, entry in entries.items():
        path = target / os.fsdecode(name)
        create(objects, path, entry)
        if not stat.S_ISDIR(entry.mode):
            index[name] = index_entry(path, entry)
    index.write()


def create(objects: Reader, path: Path, entry: Entry) -> None:
    """Put `entry` where there is nothing yet. A file that cannot be finished is removed again."""
    if stat.S_ISDIR(entry.mode) or S_ISGITLINK(entry.mode):
        path.mkdir()
    elif stat.S_ISLNK(entry.mode):
        _write_link(path, objects.blob(entry.oid))
    else:
        permissions = 0o777 if entry.mode & stat.S_IXUSR else 0o666
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, permissions)
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.writelines(objects.stream(entry.oid).chunks)
        except BaseException:
            path.unlink()
            raise


def index_entry(path: Path, entry: Entry) -> IndexEntry:
    """What tells Git that `path` holds `entry`, so that it need not read the file."""
    staged = index_entry_from_stat(path.lstat(), entry.oid.hex().encode(), entry.mode)
    staged.size &= 0xFFFF_FFFF  # The index has room for no more, and Git compares no more.
    return staged


def _write_link(path: Path, destination: bytes) -> None:
    if b"\0" in destination:
        raise WorkingCopyError(f"the symbolic link {path.name!r} has a NUL in its target")
    path.symlink_to(os.fsdecode(destination))


def _clear(target: Path, *, keep_folder: bool) -> None:
    for path in target.iterdir():
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
    if not keep_folder:
        target.rmdir()
