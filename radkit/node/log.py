"""Logs, derived from the bus: a line for each event at or above a level, for people or for programs."""

import time
from contextlib import suppress
from typing import get_args

import msgspec

from radkit.node.observer import Observer
from radkit.node.options import Logging
from radkit.trace.bus import Bus
from radkit.trace.events import EVENT_TYPES, Event
from radkit.trace.events.base import Level

LEVELS: tuple[Level, ...] = get_args(Level)
"""Most talkative first."""


class Log(Observer):
    """A slow stream loses events, and a line says how many. A closed one does not stop the node."""

    def __init__(self, bus: Bus, logging: Logging) -> None:
        shown = LEVELS[LEVELS.index(logging.level) :]
        # The bulky `-listed` events only repeat their neighbours at length.
        kinds = (kind for name, kind in EVENT_TYPES.items() if not name.endswith("-listed"))
        super().__init__("log", bus, (kind for kind in kinds if kind.level in shown))
        self._origin_ns = bus.origin_ns
        self._stream = logging.stream
        self._line = _json_line if logging.format == "json" else _human_line

    def handle(self, events: list[Event]) -> None:
        lines = [self._line(event, (self._origin_ns + event.time) // 10**6) for event in events]
        with suppress(OSError, ValueError):
            self._stream.write("".join(lines))
            self._stream.flush()


def _human_line(event: Event, milliseconds: int) -> str:
    when = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(milliseconds // 1000))
    return f"{when}.{milliseconds % 1000:03}Z {event.level.upper():<5} {event.name:<20} {_say(event)}\n"


def _json_line(event: Event, milliseconds: int) -> str:
    record = {
        "timestamp": milliseconds,
        "level": event.level.upper(),
        "target": event.name.partition(".")[0],
        "message": _say(event),
    }
    return msgspec.json.encode(msgspec.to_builtins(event) | record).decode() + "\n"


def _say(event: Event) -> str:
    from radkit.trace.words import say  # Not needed until the node is up.

    return say(event)
