"""Making a delta, for the one case where it matters most: a pull of a small edit to a large file.

The search is simple, so that its time is linear: what the two versions share at either end, and then whole
lines. dulwich's `create_delta` took 100 times as long on unlike inputs, 3 seconds for each megabyte.
"""

from collections.abc import Callable, Iterator
from itertools import accumulate

from radkit.git.pack.delta import encode_delta

_SHORTEST_COPY = 8
"""A copy takes up to this many bytes to spell."""
_MAX_LINES = 200_000


def make_delta(base: bytes, result: bytes) -> bytes:
    return encode_delta(len(base), len(result), _pieces(base, result))


def _pieces(base: bytes, result: bytes) -> Iterator[range | bytes]:
    shorter = min(len(base), len(result))
    head = _longest(shorter, lambda low, high: base[low:high] == result[low:high])
    tail = _longest(
        shorter - head, lambda low, high: _from_end(base, low, high) == _from_end(result, low, high)
    )
    yield range(head)
    yield from _match_lines(base[head : len(base) - tail], head, result[head : len(result) - tail])
    yield range(len(base) - tail, len(base))


def _from_end(data: bytes, low: int, high: int) -> bytes:
    return data[len(data) - high : len(data) - low]


def _longest(limit: int, agree: Callable[[int, int], bool]) -> int:
    """The length of the run, from 0, over which two things `agree`."""
    low, high = 0, limit
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if agree(low, middle) else (low, middle - 1)
    return low


def _match_lines(old: bytes, old_at: int, new: bytes) -> Iterator[range | bytes]:
    """`new`, as bytes to insert and as runs of `old`, which lies at `old_at` in the base."""
    if old.count(b"\n") + new.count(b"\n") > _MAX_LINES:
        yield new
        return
    lines = old.split(b"\n")
    places = dict(zip(lines, accumulate((len(line) + 1 for line in lines), initial=0), strict=False))
    start = end = 0  # The run that is being copied.
    *whole_lines, rest = new.split(b"\n")
    for text in whole_lines:
        line = text + b"\n"
        if end > start and old.startswith(line, end):
            end += len(line)
            continue
        yield range(old_at + start, old_at + end)
        start = end = places.get(text, 0)
        if len(line) > _SHORTEST_COPY and old.startswith(line, start):
            end += len(line)
        else:
            yield line
    yield range(old_at + start, old_at + end)
    yield rest
