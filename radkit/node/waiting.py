"""Waiting for one event on a node's bus, which is `Node.wait_for`."""

import threading
import time
from collections.abc import Callable, Mapping
from typing import TypeVar, cast

from radkit.node.operations import Operations
from radkit.protocol.errors import InvalidValueError, RadkitError
from radkit.protocol.ids import NodeId, Oid, RepoId
from radkit.trace.bus import Bus
from radkit.trace.events import EVENT_TYPES, Event

E = TypeVar("E", bound=Event)


class WaitTimeoutError(RadkitError, TimeoutError):
    """An event that was waited for did not come."""


def wait_for(
    bus: Bus,
    kind: type[E] | str,
    where: Callable[[E], object] | None,
    fields: Mapping[str, object],
    after: int,
    timeout: float,
) -> E:
    wanted = cast("type[E]", _event_type(kind, fields))
    values = {name: _as_in_events(value) for name, value in fields.items()}

    def matches(event: E) -> bool:
        is_early = 0 < event.seq <= after  # An event that stays out of the ring has no `seq`, and is new.
        has_fields = all(getattr(event, name) == value for name, value in values.items())
        return not is_early and has_fields and (where is None or bool(where(event)))

    deadline = time.monotonic() + timeout
    with bus.subscribe([wanted]) as subscription:  # Before looking in the ring, so nothing falls between.
        events = bus.since(after)
        while True:
            for event in events:
                if isinstance(event, wanted) and matches(event):
                    return event
            if (left := deadline - time.monotonic()) <= 0:
                name = wanted.__struct_config__.tag
                raise WaitTimeoutError(
                    f"no {name} event{f' with {values}' if values else ''} in {timeout:g} s"
                )
            events = subscription.take(min(left, threading.TIMEOUT_MAX))


def _event_type(kind: type[Event] | str, fields: Mapping[str, object]) -> type[Event]:
    found = EVENT_TYPES.get(kind) if isinstance(kind, str) else kind
    if not (isinstance(found, type) and issubclass(found, Event)):
        raise InvalidValueError(f"there is no event named {kind!r}")
    if unknown := fields.keys() - set(found.__struct_fields__):
        raise InvalidValueError(f"{found.__struct_config__.tag} has no field {min(unknown)!r}")
    return found


def _as_in_events(value: object) -> object:
    """Events hold ids as text, and a node stands for its id."""
    if isinstance(value, Operations):
        return str(value.nid)
    return str(value) if isinstance(value, NodeId | RepoId | Oid) else value
