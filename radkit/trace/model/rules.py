"""The table from a type of event to what it does to a node's state, and the bounds on that state."""

from collections.abc import Callable
from typing import Any, TypeVar, get_type_hints

from radkit.trace.events import Event
from radkit.trace.state import NodeState

LIVE_ROWS = 50_000
"""The most rows in a table of things that exist now, such as connections or repositories."""
PAST_ROWS = 200
"""The most rows in a table of things that are over, such as ended fetches."""
NOTES = 32
"""The most entries in the story of a single row, such as a marker's moves."""

Key = TypeVar("Key")
Value = TypeVar("Value")
Rule = TypeVar("Rule", bound=Callable[[NodeState, Any], None])

Rules = dict[type[Event], Callable[[NodeState, Any], None]]
RULES: Rules = {}


def rule(apply: Rule) -> Rule:
    """Have the fold call a function for each event of the type that its `event` parameter names."""
    RULES[get_type_hints(apply)["event"]] = apply
    return apply


def keep(table: dict[Key, Value], key: Key, value: Value, limit: int = LIVE_ROWS) -> Value:
    """Put a row last in a table, and forget the first if there are too many."""
    table.pop(key, None)
    table[key] = value
    if len(table) > limit:
        del table[next(iter(table))]
    return value


def append(rows: list[Value], value: Value, limit: int = NOTES) -> None:
    """The same for a list."""
    rows.append(value)
    if len(rows) > limit:
        del rows[0]
