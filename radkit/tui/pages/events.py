"""Every event, and each one's fields and message."""

from radkit.analysis.filter import EVENTS, Schema
from radkit.analysis.history.matches import Wanted
from radkit.analysis.views.rows import Entry
from radkit.trace.model.reactor import SECOND_NS
from radkit.trace.words import harmless
from radkit.tui import signs
from radkit.tui.drawing.grid import Column
from radkit.tui.drawing.layout import Beside, Part, Stack
from radkit.tui.drawing.text import Line, styled
from radkit.tui.pages.page import Page
from radkit.tui.panes.details import Details
from radkit.tui.panes.listings import Feed
from radkit.tui.view import View

LEVELS = ("trace", "info", "warn", "debug")
"""The least level to show, in the order in which a key goes through them."""


class Events(Feed):
    empty = "No events yet."
    example = "layer=marker or level>=warn"

    def __init__(self, view: View, title: str = "Events", level: str = "trace", among: str = "") -> None:
        super().__init__(view)
        self.title, self.level, self.among = title, level, among

    @property
    def _is_everything(self) -> bool:
        return self.level == "trace" and not self.among

    def _words(self, entry: Entry) -> Line:
        words = self.view.say(entry.row)
        return styled(words, "strong") if self._is_everything and entry.row.level == "info" else words

    def next_level(self) -> None:
        self.level = LEVELS[(LEVELS.index(self.level) + 1) % len(LEVELS)]

    def heading(self) -> tuple[Line, Line]:
        title, note = super().heading()
        return [*title, (f" {self.level} and above" if self.level != "trace" else "", "dim")], note

    def schema(self) -> Schema:
        return EVENTS

    def question(self) -> object:
        # An age changes with time, so a filter that asks for one is put again every second.
        second = self.view.shown.now // SECOND_NS if self.filter_uses_clock else 0
        return super().question(), self.level, second

    def wanted(self) -> Wanted | None:
        level = f"level>={self.level}" if self.level != "trace" else ""
        tests = [self.parsed(text).test for text in (level, self.among, self.filter_text) if text]
        if only := self.view.only:
            tests.insert(0, lambda event: event.node == only)
        if not tests:
            return None
        first, *rest = tests
        return lambda _, event: first(event) and all(test(event) for test in rest)

    def entry_at(self, position: int) -> Entry:
        event = self.view.history[position]
        return Entry(event.node, event, position)

    def columns(self) -> list[Column]:
        digits = 6 if self.view.wide and self.level == "trace" else 3
        return [
            Column("time", lambda e: (signs.instant(e.row.time, digits), "dim"), right=True),
            Column("seq", lambda e: (str(e.row.seq), "dim"), right=True, spare=3),
            Column("thread", lambda e: (harmless(e.row.thread), "dim"), spare=2, limit=10),
            Column("event", lambda e: signs.layer(harmless(e.row.name)), spare=1, limit=21),
            Column("what happened", self._words, grows=34 if self._is_everything else 52),
        ]


class EventsPage(Page):
    title = "Events"
    about = "everything that happened, with decoded messages"
    hints = (("v", "level"), ("enter", "details"))

    def __init__(self, view: View) -> None:
        self.events = Events(view)
        self.details = Details(view, self.events.selected)
        super().__init__(view, {"events": self.events, "event": self.details})

    def arrange(self) -> Part:
        if self.view.wide:
            return Beside(Stack(self.events, breadth=5), Stack(self.details, breadth=3))
        self.events.weight, self.details.weight = 3, 1
        return Stack(self.events, self.details)
