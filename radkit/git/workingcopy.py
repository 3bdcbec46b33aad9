"""A user's own Git repository, and the `rad` remote by which it remembers its Radicle repository."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from dulwich.errors import FileFormatException, NotGitRepository, PackedRefsException
from dulwich.file import FileLocked, GitFile
from dulwich.objects import ZERO_SHA, ObjectID
from dulwich.refs import Ref
from dulwich.repo import InvalidWorktreeConfiguration, Repo, UnsupportedExtension, UnsupportedVersion

from radkit.git import gitconfig, refnames
from radkit.git.errors import WorkingCopyError
from radkit.git.pack.objects import Objects
from radkit.git.refs import PACKED_REFS, Refs
from radkit.git.repository import Repository
from radkit.protocol.errors import InvalidValueError
from radkit.protocol.ids import NodeId, Oid, RepoId
from radkit.protocol.worker import FetchError

REMOTE = "rad"
REMOTE_BRANCHES = f"refs/remotes/{REMOTE}/"
_REFLOG_AUTHOR = b"radkit <radkit@localhost>"


class WorkingCopy:
    def __init__(self, path: Path) -> None:
        """Open the repository that `path` is in. It may be bare, or a linked work tree."""
        if not path.is_dir():
            raise WorkingCopyError(f"{path} is not a folder")
        start = path.resolve()
        try:
            with Repo.discover(os.fspath(start)) as repository:
                self.path = Path(repository.path).resolve()
                # A linked work tree has its own HEAD and index, and shares all the rest.
                self._private, self._shared = Path(repository.controldir()), Path(repository.commondir())
                # A folder among a stranger's files can pose as a repository, with any `core.worktree`.
                self.is_bare = repository.bare or start.is_relative_to(self._private.resolve())
                self._config = repository.get_config()
                self._ref_writer = repository.refs
        except NotGitRepository:
            raise WorkingCopyError(f"{path} is not in a Git repository") from None
        except UnsupportedExtension as error:
            raise WorkingCopyError(
                f"the repository at {path} has extensions.{error.extension}, which radkit cannot work with"
            ) from None
        except (UnsupportedVersion, InvalidWorktreeConfiguration, FileFormatException, ValueError) as error:
            raise WorkingCopyError(f"cannot read the Git repository at {path}: {error}") from None
        if self._private != self._shared and not self.is_bare:
            # dulwich follows `core.worktree`, which every submodule has, though it names the main work tree.
            self.path = next(folder for folder in (start, *start.parents) if (folder / ".git").is_file())
        for extension, usual in (("objectformat", "sha1"), ("refstorage", "files")):
            if (value := self._setting(("extensions",), extension) or usual) != usual:
                raise WorkingCopyError(
                    f"{self.path} has extensions.{extension} = {value}; it must be {usual}"
                )
        self.objects = Objects(self._shared / "objects")
        self.refs = Refs(self._shared)
        self.index_file = self._private / "index"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.objects.close()

    @property
    def is_shallow(self) -> bool:
        return (self._shared / "shallow").exists()

    @property
    def uses_lfs(self) -> bool:
        return any((self._shared / "lfs" / "objects").glob("??"))

    @property
    def is_merging(self) -> bool:
        """Whether Git is waiting for the user to conclude a merge, a cherry-pick or a revert."""
        return any((self._private / f"{name}_HEAD").exists() for name in ("MERGE", "CHERRY_PICK", "REVERT"))

    @property
    def keeps_modes(self) -> bool:
        """False on a file system where the executable bit means nothing."""
        return (self._setting(("core",), "filemode") or "").lower() not in ("false", "no", "off", "0")

    @contextmanager
    def explaining_gaps(self) -> Iterator[None]:
        """Some clones lack objects on purpose. Say so, rather than that something is corrupt."""
        try:
            yield
        except FetchError as error:
            if error.kind == "corrupt" and self.is_shallow:
                kind, remedy = "shallow", "run `git fetch --unshallow` first"
            elif error.kind == "corrupt" and any(self.objects.folder.path.glob("*.promisor")):
                kind, remedy = "partial", "use a clone that was made without --filter"
            else:
                raise
            raise WorkingCopyError(
                f"{self.path} is a {kind} clone and lacks what is needed; {remedy}"
            ) from error

    def current_branch(self) -> str:
        """The short name of the branch that is checked out."""
        head = Refs(self._private).read_loose(refnames.HEAD)
        if not isinstance(head, str):
            raise WorkingCopyError(f"{self.path} has a detached HEAD; check out a branch")
        return head.removeprefix(refnames.BRANCHES)

    def upstream(self, branch: str) -> str:
        """The branch of the remote that `branch` is set to follow, or else the one of the same name."""
        follows = self._setting(("branch", branch), "remote") == REMOTE
        merged = self._setting(("branch", branch), "merge") if follows else None
        return (merged or branch).removeprefix(refnames.BRANCHES)

    def rid(self) -> RepoId | None:
        """The repository that the remote names, or `None` if there is no such remote yet."""
        url = self._setting(("remote", REMOTE), "url")
        if url is None:
            return None
        try:
            return RepoId.parse(url.removeprefix("rad://").partition("/")[0])
        except InvalidValueError:
            raise WorkingCopyError(
                f"the remote {REMOTE!r} of {self.path} is {url!r}, which is no Radicle repository; rename it"
            ) from None

    def link(self, rid: RepoId, nid: NodeId, branches: dict[str, Oid]) -> None:
        """Add the remote if it is missing, and note where it has `branches`, as `git push -u` would."""
        text = ""
        if self.rid() is None:
            text += gitconfig.section("remote", REMOTE, _remote_settings(rid, nid))
        for branch in branches:
            if self._setting(("branch", branch), "remote") is None:
                upstream = [("remote", REMOTE), ("merge", refnames.BRANCHES + branch)]
                text += gitconfig.section("branch", branch, upstream)
        if text:
            self._extend_config(text)
        self._mirror({REMOTE_BRANCHES + branch: tip for branch, tip in branches.items()})

    def fetch(self, stored: Repository) -> dict[str, Oid]:
        """Bring in the canonical branches and tags, as `git fetch rad` would. Return the branches."""
        branches = refnames.branches(stored.refs.starting_with(refnames.BRANCHES))
        tags = stored.refs.starting_with(refnames.TAGS)
        ours = self.refs.starting_with("refs/")
        haves = filter(self.objects.__contains__, set(ours.values()))
        with self.explaining_gaps():
            self.objects.copy_from(stored.objects, [*branches.values(), *tags.values()], haves)
        wanted = {REMOTE_BRANCHES + branch: tip for branch, tip in branches.items()}
        for name, tag in tags.items():
            # A tag that is here already is never moved. The canonical one is then at `rad/tags/…`.
            is_taken = ours.get(name, tag) != tag
            wanted[REMOTE_BRANCHES + name.removeprefix("refs/") if is_taken else name] = tag
        self._mirror({name: oid for name, oid in wanted.items() if ours.get(name) != oid})
        return branches

    def move(self, branch: str, old: Oid | None, new: Oid, reason: str) -> None:
        """Move a branch, given by its full name, unless another program has. `reason` goes in its reflog."""
        if not self._set_ref(branch, new, _object_id(old) if old else ZERO_SHA, reason.encode()):
            raise WorkingCopyError(f"another program has just moved {branch} in {self.path}")

    def _mirror(self, refs: dict[str, Oid]) -> None:
        """Set refs that only repeat what storage holds, so that one that cannot be written is no loss."""
        for name, oid in refs.items():
            with suppress(OSError, WorkingCopyError):
                self._set_ref(name, oid)

    def _set_ref(self, name: str, new: Oid, old: ObjectID | None = None, reason: bytes | None = None) -> bool:
        try:
            with explaining_locks():
                return self._ref_writer.set_if_equals(
                    Ref(name.encode()), old, _object_id(new), _REFLOG_AUTHOR, message=reason
                )
        except (PackedRefsException, StopIteration):  # The second is how dulwich meets an empty file.
            raise WorkingCopyError(f"{self._shared / PACKED_REFS} is empty or damaged") from None

    def _extend_config(self, text: str) -> None:
        """Add to the end of the file. Writing it anew from its settings would lose the user's comments."""
        path = self._shared / "config"
        mode = stat.S_IMODE(path.stat().st_mode)
        with explaining_locks(), GitFile(path, "wb", mask=mode, fsync=False) as file:
            file.write(path.read_bytes().rstrip(b"\n") + b"\n" + text.encode())

    def _setting(self, section: tuple[str, ...], key: str) -> str | None:
        try:
            return self._config.get(tuple(part.encode() for part in section), key).decode(errors="replace")
        except KeyError:
            return None


@contextmanager
def explaining_locks() -> Iterator[None]:
    """Git changes a file by way of a `.lock` beside it. Tell the user what to do about one that is there."""
    try:
        yield
    except FileLocked as error:
        path = os.fsdecode(error.filename)
        raise WorkingCopyError(f"{path} is locked. If no git is at work, remove {path}.lock") from None


def _object_id(oid: Oid) -> ObjectID:
    return ObjectID(oid.hex().encode())


def _remote_settings(rid: RepoId, nid: NodeId) -> list[tuple[str, str]]:
    return [
        ("url", f"rad://{rid.bare}"),
        ("fetch", f"+refs/heads/*:{REMOTE_BRANCHES}*"),
        ("fetch", f"+refs/tags/*:{REMOTE_BRANCHES}tags/*"),
        ("pushurl", f"rad://{rid.bare}/{nid}"),
    ]
