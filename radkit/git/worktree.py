"""Taking the files and the index of a working copy from one commit to another, without losing any work.

The rule is that each path which the two commits disagree on must hold the version of one or the other.
Anything else there is the user's, staged or not, ignored or not, and then nothing at all is changed. Since
the new version passes too, an update that was interrupted can simply be run again.

dulwich's `update_working_tree` is not used, because it overwrites untracked files and staged changes.
"""

import errno
import hashlib
import os
import stat
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dulwich.errors import ChecksumMismatch
from dulwich.file import GitFile
from dulwich.index import (
    IndexChecksumReader,
    IndexChecksumWriter,
    IndexEntry,
    UnsupportedIndexFormat,
    cleanup_mode,
    read_index_dict_with_version,
    write_index_dict,
)
from dulwich.objects import S_ISGITLINK

from radkit.git.checkout import Entry, create, index_entry, walk
from radkit.git.errors import WorkingCopyError
from radkit.git.pack.format import BLOB, PREAMBLES, object_id
from radkit.git.pack.reader import Reader
from radkit.git.workingcopy import WorkingCopy, explaining_locks
from radkit.protocol.ids import Oid

_FOLDER = Entry(stat.S_IFDIR, Oid())
"""Any folder. What is in it has entries of its own."""
_SPECIAL = Entry(0, Oid())
"""A pipe, socket or device, which no commit can hold."""
_NAMED_IN_ERROR = 5

_Index = dict[bytes, IndexEntry]


def update_files(copy: WorkingCopy, objects: Reader, old: Oid | None, new: Oid) -> None:
    """`old` is the commit that is checked out, or `None` if the branch has none yet."""
    with _locked_index(copy.index_file) as index:
        update = _Update(copy, objects, old, new)
        if at_risk := sorted({*update.files_in_the_way(), *update.staged_in_the_way(index)}):
            names = ", ".join(repr(os.fsdecode(name)) for name in at_risk[:_NAMED_IN_ERROR])
            more = " and more" if len(at_risk) > _NAMED_IN_ERROR else ""
            raise WorkingCopyError(f"that would overwrite your changes to {names}{more}")
        update.carry_out(index)


class _Update:
    def __init__(self, copy: WorkingCopy, objects: Reader, old: Oid | None, new: Oid) -> None:
        self._copy = copy
        self._objects = objects
        self._old = _entries(objects, old) if old else {}
        self._new = _entries(objects, new)
        changed = {name for name, _ in self._old.items() ^ self._new.items()}
        self._found: dict[bytes, Entry | None] = {}
        """What is on the disk at each changed path and the folders above it. A folder precedes its files."""
        for name in sorted(changed.union(*map(_folders, changed))):
            # What lies beyond a symbolic link is not part of the working copy.
            is_inside = all(self._found[folder] == _FOLDER for folder in _folders(name))
            self._found[name] = _read_entry(self._path(name)) if is_inside else None

    def files_in_the_way(self) -> Iterator[bytes]:
        for name, found in self._found.items():
            if found == _FOLDER and self._becomes_a_file(name):
                strays = (name + b"/" + os.fsencode(child.name) for child in self._path(name).iterdir())
                yield from (stray for stray in strays if stray not in self._found)
            elif found and not (self._holds(name, self._old) or self._holds(name, self._new)):
                yield name

    def staged_in_the_way(self, index: _Index) -> Iterator[bytes]:
        for name in self._found:
            entry = index.get(name)
            staged = Entry(entry.mode, Oid.parse(entry.sha.decode())) if entry else None
            versions = (_as_staged(self._old.get(name)), _as_staged(self._new.get(name)))
            if staged not in versions or (entry and entry.skip_worktree):
                yield name
        for name in index.keys() - self._found.keys():
            if any(_as_staged(self._new.get(folder)) for folder in _folders(name)):
                yield name

    def carry_out(self, index: _Index) -> None:
        for name, found in reversed(self._found.items()):
            index.pop(name, None)
            if found == _FOLDER and not self._holds(name, self._new):
                _remove_if_empty(self._path(name))
            elif found and found != _FOLDER:
                self._path(name).unlink(missing_ok=True)
        for name in filter(self._new.__contains__, self._found):
            path, entry = self._path(name), self._new[name]
            # Each folder is looked at again: where case is ignored, a new link `A` can stand in for `a`.
            if _is_file(entry) or _read_entry(path) != _FOLDER:
                create(self._objects, path, entry)
            if entry != _FOLDER:
                index[name] = index_entry(path, entry)

    def _holds(self, name: bytes, commit: dict[bytes, Entry]) -> bool:
        """Whether the disk has at `name` what `commit` has."""
        found, entry = self._found[name], commit.get(name)
        if found is None or entry is None:
            return False
        if S_ISGITLINK(entry.mode):
            return found == _FOLDER  # What a submodule has checked out is its own business.
        if stat.S_ISREG(entry.mode) and stat.S_ISREG(found.mode) and not self._copy.keeps_modes:
            return found.oid == entry.oid
        return found == entry

    def _becomes_a_file(self, name: bytes) -> bool:
        """Whether a file is to take the place of this folder, or of one above it."""
        return any(_is_file(self._new[each]) for each in (name, *_folders(name)) if each in self._new)

    def _path(self, name: bytes) -> Path:
        return self._copy.path / os.fsdecode(name)


def _entries(objects: Reader, commit: Oid) -> dict[bytes, Entry]:
    return {name: _FOLDER if stat.S_ISDIR(entry.mode) else entry for name, entry in walk(objects, commit)}


def _is_file(entry: Entry) -> bool:
    """A symbolic link counts, but no folder or submodule."""
    return stat.S_ISREG(entry.mode) or stat.S_ISLNK(entry.mode)


def _as_staged(entry: Entry | None) -> Entry | None:
    """The index has no entries for folders."""
    return None if entry == _FOLDER else entry


def _folders(name: bytes) -> Iterator[bytes]:
    while name := name.rpartition(b"/")[0]:
        yield name


def _read_entry(path: Path) -> Entry | None:
    """What `git add` would make of `path`, without filters."""
    try:
        status = path.lstat()
    except FileNotFoundError:
        return None
    if stat.S_ISDIR(status.st_mode):
        return _FOLDER
    if stat.S_ISLNK(status.st_mode):
        return Entry(stat.S_IFLNK, object_id(BLOB, os.readlink(bytes(path))))  # noqa: PTH115
    if not stat.S_ISREG(status.st_mode):
        return _SPECIAL
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, lambda: hashlib.sha1(PREAMBLES[BLOB] % status.st_size))
    return Entry(cleanup_mode(status.st_mode), Oid(digest.digest()))


def _remove_if_empty(folder: Path) -> None:
    try:
        folder.rmdir()
    except OSError as error:
        if error.errno != errno.ENOTEMPTY:
            raise


@contextmanager
def _locked_index(path: Path) -> Iterator[_Index]:
    """Keep Git out, and write the entries back if all goes well. Git's caches in the file are dropped."""
    with explaining_locks(), GitFile(path, "wb") as file:
        before = path.stat() if path.exists() else None
        index = _read_index(path) if before else {}
        yield index
        writer = IndexChecksumWriter(file)
        write_index_dict(writer, index)
        writer.write_checksum()
        file.flush()
        # Git reads a file that is no older than the index, as it may have been edited in the same instant.
        # A newer index would hide such an edit, and Git would later overwrite it.
        if before:
            os.utime(file.fileno(), ns=(before.st_atime_ns, before.st_mtime_ns))


def _read_index(path: Path) -> _Index:
    unreadable = WorkingCopyError("its index is split, sparse, of version 4, or damaged")
    try:
        with path.open("rb") as file:
            reader = IndexChecksumReader(file)
            entries, version, _ = read_index_dict_with_version(reader)
            reader.check_checksum(allow_empty=True)  # dulwich stops short at the parts that it cannot read.
    except (ChecksumMismatch, UnsupportedIndexFormat, AssertionError, ValueError, struct.error):
        raise unreadable from None
    if version == 4:  # After a long path, dulwich 1.2 can misread the next one and not notice.
        raise unreadable
    resolved = {name: entry for name, entry in entries.items() if isinstance(entry, IndexEntry)}
    if len(resolved) < len(entries):
        raise WorkingCopyError("it has unresolved conflicts")
    return resolved
