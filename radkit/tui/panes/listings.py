"""The panes that hold rows: a table of the present state, and a feed of the past."""

from abc import abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from radkit.analysis.filter import Filter, Schema, parse
from radkit.analysis.history.matches import Matches, Wanted
from radkit.analysis.views.rows import Entry, Rows, entry_schema
from radkit.tui.drawing.grid import Column, Grid
from radkit.tui.drawing.layout import ENDLESS
from radkit.tui.drawing.text import Line, fit, styled, wrap
from radkit.tui.panes.pane import Pane
from radkit.tui.view import Shown, View

SEARCH_SECONDS = 0.005
_PLENTY = 200


class Listing(Pane):
    """Rows under headings, with a cursor and a filter. Only the rows on screen are ever drawn."""

    empty = "Nothing."
    example = ""
    """A filter that makes sense here."""
    names_node = True
    """Whether each row says which node it is about, when there are several."""

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self.filter_text = ""
        self.filter_uses_clock = False
        self._grid = Grid()
        self._top = 0

    @abstractmethod
    def columns(self) -> list[Column]:
        """Their cells are given the entry."""

    @abstractmethod
    def count(self) -> int: ...

    @abstractmethod
    def entry(self, index: int) -> Entry: ...

    @abstractmethod
    def cursor(self) -> int:
        """An index, or -1."""

    @abstractmethod
    def select(self, index: int) -> None: ...

    def question(self) -> object:
        """Whatever the rows depend on besides the moment. They are looked for again when this changes."""
        return self.filter_text

    @abstractmethod
    def schema(self) -> Schema:
        """The fields that a filter can use."""

    def set_filter(self, text: str) -> None:
        """Raises `FilterError`, and then changes nothing."""
        self.filter_uses_clock = self.parsed(text).uses_clock
        self.filter_text = text.strip()

    def parsed(self, text: str) -> Filter:
        return parse(text, self.schema(), names=self.view.shown.names_by_id, now=lambda: self.view.shown.now)

    def selected(self) -> Entry | None:
        return self.entry(self.cursor()) if self.cursor() >= 0 else None

    def move(self, lines: int) -> None:
        if self.count():
            self.select(min(max(self.cursor() + lines, 0), self.count() - 1))

    def click(self, line: int) -> None:
        if line > 0 and self._top + line - 1 < self.count():
            self.select(self._top + line - 1)

    def data(self) -> Iterator[Any]:
        return (self.entry(index).data() for index in range(self.count()))

    def heading(self) -> tuple[Line, Line]:
        title = [(self.title, ""), *([(f" /{self.filter_text}", "warn")] if self.filter_text else [])]
        count = self.count()
        note = f"{self.cursor() + 1:,} of {count:,}" if count > self.height else ""
        return title, [(note, "dim")] if note else []

    def wanted_height(self, width: int) -> int:
        return self.count() + 1 if self.count() else len(self.nothing(width))

    def nothing(self, width: int) -> list[Line]:
        return wrap(("Nothing passes the filter." if self.filter_text else self.empty_words(), "dim"), width)

    def empty_words(self) -> str:
        return self.empty

    def draw(self, width: int, height: int, focused: bool) -> list[Line]:
        count, cursor = self.count(), self.cursor()
        self.height = room = max(height - 1, 1)
        if not count:
            return self.nothing(width)
        margin = min(3, (room - 1) // 2)
        self._top = min(max(self._top, cursor + margin - room + 1), cursor - margin)
        self._top = max(min(self._top, count - room), 0)
        entries = [self.entry(index) for index in range(self._top, min(self._top + room, count))]
        node = [Column("node", lambda entry: self.view.peer(entry.node)[0], limit=16)]
        columns = (node if self.view.several and self.names_node else []) + self.columns()
        headings, *rows = self._grid.draw(columns, entries, width - 1)
        marked = [
            self._marked(row, index - cursor, width, focused) for index, row in enumerate(rows, self._top)
        ]
        return [[(" ", ""), *headings], *marked][-height:]

    def _marked(self, row: Line, past_cursor: int, width: int, focused: bool) -> Line:
        if past_cursor == 0 and focused:
            return styled(fit([("▌", "accent"), *row], width), "cursor")
        return [("▌" if past_cursor == 0 and 0 < self.cursor() < self.count() - 1 else " ", "faint"), *row]


class Table(Listing):
    """Rows of the state. The cursor stays at the top until it is moved, and from then on with its row."""

    rows: Rows

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self.pinned: Hashable = None
        self._loaded: object = None
        self._entries: list[Entry] = []
        self._indexes: dict[Hashable, int] = {}

    def schema(self) -> Schema:
        return entry_schema(self.rows.row_type)

    def entries(self) -> list[Entry]:
        if self._loaded != (state := (self.view.shown, self.question())):
            wanted = self.parsed(self.filter_text) if self.filter_text else None
            self._entries = self.rows.entries(self.view.scenes, wanted)
            self._loaded, self._indexes = state, {}
        return self._entries

    def count(self) -> int:
        return len(self.entries())

    def entry(self, index: int) -> Entry:
        return self.entries()[index]

    def cursor(self) -> int:
        entries = self.entries()
        if self.pinned is not None and not self._indexes:
            self._indexes = {(e.node, self.rows.key(e.row)): index for index, e in enumerate(entries)}
        return self._indexes.get(self.pinned, 0) if entries else -1

    def select(self, index: int) -> None:
        entry = self.entry(index)
        self.pinned = (entry.node, self.rows.key(entry.row)) if index else None


class Feed(Listing):
    """Rows of the history. The cursor is the playhead: it travels in time, and later rows are faint."""

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self._matches = Matches(None)
        self._question: object = None
        self._searched: Shown | None = None
        self._focused = False

    @abstractmethod
    def wanted(self) -> Wanted | None: ...

    @abstractmethod
    def entry_at(self, position: int) -> Entry: ...

    def question(self) -> object:
        names = len(self.view.shown.names_by_id) if self.filter_text else 0
        return self.filter_text, self.view.only, names

    @property
    def searching(self) -> bool:
        """A pane that is only in sight stops once it has enough to show; one in use looks at everything."""
        matches = self._matches
        enough = len(matches.positions) >= _PLENTY and matches.covers(self.view.playhead.position)
        return matches.progress < 1 and (self._focused or not enough)

    def search(self, budget: float = SEARCH_SECONDS) -> Matches:
        if self._question != (question := self.question()):
            self._matches, self._question = Matches(self.wanted()), question
        self._searched = shown = self.view.shown
        self._matches.search(self.view.history, shown.position, budget)
        return self._matches

    def all_positions(self) -> Sequence[int]:
        """Finish the search, however long that takes."""
        return self.search(budget=float("inf")).positions

    def matches(self) -> Matches:
        current = self._searched is self.view.shown and self._question == self.question()
        return self._matches if current else self.search()

    def count(self) -> int:
        return len(self.matches().positions)

    def entry(self, index: int) -> Entry:
        return self.entry_at(self.matches().positions[index])

    def cursor(self) -> int:
        return self.matches().index_at(self.view.shown.position)

    def select(self, index: int) -> None:
        self.view.playhead.seek(self.matches().positions[index])

    def data(self) -> Iterator[Any]:
        return (self.entry_at(position).data() for position in self.all_positions())

    def heading(self) -> tuple[Line, Line]:
        title, note = super().heading()
        if self.searching:
            note = [(f"searching {self._matches.progress:.0%}", "warn"), (f" {self.count():,} found", "dim")]
        elif self._matches.progress < 1:
            note = []
        return title, note

    def draw(self, width: int, height: int, focused: bool) -> list[Line]:
        self._focused = focused
        return super().draw(width, height, focused)

    def wanted_height(self, width: int) -> int:
        return ENDLESS

    def nothing(self, width: int) -> list[Line]:
        return [[("Searching…", "dim")]] if self.searching else super().nothing(width)

    def _marked(self, row: Line, past_cursor: int, width: int, focused: bool) -> Line:
        return super()._marked(styled(row, "later") if past_cursor > 0 else row, past_cursor, width, focused)
