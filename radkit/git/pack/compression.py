"""The zlib streams in which Git keeps every object. A few bytes can inflate to far more, so we set bounds.

zlib-ng inflates the same streams as zlib, and takes 4% off a clone. Its quickest compression is much poorer,
so that is left to zlib.
"""

import zlib
from collections.abc import Generator, Iterable, Iterator
from typing import cast

from zlib_ng import zlib_ng

from radkit.git.pack.format import CHUNK_SIZE, corrupt

InflateError = cast(type[Exception], zlib_ng.error)

SLACK = 128
"""By how much a short stream is likely to be longer than its content, at the worst."""
_SAMPLE = 32 << 10


def inflate(compressed: Iterable[bytes | memoryview]) -> Generator[bytes, None, int]:
    """One stream, in pieces of a bounded size. Returns how many bytes of the last chunk lay beyond it."""
    inflater = zlib_ng.decompressobj()
    try:
        for data in compressed:
            while not inflater.eof and (piece := inflater.decompress(data, 2 * CHUNK_SIZE)):
                yield piece
                data = inflater.unconsumed_tail
            if inflater.eof:
                return len(inflater.unused_data)
    except InflateError as error:
        raise corrupt(f"an object does not inflate ({error})") from None
    raise corrupt("an object is cut short")


def inflate_at_once(compressed: bytes, size: int) -> bytes | None:
    """The quick way, for a stream that is whole and yields `size` bytes. Otherwise `inflate` has to do."""
    inflater = zlib_ng.decompressobj()
    try:
        data = inflater.decompress(compressed, size + 1)
    except InflateError:
        return None
    return data if inflater.eof and len(data) == size else None


def deflate(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """One zlib stream. Most large files are compressed already, and trying again is 15 times slower."""
    first = next(chunks, b"")
    sample = first[-_SAMPLE:]
    is_dense = len(sample) == _SAMPLE and len(zlib.compress(sample, zlib.Z_BEST_SPEED)) > 0.97 * _SAMPLE
    deflater = zlib.compressobj(zlib.Z_NO_COMPRESSION if is_dense else zlib.Z_BEST_SPEED)
    yield deflater.compress(first)
    yield from map(deflater.compress, chunks)
    yield deflater.flush()
