"""A time as a user types it, in `--since`, `--until`, `--at` and the inspector."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Self

from msgspec import Struct

from radkit.analysis.filter import parse_duration
from radkit.analysis.history.history import History
from radkit.protocol.errors import InvalidValueError

_CLOCK = re.compile(r"(?:([0-9]{1,6}):)?([0-9]{1,6}):([0-9]{1,2}(?:\.[0-9]{1,9})?)")
_EXPECTED = "a time, such as 2.5s or 1:30 from the start, -30s from the end, or 2027-01-04T08:52:01Z"


class When(Struct, frozen=True):
    """`90s` or `1:30` after a trace's origin, `-5s` or `+5s` from where the user is, or a date and time."""

    nanoseconds: int
    counted_from: str
    """`origin`, `here` or `epoch`."""

    @classmethod
    def parse(cls, text: str, expected: str = _EXPECTED) -> Self:
        sign = {"+": 1, "-": -1}.get(text[:1])
        length = text[1:] if sign else text
        if clock := _CLOCK.fullmatch(length):
            length = f"{clock[1] or 0}h{clock[2]}m{clock[3]}s"
        with suppress(InvalidValueError):
            return cls(parse_duration(length) * (sign or 1), "here" if sign else "origin")
        with suppress(ValueError, OverflowError):
            # A time without a zone is local, as in the reference's log.
            return cls(round(datetime.fromisoformat(text).timestamp() * 10**6) * 1000, "epoch")
        raise InvalidValueError(f"{text[:40]!r} is not {expected}")

    def on(self, history: History, here: int | None = None) -> int:
        """The time on that history's clock. The user is at its end, unless `here` says otherwise."""
        if self.counted_from == "origin":
            return self.nanoseconds
        if self.counted_from == "here":
            if here is None and self.nanoseconds > 0:
                raise InvalidValueError("a time with a + would be after the end; leave out the +")
            return (history.now if here is None else here) + self.nanoseconds
        if not history.source.header.origin_ns:
            raise InvalidValueError("this trace has no dates, only times since its start, such as 2.5s")
        return self.nanoseconds - history.source.header.origin_ns
