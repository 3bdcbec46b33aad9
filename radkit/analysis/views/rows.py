"""What a table is, whoever shows it: where its rows come from, their order, and its filter's fields."""

from collections.abc import Callable, Hashable, Sequence
from operator import attrgetter
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from radkit.analysis.checks import Scene
from radkit.analysis.filter import Field, Filter, Kind, Schema
from radkit.analysis.views.messages import describe_message
from radkit.trace.events import Event
from radkit.trace.state import NodeState


class Entry(Struct):
    """A row of some pane, and the node that it is about."""

    node: str
    row: Any
    position: int | None = None
    """Where it is in the history, if it is an event or a turn."""

    def data(self) -> dict[str, Any]:
        """The row's fields. Those of an event include its message, decoded."""
        fields: dict[str, Any] = msgspec.to_builtins(self.row)
        if not isinstance(self.row, Event):
            return {"node": self.node, **fields}
        return fields | {"message": message} if (message := describe_message(self.row)) else fields


def entry_schema(row_type: type) -> Schema:
    """The fields for a filter over entries: those of their rows, and `node`."""

    def of_entry(field: Field) -> Field:
        get = field.get
        return replace(field, get=lambda entry: get(entry.row))

    fields = {name: of_entry(field) for name, field in Schema.of(row_type).fields.items()}
    return Schema(fields | {"node": Field(Kind.ID, attrgetter("node"))})


class Rows(Struct, frozen=True):
    row_type: type
    of: Callable[[Scene], Sequence[Any]]
    """The rows of one node."""
    columns: str = ""
    """The fields that fit in a plain table."""
    key: Callable[[Any], Hashable] = attrgetter("id")
    """What stays the same about a row as time goes on."""
    order: Callable[[Any, NodeState], Any] = lambda _row, _node: 0
    """Where a row stands among those of all nodes."""

    def entries(self, scenes: Sequence[Scene], wanted: Filter | None = None) -> list[Entry]:
        """`wanted` is a filter over the `entry_schema` of these rows."""
        nodes, order = {scene.node.id: scene.node for scene in scenes}, self.order
        entries = (Entry(scene.node.id, row) for scene in scenes for row in self.of(scene))
        kept = filter(wanted.test, entries) if wanted else entries
        return sorted(kept, key=lambda entry: order(entry.row, nodes[entry.node]))
