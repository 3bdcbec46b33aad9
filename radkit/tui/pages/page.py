"""What every page is."""

from abc import ABC, abstractmethod

from radkit.analysis.views.rows import Entry
from radkit.tui.drawing.layout import Part
from radkit.tui.panes.pane import Pane
from radkit.tui.view import View


class Page(ABC):
    title = ""
    about = ""
    """What it answers, in one line."""
    hints: tuple[tuple[str, str], ...] = ()
    """Keys that matter here more than elsewhere, with a word for each."""

    def __init__(self, view: View, panes: dict[str, Pane]) -> None:
        self.view = view
        self.panes = panes
        """By the name that `--json` knows them by, in the order in which Tab visits them."""
        self.focus = next(iter(panes.values()))

    @abstractmethod
    def arrange(self) -> Part: ...

    def arrive(self, chosen: Entry) -> None:  # noqa: B027 - Most pages have no use for it.
        """The user has chosen this row on another page, or has stepped to this event."""
