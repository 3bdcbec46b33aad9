"""Reading a repository's refs, which `rad` and Git may be changing at that very moment.

A ref is a small file (*loose*) or a line of `packed-refs`, and the file wins. Git packs a ref before it
removes the file, so files are always read first: that way a ref that is being packed is never missed.

dulwich's container reads `packed-refs` once and lists every ref to find a few. A node needs to see the
changes of others, and to read one namespace without paying for the rest.
"""

# A pathlib path takes longer to build than a ref takes to read.
# ruff: noqa: PTH116, PTH123, PTH208

import os
import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from radkit.git.errors import StorageError
from radkit.git.refnames import NAMESPACES, is_valid, namespace
from radkit.protocol.errors import InvalidValueError
from radkit.protocol.ids import NodeId, Oid

Value = Oid | str
"""What a ref holds: an object's id or, if it is symbolic, the name of another ref."""

PACKED_REFS = "packed-refs"
MAX_SYMBOLIC_DEPTH = 5  # As in Git.
_LOOSE_SIZE = 2048
_MISSING = (FileNotFoundError, NotADirectoryError, IsADirectoryError)
_PACKED_LINE = re.compile(r"([0-9a-f]{40}) (refs/.*)")


class PackedRefs:
    """One version of the file `packed-refs`."""

    def __init__(self, refs: dict[str, Oid], stamp: tuple[int, ...] = ()) -> None:
        self.refs = refs
        self.stamp = stamp
        self._names = sorted(refs)
        self._namespaces = {name.split("/", 3)[2] for name in self.names_starting_with(NAMESPACES)}
        self._by_name: dict[str, dict[NodeId, Oid]] = {}

    def names_starting_with(self, prefix: str) -> list[str]:
        start = bisect_left(self._names, prefix)
        return self._names[start : bisect_left(self._names, prefix + "\U0010ffff", start)]

    def in_namespaces(self, name: str) -> dict[NodeId, Oid]:
        if name not in self._by_name:
            self._by_name[name] = {
                nid: oid
                for folder in self._namespaces
                if (oid := self.refs.get(f"{NAMESPACES}{folder}/{name}")) and (nid := owner(folder))
            }
        return self._by_name[name]


class Refs:
    def __init__(self, repository: Path) -> None:
        self._root = os.fsencode(repository) + b"/"
        self._packed = PackedRefs({})

    def path(self, name: str) -> bytes:
        return self._root + name.encode(errors="surrogateescape")

    def get(self, name: str) -> Oid | None:
        """The object that `name` leads to, through any symbolic refs."""
        return self._resolve(self.read(name))

    def read(self, name: str) -> Value | None:
        """What `name` itself holds."""
        return self.read_loose(name) or self.packed().refs.get(name)

    def read_loose(self, name: str) -> Value | None:
        """What the file of that name holds. Like Git, this passes over a file that makes no sense."""
        content = self._read_file(name)
        return None if content is None else _decode_loose(content)

    def is_broken(self, name: str) -> bool:
        content = self._read_file(name)
        return content is not None and _decode_loose(content) is None

    def starting_with(self, prefix: str) -> dict[str, Oid]:
        """Every ref whose name starts with `prefix`, which may be any text. Symbolic ones are resolved."""
        loose = self.loose_starting_with(prefix)
        packed = self.packed()
        found = {name: packed.refs[name] for name in packed.names_starting_with(prefix)}
        return found | {name: oid for name, value in loose.items() if (oid := self._resolve(value))}

    def loose_starting_with(self, prefix: str) -> dict[str, Value]:
        folder = "refs/" if "refs/".startswith(prefix) else prefix[: prefix.rfind("/") + 1]
        if not is_valid(f"{folder}x/x"):
            return {}  # No ref is stored there, and it may not even be a place inside the repository.
        return {name: value for name in self._loose_names(folder, prefix) if (value := self.read_loose(name))}

    def of(self, nid: NodeId) -> dict[str, Oid]:
        """The refs in one node's namespace, under the names that they have there."""
        prefix = namespace(nid)
        return {name[len(prefix) :]: oid for name, oid in self.starting_with(prefix).items()}

    def in_namespaces(self, name: str) -> dict[NodeId, Oid]:
        """The ref `name` of each node that has one."""
        loose = {
            nid: oid
            for folder in self.loose_namespaces()
            if (nid := owner(folder))
            and (oid := self._resolve(self.read_loose(f"{NAMESPACES}{folder}/{name}")))
        }
        return self.packed().in_namespaces(name) | loose

    def loose_namespaces(self) -> list[str]:
        try:
            return [folder.decode(errors="replace") for folder in os.listdir(self.path(NAMESPACES))]
        except _MISSING:
            return []

    def packed(self) -> PackedRefs:
        """The packed refs as they are now. The file is parsed again only if it has been replaced."""
        try:
            status = os.stat(self.path(PACKED_REFS))
            stamp = (status.st_ino, status.st_size, status.st_mtime_ns)
            packed = self._packed
            if packed.stamp != stamp:
                packed = self._packed = PackedRefs(self._parse_packed(), stamp)
        except FileNotFoundError:
            return PackedRefs({})
        return packed

    def _read_file(self, name: str) -> bytes | None:
        try:
            descriptor = os.open(self.path(name), os.O_RDONLY)
            try:
                return os.read(descriptor, _LOOSE_SIZE)
            finally:
                os.close(descriptor)
        except _MISSING:
            return None

    def _parse_packed(self) -> dict[str, Oid]:
        with open(self.path(PACKED_REFS), encoding="utf-8", errors="surrogateescape") as file:
            lines = [line for line in file if not line.startswith(("#", "^"))]
        refs = {}
        for line in lines:
            if not (match := _PACKED_LINE.match(line)):
                raise StorageError(f"{PACKED_REFS} is damaged: it has the line {line[:80]!r}")
            refs[match[2]] = Oid.fromhex(match[1])
        return refs

    def _resolve(self, value: Value | None) -> Oid | None:
        for _ in range(MAX_SYMBOLIC_DEPTH + 1):
            if not isinstance(value, str):
                return value
            value = self.read(value)
        return None

    def _loose_names(self, top: str, prefix: str) -> Iterator[str]:
        folders = [top]
        while folders:
            folder = folders.pop()
            try:
                entries = list(os.scandir(self.path(folder)))
            except _MISSING:
                continue
            for entry in entries:
                name = folder + entry.name.decode(errors="surrogateescape")
                if not name.startswith(prefix):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    folders.append(name + "/")
                elif not name.endswith(".lock"):
                    yield name


@lru_cache(maxsize=1 << 14)
def owner(folder: str) -> NodeId | None:
    """The node after which a namespace's folder is named, if it is."""
    try:
        nid = NodeId.parse(folder)
    except InvalidValueError:
        return None
    return nid if str(nid) == folder else None


def _decode_loose(content: bytes) -> Value | None:
    text = content.decode(errors="surrogateescape").strip()
    if text.startswith("ref: "):
        target = text.removeprefix("ref: ")
        return target if is_valid(target) else None
    try:
        return Oid.parse(text)
    except InvalidValueError:
        return None


def encode_loose(value: Value) -> bytes:
    return (f"ref: {value}\n" if isinstance(value, str) else f"{value}\n").encode()


def encode_packed(refs: dict[str, Oid]) -> bytes:
    lines = [f"{refs[name].hex()} {name}\n" for name in sorted(refs)]
    return "".join(["# pack-refs with: sorted \n", *lines]).encode(errors="surrogateescape")
