"""The whole screen, drawn from the desk, and what the mouse does on it.

It is drawn again from the top after each key. Only the rows in sight are ever formatted, so that costs the
same whatever the size of the trace.
"""

from itertools import accumulate

from radkit.tui import bars
from radkit.tui.desk import Desk
from radkit.tui.drawing.layout import Layout, Place
from radkit.tui.drawing.text import Line, filled, indented, width_of, wrap
from radkit.tui.panes.pane import Pane
from radkit.tui.view import TALL, WIDE

SMALLEST = (40, 10)
_TABS_LINE = 1


class Screen:
    """One drawing. It remembers where it put the tabs, the panes and the time bar, for the mouse."""

    def __init__(self, desk: Desk, width: int, height: int) -> None:
        self._desk, self._width, self._height = desk, width, height
        self._tab_ends: list[int] = []
        self._places: list[Place] = []
        self._track = range(0)
        self._page_top = self._foot_top = 0
        desk.size, desk.view.wide, desk.view.tall = (width, height), width >= WIDE, height >= TALL
        if width < SMALLEST[0] or height < SMALLEST[1]:
            lines = wrap("The inspector needs {} columns and {} lines.".format(*SMALLEST), max(width, 2))
        else:
            top, foot = self._top(), self._foot()
            self._page_top, self._foot_top = len(top), height - len(foot)
            # A tall foot covers the page, which would only jump about if it were squeezed.
            lines = [*top, *self._page(height - len(top) - 2)][: self._foot_top] + foot
        desk.in_sight = [place.tile for place in self._places]
        self.lines = filled(lines, width, height)

    def click(self, x: int, y: int) -> None:
        desk = self._desk
        if desk.prompt:
            return
        if y == _TABS_LINE and (tabs := [index for index, end in enumerate(self._tab_ends) if x < end]):
            desk.turn_to(desk.pages[tabs[0]].title)
        elif y == self._foot_top and x in self._track:
            desk.view.playhead.seek_share((x - self._track.start) / max(len(self._track) - 1, 1))
        elif place := self._focus_at(x, y):
            desk.pane.click(y - self._page_top - place.top - 1)

    def scroll(self, x: int, y: int, lines: int) -> None:
        if not self._desk.prompt and self._focus_at(x, y):
            self._desk.pane.move(lines)

    def _focus_at(self, x: int, y: int) -> Place | None:
        for place in self._places if y < self._foot_top else ():
            if place.contains(x, y - self._page_top) and isinstance(place.tile, Pane):
                self._desk.page.focus = place.tile
                return place
        return None

    def _top(self) -> list[Line]:
        desk, width = self._desk, self._width
        tabs = bars.tabs([page.title for page in desk.pages], desk.pages.index(desk.tab), width)
        self._tab_ends = list(accumulate(map(width_of, tabs)))
        row = [span for tab in tabs for span in tab]
        if desk.view.wide and desk.over:
            row.append((f" ▸ {desk.page.title}", "strong"))
        elif desk.view.wide:
            row.append((f"   {desk.tab.about.capitalize()}", "dim"))
        lines = [bars.header(desk.view, desk.title, width), row]
        if status := desk.problem or desk.view.source.status:
            lines += indented(wrap((status, "warn"), width - 4)[:2], " ▲ ", "warn")
        if desk.narration and (told := desk.narration()):
            lines += indented(wrap((told, "strong"), width - 3)[:2], " ▌", "good")
        return lines

    def _page(self, height: int) -> list[Line]:
        desk, page = self._desk, self._desk.page
        whole = page.arrange()
        layout = Layout(page.focus if desk.maximised else whole, self._width, height, boxed=desk.view.tall)
        self._places = layout.places
        shown = [place.tile for place in layout.places]
        if page.focus not in shown:
            page.focus = next((pane for pane in page.panes.values() if pane in shown), page.focus)
        return layout.draw(page.focus)

    def _foot(self) -> list[Line]:
        desk, width = self._desk, self._width
        if desk.prompt:
            return [bars.band(line, width) for line in desk.prompt.draw(width, self._height - 4)]
        time_bar, self._track = bars.time_bar(desk.view, width)
        if desk.message:
            lines = indented(wrap(desk.message, width - 2)[:3], " ")
            return [time_bar, *(bars.band(line, width) for line in lines)]
        return [time_bar, bars.key_bar(desk.view, desk.page.hints, bool(desk.over), width)]
