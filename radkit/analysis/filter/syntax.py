"""From the text of a filter to its tree.

    either     = both { "or" both }
    both       = operand { ["and"] operand }
    operand    = "not" operand | "(" either ")" | comparison | value
    comparison = field operator value { "," value }

Every part of the tree remembers its column, so that later errors can point at it too.
"""

import re
from collections.abc import Iterable
from difflib import get_close_matches

from msgspec import Struct

from radkit.protocol.errors import RadkitError

LONGEST = 4096
DEEPEST = 32

_CONTEXT = 60
"""How much of a long filter an error shows on each side of the column."""

_SPACE = re.compile(r"\s*")
_OR = re.compile(r"\|\|?|or(?![^\s(\"'])", re.IGNORECASE)
_AND = re.compile(r"&&?|and(?![^\s(\"'])", re.IGNORECASE)
_NOT = re.compile(r"!(?![=~])|not(?![^\s(\"'])", re.IGNORECASE)
_OPEN, _CLOSE, _COMMA = re.compile(r"\("), re.compile(r"\)"), re.compile(",")
# `rad:z…` and `did:key:…` are ids, not comparisons.
_FIELD = re.compile(r"(?!rad:|did:)([A-Za-z_]\w*+)\s*+(==|!=|!~|<=|>=|=|<|>|~|:)")
_BARE = re.compile(r"[^\s()=<>~!&|,\"'“”]+")
# Typographic quotes are what a filter has after a trip through a chat window.
_QUOTED = re.compile(r"\"((?:\\.|[^\"\\])*+)\"|'((?:\\.|[^'\\])*+)'|“((?:\\.|[^”\\])*+)”", re.DOTALL)


class FilterError(RadkitError, ValueError):
    """A filter that cannot be understood. `str()` shows the text, with a caret under the column."""

    def __init__(self, reason: str, text: str, index: int) -> None:
        self.reason = reason
        self.column = index + 1
        self.summary = f"column {self.column}: {reason}"
        """The error on one line."""
        start = max(index - _CONTEXT, 0)
        shown = "".join(c if c.isprintable() else " " for c in text[start : index + _CONTEXT])
        super().__init__(f"bad filter at {self.summary}\n  {shown}\n  {' ' * (index - start)}^")


def suggestion(word: str, known: Iterable[str]) -> str:
    """`; did you mean …?` if one of the known words is close, and else nothing."""
    close = get_close_matches(word.lower(), list(known), n=1, cutoff=0.7)
    return f"; did you mean {close[0]!r}?" if close else ""


class Word(Struct, frozen=True):
    """A field's name or a value. Quotes are gone, but backslashes are still in place."""

    text: str
    index: int


class Comparison(Struct, frozen=True):
    field: Word
    operator: Word
    values: tuple[Word, ...]


class Not(Struct, frozen=True):
    operand: "Tree"


class Both(Struct, frozen=True):
    operands: tuple["Tree", ...]


class Either(Struct, frozen=True):
    operands: tuple["Tree", ...]


Tree = Word | Comparison | Not | Both | Either


def read_tree(text: str) -> Tree:
    """A blank filter is `Both(())`, which holds for every row."""
    if len(text) > LONGEST:
        raise FilterError(f"a filter may have at most {LONGEST} characters", text, LONGEST)
    return _Parser(text).whole()


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._index = len(text) - len(text.lstrip().removeprefix("\ufeff").lstrip())

    def whole(self) -> Tree:
        if self._at_end():
            return Both(())
        tree = self._either(0)
        if not self._at_end():
            raise self._error("this ')' closes nothing")
        return tree

    def _either(self, depth: int) -> Tree:
        operands = [self._both(depth)]
        while self._take(_OR):
            operands.append(self._both(depth))
        return operands[0] if len(operands) == 1 else Either(tuple(operands))

    def _both(self, depth: int) -> Tree:
        operands = [self._operand(depth)]
        while not (self._at_end() or self._sees(_OR) or self._sees(_CLOSE)):
            self._take(_AND)
            operands.append(self._operand(depth))
        return operands[0] if len(operands) == 1 else Both(tuple(operands))

    def _operand(self, depth: int) -> Tree:
        if depth > DEEPEST:
            raise self._error(f"a filter may be nested at most {DEEPEST} deep")
        if self._take(_NOT):
            return Not(self._operand(depth + 1))
        if opening := self._take(_OPEN):
            tree = self._either(depth + 1)
            if not self._take(_CLOSE):
                raise FilterError("this '(' is never closed", self._text, opening.start())
            return tree
        if field := self._take(_FIELD):
            return self._comparison(field)
        if keyword := self._sees(_AND) or self._sees(_OR):
            raise self._error(f"{keyword[0]!r} needs a condition before it")
        return self._value("a condition")

    def _comparison(self, field: re.Match[str]) -> Comparison:
        values = [self._value(f"a value after {field[2]!r}")]
        while self._take(_COMMA):
            values.append(self._value("a value after ','"))
        return Comparison(Word(field[1], field.start(1)), Word(field[2], field.start(2)), tuple(values))

    def _value(self, expected: str) -> Word:
        if quoted := self._take(_QUOTED):
            return Word(quoted[quoted.lastindex or 0], quoted.start())
        if bare := self._take(_BARE):
            return Word(bare[0], bare.start())
        if self._at_end():
            raise self._error(f"expected {expected}, but the filter ends")
        found = self._text[self._index]
        if found in "\"'“":
            raise self._error("this quote is never closed")
        raise self._error(f"expected {expected}, not {found!r}")

    def _at_end(self) -> bool:
        return self._index == len(self._text)

    def _sees(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        return pattern.match(self._text, self._index)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Step over the pattern and the space behind it, if it comes next."""
        if found := self._sees(pattern):
            space = _SPACE.match(self._text, found.end())
            self._index = space.end() if space else found.end()
        return found

    def _error(self, reason: str) -> FilterError:
        return FilterError(reason, self._text, self._index)
