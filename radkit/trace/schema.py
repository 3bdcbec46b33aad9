"""The JSON Schema of a trace's lines and the catalogue of events, both made from the types themselves.

`python -m radkit.trace.schema` prints the schema, and with `--catalogue` the page docs/events.md.
"""

import ast
import inspect
import sys
from functools import cache
from itertools import pairwise
from typing import Any, Union

import msgspec

from radkit.trace.events import Event
from radkit.trace.file import FORMAT, VERSION, Header
from radkit.trace.reading import RECORD_TYPES

_INTRODUCTION = """\
# Events

Every event that a trace can hold. [The trace format](trace-format.md) says how they are stored, and
[filters](filters.md) how to select them. A field that has its default value is left out of the file.

This page is generated from the types: `python -m radkit.trace.schema --catalogue > docs/events.md`.
"""


def json_schema() -> dict[str, Any]:
    """A schema that each line of a trace satisfies."""
    kinds: list[type] = [Header, *RECORD_TYPES.values()]
    schema = msgspec.json.schema(Union[*kinds])
    for kind in kinds:
        properties = schema["$defs"][kind.__name__]["properties"]
        for name, description in _field_docs(kind).items():
            properties[name]["description"] = description
    title = f"A line of a {FORMAT} file, version {VERSION}"
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": title, **schema}


def catalogue() -> str:
    """Every event and its fields, as Markdown."""
    parts = [_INTRODUCTION, "## Fields of every event\n", _field_table(Event, Event.__struct_fields__)]
    layers: dict[str, list[str]] = {}
    for name, kind in RECORD_TYPES.items():
        layers.setdefault(name.partition(".")[0], []).append(_entry(name, kind))
    for layer in sorted(layers):
        parts += [f"## {layer}\n", *layers[layer]]
    return "\n".join(parts)


def _entry(name: str, kind: type[Event]) -> str:
    own_fields = tuple(field for field in kind.__struct_fields__ if field not in Event.__struct_fields__)
    parts = [
        f"### `{name}`\n",
        f"{inspect.cleandoc(kind.__doc__ or '')}\n",
        f"Level `{kind.level}`, class `{kind.__name__}`. In words: `{kind.says}`\n",
    ]
    return "\n".join([*parts, _field_table(kind, own_fields)] if own_fields else parts)


def _field_table(kind: type[Event], names: tuple[str, ...]) -> str:
    rows = ["| Field | Type | Default | Meaning |", "|---|---|---|---|"]
    docs = _field_docs(kind)
    for field in msgspec.structs.fields(kind):
        if field.name in names:
            default = "" if field.required else f"`{msgspec.json.encode(field.default).decode()}`"
            kind_name = field.type.__name__ if isinstance(field.type, type) else str(field.type)
            rows.append(f"| `{field.name}` | `{kind_name}` | {default} | {docs.get(field.name, '')} |")
    return "\n".join(rows) + "\n"


@cache
def _field_docs(kind: type) -> dict[str, str]:
    """The string below each field. Python throws those away, so they are read from the source."""
    definition = ast.parse(inspect.getsource(kind)).body[0]
    docs = {}
    for statement, following in pairwise(getattr(definition, "body", [])):
        match statement, following:
            case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                if name in getattr(kind, "__struct_fields__", ()):
                    docs[name] = " ".join(text.split())
    return docs


if __name__ == "__main__":
    schema_text = msgspec.json.format(msgspec.json.encode(json_schema())).decode() + "\n"
    sys.stdout.write(catalogue() if "--catalogue" in sys.argv else schema_text)
