"""Turns JSON that a person has edited into typed settings, and back.

The types are the schema: a `Struct` is an object with camelCase keys, a tuple a list, and a `Literal` a
choice. A field that needs more says so with `Annotated[..., Spelling(...)]`. What this adds to plain
decoding is the wording: each complaint names its setting, and suggests the likely one after a typo.
"""

import json
from collections.abc import Callable, Iterable
from functools import cache
from types import UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from msgspec import Struct

from radkit.protocol.errors import InvalidValueError

S = TypeVar("S", bound=Struct)

_JSON_NAMES = {str: "text in quotes", bool: "true or false", dict: "an object, {…}", list: "a list, […]"}


class Spelling(Struct, frozen=True):
    """A value that JSON holds as another `shape`. `read` raises `InvalidValueError` for a wrong one."""

    read: Callable[[Any], Any]
    write: Callable[[Any], Any]
    shape: type = object


def text(parse: Callable[[str], Any], write: Callable[[Any], Any] = str) -> Spelling:
    """A value that is written as a string."""
    return Spelling(parse, write, str)


def number(*, least: int = 0, most: int = 2**63 - 1, whole: bool = True) -> Spelling:
    """A number within bounds. To Python `true` is one too, but not here."""

    def read(value: Any) -> Any:
        if type(value) is not int and (whole or type(value) is not float):
            raise InvalidValueError(f"expected a {'whole ' * whole}number, not {_shown(value)}")
        if not least <= value <= most:
            bound = f"at most {most}" if value > most else f"at least {least}"
            raise InvalidValueError(f"must be {bound}, not {_shown(value)}")
        return value if whole else float(value)

    return Spelling(read, lambda value: value)


def _expect(value: Any, wanted: type) -> Any:
    if not isinstance(value, wanted):
        raise InvalidValueError(f"expected {_JSON_NAMES[wanted]}, not {_shown(value)}")
    return value


def choose(value: Any, choices: tuple[str, ...]) -> Any:
    """Return `value` if it is one of `choices`."""
    if value not in choices:
        listed = ", ".join(map(json.dumps, choices))
        raise InvalidValueError(f"{_shown(value)} is not one of {listed}{_suggestion(str(value), choices)}")
    return value


def load_json(data: bytes | str) -> Any:
    """Parse a JSON file. A mistake is named by its line."""
    if not data.strip():
        raise InvalidValueError("the file is empty")
    try:
        return json.loads(data, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise InvalidValueError(f"line {error.lineno}, column {error.colno}: {_diagnose(error)}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InvalidValueError(f"line {line} is not UTF-8; save the file as UTF-8") from None
    except InvalidValueError:
        raise
    except (RecursionError, ValueError):
        raise InvalidValueError("it nests too deeply, or holds a number that is too long") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise InvalidValueError(f"the key {_shown(key)} is given twice in one object; remove one")
        members[key] = value
    return members


def _diagnose(error: json.JSONDecodeError) -> str:
    """Name the habits from other formats that JSON does not allow."""
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if rest.startswith(("//", "/*", "#")):
        return "JSON does not allow comments"
    if "trailing comma" in error.msg or (before.endswith(",") and rest.startswith(("}", "]"))):
        return "JSON does not allow a comma after the last item"
    if rest.startswith(("'", "\N{LEFT DOUBLE QUOTATION MARK}", "\N{LEFT SINGLE QUOTATION MARK}")):
        return 'JSON needs straight double quotes (")'
    if not rest.strip():
        return "the file ends too early"
    return f"this is not JSON ({error.msg.removesuffix(' at')}: {rest.splitlines()[0][:30]!r})"


class SettingsReader:
    """Reads one document. Keys that no field claims end up in `warnings`."""

    def __init__(self) -> None:
        self.warnings: list[str] = []

    def struct(self, shape: type[S], value: Any, path: str = "") -> S:
        members = self._at(path, lambda: _expect(value, dict))
        fields = _fields(shape)
        prefix = f"{path}." if path else ""
        for key in members:
            if key not in fields:
                name = (prefix + key)[:80]
                self.warnings.append(f"{name!r} is not a setting, and is ignored{_suggestion(key, fields)}")
        values = {}
        for key, field in fields.items():
            if key in members:
                values[field.name] = self._value(field.type, members[key], prefix + key)
            elif field.required:
                misspelt = _closest(key, members.keys() - fields.keys())
                hint = f" (is {_shown(misspelt)} a typo?)" if misspelt else ""
                raise InvalidValueError(f"{prefix}{key} is missing{hint}")
        result: S = self._at(path, lambda: shape(**values))
        return result

    def _value(self, shape: Any, value: Any, path: str) -> Any:
        origin, arguments = get_origin(shape), get_args(shape)
        if origin is Annotated:
            spelling = arguments[1]
            written = self._value(spelling.shape, value, path)
            return self._at(path, lambda: spelling.read(written))
        if origin is Literal:
            return self._at(path, lambda: choose(value, arguments))
        if origin in (Union, UnionType):
            return None if value is None else self._value(arguments[0], value, path)
        if origin is tuple:
            items = enumerate(self._value(list, value, path))
            return tuple(self._value(arguments[0], item, f"{path}[{index}]") for index, item in items)
        if origin is None and issubclass(shape, Struct):
            return self.struct(shape, value, path)
        return self._at(path, lambda: _expect(value, origin or shape))

    @staticmethod
    def _at(path: str, step: Callable[[], Any]) -> Any:
        try:
            return step()
        except InvalidValueError as error:
            raise InvalidValueError(f"{path}: {error}" if path else str(error)) from None


def to_json(shape: Any, value: Any) -> Any:
    """The reverse of `SettingsReader`. A field that is `None` is left out."""
    origin, arguments = get_origin(shape), get_args(shape)
    if origin is Annotated:
        spelling = arguments[1]
        return to_json(spelling.shape, spelling.write(value))
    if origin in (Union, UnionType):
        return to_json(arguments[0], value)
    if origin is tuple:
        return [to_json(arguments[0], item) for item in value]
    if isinstance(value, Struct):
        members = ((key, field.type, getattr(value, field.name)) for key, field in _fields(shape).items())
        return {key: to_json(kind, member) for key, kind, member in members if member is not None}
    return value


class _Field(Struct, frozen=True):
    name: str
    type: Any
    required: bool


@cache
def _fields(shape: type[Struct]) -> dict[str, _Field]:
    """A struct's fields by their JSON keys. Those without a default come first."""
    names = shape.__struct_fields__
    required = names[: len(names) - len(shape.__struct_defaults__)]
    return {_camel(name): _Field(name, shape.__annotations__[name], name in required) for name in names}


def _camel(name: str) -> str:
    first, *others = name.split("_")
    return first + "".join(word.capitalize() for word in others)


def _shown(value: Any) -> str:
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else "a list"
    written = json.dumps(value)
    return written if len(written) <= 60 else written[:59] + "…"


def _closest(word: str, choices: Iterable[str]) -> str | None:
    from difflib import get_close_matches  # Only a mistake pays for this import.

    by_lower_case = {choice.lower(): choice for choice in choices}
    matches = get_close_matches(word[:80].lower(), by_lower_case, n=1, cutoff=0.7)
    return by_lower_case[matches[0]] if matches else None


def _suggestion(word: str, choices: Iterable[str]) -> str:
    closest = _closest(word, choices)
    return f'; did you mean "{closest}"?' if closest else ""
