"""Bringing a working copy up to date with storage: what `git pull --ff-only rad` does. No peer is asked."""

from pathlib import Path

from msgspec import Struct

from radkit.git import refnames
from radkit.git.errors import StorageError, WorkingCopyError, describe
from radkit.git.repository import Repository
from radkit.git.storage import Storage
from radkit.git.workingcopy import REMOTE, WorkingCopy
from radkit.git.worktree import update_files
from radkit.protocol.errors import RadkitError
from radkit.protocol.ids import Oid


class FastForwarded(Struct, frozen=True):
    branch: str
    head: Oid
    moved: bool


def fast_forward(storage: Storage, path: Path) -> FastForwarded:
    """Move the branch that is checked out at `path`, and its files, on to the canonical branch."""
    try:
        with WorkingCopy(path) as copy:
            return _advance(copy, _stored_repository(storage, copy))
    except OSError as error:
        raise WorkingCopyError(f"could not update {path}: {describe(error)}") from error


def _stored_repository(storage: Storage, copy: WorkingCopy) -> Repository:
    rid = copy.rid()
    if rid is None:
        raise WorkingCopyError(
            f"{copy.path} has no remote {REMOTE!r}; `radkit clone` and `radkit publish` add it"
        )
    repository = storage.open(rid)
    if repository is None:
        raise StorageError(f"{rid} is not stored in {storage.path}; is that the right home?")
    return repository


def _advance(copy: WorkingCopy, stored: Repository) -> FastForwarded:
    canonical = copy.fetch(stored)
    branch = copy.current_branch()
    upstream = copy.upstream(branch)
    old, new = copy.refs.get(refnames.BRANCHES + branch), canonical.get(upstream)
    if new is None:
        raise WorkingCopyError(f"{upstream!r} is not a canonical branch of {stored.rid}")
    if old and copy.objects.is_ancestor(new, old):
        return FastForwarded(branch, old, moved=False)
    try:
        if copy.is_bare:
            raise WorkingCopyError("it is a bare repository")
        if copy.is_merging:
            raise WorkingCopyError("a merge, cherry-pick or revert is unfinished")
        if old and not copy.objects.is_ancestor(old, new):
            raise WorkingCopyError(f"{branch} has commits that the canonical branch lacks")
        update_files(copy, stored.objects, old, new)
        copy.move(refnames.BRANCHES + branch, old, new, "pull: Fast-forward")
    except RadkitError as error:
        raise WorkingCopyError(
            f"could not update {copy.path}: {error}. "
            f"The new commits are there to merge or rebase on, as {REMOTE}/{upstream}"
        ) from None
    return FastForwarded(branch, new, moved=True)
