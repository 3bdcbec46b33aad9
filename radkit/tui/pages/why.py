"""The answer to "why?" for any row: what is known about it, and the chain of events that led to it."""

from typing import Any

from radkit.analysis.causes import Chain, why
from radkit.analysis.checks import Finding
from radkit.analysis.explain import explain_for
from radkit.analysis.filter import EVENTS, Schema
from radkit.analysis.views.markers import Timeline
from radkit.analysis.views.rows import Entry
from radkit.analysis.views.standings import Standing
from radkit.trace.words import duration, harmless
from radkit.tui import signs
from radkit.tui.drawing.grid import Column
from radkit.tui.drawing.layout import Beside, Part, Stack
from radkit.tui.drawing.text import Line
from radkit.tui.pages.page import Page
from radkit.tui.panes.details import Details
from radkit.tui.panes.listings import Listing
from radkit.tui.panes.pane import Sheet
from radkit.tui.panes.reports import explanation_lines, finding_lines
from radkit.tui.view import View


class Answer(Sheet):
    title = "Why"

    def __init__(self, view: View, entry: Entry) -> None:
        super().__init__(view)
        self._entry = entry
        self.finding = entry.row if isinstance(entry.row, Finding) else None
        scene = view.scene_of(entry) if isinstance(entry.row, Standing | Timeline) else None
        self.explanation = explain_for(scene, entry.row.rid) if scene else None

    def selected(self) -> Entry:
        return self._entry

    def data(self) -> list[Any]:
        return [report for report in (self.finding, self.explanation) if report]

    def lines(self, width: int) -> list[Line]:
        if self.finding:
            return finding_lines(self.view, self.finding, width)
        return explanation_lines(self.explanation, width) if self.explanation else []


class Causes(Listing):
    title = "Causes, from the first"
    names_node = False
    empty = "No event in this history led to it. It may be older than the oldest event, or a mere absence."

    def __init__(self, view: View, entry: Entry) -> None:
        super().__init__(view)
        position = view.position_of(entry)
        chain = Chain([], True) if position is None else why(view.history, position, view.shown.names)
        self._complete = chain.complete
        self._all = [Entry(step.event.node, step.event, step.position) for step in chain.steps]
        self._entries = self._all
        self._cursor = 0

    def schema(self) -> Schema:
        return EVENTS

    def set_filter(self, text: str) -> None:
        super().set_filter(text)
        wanted = self.parsed(text)
        self._entries = [entry for entry in self._all if wanted(entry.row)]
        self._cursor = 0

    def heading(self) -> tuple[Line, Line]:
        title, note = super().heading()
        return title + ([] if self._complete else [(" that is still known", "warn")]), note

    def count(self) -> int:
        return len(self._entries)

    def entry(self, index: int) -> Entry:
        return self._entries[index]

    def cursor(self) -> int:
        return self._cursor if self._entries else -1

    def select(self, index: int) -> None:
        self._cursor = index

    def columns(self) -> list[Column]:
        return [
            Column("after", lambda e: (self._after(e), "dim"), right=True),
            Column("thread", self._thread, limit=10),
            Column("seq", lambda e: (str(e.row.seq), "dim"), right=True, spare=2),
            Column("event", lambda e: signs.layer(harmless(e.row.name)), spare=1),
            Column("what happened", self._words, grows=48),
        ]

    def _after(self, entry: Entry) -> str:
        first = self._all[0]
        return (
            signs.instant(first.row.time)
            if entry is first
            else f"+{duration(entry.row.time - first.row.time)}"
        )

    def _thread(self, entry: Entry) -> Line:
        thread = harmless(entry.row.thread)
        return [(thread, "dim" if thread == "reactor" else "good")]

    def _words(self, entry: Entry) -> Line:
        joint = "●" if entry is self._all[0] else "└" if entry is self._all[-1] else "├"
        words = self.view.shown.names.say(entry.row)
        return [(f"{joint} ", "accent"), (words, signs.LEVELS[entry.row.level].replace("dim", ""))]


class WhyPage(Page):
    title = "Why"
    hints = (("esc", "back"), ("m", "go to this moment"))

    def __init__(self, view: View, entry: Entry) -> None:
        self.causes, self.answer = Causes(view, entry), Answer(view, entry)
        self.details = Details(view, self.causes.selected)
        super().__init__(view, {"causes": self.causes, "answer": self.answer, "event": self.details})

    def arrange(self) -> Part:
        answer = self.answer if self.answer.data() else None
        if self.view.wide and self.causes.count():
            return Stack(answer, Beside(Stack(self.causes, breadth=5), Stack(self.details, breadth=3)))
        return Stack(answer, self.causes)


class DetailsPage(Page):
    title = "Details"
    hints = (("esc", "back"), ("y", "copy"))

    def __init__(self, view: View, entry: Entry) -> None:
        super().__init__(view, {"details": Details(view, lambda: entry)})

    def arrange(self) -> Part:
        return self.focus
