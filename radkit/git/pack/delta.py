"""Deltas: an object spelt as runs copied from its base and bytes to insert between them.

A delta starts with the size of its base and the size of its result. Then come instructions: a byte from 1
to 127 inserts that many of the bytes that follow, and a byte above 127 copies. Zero is no instruction.
"""

from collections.abc import Iterator

from dulwich.errors import ApplyDeltaError
from dulwich.pack import apply_delta

from radkit.git.pack.files import Source
from radkit.git.pack.format import corrupt
from radkit.git.pack.limits import MAX_IN_MEMORY, LargeObjectError

_SHORTEST_DELTA = 4  # Git refuses anything shorter.
_LONGEST_SIZES = 20
_LONGEST_INSERT = 127
_SEAL = bytes([_LONGEST_INSERT]) + bytes(_LONGEST_INSERT)


def patch(base: bytes, delta: bytes) -> bytes:
    """The object that `delta` makes of `base`. Raises `LargeObjectError` before making a large one.

    dulwich overlooks a bad copy at the very end of a delta. Git does not, so a peer could leave us with a
    pack that Git cannot read. We therefore add an insert of our own at the end, and cut its bytes off again.
    It is too long for an unfinished instruction to swallow, and any tail of it is invalid.
    """
    _, size_at = _read_size(delta, 0)
    size, instructions_at = _read_size(delta, size_at)
    if size > MAX_IN_MEMORY:
        raise LargeObjectError(size)
    if len(delta) < _SHORTEST_DELTA:
        raise corrupt("a delta has no instructions")
    sealed = b"".join((delta[:size_at], _spell_size(size + _LONGEST_INSERT), delta[instructions_at:], _SEAL))
    try:
        return b"".join(apply_delta(base, sealed))[:size]
    except ApplyDeltaError as error:
        raise corrupt(f"a delta does not fit its base ({error})") from None


def patch_large(base: Source, delta: Source) -> tuple[int, Iterator[bytes]]:
    """The size and the pieces of what `delta` makes of `base`, with none of the three held in memory."""
    head = delta.read(0, _LONGEST_SIZES)
    base_size, size_at = _read_size(head, 0)
    size, instructions_at = _read_size(head, size_at)
    if base_size != base.size or delta.size < _SHORTEST_DELTA:
        raise corrupt("a delta does not fit its base")
    return size, _exactly(size, _follow(base, delta, instructions_at))


def _follow(base: Source, delta: Source, at: int) -> Iterator[bytes]:
    while at < delta.size:
        instruction = delta.read(at, 1 + _LONGEST_INSERT)
        code = instruction[0]
        if code > _LONGEST_INSERT:
            start, length, used = _read_copy(instruction)
            if start + length > base.size:
                raise corrupt("a delta copies from beyond its base")
            yield from base.chunks(start, start + length)
            at += used
        elif 0 < code < len(instruction):
            yield instruction[1 : 1 + code]
            at += 1 + code
        else:
            raise corrupt("a delta has a malformed instruction")


def _read_copy(instruction: bytes) -> tuple[int, int, int]:
    """Where a copy starts, its length, and its own size. Seven bits say which bytes of the two are given."""
    if len(instruction) < instruction[0].bit_count():
        raise corrupt("a delta has a malformed instruction")
    fields, used = 0, 1
    for place in range(7):
        if instruction[0] & (1 << place):
            fields |= instruction[used] << (8 * place)
            used += 1
    return fields & 0xFFFF_FFFF, fields >> 32 or 0x1_0000, used


def _exactly(size: int, pieces: Iterator[bytes]) -> Iterator[bytes]:
    for piece in pieces:
        size -= len(piece)
        if size < 0:
            break
        yield piece
    if size:
        raise corrupt("a delta does not yield the size that it declares")


def _read_size(delta: bytes, at: int) -> tuple[int, int]:
    """A number in groups of seven bits, lowest first, and where it ends."""
    size = shift = 0
    for byte in delta[at : at + 9]:
        at += 1
        if byte < 128:
            return size | byte << shift, at
        size |= (byte & 127) << shift
        shift += 7
    raise corrupt("a delta has a malformed header")


def _spell_size(size: int) -> bytes:
    """Always in four groups, which is allowed, is enough for what fits in memory, and needs no loop."""
    groups = size & 0x7F | (size & 0x3F80) << 1 | (size & 0x1F_C000) << 2 | (size & 0xFE0_0000) << 3
    return (groups | 0x80_8080).to_bytes(4, "little")
