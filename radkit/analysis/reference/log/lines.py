"""The lines of a reference log, in the human format or as JSON."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import lru_cache

import msgspec
from msgspec import Struct

LONGEST_MESSAGE = 4096
"""Messages are cut here. Only the dumps of the trace level are longer."""

_LONGEST_PREFIX = 200
"""A collector such as journald or Docker puts its own time and name before each line."""

_COLOUR = re.compile(r"\x1b\[[0-9;]*+m")
_HUMAN = re.compile(
    r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)\.(\d{3})(Z|[+-]\d\d:\d\d) ++(ERROR|WARN|INFO|DEBUG|TRACE) ++(\S++) *+"
)
_EPOCH = datetime.fromtimestamp(0, UTC)
_LATEST_MS = 2**63 // 10**6


class Line(Struct, gc=False):
    timestamp: int
    """In milliseconds since 1970."""
    level: str
    target: str
    message: str


_decode_json = msgspec.json.Decoder(Line).decode


def parse_lines(data: bytes, held: Line | None = None) -> Iterator[Line]:
    """Text without a stamp goes with the line before: the rest of a long message, or a child's complaint.

    `held` is the line before `data`, which then comes first.
    """
    # A log that was pasted through a browser has no-break spaces for its padding.
    plain = _COLOUR.sub("", data.decode("utf-8-sig", "replace")).replace("\xa0", " ")
    for text in plain.replace("\r", "\n").split("\n"):
        text = text.strip()
        if line := _from_json(text) or _from_human(text):
            if held:
                yield held
            line.message = line.message[:LONGEST_MESSAGE]
            held = line
        elif held and text and len(held.message) < LONGEST_MESSAGE:
            held.message = f"{held.message}\n{text}"[:LONGEST_MESSAGE]
    if held:
        yield held


def _from_json(text: str) -> Line | None:
    if not text.endswith("}") or (start := text.find('{"', 0, _LONGEST_PREFIX)) < 0:
        return None
    try:
        line = _decode_json(text[start:])
    except (msgspec.DecodeError, RecursionError):
        return None
    return line if 0 <= line.timestamp < _LATEST_MS else None


def _from_human(text: str) -> Line | None:
    found = _HUMAN.search(text, 0, 2 * _LONGEST_PREFIX)
    if not found or (second := _epoch_ms(found[1] + found[3])) is None:
        return None
    return Line(second + int(found[2]), found[4], found[5], text[found.end() :])


@lru_cache(maxsize=64)
def _epoch_ms(stamp: str) -> int | None:
    try:
        milliseconds = (datetime.fromisoformat(stamp) - _EPOCH) // timedelta(milliseconds=1)
    except ValueError:
        return None
    return milliseconds if 0 <= milliseconds < _LATEST_MS else None
