"""Which fields a kind of row has, and what each of them holds."""

from collections.abc import Callable, Iterator, Mapping
from enum import Enum
from types import NoneType, UnionType
from typing import Any, Self, Union, get_args, get_origin, get_type_hints

from msgspec import Struct

from radkit.analysis.filter.units import NANOSECONDS

NamesById = Mapping[str, str]
"""The alias of each node and the name of each repository, by id."""


class Kind(Enum):
    TEXT = "text"
    NUMBER = "a number"
    """A count, or a size in bytes."""
    DURATION = "a duration"
    """In nanoseconds."""
    AGE = "an age"
    """The row holds a time, and the filter compares how long ago that was."""
    FLAG = "true or false"
    ID = "an id"
    """Of a node or a repository. It also answers to its name."""
    RANK = "a rank"
    """One of the field's choices, which are in rising order."""


class Field(Struct, frozen=True):
    kind: Kind
    get: Callable[[Any], Any]
    """The field's value in a row, or `None` if this row has none."""
    choices: tuple[str, ...] = ()
    """Every value there is, if they are known. A filter that fits none of them is an error."""


class Schema:
    """The fields of one kind of row. Bare words are looked for in all that hold text or ids."""

    def __init__(self, fields: Mapping[str, Field]) -> None:
        self.fields = dict(fields)
        if "rid" in fields:
            self.fields.setdefault("repo", fields["rid"])
        self._searched = [field for field in fields.values() if field.kind in (Kind.TEXT, Kind.ID, Kind.RANK)]

    @classmethod
    def of(cls, row_type: type, **more: Field) -> Self:
        """The fields of an annotated class, such as a struct or a named tuple, and any more."""
        return cls({**dict(annotated_fields(row_type)), **more})

    def text_of(self, row: Any, names: NamesById) -> str:
        """All that a bare word can find in the row."""
        values = [str(value) for field in self._searched if (value := field.get(row))]
        return " ".join([*values, *(names[value] for value in values if value in names)])


_ID_FIELDS = frozenset({"peer", "rid", "node", "nid", "namespace"})


def annotated_fields(row_type: type) -> Iterator[tuple[str, Field]]:
    """A field for each plain attribute. One called `took_ms` or `took_ns` is also the duration `took`."""
    for name, annotation in get_type_hints(row_type).items():
        held = _without_none(annotation)
        if name.startswith("_"):
            continue
        if held is bool:
            yield name, Field(Kind.FLAG, _attribute(name))
        elif held is str:
            yield name, Field(Kind.ID if name in _ID_FIELDS else Kind.TEXT, _attribute(name))
        elif held in (int, float):
            yield name, Field(Kind.NUMBER, _attribute(name))
            stem, _, unit = name.rpartition("_")
            if stem and unit in ("ms", "ns"):
                yield stem, Field(Kind.DURATION, _scaled(name, NANOSECONDS[unit]))


def _without_none(annotation: Any) -> Any:
    if get_origin(annotation) in (Union, UnionType):
        others = [member for member in get_args(annotation) if member is not NoneType]
        return others[0] if len(others) == 1 else annotation
    return annotation


def _attribute(name: str) -> Callable[[Any], Any]:
    return lambda row: getattr(row, name, None)


def _scaled(name: str, factor: int) -> Callable[[Any], Any]:
    return lambda row: None if (value := getattr(row, name, None)) is None else value * factor
