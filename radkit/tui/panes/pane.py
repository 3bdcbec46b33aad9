"""What every pane is, and the panes that hold prose.

Each can give what it shows as data, which is what `--json` and saving use.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import msgspec

from radkit.analysis.views.rows import Entry
from radkit.protocol.errors import InvalidValueError
from radkit.tui.drawing.layout import Tile
from radkit.tui.drawing.text import Line
from radkit.tui.view import View


class Pane(Tile):
    title = ""

    def __init__(self, view: View) -> None:
        self.view = view
        self.height = 1
        """How many rows were on screen when it was last drawn."""

    def heading(self) -> tuple[Line, Line]:
        return [(self.title, "")], []

    @abstractmethod
    def move(self, lines: int) -> None:
        """Move the cursor, or scroll."""

    @abstractmethod
    def data(self) -> Iterable[Any]:
        """What it shows, as values that msgspec can encode."""

    def json(self) -> Iterator[bytes]:
        """An array with a row on each line, so that any number can be written without holding them all."""
        lead = b"[\n"
        for row in self.data():
            yield lead + msgspec.json.encode(row)
            lead = b",\n"
        yield b"[]\n" if lead == b"[\n" else b"\n]\n"

    def set_filter(self, text: str) -> None:
        raise InvalidValueError("this pane has no rows to filter")

    def click(self, line: int) -> None:
        """A line of the pane was clicked."""

    def selected(self) -> Entry | None:
        return None


class Sheet(Pane):
    """Lines that scroll if there are too many."""

    weight = 0
    _top = 0
    _hidden = 0

    @abstractmethod
    def lines(self, width: int) -> list[Line]: ...

    def heading(self) -> tuple[Line, Line]:
        return super().heading()[0], [(f"↓ {self._hidden} more", "dim")] if self._hidden else []

    def wanted_height(self, width: int) -> int:
        return max(len(self.lines(width)), 1)

    def draw(self, width: int, height: int, focused: bool) -> list[Line]:
        lines, self.height = self.lines(width), height
        self._top = max(min(self._top, len(lines) - height), 0)
        self._hidden = max(len(lines) - self._top - height, 0)
        return lines[self._top :]

    def move(self, lines: int) -> None:
        self._top += lines


class Companion(Sheet):
    """A sheet about whichever row is chosen in another pane."""

    empty = "Nothing is chosen."

    def __init__(self, view: View, chosen: Callable[[], Entry | None]) -> None:
        super().__init__(view)
        self._chosen = chosen

    def selected(self) -> Entry | None:
        return self._chosen()

    @abstractmethod
    def data_of(self, entry: Entry) -> Iterable[Any]: ...

    @abstractmethod
    def lines_of(self, entry: Entry, width: int) -> list[Line]: ...

    def data(self) -> Iterable[Any]:
        return self.data_of(entry) if (entry := self.selected()) else []

    def lines(self, width: int) -> list[Line]:
        return self.lines_of(entry, width) if (entry := self.selected()) else [[(self.empty, "dim")]]
