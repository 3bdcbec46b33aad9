"""Making a working copy of a stored repository.

The tree comes from strangers. So every name in it is checked before anything is written, and then nothing
is opened or entered that this checkout did not just create: a symbolic link cannot lead a later file astray.
"""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from dulwich.index import (
    Index,
    cleanup_mode,
    index_entry_from_stat,
    validate_path_element_hfs,
    validate_path_element_ntfs,
)
from dulwich.objects import S_ISGITLINK, ObjectID
from dulwich.refs import Ref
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


class _Entry(NamedTuple):
    path: bytes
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
        entries = list(_walk(repository.objects, repository.objects.root(head)))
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


def _walk(objects: Reader, root: Oid) -> Iterator[_Entry]:
    """Every file and folder, a folder before what is in it."""
    waiting, count, size = [(b"", root)], 0, 0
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
            yield _Entry(path, mode, oid)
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
    branches = refnames.branches(repository.refs.starting_with(refnames.BRANCHES))
    local = repository.refs.starting_with(refnames.TAGS) | {branch: head}
    Repo.init(os.fspath(target)).close()
    copy = WorkingCopy(target)
    with closing(copy.objects):
        copy.objects.copy_from(repository.objects, [*branches.values(), *local.values()])
    with Repo(os.fspath(target)) as made:
        for name, oid in local.items():
            made.refs[Ref(name.encode())] = ObjectID(oid.hex().encode())
        made.refs.set_symbolic_ref(Ref(b"HEAD"), Ref(branch.encode()))
    copy.link(repository.rid, nid, refnames.branches({branch: head}))
    copy.track(branches)


def _write_files(objects: Reader, entries: list[_Entry], target: Path) -> None:
    index = Index(target / ".git" / "index", read=False)
    for name, mode, oid in entries:
        path = target / os.fsdecode(name)
        if stat.S_ISDIR(mode) or S_ISGITLINK(mode):
            path.mkdir()
        elif stat.S_ISLNK(mode):
            _write_link(path, objects.blob(oid))
        else:
            permissions = 0o777 if mode & stat.S_IXUSR else 0o666
            with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, permissions), "wb") as file:
                file.writelines(objects.stream(oid).chunks)
        if not stat.S_ISDIR(mode):
            index[name] = index_entry_from_stat(path.lstat(), oid.hex().encode(), cleanup_mode(mode))
    index.write()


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
