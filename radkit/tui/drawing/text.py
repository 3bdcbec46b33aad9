"""Lines of styled text.

A line is a list of spans, and a span is some text and the names of its styles. The text is never parsed, so
nothing that a peer says can be markup. Every line goes through `fit`, which spells out control characters.
"""

import re
from collections.abc import Sequence

from rich.cells import cell_len, chop_cells, set_cell_size

from radkit.trace.words import printable

Span = tuple[str, str]
Line = list[Span]
Words = str | Span | Line
"""Whatever can be made into a line."""

_PIECES = re.compile(r" +|[^ ]+")
_HEIGHTS = "▁▂▃▄▅▆▇"


def line_of(words: Words) -> Line:
    if isinstance(words, str):
        return [(words, "")]
    return [words] if isinstance(words, tuple) else words


def plain(line: Line) -> str:
    return "".join(text for text, _ in line)


def size_of(text: str) -> int:
    """How many columns of a terminal the text takes."""
    return _columns(printable(text))


def _columns(text: str) -> int:
    return len(text) if text.isascii() else cell_len(text)


def width_of(line: Line) -> int:
    return sum(size_of(text) for text, _ in line)


def fit(line: Line, width: int, right: bool = False) -> Line:
    """Exactly `width` columns: padded, or cut with an ellipsis."""
    fitted: Line = []
    room = width
    for text, style in line:
        text = printable(text)
        fitted.append((text, style))
        room -= _columns(text)
        if room < 0:
            return _cut(fitted, width)
    padding = [(" " * room, "")] if room > 0 else []
    return padding + fitted if right else fitted + padding


def _cut(line: Line, width: int) -> Line:
    kept: Line = []
    room = width - 1
    for text, style in line if width > 0 else ():
        if _columns(text) > room:
            return [*kept, (set_cell_size(text, room) + "…", style)]
        kept.append((text, style))
        room -= _columns(text)
    return kept


def filled(lines: list[Line], width: int, height: int) -> list[Line]:
    """Exactly `height` lines of `width` columns."""
    return [fit(lines[y] if y < len(lines) else [], width) for y in range(height)]


def indented(lines: list[Line], lead: str = "  ", style: str = "") -> list[Line]:
    return [[(lead, style), *line] for line in lines]


def spread(left: Line, right: Line, width: int) -> Line:
    """One line at each margin. The left one gives way."""
    return fit([*fit(left, max(width - width_of(right) - 1, 0)), (" ", ""), *right], width)


def joined(parts: Sequence[Words], between: Span = (" · ", "dim")) -> Line:
    """The parts that are not empty, with something between them."""
    line: Line = []
    for part in map(line_of, parts):
        if plain(part):
            line += [between, *part] if line else part
    return line


def styled(line: Line, style: str) -> Line:
    """The line with one more style, which wins over the ones it has."""
    return [(text, f"{own} {style}") for text, own in line]


def wrap(words: Words, width: int, indent: int = 0) -> list[Line]:
    """Break between words where possible. Lines after the first are indented."""
    indent = min(indent, width // 2)
    lines: list[Line] = [[]]
    used = 0
    for text, style in line_of(words):
        for word in _PIECES.findall(printable(text)):
            is_too_long = _columns(word) > width - indent
            for piece in chop_cells(word, max(width - indent, 2)) if is_too_long else [word]:
                if used + _columns(piece) > width:
                    if piece.isspace():
                        used = width
                        continue
                    lines.append([(" " * indent, "")])
                    used = indent
                lines[-1].append((piece, style))
                used += _columns(piece)
    return lines


def labelled(label: str, words: Words, width: int, margin: int = 10, style: str = "dim") -> list[Line]:
    """A paragraph with its label in the margin."""
    first, *rest = wrap(words, max(width - margin, 4))
    return [[*fit([(label, style)], margin - 1), (" ", ""), *first], *indented(rest, " " * margin)]


def bar(share: float, width: int, style: str = "accent") -> Line:
    filled = round(min(max(share, 0.0), 1.0) * width)
    return [("━" * filled, style), ("┄" * (width - filled), "faint")]


def sparkline(values: Sequence[float], style: str = "accent") -> Line:
    """A column for each value, scaled to the greatest. Only zero lies on the floor."""
    top = max(values, default=0) or 1
    last = len(_HEIGHTS) - 1
    return [(_HEIGHTS[max(round(v / top * last), 1)], style) if v else (_HEIGHTS[0], "faint") for v in values]
