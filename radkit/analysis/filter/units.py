"""Durations and sizes as people type them: `250ms`, `1m30s`, `1.5MiB`."""

import re
from decimal import Decimal

from radkit.protocol.errors import InvalidValueError

NANOSECONDS = {
    "ns": 1,
    "us": 10**3,
    "µs": 10**3,
    "ms": 10**6,
    "s": 10**9,
    "m": 60 * 10**9,
    "min": 60 * 10**9,
    "h": 3600 * 10**9,
    "d": 86400 * 10**9,
}
_MULTIPLES = {
    "": 1,
    "b": 1,
    **dict.fromkeys(("k", "kb"), 10**3),
    **dict.fromkeys(("m", "mb"), 10**6),
    **dict.fromkeys(("g", "gb"), 10**9),
    "kib": 2**10,
    "mib": 2**20,
    "gib": 2**30,
}
_QUANTITY = re.compile(r"([0-9]{1,24}+(?:\.[0-9]{1,12})?|\.[0-9]{1,12})\s?([a-zµ]*+)\s?")


def parse_duration(text: str) -> int:
    """Nanoseconds. Only zero may go without a unit, since a bare 5 could be seconds or milliseconds."""
    if text == "0":
        return 0
    parts = list(_QUANTITY.finditer(text.lower()))
    complete = parts and "".join(part[0] for part in parts) == text.lower()
    if not complete or any(part[2] not in NANOSECONDS for part in parts):
        raise InvalidValueError(f"{text[:40]!r} is not a duration, such as 250ms, 5s or 1m30s")
    return int(sum(Decimal(part[1]) * NANOSECONDS[part[2]] for part in parts))


def parse_number(text: str) -> int | float:
    """A count, or a size in bytes."""
    found = _QUANTITY.fullmatch(text.lower())
    if not found or found[2] not in _MULTIPLES:
        raise InvalidValueError(f"{text[:40]!r} is not a number or a size, such as 12, 4kB or 1.5MiB")
    value = Decimal(found[1]) * _MULTIPLES[found[2]]
    return int(value) if value == int(value) else float(value)
