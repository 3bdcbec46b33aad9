"""A user's own Git repository, and the `rad` remote by which it remembers its Radicle repository."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from dulwich.errors import NotGitRepository
from dulwich.file import FileLocked, GitFile
from dulwich.objects import ObjectID
from dulwich.refs import Ref
from dulwich.repo import Repo, UnsupportedExtension, UnsupportedVersion

from radkit.git import gitconfig, refnames
from radkit.git.errors import WorkingCopyError
from radkit.git.pack.objects import Objects
from radkit.git.refs import Refs
from radkit.protocol.errors import InvalidValueError
from radkit.protocol.ids import NodeId, Oid, RepoId

REMOTE = "rad"
REMOTE_BRANCHES = f"refs/remotes/{REMOTE}/"


class WorkingCopy:
    def __init__(self, path: Path) -> None:
        """Open the repository that `path` is in. It may be bare, or a linked work tree."""
        if not path.is_dir():
            raise WorkingCopyError(f"{path} is not a folder")
        try:
            with Repo.discover(os.fspath(path.resolve())) as repository:
                self.path = Path(repository.path)
                self._private, self._shared = Path(repository.controldir()), Path(repository.commondir())
                self._config = repository.get_config()
        except NotGitRepository:
            raise WorkingCopyError(f"{path} is not in a Git repository") from None
        except (UnsupportedExtension, UnsupportedVersion, ValueError) as error:
            raise WorkingCopyError(f"cannot read the Git repository at {path}: {error}") from None
        for extension, usual in (("objectformat", "sha1"), ("refstorage", "files")):
            if (value := self._setting(("extensions",), extension) or usual) != usual:
                raise WorkingCopyError(
                    f"{self.path} has extensions.{extension} = {value}; it must be {usual}"
                )
        self.objects = Objects(self._shared / "objects")
        self.refs = Refs(self._shared)

    @property
    def is_shallow(self) -> bool:
        return (self._shared / "shallow").exists()

    @property
    def uses_lfs(self) -> bool:
        return any((self._shared / "lfs" / "objects").glob("??"))

    def current_branch(self) -> str | None:
        """The short name of the branch that is checked out, or `None` if HEAD is detached."""
        head = Refs(self._private).read_loose(refnames.HEAD)
        return head.removeprefix(refnames.BRANCHES) if isinstance(head, str) else None

    def rid(self) -> RepoId | None:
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
        self.track(branches)

    def track(self, branches: dict[str, Oid]) -> None:
        with Repo(os.fspath(self.path)) as repository:
            for branch, tip in branches.items():
                # These only mirror what storage holds, so one that cannot be written can be done without.
                with suppress(OSError, FileLocked):
                    repository.refs[Ref((REMOTE_BRANCHES + branch).encode())] = ObjectID(tip.hex().encode())

    def _extend_config(self, text: str) -> None:
        """Add to the end of the file. Writing it anew from its settings would lose the user's comments."""
        path = self._shared / "config"
        try:
            with GitFile(path, "wb", mask=stat.S_IMODE(path.stat().st_mode), fsync=False) as file:
                file.write(path.read_bytes().rstrip(b"\n") + b"\n" + text.encode())
        except FileLocked:
            raise WorkingCopyError(f"{path} is locked. If no git is at work, remove {path}.lock") from None

    def _setting(self, section: tuple[str, ...], key: str) -> str | None:
        try:
            return self._config.get(tuple(part.encode() for part in section), key).decode(errors="replace")
        except KeyError:
            return None


def _remote_settings(rid: RepoId, nid: NodeId) -> list[tuple[str, str]]:
    return [
        ("url", f"rad://{rid.bare}"),
        ("fetch", f"+refs/heads/*:{REMOTE_BRANCHES}*"),
        ("fetch", f"+refs/tags/*:{REMOTE_BRANCHES}tags/*"),
        ("pushurl", f"rad://{rid.bare}/{nid}"),
    ]
