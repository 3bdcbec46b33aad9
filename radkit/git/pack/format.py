"""The bytes of a pack.

A pack is `PACK`, a version, a count, that many entries, and the SHA-1 of all that. An entry is a header and
a zlib stream, which holds either a whole object or a delta against another object, its base. Nothing says
where an entry ends or what its id is: both are found by inflating it.
"""

import struct
from collections.abc import Iterable, Iterator
from hashlib import sha1
from typing import NamedTuple

from radkit.protocol.ids import Oid
from radkit.protocol.worker import FetchError

COMMIT, TREE, BLOB, TAG = 1, 2, 3, 4
OFFSET_DELTA = 6
"""A delta whose base lies so many bytes back in the same pack."""
ID_DELTA = 7
"""A delta whose base is named by id. In a *thin* pack, that may be an object which the receiver has."""

KIND_NAMES = {COMMIT: "commit", TREE: "tree", BLOB: "blob", TAG: "tag"}
KINDS = {name.encode(): kind for kind, name in KIND_NAMES.items()}
PREAMBLES = {kind: name + b" %d\0" for name, kind in KINDS.items()}
"""What is hashed before an object's content, once its size is filled in."""

PACK_HEADER = struct.Struct(">4sII")
ID_SIZE = CHECKSUM_SIZE = 20
LONGEST_ENTRY_HEADER = 32
CHUNK_SIZE = 256 << 10
"""How much is read, inflated or written at a time when something is streamed."""


class Stream(NamedTuple):
    """An object of any size, a piece at a time."""

    kind: int
    size: int
    chunks: Iterator[bytes]


class MissingObjectError(FetchError):
    def __init__(self, oid: bytes) -> None:
        super().__init__("corrupt", f"object {oid.hex()} is missing")
        self.oid = Oid(oid)


def corrupt(problem: str) -> FetchError:
    return FetchError("corrupt", f"corrupt pack: {problem}")


def wrong_kind(oid: bytes, found: int, expected: int) -> FetchError:
    return FetchError("corrupt", f"object {oid.hex()} is a {KIND_NAMES[found]}, not a {KIND_NAMES[expected]}")


def exactly(size: int, pieces: Iterable[bytes], what: str = "an object") -> Iterator[bytes]:
    """`pieces`, which have to add up to `size` bytes."""
    for piece in pieces:
        size -= len(piece)
        if size < 0:
            break
        yield piece
    if size:
        raise corrupt(f"{what} is not of the size that it declares")


def object_id(kind: int, data: bytes) -> Oid:
    return Oid(sha1(PREAMBLES[kind] % len(data) + data).digest())


def pack_header(count: int) -> bytes:
    return PACK_HEADER.pack(b"PACK", 2, count)


def parse_entry_header(data: bytes, at: int) -> tuple[int, int, int | bytes, int]:
    """An entry's kind, its inflated size, its base, and where in `data` its zlib stream starts.

    The base is a distance for an `OFFSET_DELTA`, an id for an `ID_DELTA`, and otherwise 0.
    """
    try:
        byte = data[at]
        at += 1
        kind, size, shift = (byte >> 4) & 7, byte & 15, 4
        while byte > 127 and shift < 60:  # Git cannot read a longer size, even one padded with zeros.
            byte = data[at]
            at += 1
            size |= (byte & 127) << shift
            shift += 7
        if byte > 127 or kind in (0, 5):
            raise corrupt("an entry has a malformed header")
        if kind < OFFSET_DELTA:
            return kind, size, 0, at
        if kind == ID_DELTA:
            return kind, size, data[at : at + ID_SIZE], at + ID_SIZE

        byte = data[at]
        at += 1
        distance = byte & 127
        while byte > 127 and distance < 1 << 48:
            byte = data[at]
            at += 1
            distance = ((distance + 1) << 7) | (byte & 127)
    except IndexError:
        raise corrupt("it ends before its last object") from None
    if byte > 127 or not distance:
        raise corrupt("a delta is its own base, or its base lies outside the pack")
    return kind, size, distance, at


def entry_header(kind: int, size: int, base: int | bytes = 0) -> bytes:
    """The reverse of `parse_entry_header`."""
    header = bytearray([kind << 4 | size & 15])
    size >>= 4
    while size:
        header[-1] |= 128
        header.append(size & 127)
        size >>= 7
    if isinstance(base, bytes):
        header += base
    elif base:
        start = len(header)
        header.append(base & 127)
        while base := base >> 7:
            base -= 1
            header.insert(start, 128 | base & 127)
    return bytes(header)
