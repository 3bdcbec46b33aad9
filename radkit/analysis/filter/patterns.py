"""Tests of text and ids against what a user typed.

`*` and `?` are the only special characters. `fnmatch` compiles them into atomic groups, so that no pattern
can make matching take exponential time.
"""

import fnmatch
import re
from collections.abc import Callable

TextTest = Callable[[str], object]

_PIECE = re.compile(r"\\[\\*?\"']|.", re.DOTALL)
_ID_SCHEMES = re.compile(r"^(did:key:|rad://|rad:)")
_SHORTEST_PREFIX = 4
_SHORTEST_SUFFIX = 6
"""Below these, a short alias could be taken for a part of somebody else's id."""


def equal_to(pattern: str) -> TextTest:
    """Whether the whole text fits the pattern, in any case."""
    if _is_glob(pattern):
        fits = _compile(pattern.casefold())
        return lambda text: fits(text.casefold())
    wanted = _literal(pattern).casefold()
    return lambda text: text.casefold() == wanted


def containing(pattern: str) -> TextTest:
    """Whether some part of the text fits the pattern, in any case."""
    if _is_glob(pattern):
        return equal_to(f"*{pattern}*")
    wanted = _literal(pattern).casefold()
    return lambda text: wanted in text.casefold()


def spelling_id(pattern: str) -> TextTest:
    """Whether the pattern is an id in full, its start, its end, or both ends as screens show them."""
    wanted = _with_gaps(_ID_SCHEMES.sub("", pattern))
    if _is_glob(wanted):
        fits = _compile(wanted)
        return lambda id_: fits(id_.removeprefix("rad:"))
    prefix, suffix = len(wanted) >= _SHORTEST_PREFIX, len(wanted) >= _SHORTEST_SUFFIX
    return lambda id_: (
        id_ == wanted
        or (prefix and id_.removeprefix("rad:").startswith(wanted))
        or (suffix and id_.endswith(wanted))
    )


def _is_glob(pattern: str) -> bool:
    return any(piece in ("*", "?") for piece in _PIECE.findall(pattern))


def _literal(pattern: str) -> str:
    """The pattern without its escaping backslashes."""
    return "".join(piece[-1] for piece in _PIECE.findall(pattern))


def _with_gaps(pattern: str) -> str:
    """Let the ellipsis of a shortened id stand for what it left out."""
    return re.sub(r"…|\.{2,3}", "*", pattern)


def _compile(pattern: str) -> TextTest:
    # To `fnmatch`, a character between brackets is itself.
    pieces = (
        f"[{piece[-1]}]" if piece in ("[", r"\*", r"\?") else piece[-1] for piece in _PIECE.findall(pattern)
    )
    return re.compile(fnmatch.translate("".join(pieces))).match
