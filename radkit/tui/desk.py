"""The inspector's state, and the whole screen as a function of it.

Nothing here touches a terminal. A key changes the desk, and the desk is drawn again from the top; only the
rows on screen are ever formatted, so that costs the same whatever the size of the trace.
"""

import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from radkit.analysis.history import History
from radkit.analysis.sources import Target, open_source
from radkit.protocol.errors import InvalidValueError, RadkitError
from radkit.tui import bars
from radkit.tui.drawing.layout import Layout, Place
from radkit.tui.drawing.look import Look
from radkit.tui.drawing.text import Line, Span, fit, width_of, wrap
from radkit.tui.listings import Feed, Table
from radkit.tui.pages import PAGES
from radkit.tui.pages.page import Page
from radkit.tui.panes import Pane
from radkit.tui.prompts import Prompt, trouble
from radkit.tui.view import TALL, WIDE, Entry, View

SMALLEST = (40, 10)
FIRST_READ_SECONDS = 0.5
FIRST_WATCH_SECONDS = 3.0
"""A marker of the reference has to be watched for a while, and the first screen is to have the verdict."""
PULL_SECONDS = 0.005

_HINTS = (("w", "why"), ("space", "pause"), ("/", "filter"), (":", "commands"), ("←→", "step"))
_MORE_HINTS = (
    ("p", "play"),
    ("r", "rewind"),
    ("g", "go to"),
    ("f", "full screen"),
    ("y", "copy"),
    ("s", "save"),
)


class Desk:
    def __init__(self, history: History, homes: dict[str, Path] | None = None) -> None:
        self.view = View(history)
        self.homes = homes or {}
        """The homes of the radkit nodes that can be given commands, by node."""
        self.title = history.source.about.title
        self.narration: Callable[[], str] | None = None
        self.look = Look()
        self.pages: list[Page] = [page(self.view) for page in PAGES]
        self.tab = self.pages[0]
        self.over: list[Page] = []
        """Pages that lie over the tab until they are closed, such as help."""
        self.prompt: Prompt | None = None
        self.maximised = False
        self.message: Span | None = None
        self.mail: deque[Span] = deque()
        """Messages from other threads."""
        self.clipboard: str | None = None
        """Text that the terminal is still to be given."""
        self.finished = False
        self.size = (80, 24)
        self._problem = ""
        self._behind = False
        self._places: list[Place] = []
        self._tab_ends: list[int] = []
        self._track = range(0)
        self._page_top = 0

    @classmethod
    def open(
        cls, *targets: Target, follow: bool = False, home: Path | None = None, log: Path | None = None
    ) -> Self:
        with ExitStack() as opened:
            each: list[tuple[Target, ...]] = [(target,) for target in targets] or [()]
            sources = [
                opened.enter_context(open_source(*one, follow=follow, home=home, log=log)) for one in each
            ]
            history = History(open_source(*sources))
            _read_ahead(history)
            opened.pop_all()
        running = (source for source in sources if source.about.kind == "node" and source.about.home)
        return cls(history, {source.header.node: Path(source.about.home) for source in running})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.view.capture.close()

    # Pages and panes.

    @property
    def page(self) -> Page:
        return self.over[-1] if self.over else self.tab

    @property
    def pane(self) -> Pane:
        return self.page.focus

    def chosen(self) -> Entry:
        """The row under the cursor."""
        if (entry := self.pane.selected()) is None:
            raise RadkitError("Choose a row first. Tab goes to the next pane.")
        return entry

    def turn_to(self, title: str) -> None:
        page = next((page for page in self.pages if page.title.lower() == title.lower()), None)
        if page is None:
            raise InvalidValueError(f"there is no page called {title!r}")
        pane = self.pane
        if isinstance(pane, Table) and pane.pinned is not None and (chosen := pane.selected()):
            page.arrive(chosen)
        self.tab, self.over, self.maximised = page, [], False

    def named_pane(self, name: str) -> Pane:
        panes = {name: pane for page in reversed(self.pages) for name, pane in page.panes.items()}
        if name not in panes:
            raise InvalidValueError(
                f"there is no pane called {name!r}; there are: {', '.join(sorted(panes))}"
            )
        return panes[name]

    def next_pane(self, direction: int) -> None:
        layout = Layout(self.page.arrange(), *self.size, boxed=False)
        shown = [place.tile for place in layout.places]
        panes = [pane for pane in self.page.panes.values() if pane in shown or pane is self.pane]
        self.page.focus = panes[(panes.index(self.pane) + direction) % len(panes)]

    def say(self, text: str, style: str = "") -> None:
        self.message = text, style

    # Time.

    def take_in(self, seconds: float) -> bool:
        """Let `seconds` pass: capture, play and search on. Returns whether there may be news to draw."""
        playhead, source = self.view.playhead, self.view.source
        before = source.status, source.caught_up, self._problem
        count, began = 0, time.monotonic()
        try:
            count = playhead.pull(PULL_SECONDS)
            self._problem = "" if count else self._problem
        except (RadkitError, OSError) as error:
            self._problem = trouble(error)
            self.view.renew()
        self._behind = bool(count) and time.monotonic() - began >= PULL_SECONDS
        playing = playhead.state == "playing"
        playhead.advance(seconds)
        if count or playing:
            self.view.renew()
        searching = [] if self._behind else self._searching()  # A search can wait; the node's ring cannot.
        for feed in searching:
            feed.search()
        if mail := bool(self.mail):
            self.message = self.mail.popleft()
        changed = before != (source.status, source.caught_up, self._problem)
        return bool(count or playing or searching or mail or changed)

    @property
    def in_a_hurry(self) -> bool:
        """Whether there is work in hand, as opposed to waiting for events."""
        source = self.view.source
        reading = not (source.caught_up or source.ended or self._problem)
        return reading or self._behind or bool(self._searching())

    def _searching(self) -> list[Feed]:
        return [place.tile for place in self._places if isinstance(place.tile, Feed) and place.tile.searching]

    # Drawing.

    def draw(self, width: int, height: int) -> list[Line]:
        self.size, self.view.wide, self.view.tall = (width, height), width >= WIDE, height >= TALL
        if width < SMALLEST[0] or height < SMALLEST[1]:
            self._places = []
            lines = wrap("The inspector needs {} columns and {} lines.".format(*SMALLEST), max(width, 2))
        else:
            top, foot = self._top(width), self._foot(width, height)
            self._page_top = len(top)
            # A list of choices covers the page, which would only jump about if it were squeezed.
            body = self._body(width, height - len(top) - 2)
            lines = [*top, *body][: height - len(foot)] + foot
        return [fit(line, width) for line in (*lines, *[[]] * height)][:height]

    def _top(self, width: int) -> list[Line]:
        tabs = bars.tabs([page.title for page in self.pages], self.pages.index(self.tab), width)
        self._tab_ends = [sum(map(width_of, tabs[: index + 1])) for index in range(len(tabs))]
        row = [span for tab in tabs for span in tab]
        trail = [(f" ▸ {page.title}", "strong") for page in self.over[-1:]]
        about = [(f"   {self.tab.about.capitalize()}", "dim")] if self.view.wide and not self.over else []
        lines = [bars.header(self.view, self.title, width), row + (trail if self.view.wide else []) + about]
        if status := self._problem or self.view.source.status:
            lines += [[(" ▲ ", "warn"), *line] for line in wrap((status, "warn"), width - 4)[:2]]
        if self.narration and (told := self.narration()):
            lines += [[(" ▌", "good"), *line] for line in wrap((told, "strong"), width - 3)[:2]]
        return lines

    def _body(self, width: int, height: int) -> list[Line]:
        part = self.page.arrange()
        layout = Layout(self.pane if self.maximised else part, width, height, boxed=self.view.tall)
        self._places = layout.places
        shown = [place.tile for place in self._places]
        if self.pane not in shown:
            self.page.focus = next((pane for pane in self.page.panes.values() if pane in shown), self.pane)
        return layout.draw(self.pane)

    def _foot(self, width: int, height: int) -> list[Line]:
        if self.prompt:
            self._track = range(0)
            return self.prompt.draw(width, height - 4)
        time_bar, self._track = bars.time_bar(self.view, width)
        if self.message:
            lines = wrap(self.message, width - 2)[:3]
            return [time_bar, *(bars.notice(line, width) for line in lines)]
        return [time_bar, bars.key_bar(self._hints(), width)]

    def _hints(self) -> list[tuple[str, str]]:
        running = self.view.source.about.live
        space = "pause" if self.view.playhead.state == "playing" or running else "play"
        if running and self.view.playhead.state == "paused":
            space = "go live"
        why, *rest = [(key, space if key == "space" else word) for key, word in _HINTS]
        nodes = [("n", "node")] if len(self.view.nodes) > 1 else []
        first = [*self.page.hints, why] if self.over else [why, *self.page.hints]
        return list(dict.fromkeys([*first, *rest, *nodes, *_MORE_HINTS, ("?", "help"), ("q", "quit")]))

    # The mouse.

    def click(self, x: int, y: int) -> None:
        if y == 1 and (pages := [p for p, end in zip(self.pages, self._tab_ends, strict=False) if x < end]):
            self.turn_to(pages[0].title)
        elif y == self.size[1] - 2 and x in self._track:
            self.view.playhead.seek_share((x - self._track.start) / max(len(self._track) - 1, 1))
        elif place := self._point_at(x, y):
            self.pane.click(y - self._page_top - place.top - 1)

    def scroll(self, x: int, y: int, lines: int) -> None:
        if self._point_at(x, y):
            self.pane.move(lines)

    def _point_at(self, x: int, y: int) -> Place | None:
        place = next((place for place in self._places if place.contains(x, y - self._page_top)), None)
        if place and isinstance(place.tile, Pane):
            self.page.focus = place.tile
        return place


def _read_ahead(history: History) -> None:
    """Whatever takes longer than this is read behind the first screen."""
    source = history.source
    deadline = time.monotonic() + (FIRST_WATCH_SECONDS if source.about.home else FIRST_READ_SECONDS)
    while not (source.caught_up or source.ended) and time.monotonic() < deadline:
        history.pull(wait=PULL_SECONDS)
