"""The folder of repositories, in the layout that `rad` and the reference use.

A repository is either there, whole, or not there at all: a new one is built in a `.tmp` folder, which
everyone's listing skips, and then renamed. This module is on the node's start-up path, so it loads the
rest of the package only once there is a repository to open.
"""

import errno
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from radkit.git import refnames
from radkit.git.errors import StorageError, describe
from radkit.git.flushing import flush
from radkit.git.locks import lock_folder
from radkit.protocol.errors import InvalidValueError, RadkitError
from radkit.protocol.ids import RepoId
from radkit.protocol.signing import Signer
from radkit.protocol.worker import RepoInfo
from radkit.trace.events.node import Problem
from radkit.trace.events.worker import StageBegan, WorkerWarned
from radkit.trace.tracer import Tracer

if TYPE_CHECKING:
    from radkit.git.repository import Repository

MAX_OPEN_REPOSITORIES = 128
_DRAFT_SUFFIX = ".tmp"


class AlreadyStoredError(StorageError):
    """A repository appeared while another copy of it was being built."""


class Storage:
    """Safe to use from many threads, and beside other processes."""

    def __init__(self, path: Path, signer: Signer, alias: str) -> None:
        self.path = path
        self.signer = signer
        self.alias = alias
        self._recent: dict[RepoId, Repository] = {}  # The longest unused comes first.
        self._lock = threading.Lock()
        self._identity_stamps: dict[str, tuple[int, int] | None] = {}  # By folder name.

    def open(self, rid: RepoId) -> "Repository | None":
        path = self.path / rid.bare
        exists = os.access(path / "objects", os.F_OK)
        with self._lock:
            repository = self._recent.pop(rid, None)
            if exists:
                return self._remember(repository or _repository_at(path, rid))
        if repository:
            repository.objects.close()
        return None

    def inspect(self, rid: RepoId) -> RepoInfo | None:
        """The repository as it is on disk now, or `None` if there is none."""
        try:
            repository = self.open(rid)
            return repository.info(self.signer.nid) if repository else None
        except (OSError, RadkitError) as error:
            raise StorageError(f"{rid} is unreadable: {describe(error)}") from error

    def rids(self) -> set[RepoId]:
        """The repositories that there are folders for. None is opened, so they may not all be readable."""
        return {rid for name in self._names() if (rid := _named_rid(name))}

    def revised(self) -> set[RepoId]:
        """The repositories whose `refs/rad/id` may have moved since `scan`, or since this was last asked."""
        before = self._identity_stamps
        self._identity_stamps = now = {name: self._identity_stamp(name) for name in self._names()}
        moved = (name for name, stamp in now.items() if stamp and stamp != before.get(name))
        return {rid for name in moved if (rid := _named_rid(name))}

    def _identity_stamp(self, name: str) -> tuple[int, int] | None:
        """A ref that moves gets a new file. There are thousands to look at, so `Path` is too slow here."""
        for holder in (refnames.IDENTITY, "packed-refs"):
            with suppress(OSError):
                status = os.stat(f"{self.path}/{name}/{holder}")  # noqa: PTH116
                return status.st_ino, status.st_mtime_ns
        return None

    def scan(self, tracer: Tracer) -> list[RepoInfo]:
        """Clear up after a crash, and list the repositories. A bad one is reported and left out."""
        found = []
        for name in self._names():
            self._identity_stamps[name] = self._identity_stamp(name)
            try:
                info = self._scan_entry(name)
            except (OSError, RadkitError) as error:
                tracer.emit(Problem(subject=f"storage/{_printable(name)}", detail=describe(error)))
                continue
            if info and not info.public:
                detail = "this repository is private, so radkit will not announce, serve or fetch it"
                tracer.emit(Problem(subject=f"storage/{name}", detail=detail, rid=str(info.rid)))
            found += [info] if info else []
        return found

    def maintain(self, rid: RepoId, tracer: Tracer) -> None:
        """After a fetch: flush its refs, and merge files if they have piled up. A failure loses nothing."""
        try:
            if (repository := self.open(rid)) and repository.maintain():
                tracer.emit(StageBegan(stage="repack"))
        except (OSError, RadkitError) as error:
            tracer.emit(WorkerWarned(warning=f"could not repack: {describe(error)}"))

    @contextmanager
    def draft(self, rid: RepoId) -> Iterator["Repository"]:
        """An empty repository that nobody else sees. It is removed again unless it is `admit`ted."""
        # The name is this attempt's own, as a cancelled clone may still be running beside its successor.
        path = self.path / f"{rid.bare}.{os.urandom(4).hex()}{_DRAFT_SUFFIX}"
        path.mkdir(parents=True)
        repository = _repository_at(path, rid)
        repository.is_draft = True
        try:
            (path / "objects").mkdir()
            with lock_folder(path / "objects"):  # Tells `scan`, in any process, that the draft is alive.
                repository.initialise(self.alias, self.signer.nid)
                yield repository
        finally:
            if path.exists():
                repository.objects.close()
                _remove_tree(path, ignore_errors=True)

    def admit(self, draft: "Repository") -> "Repository":
        path = self.path / draft.rid.bare
        try:
            draft.path.rename(path)
        except OSError as error:
            if error.errno in (errno.ENOTEMPTY, errno.EEXIST):
                raise AlreadyStoredError(f"{path} is in the way") from None
            raise
        draft.moved(path)
        draft.is_draft = False
        flush(self.path)
        with self._lock:
            return self._remember(draft)

    def close(self) -> None:
        with self._lock:
            while self._recent:
                self._recent.popitem()[1].objects.close()

    def _names(self) -> list[str]:
        return sorted(os.listdir(self.path)) if self.path.exists() else []  # noqa: PTH208

    def _remember(self, repository: "Repository") -> "Repository":
        self._recent[repository.rid] = repository
        if len(self._recent) > MAX_OPEN_REPOSITORIES:
            del self._recent[next(iter(self._recent))]
        return repository

    def _scan_entry(self, name: str) -> RepoInfo | None:
        path = self.path / name
        if name.startswith(".") or name.endswith(".lock") or not path.is_dir():
            return None
        rid = _named_rid(name.partition(".")[0] if name.endswith(_DRAFT_SUFFIX) else name)
        if rid is None:
            raise StorageError("this folder is not named after a repository id, and is passed over")
        if name.endswith(_DRAFT_SUFFIX):
            _remove_if_abandoned(path)
            return None
        repository = self.open(rid)
        if repository is None:
            raise StorageError("this folder is not a Git repository")
        repository.recover()
        info = repository.info(self.signer.nid)
        repository.initialise(self.alias, self.signer.nid)
        return info


def _repository_at(path: Path, rid: RepoId) -> "Repository":
    from radkit.git.repository import Repository

    return Repository(path, rid)


def _named_rid(name: str) -> RepoId | None:
    with suppress(InvalidValueError):
        if (rid := RepoId.parse(name)).bare == name:
            return rid
    return None


def _remove_if_abandoned(draft: Path) -> None:
    try:
        with lock_folder(draft / "objects", wait=False):
            _remove_tree(draft)
    except BlockingIOError:
        return
    except FileNotFoundError:
        _remove_tree(draft, ignore_errors=True)


def _remove_tree(path: Path, ignore_errors: bool = False) -> None:
    import shutil  # It loads three compression libraries.

    shutil.rmtree(path, ignore_errors)


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")
