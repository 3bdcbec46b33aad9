"""The fields of events: those of every type together, and a few that are worked out."""

from collections.abc import Callable
from functools import cache
from operator import attrgetter
from string import Formatter
from typing import Any, get_args

from radkit.analysis.filter.schema import Field, Kind, NamesById, Schema, annotated_fields
from radkit.trace.events import Event
from radkit.trace.events.base import Level
from radkit.trace.reading import RECORD_TYPES

_STAMPS = frozenset({"node", "thread"})
"""Nearly every event has the same value in these, so a bare word that found them would hide nothing."""


@cache
def _renderer(kind: type[Event]) -> Callable[[Event], str]:
    """The type's words, name and remaining text as one positional template, which is quick to fill in."""
    template, used = "", []
    for fixed, field, _, _ in Formatter().parse(kind.says):
        template += fixed.replace("{", "{{").replace("}", "}}")
        if field:
            template += "{}"
            used.append(field)
    texts = [name for name, field in annotated_fields(kind) if field.kind in (Kind.TEXT, Kind.ID)]
    others = [name for name in texts if name not in used and name not in _STAMPS]
    fill = f"{template} {kind.__struct_config__.tag}{' {}' * len(others)}".format
    values = attrgetter(*used, *others)  # Always several, since every event has a `peer` and a `rid`.
    return lambda event: fill(*values(event))


class _EventSchema(Schema):
    def text_of(self, row: Any, names: NamesById) -> str:
        """The event's words as screens have them, with names for ids, and then the ids as well."""
        text = _renderer(row.__class__)(row)
        for id_ in (row.peer, row.rid):
            if id_ and (name := names.get(id_)):
                text = f"{text.replace(id_, name)} {id_}"
        return text


def _event_fields() -> dict[str, Field]:
    fields: dict[str, Field] = {}
    for kind in RECORD_TYPES.values():
        for name, field in annotated_fields(kind):
            fields.setdefault(name, field)
    layers = {kind: name.partition(".")[0] for name, kind in RECORD_TYPES.items()}
    return fields | {
        "event": Field(Kind.TEXT, attrgetter("__struct_config__.tag"), tuple(RECORD_TYPES)),
        "layer": Field(Kind.TEXT, lambda event: layers.get(type(event)), tuple(sorted(set(layers.values())))),
        "level": Field(Kind.RANK, attrgetter("level"), get_args(Level)),
        "time": Field(Kind.DURATION, attrgetter("time")),
        "age": Field(Kind.AGE, attrgetter("time")),
    }


EVENTS: Schema = _EventSchema(_event_fields())
