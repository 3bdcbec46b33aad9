"""Deltas: an object spelt as runs copied from its base and bytes to insert between them.

A delta starts with the size of its base and the size of its result. Then come instructions: a byte from 1
to 127 inserts that many of the bytes that follow, and a byte above 127 copies. Zero is no instruction.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from dulwich.errors import ApplyDeltaError
from dulwich.pack import apply_delta

from radkit.git.pack.files import Source
from radkit.git.pack.format import corrupt, exactly
from radkit.git.pack.limits import MAX_IN_MEMORY, LargeObjectError

_SHORTEST_DELTA = 4  # Git refuses anything shorter.
_SIZES = re.compile(rb"([\x80-\xff]{0,8}[\0-\x7f])([\x80-\xff]{0,8}[\0-\x7f])")
"""Each size comes in groups of seven bits, lowest first, with the eighth bit set in all but the last."""
_LONGEST_SIZES = 18
_LONGEST_COPY = (1 << 24) - 1
_LONGEST_INSERT = 127
_SEAL = bytes([_LONGEST_INSERT]) + bytes(_LONGEST_INSERT)


def patch(base: bytes, delta: bytes) -> bytes:
    """The object that `delta` makes of `base`. Raises `LargeObjectError` before making a large one.

    dulwich overlooks a bad copy at the very end of a delta. Git does not, so a peer could leave us with a
    pack that Git cannot read. We therefore add an insert of our own at the end, and cut its bytes off again.
    It is too long for an unfinished instruction to swallow, and any tail of it is invalid.
    """
    sizes = _SIZES.match(delta)
    if sizes is None or len(delta) < _SHORTEST_DELTA:
        raise corrupt("a delta has a malformed header, or no instructions")
    size, sealed_size = _seal_size(sizes[2])
    sealed = b"".join((sizes[1], sealed_size, delta[sizes.end() :], _SEAL))
    try:
        return b"".join(apply_delta(base, sealed))[:size]
    except ApplyDeltaError as error:
        raise corrupt(f"a delta does not fit its base ({error})") from None


def patch_large(base: Source, delta: Source) -> tuple[int, Iterator[bytes]]:
    """The size and the pieces of what `delta` makes of `base`, with none of the three held in memory."""
    sizes = _SIZES.match(delta.read(0, _LONGEST_SIZES))
    if sizes is None or _read_size(sizes[1]) != base.size or delta.size < _SHORTEST_DELTA:
        raise corrupt("a delta does not fit its base")
    size = _read_size(sizes[2])
    return size, exactly(size, _follow(base, delta, sizes.end()), "a delta's result")


def encode_delta(base_size: int, size: int, pieces: Iterable[range | bytes]) -> bytes:
    """A delta whose result is `pieces`: runs of the base, and new bytes."""
    parts = [_spell_size(base_size), _spell_size(size)]
    for piece in pieces:
        step = _LONGEST_COPY if isinstance(piece, range) else _LONGEST_INSERT
        for at in range(0, len(piece), step):
            part = piece[at : at + step]
            if isinstance(part, range):
                parts += b"\xff", part.start.to_bytes(4, "little"), len(part).to_bytes(3, "little")
            else:
                parts += bytes([len(part)]), part
    return b"".join(parts)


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


def _read_size(groups: bytes) -> int:
    size = 0
    for byte in reversed(groups):
        size = size << 7 | byte & 127
    return size


def _spell_size(size: int) -> bytes:
    """Four groups are enough for what fits in memory, and leading zeros do no harm."""
    return bytes([size & 127 | 128, size >> 7 & 127 | 128, size >> 14 & 127 | 128, size >> 21])


@lru_cache(maxsize=4096)
def _seal_size(groups: bytes) -> tuple[int, bytes]:
    """The size of a result, and how to spell it with the seal added."""
    size = _read_size(groups)
    if size > MAX_IN_MEMORY:
        raise LargeObjectError(size)
    return size, _spell_size(size + _LONGEST_INSERT)
