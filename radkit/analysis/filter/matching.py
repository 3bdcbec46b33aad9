"""From a filter's tree to a function of a row.

All checking happens here, once, so a filter that was accepted can fail on no row. A comparison with a field
that the row lacks is false, and `!=` and `!~` are simply the opposites of `=` and `~`.
"""

import operator
from collections.abc import Callable
from functools import lru_cache, reduce
from typing import Any

from msgspec import Struct

from radkit.analysis.filter import patterns
from radkit.analysis.filter.events import EVENTS
from radkit.analysis.filter.schema import Field, Kind, NamesById, Schema
from radkit.analysis.filter.syntax import (
    Both,
    Comparison,
    Either,
    FilterError,
    Not,
    Tree,
    Word,
    read_tree,
    suggestion,
)
from radkit.analysis.filter.units import parse_duration, parse_number
from radkit.protocol.errors import InvalidValueError

Test = Callable[[Any], object]

_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_SYNONYMS = {"==": "=", ":": "=", "!=": "=", "!~": "~"}
_FLAGS = {"true": True, "yes": True, "false": False, "no": False}
_REMEMBERED_TEXTS = 1024
"""Most fields hold one of a few words, so each test keeps its latest answers."""


class Filter(Struct, frozen=True):
    """Call it with a row. A blank filter is false itself, and lets every row through."""

    text: str
    test: Test
    """The bare function, for `filter(wanted.test, rows)` over very many rows."""
    uses_names: bool
    uses_clock: bool
    """Whether it asks for an `age`, so that its answer for a row changes with time."""

    def __call__(self, row: object) -> bool:
        return bool(self.test(row))

    def __bool__(self) -> bool:
        return bool(self.text.strip())


def parse(
    text: str,
    schema: Schema = EVENTS,
    *,
    names: NamesById | None = None,
    now: Callable[[], int] | None = None,
) -> Filter:
    """Understand a filter, or raise `FilterError`.

    `names` gives the aliases and repository names by id, and `now` the time that ages are counted from.
    Both are consulted for each row, so they may move on while the filter is in use.
    """
    compiler = _Compiler(text, schema, {} if names is None else names, now)
    test = compiler.test_of(read_tree(text))
    return Filter(text, test, compiler.uses_names, compiler.uses_clock)


def _all_of(tests: list[Test]) -> Test:
    def join(first: Test, second: Test) -> Test:
        return lambda row: first(row) and second(row)

    # Chained closures beat `all()` by far, but a long chain would run out of stack.
    return reduce(join, tests) if 0 < len(tests) <= 8 else lambda row: all(test(row) for test in tests)


def _any_of(tests: list[Test]) -> Test:
    def join(first: Test, second: Test) -> Test:
        return lambda row: first(row) or second(row)

    return reduce(join, tests) if 0 < len(tests) <= 8 else lambda row: any(test(row) for test in tests)


def _opposite(test: Test) -> Test:
    return lambda row: not test(row)


def _remembering(test: patterns.TextTest) -> Test:
    return lru_cache(_REMEMBERED_TEXTS)(lambda value: bool(test(str(value))))


class _Compiler:
    def __init__(self, text: str, schema: Schema, names: NamesById, now: Callable[[], int] | None) -> None:
        self._text = text
        self._schema = schema
        self._names = names
        self._now = now
        self.uses_names = False
        self.uses_clock = False

    def test_of(self, tree: Tree) -> Test:
        match tree:
            case Word():
                return self._search(tree)
            case Comparison():
                return self._comparison(tree)
            case Not():
                return _opposite(self.test_of(tree.operand))
            case Both():
                # A bare word has to put the row into words first, so it is tried last.
                operands = sorted(tree.operands, key=lambda operand: isinstance(operand, Word))
                return _all_of([self.test_of(operand) for operand in operands])
            case Either():
                return _any_of([self.test_of(operand) for operand in tree.operands])

    def _search(self, word: Word) -> Test:
        self.uses_names = True
        found = patterns.containing(word.text.removeprefix("did:key:").replace("…", "*"))
        text_of, names = self._schema.text_of, self._names
        return lambda row: found(text_of(row, names))

    def _comparison(self, comparison: Comparison) -> Test:
        field = self._field(comparison.field)
        sign = _SYNONYMS.get(comparison.operator.text, comparison.operator.text)
        is_text = field.kind in (Kind.TEXT, Kind.ID)
        unordered = is_text or field.kind is Kind.FLAG
        if (sign == "~" and not is_text) or (sign in _ORDERINGS and unordered):
            reason = f"{comparison.field.text} is {field.kind.value}, so {sign!r} does not apply to it"
            raise self._error(reason, comparison.operator)
        holds = _any_of([self._value_test(field, sign, value) for value in comparison.values])
        get = field.get

        def test(row: Any) -> object:
            value = get(row)
            return value is not None and holds(value)

        return _opposite(test) if comparison.operator.text.startswith("!") else test

    def _field(self, name: Word) -> Field:
        fields = self._schema.fields
        if field := fields.get(name.text.lower()):
            return field
        hint = suggestion(name.text, fields) or "; to look for this text, put it in quotes"
        raise self._error(f"there is no field {name.text!r}{hint}", name)

    def _value_test(self, field: Field, sign: str, value: Word) -> Test:
        match field.kind:
            case Kind.TEXT:
                return self._text_test(field, sign, value)
            case Kind.ID:
                return self._id_test(sign, value)
            case Kind.FLAG:
                wanted = _FLAGS[self._choose(value, tuple(_FLAGS))]
                return lambda flag: bool(flag) is wanted
            case Kind.RANK:
                rank = field.choices.index(self._choose(value, field.choices))
                compare = _ORDERINGS.get(sign, operator.eq)
                return {name for place, name in enumerate(field.choices) if compare(place, rank)}.__contains__
            case _:
                return self._quantity_test(field.kind, sign, value)

    def _text_test(self, field: Field, sign: str, value: Word) -> Test:
        fits = patterns.containing(value.text) if sign == "~" else patterns.equal_to(value.text)
        if not field.choices:
            return _remembering(fits)
        fitting = {choice for choice in field.choices if fits(choice)}
        if not fitting:
            raise self._no_such_choice(value, field.choices)
        return fitting.__contains__

    def _id_test(self, sign: str, value: Word) -> Test:
        if not value.text:
            return operator.not_
        self.uses_names = True
        if sign == "~":
            is_id = is_name = _remembering(patterns.containing(value.text))
        else:
            is_id = _remembering(patterns.spelling_id(value.text))
            is_name = _remembering(patterns.equal_to(value.text.replace("…", "*")))
        names = self._names
        return lambda id_: id_ and (is_id(id_) or ((name := names.get(id_)) and is_name(name)))

    def _quantity_test(self, kind: Kind, sign: str, value: Word) -> Test:
        try:
            bound = parse_number(value.text) if kind is Kind.NUMBER else parse_duration(value.text)
        except InvalidValueError as error:
            raise self._error(str(error), value) from None
        compare = _ORDERINGS.get(sign, operator.eq)
        if kind is not Kind.AGE:
            return lambda quantity: compare(quantity, bound)
        now = self._now
        if now is None:
            raise self._error("there is no clock here to count an age from; compare the time instead", value)
        self.uses_clock = True
        return lambda time: compare(now() - time, bound)

    def _choose(self, value: Word, choices: tuple[str, ...]) -> str:
        if value.text.lower() not in choices:
            raise self._no_such_choice(value, choices)
        return value.text.lower()

    def _no_such_choice(self, value: Word, choices: tuple[str, ...]) -> FilterError:
        if any(choice.startswith(f"{value.text}.") for choice in choices):
            hint = f"; did you mean '{value.text}.*'?"
        else:
            hint = suggestion(value.text, choices)
        if not hint and len(choices) <= 12:
            hint = f"; the values are {', '.join(choices)}"
        return self._error(f"this field is never {value.text[:40]!r}{hint}", value)

    def _error(self, reason: str, word: Word) -> FilterError:
        return FilterError(reason, self._text, word.index)
