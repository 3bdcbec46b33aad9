"""Columns that share a width: the least important are dropped until the rest fit."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct

from radkit.tui.drawing.text import Line, Words, fit, line_of, width_of

Cell = Words | Callable[[int], Line]
"""A picture is a function of the width that it is given."""

GAP = 2
WIDEST_COLUMN = 34


class Column(Struct, frozen=True):
    heading: str
    cell: Callable[[Any], Cell]
    right: bool = False
    spare: int = 0
    """0 if it is always shown. The higher it is, the sooner the column is dropped."""
    grows: int = 0
    """If not 0, the column takes all the width that is left, and needs at least this much."""
    limit: int = WIDEST_COLUMN
    scale: Callable[[int], Line] | None = None
    """Draws the heading of a column of pictures."""


class Grid:
    """Remembers how wide each column has been, so that a table holds still while its rows change."""

    def __init__(self) -> None:
        self._widths: dict[str, int] = {}
        self._room = 0

    def draw(self, columns: Sequence[Column], rows: Sequence[Any], width: int) -> list[Line]:
        """The headings, and then a line for each row."""
        if width != self._room:
            self._widths, self._room = {}, width
        cells = {column: [column.cell(row) for row in rows] for column in columns}
        widths = _share({column: self._need(column, cells[column]) for column in columns}, width)
        headings = {column: column.scale or (column.heading, "dim") for column in widths}
        lines = [_join(headings, widths)]
        return lines + [_join({c: cells[c][index] for c in widths}, widths) for index in range(len(rows))]

    def _need(self, column: Column, cells: list[Cell]) -> int:
        if column.grows:
            return column.grows
        widest = max((width_of(line_of(cell)) for cell in cells if not callable(cell)), default=0)
        if widest or not column.spare:
            widest = max(min(widest, column.limit), len(column.heading))
        self._widths[column.heading] = need = max(widest, self._widths.get(column.heading, 0))
        return need


def _share(needs: dict[Column, int], width: int) -> dict[Column, int]:
    widths = {column: need for column, need in needs.items() if need}

    def excess() -> int:
        return sum(widths.values()) + GAP * (len(widths) - 1) - width

    for column in sorted(widths, key=lambda column: -column.spare):
        if column.spare and excess() > 0:
            del widths[column]
    while excess() > 0 and widths[widest := max(widths, key=widths.__getitem__)] > 4:
        widths[widest] -= 1
    if growing := next((column for column in widths if column.grows), None):
        widths[growing] -= min(excess(), 0)
    return widths


def _join(cells: dict[Column, Any], widths: dict[Column, int]) -> Line:
    line: Line = []
    for column, width in widths.items():
        cell = cells[column]
        line += [*fit(cell(width) if callable(cell) else line_of(cell), width, column.right), (" " * GAP, "")]
    return line[:-1]
