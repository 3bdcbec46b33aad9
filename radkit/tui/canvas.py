"""A Textual app that shows lines of text and nothing else.

There is one widget, not one for each pane: Textual lays widgets out over several frames, whereas this paints
the answer to a key in the first, and repaints only the lines that differ.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, TypeVar

from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.filter import LineFilter
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from radkit.protocol.errors import RadkitError
from radkit.tui.drawing.look import Look
from radkit.tui.drawing.render import segments_of
from radkit.tui.drawing.text import Line

Result = TypeVar("Result")


class Canvas(Widget):
    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[Line] = []
        self._look = Look()

    def show(self, lines: list[Line], look: Look) -> None:
        before, self.lines = self.lines, lines
        if look != self._look or len(before) != len(lines):
            self._look = look
            self.refresh()
        elif changed := [y for y, line in enumerate(lines) if line != before[y]]:
            self.refresh(*(Region(0, y, self.size.width, 1) for y in changed))

    def render_line(self, y: int) -> Strip:
        line = self.lines[y] if y < len(self.lines) else []
        return Strip(segments_of(line, self._look)).adjust_cell_length(self.size.width, self._look.style(""))


class CanvasApp(App[Result]):
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", priority=True)]
    CSS = "Canvas { width: 100%; height: 100%; } Screen { overflow: hidden; }"

    def __init__(self) -> None:
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"  # It adds no colour of its own.
        self.canvas = Canvas()

    @abstractmethod
    def draw(self, width: int, height: int) -> tuple[list[Line], Look]: ...

    @abstractmethod
    def press(self, key: str) -> None: ...

    def run_or_raise(self) -> Result | None:
        """After a crash Textual's `run` prints the traceback, and then returns as if all were well."""
        result = self.run()
        if self.return_code:
            raise RadkitError("the inspector crashed")
        return result

    def compose(self) -> ComposeResult:
        yield self.canvas

    def get_line_filters(self) -> Sequence[LineFilter]:
        return ()  # The look has seen to `NO_COLOR`.

    def repaint(self) -> None:
        self.canvas.show(*self.draw(*self.size))

    def on_mount(self) -> None:
        self.repaint()

    def on_resize(self, event: events.Resize) -> None:
        self.canvas.show(*self.draw(*event.size))

    async def on_event(self, event: events.Event) -> None:
        """Take keys as they come, without the round trip through the screen and its bindings."""
        if isinstance(event, events.Key) and event.key not in ("ctrl+c", "ctrl+q"):
            printable = event.is_printable and event.character != " "
            self.press(event.character if printable and event.character else event.key)
            self.repaint()
        else:
            await super().on_event(event)
