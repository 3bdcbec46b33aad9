"""What an object points at: a commit at its tree and parents, a tree at its entries, a tag at its target.

Only links are read here, and only what makes an object impossible to follow is refused. Old histories hold
odd dates and modes that Git and Radicle both copy, and so do we. For the other fields, use dulwich's object
model through `Reader`; it takes five times as long as these patterns, too long for a whole history.
"""

import re
from binascii import unhexlify
from bisect import bisect_right
from collections.abc import Hashable
from functools import lru_cache
from itertools import accumulate

from radkit.git.pack.format import BLOB, COMMIT, ID_SIZE, KINDS, TAG, TREE
from radkit.protocol.worker import FetchError

_COMMIT = re.compile(rb"tree ([0-9a-fA-F]{40})\n((?:parent [0-9a-fA-F]{40}\n)*+)(?!parent )(?=.)", re.DOTALL)
_PARENT_LINE = len(b"parent \n") + 2 * ID_SIZE
_COMMIT_TIME = re.compile(rb"\ncommitter [^\n>]*> (\d{1,18})")
_TAG = re.compile(rb"object ([0-9a-fA-F]{40})\ntype (commit|tree|blob|tag)\ntag [^\n]*\n")

# An entry is a mode, a space, a name, a NUL and an id. Anything else swallows the rest of the tree and
# comes out as an empty entry, which is refused later; so a tree costs one call however many entries it has.
_ENTRIES = re.compile(rb"([0-7]{5,7} [^\0]++\0.{20})|.+", re.DOTALL)

SUBMODULE = 0
"""In place of a kind, for an entry that names a commit of another repository. It is never followed."""
_KINDS_BY_FILE_TYPE = {0o04: TREE, 0o10: BLOB, 0o12: BLOB, 0o16: SUBMODULE}


def malformed(kind: str, oid: bytes) -> FetchError:
    return FetchError("corrupt", f"{kind} {oid.hex()} is malformed")


def commit_links(oid: bytes, data: bytes) -> tuple[bytes, list[bytes]]:
    """A commit's tree and its parents."""
    match = _COMMIT.match(data)
    if match is None:
        raise malformed("commit", oid)
    tree, lines = match.groups()
    if len(lines) == _PARENT_LINE:
        return unhexlify(tree), [unhexlify(lines[7:-1])]
    return unhexlify(tree), [unhexlify(parent) for parent in lines.split()[1::2]]


def commit_time(data: bytes) -> int:
    """When a commit claims to have been made. Good for ordering a search, never for deciding its result."""
    match = _COMMIT_TIME.search(data)
    return int(match[1]) if match else 0


def tag_link(oid: bytes, data: bytes) -> tuple[bytes, int]:
    """A tag's target, and the kind that the tag says it is."""
    match = _TAG.match(data)
    if match is None:
        raise malformed("tag", oid)
    return unhexlify(match[1]), KINDS[match[2]]


def split_tree(data: bytes) -> list[bytes]:
    """A tree's entries, each still as its bytes."""
    return _ENTRIES.findall(data)


def parse_entry(tree: bytes, entry: bytes) -> tuple[int, bytes, bytes, int]:
    """The mode, name, id and kind of one entry that `split_tree` found in the tree whose id is `tree`."""
    digits, _, name = entry[: -ID_SIZE - 1].partition(b" ")
    mode, kind = _parse_mode(digits)
    if kind is None:
        raise malformed("tree", tree)
    return mode, name, entry[-ID_SIZE:], kind


@lru_cache(maxsize=64)
def _parse_mode(digits: bytes) -> tuple[int, int | None]:
    mode = int(digits or b"0", 8)
    return mode, _KINDS_BY_FILE_TYPE.get(mode >> 12)


class TreeScanner:
    """Splits many trees, spending little on the entries that they share, which is nearly all of them."""

    _NARROW = 512
    """A tree with more bytes than this is quicker to compare with its last version than to split."""
    _REMEMBERED_BYTES = 4 << 20
    _MAX_CHANGES = 12

    def __init__(self) -> None:
        self._versions: dict[tuple[Hashable, int], tuple[int, list[int]]] = {}
        """By family and length: the last such tree as one huge number, and where its entries start."""
        self._size = 0

    def scan(self, data: bytes, family: Hashable) -> list[bytes]:
        """The entries of a tree, perhaps less some that an earlier call has returned.

        `family` is a hint: trees that share it are probably versions of one directory.
        """
        size = len(data)
        if size <= self._NARROW:
            return _ENTRIES.findall(data)
        key, number = (family, size), int.from_bytes(data)
        if (version := self._versions.get(key)) is not None:
            # XOR leaves the bytes that differ. If all lie within ids, then the names and modes are the same.
            difference, starts = number ^ version[0], version[1]
            changed: list[bytes] = []
            while difference and len(changed) < self._MAX_CHANGES:
                first_different = size - (difference.bit_length() + 7) // 8
                following = bisect_right(starts, first_different)
                end = starts[following]
                if first_different < end - ID_SIZE:
                    break
                changed.append(data[starts[following - 1] : end])
                difference &= (1 << 8 * (size - end)) - 1
            if not difference:
                self._versions[key] = number, starts
                return changed
        return self._split(data, key, number)

    def _split(self, data: bytes, key: tuple[Hashable, int], number: int) -> list[bytes]:
        entries = split_tree(data)
        self._size += len(data)
        if self._size > self._REMEMBERED_BYTES:
            self._versions, self._size = {}, len(data)
        if entries[-1]:
            self._versions[key] = number, list(accumulate(map(len, entries), initial=0))
        return entries


class Links:
    """Everything that a set of objects points at, gathered as they go by and without noting which does.

    It gives up at a malformed object, and once there are more than `limit` targets.
    """

    _BATCH_BYTES = 8 << 20

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._targets: dict[int, set[bytes]] = {COMMIT: set(), TREE: set(), BLOB: set(), TAG: set()}
        self._entries: set[bytes] = set()
        """The distinct entries of the latest trees. Taking each apart once per batch is what saves time."""
        self._batched = 0
        self._scanner = TreeScanner()
        self._given_up = False

    def add(self, kind: int, data: bytes, family: Hashable) -> None:
        if self._given_up:
            return
        try:
            if kind == TREE:
                self._entries.update(self._scanner.scan(data, family))
            elif kind == COMMIT:
                tree, parents = commit_links(b"", data)
                self._targets[TREE].add(tree)
                self._targets[COMMIT].update(parents)
            elif kind == TAG:
                target, target_kind = tag_link(b"", data)
                self._targets[target_kind].add(target)
        except FetchError:
            self._given_up = True
        self._batched += len(data)
        if self._batched > self._BATCH_BYTES:
            self._end_batch()

    def targets(self) -> dict[int, set[bytes]] | None:
        """The ids that are pointed at, by the kind that they should be. `None` if it gave up."""
        self._end_batch()
        return None if self._given_up else self._targets

    def _end_batch(self) -> None:
        entries, self._entries, self._batched = self._entries, set(), 0
        for kind, usual_mode in (BLOB, b"100644 "), (TREE, b"40000 "):
            usual = [entry for entry in entries if entry.startswith(usual_mode)]
            self._targets[kind].update([entry[-ID_SIZE:] for entry in usual])
            entries.difference_update(usual)
        try:
            for entry in entries:
                _, _, oid, kind = parse_entry(b"", entry)
                if kind != SUBMODULE:
                    self._targets[kind].add(oid)
        except FetchError:
            self._given_up = True
        self._given_up |= sum(map(len, self._targets.values())) > self._limit
