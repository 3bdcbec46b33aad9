"""Copying a model, and moving events to another clock."""

from collections.abc import Sequence
from functools import cache

import msgspec

from radkit.trace.events import Event
from radkit.trace.state import Checkpoint, Model, Row


def copy_of(model: Model) -> Model:
    """A model that shares nothing with this one."""
    return msgspec.json.decode(msgspec.json.encode(model), type=Model)


def shifted(events: Sequence[Event], offset_ns: int) -> Sequence[Event]:
    """The same events on a timeline with another origin: `offset_ns` is added to every instant."""
    if not offset_ns:
        return events
    moved = [msgspec.structs.replace(event, time=event.time + offset_ns) for event in events]
    for event in moved:
        if type(event) is Checkpoint:
            event.model = copy_of(event.model)
            _shift_within(event.model, offset_ns)
    return moved


def _shift_within(value: object, offset_ns: int) -> None:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            _shift_within(item, offset_ns)
    elif isinstance(value, Row):
        for name in value.__struct_fields__:
            part = getattr(value, name)
            if isinstance(part, int) and _is_instant(name):
                setattr(value, name, part + offset_ns)
            else:
                _shift_within(part, offset_ns)


@cache
def _is_instant(name: str) -> bool:
    return name == "time" or name.endswith("_at")
