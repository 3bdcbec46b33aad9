"""Replacing several files of a repository so that, whatever happens, all of them change or none does.

Git changes a ref by writing `<ref>.lock` and renaming it, which is atomic for one ref only. A journal
stretches that over many:

1. The plan is written to `radkit-prepared`.
2. Every lock file is written. This takes all the disk space needed, and keeps Git and `rad` out.
3. The plan is renamed to `radkit-committed`. **This is the moment at which the change happens.**
4. Every lock file is renamed into place, and the plan is removed.

After a crash, `recover` undoes a prepared plan and completes a committed one. The caller holds the
repository's write lock throughout.

Unless a change is to be `durable`, only `packed-refs` is flushed to the disk: a power cut can then cost the
latest changes, which the next fetch brings again, but not the refs that merely shared that file.
"""

# A pathlib path takes longer to build than a ref takes to write.
# ruff: noqa: PTH102, PTH104, PTH106, PTH108, PTH112, PTH123

import os
import time
from collections.abc import Callable
from contextlib import suppress

import msgspec

from radkit.git.errors import StorageError
from radkit.git.refnames import folders
from radkit.git.refs import PACKED_REFS, Refs

Plan = dict[str, bytes]
"""The new content of each file, in the order in which they are to change."""

REMOVE = b"0" * 40 + b"\n"
"""In a plan, the content of a file that is to go."""

PREPARED = "radkit-prepared"
COMMITTED = "radkit-committed"
LOCK_PATIENCE_SECONDS = 1.0
_LOCK_RETRY_SECONDS = 0.005
_LOCK = ".lock"
_PACKED_REFS_LOCK = PACKED_REFS + _LOCK
_NEW_PACKED_REFS = "radkit-packed-refs"


def carry_out(refs: Refs, plan: Plan, check: Callable[[], None], *, durable: bool = False) -> None:
    """Change the files. `check` is called once they are all locked, and may raise to call it off."""
    staged: list[str] = []
    try:
        _create(refs.path(PREPARED), msgspec.msgpack.encode(plan), flush=durable)
        for name, content in _staged_files(plan).items():
            _stage(refs, name, content, flush=durable or name == _NEW_PACKED_REFS)
            staged.append(name)
        check()
        os.rename(refs.path(PREPARED), refs.path(COMMITTED))
    except Exception:
        _undo(refs, staged)
        raise
    _complete(refs, plan, set(staged))
    if durable:
        _flush_folders(refs, plan)


def is_interrupted(refs: Refs) -> bool:
    return os.access(refs.path(COMMITTED), os.F_OK) or os.access(refs.path(PREPARED), os.F_OK)


def recover(refs: Refs) -> None:
    """Deal with a plan that was left behind. A lock is known to be ours by what it holds."""
    is_committed = os.access(refs.path(COMMITTED), os.F_OK)
    plan = _read_plan(refs, COMMITTED if is_committed else PREPARED)
    meant = _staged_files(plan)
    found = {name: content for name in meant if (content := _read(refs, name)) is not None}
    if is_committed:
        _complete(refs, plan, {name for name in found if found[name] == meant[name]})
    else:
        _undo(refs, [name for name in found if meant[name].startswith(found[name])])


def _staged_files(plan: Plan) -> dict[str, bytes]:
    # `packed-refs` stays locked after it has been replaced, until the files of deleted refs are gone.
    # Otherwise Git could pack those in between, and bring them back to life.
    files = {_PACKED_REFS_LOCK: b"radkit\n"} if PACKED_REFS in plan else {}
    return files | {_staged_name(name): content for name, content in plan.items()}


def _staged_name(name: str) -> str:
    return _NEW_PACKED_REFS if name == PACKED_REFS else name + _LOCK


def _complete(refs: Refs, plan: Plan, staged: set[str]) -> None:
    for name, content in plan.items():
        if (source := _staged_name(name)) not in staged:
            continue  # This much was done before the crash.
        if content == REMOVE:
            with suppress(FileNotFoundError):
                os.unlink(refs.path(name))
            _unstage(refs, source)
        else:
            os.rename(refs.path(source), refs.path(name))
    if _PACKED_REFS_LOCK in staged:
        _unstage(refs, _PACKED_REFS_LOCK)
    os.unlink(refs.path(COMMITTED))


def _undo(refs: Refs, staged: list[str]) -> None:
    for name in reversed(staged):
        _unstage(refs, name)
    with suppress(FileNotFoundError):
        os.unlink(refs.path(PREPARED))


def _stage(refs: Refs, name: str, content: bytes, *, flush: bool) -> None:
    path = refs.path(name)
    if os.path.isdir(destination := refs.path(name.removesuffix(_LOCK))):
        _remove_empty_tree(destination)  # What is left of the refs that were in it would stand in the way.
    deadline = time.monotonic() + LOCK_PATIENCE_SECONDS
    while time.monotonic() < deadline:
        try:
            return _create(path, content, flush=flush)
        except FileNotFoundError:
            _make_folders(refs, name)
        except FileExistsError:
            time.sleep(_LOCK_RETRY_SECONDS)
    raise StorageError(f"a ref is locked. If no git or rad is at work on it, remove {os.fsdecode(path)}")


def _unstage(refs: Refs, name: str) -> None:
    os.unlink(refs.path(name))
    with suppress(OSError):  # Folders go for as long as they are empty.
        for folder in folders(name):
            os.rmdir(refs.path(folder))


def _make_folders(refs: Refs, name: str) -> None:
    for folder in reversed(list(folders(name))):
        # Git may remove an empty folder at any moment. The caller then comes round again.
        with suppress(FileExistsError, FileNotFoundError):
            os.mkdir(refs.path(folder))


def _flush_folders(refs: Refs, plan: Plan) -> None:
    for folder in {name.rpartition("/")[0] for name, content in plan.items() if content != REMOVE}:
        with suppress(FileNotFoundError):  # Git has packed it already.
            descriptor = os.open(refs.path(folder), os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def _remove_empty_tree(top: bytes) -> None:
    for folder, _, _ in os.walk(top, topdown=False):
        os.rmdir(folder)


def _create(path: bytes, content: bytes, *, flush: bool) -> None:
    """Write a file that must not exist yet, or leave none."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
    try:
        while content:
            content = content[os.write(descriptor, content) :]
        if flush:
            os.fsync(descriptor)
    except OSError:
        os.unlink(path)
        raise
    finally:
        os.close(descriptor)


def _read(refs: Refs, name: str) -> bytes | None:
    try:
        with open(refs.path(name), "rb") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None


def _read_plan(refs: Refs, name: str) -> Plan:
    try:
        return msgspec.msgpack.decode(_read(refs, name) or b"", type=Plan)
    except msgspec.DecodeError:
        return {}  # It is absent or was cut short, so no lock had been taken.
