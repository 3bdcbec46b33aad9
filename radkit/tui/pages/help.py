"""Help: where each question is answered, the keys, and the limits of the source at hand."""

from collections.abc import Sequence

from radkit.tui.drawing.layout import Beside, Part, Stack
from radkit.tui.drawing.text import Line, labelled
from radkit.tui.pages.page import Page
from radkit.tui.panes.pane import Sheet
from radkit.tui.view import View

Topics = dict[str, Sequence[tuple[str, str]]]
"""Under each heading, some keys and what they do."""

QUESTIONS = (
    ("w", "Why is this node behind? (on a repository of the overview)"),
    ("4", "Is this marker stuck?"),
    ("5", "Is this peer really connected?"),
    ("3", "What is each fetch doing, and why did one fail?"),
    ("3", "What is each queued fetch waiting for? Who waits for an answer?"),
    ("7 v", "What happened while I was not looking?"),
    ("7 n", "What did the other node see? (with several sources open)"),
    ("2", "Is the reactor healthy?"),
)
FILTERS = (
    ("seed notes", "Rows with both words, in names or text"),
    ("peer=seed", "A field. Also != < <= > >=, and ~ for contains"),
    ("age>5s", "Durations and sizes take units"),
    ("event=wire.*", "Patterns. Commas give several values"),
    ("and or not", "With ( ) to group, and quotes for phrases"),
)


class Guide(Sheet):
    weight = 1

    def __init__(self, view: View, title: str, topics: Topics) -> None:
        super().__init__(view)
        self.title, self._topics = title, topics

    def data(self) -> list[Topics]:
        return [self._topics]

    def lines(self, width: int) -> list[Line]:
        lines: list[Line] = []
        for heading, entries in self._topics.items():
            margin = max(len(keys) for keys, _ in entries) + 2
            lines += [[], [(heading, "strong")]]
            lines += [
                line for keys, text in entries for line in labelled(keys, text, width, margin, "accent")
            ]
        return lines[1:]


class HelpPage(Page):
    title = "Help"
    hints = (("esc", "back"), ("↑↓", "scroll"))

    def __init__(self, view: View, keys: Topics) -> None:
        asking: Topics = {"Questions": QUESTIONS}
        if blind := view.source.about.blind:
            asking["What this source cannot show"] = [("·", sentence) for sentence in blind]
        filters: Topics = {"Filters": FILTERS}
        self.whole = Guide(view, "Help", asking | keys | filters)
        first, second, *rest = keys.items()
        self.asking = Guide(view, "Help", asking | dict([first, second]) | filters)
        self.keys = Guide(view, "More keys", dict(rest))
        super().__init__(view, {"help": self.whole, "questions": self.asking, "keys": self.keys})

    def arrange(self) -> Part:
        return Beside(self.asking, self.keys) if self.view.wide else Stack(self.whole)
