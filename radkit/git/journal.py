"""Replacing several files of a repository so that, whatever happens, all of them change or none does.

Git changes a ref by writing `<ref>.lock` and renaming it, which is atomic for one ref only. A journal
stretches that over many:

1. The plan is written to `radkit-prepared`.
2. Every lock file is written. This takes all the disk space needed, and keeps Git and `rad` out.
3. The plan is renamed to `radkit-committed` and flushed. **This is the moment at which the change happens.**
4. Every lock file is renamed into place, and the plan becomes `radkit-applied`.
5. Later, when nobody is waiting, `finish` flushes the files and removes the plan.

So a change outlasts a power cut for the price of one wait for the disk, however many refs it moves: until the
files are safe, the plan can restore them. This relies on a file system that keeps renames in order, as the
journalling ones do.

After a crash, `finish` first undoes a prepared plan or completes a committed one. The caller holds the
repository's write lock throughout, and finishes one plan before it starts the next.
"""

# A pathlib path takes longer to build than a ref takes to write.
# ruff: noqa: PTH102, PTH104, PTH106, PTH108, PTH112, PTH123

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from radkit.git.errors import StorageError
from radkit.git.flushing import flush, is_blank
from radkit.git.refnames import folders
from radkit.git.refs import PACKED_REFS, Refs

Plan = dict[str, bytes]
"""The new content of each file, in the order in which they are to change."""

REMOVE = b"0" * 40 + b"\n"
"""In a plan, the content of a file that is to go."""

PREPARED = "radkit-prepared"
COMMITTED = "radkit-committed"
APPLIED = "radkit-applied"
LOCK_PATIENCE_SECONDS = 1.0
_LOCK_RETRY_SECONDS = 0.005
_LOCK = ".lock"
_PACKED_REFS_LOCK = PACKED_REFS + _LOCK
_NEW_PACKED_REFS = "radkit-packed-refs"
_UPTIME_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)


def carry_out(refs: Refs, plan: Plan, check: Callable[[], None]) -> None:
    """Change the files. `check` is called once they are all locked, and may raise to call it off."""
    staged: list[str] = []
    try:
        _create(refs.path(PREPARED), msgspec.msgpack.encode(plan))
        for name, content in _staged_files(plan).items():
            _stage(refs, name, content)
            staged.append(name)
        if PACKED_REFS in plan:
            flush(refs.path(_NEW_PACKED_REFS))  # Were it torn, refs outside the plan would be lost with it.
        check()
        os.rename(refs.path(PREPARED), refs.path(COMMITTED))
    except Exception:
        _undo(refs, staged)
        raise
    flush(refs.path(COMMITTED))
    _complete(refs, plan, set(staged))


def carry_out_in_draft(refs: Refs, plan: Plan) -> None:
    """Write a new repository's files. Nobody else sees a draft and a crash discards it, so this is enough."""
    for name, content in plan.items():
        _make_folders(refs, name)
        with open(refs.path(name), "wb") as file:
            file.write(content)
    for name in plan:
        flush(refs.path(name))


def is_unfinished(refs: Refs) -> bool:
    return any(os.access(refs.path(name), os.F_OK) for name in (APPLIED, COMMITTED, PREPARED))


def finish(refs: Refs) -> None:
    """Take the latest plan through the steps that it has left, if it has any."""
    if (plan := _read_plan(refs, PREPARED)) is not None:
        _undo(refs, list(_our_locks(refs, plan)))
    if (plan := _read_plan(refs, COMMITTED)) is not None:
        locks = _our_locks(refs, plan)
        for name, content in locks.items():
            _restore(refs, name, content)
        _complete(refs, plan, set(locks))
    if (plan := _read_plan(refs, APPLIED)) is not None:
        _secure(refs, plan)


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
    os.rename(refs.path(COMMITTED), refs.path(APPLIED))


def _secure(refs: Refs, plan: Plan) -> None:
    for name, content in plan.items():
        if name != PACKED_REFS and content != REMOVE:
            _restore(refs, name, content)
            flush(refs.path(name))
    for folder in {name.rpartition("/")[0] for name in plan}:
        flush(refs.path(folder))
    os.unlink(refs.path(APPLIED))


def _restore(refs: Refs, name: str, content: bytes) -> None:
    """Fill a file that a power cut left blank. Any other content is ours, or a later change by `rad`."""
    if (found := _read(refs, name)) is not None and is_blank(found):
        with open(refs.path(name), "wb") as file:
            file.write(content)


def _our_locks(refs: Refs, plan: Plan) -> dict[str, bytes]:
    """The plan's locks that exist, and what they should hold. That is also how we know them for ours."""
    return {
        name: content
        for name, content in _staged_files(plan).items()
        if (found := _read(refs, name)) is not None and (is_blank(found) or content.startswith(found))
    }


def _undo(refs: Refs, staged: list[str]) -> None:
    for name in reversed(staged):
        _unstage(refs, name)
    with suppress(FileNotFoundError):
        os.unlink(refs.path(PREPARED))


def _stage(refs: Refs, name: str, content: bytes) -> None:
    path = refs.path(name)
    if os.path.isdir(destination := refs.path(name.removesuffix(_LOCK))):
        _remove_empty_tree(destination)  # What is left of the refs that were in it would stand in the way.
    deadline = time.monotonic() + LOCK_PATIENCE_SECONDS
    while time.monotonic() < deadline:
        try:
            return _create(path, content)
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


def _remove_empty_tree(top: bytes) -> None:
    for folder, _, _ in os.walk(top, topdown=False):
        os.rmdir(folder)


def _create(path: bytes, content: bytes) -> None:
    """Write a file that must not exist yet, or leave none."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
    try:
        while content:
            content = content[os.write(descriptor, content) :]
    except OSError:
        os.unlink(path)
        raise
    finally:
        os.close(descriptor)


def _read(refs: Refs, name: str) -> bytes | None:
    try:
        with open(refs.path(name), "rb") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None


def _read_plan(refs: Refs, name: str) -> Plan | None:
    """The plan of that name, if there is one. One that is torn had changed nothing, and counts as empty."""
    if (content := _read(refs, name)) is None:
        return None
    try:
        return msgspec.msgpack.decode(content, type=Plan)
    except msgspec.DecodeError:
        _remove_locks_from_before_boot(refs)
        return {}


def _remove_locks_from_before_boot(refs: Refs) -> None:
    """A power cut can take a plan and leave its locks. Whosever they are, their owner is gone."""
    booted_at = time.time() - time.clock_gettime(_UPTIME_CLOCK)
    top = Path(os.fsdecode(refs.path("")))
    for lock in [*top.glob(_NEW_PACKED_REFS), *top.glob("*.lock"), *top.glob("refs/**/*.lock")]:
        with suppress(FileNotFoundError):
            if lock.stat().st_mtime < booted_at:
                lock.unlink()
