"""The inspector's state: its pages, which of them is in front, and any open prompt.

Commands change it, and `screen` draws it. Nothing here touches a terminal.
"""

import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from radkit.analysis.history import History
from radkit.analysis.sources import Target, open_source
from radkit.analysis.views.rows import Entry
from radkit.protocol.errors import InvalidValueError, RadkitError
from radkit.trace.words import complaint
from radkit.tui.drawing.layout import Layout, Tile
from radkit.tui.drawing.look import Look
from radkit.tui.drawing.text import Span
from radkit.tui.pages import PAGES
from radkit.tui.pages.page import Page
from radkit.tui.panes.listings import Feed, Table
from radkit.tui.panes.pane import Pane
from radkit.tui.prompts import Prompt
from radkit.tui.view import View

FIRST_READ_SECONDS = 0.5
FIRST_WATCH_SECONDS = 3.0
"""A marker of the reference has to be watched for a while, and the first screen is to have the verdict."""
PULL_SECONDS = 0.005


class Desk:
    def __init__(self, history: History) -> None:
        self.view = View(history)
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
        self.in_sight: list[Tile] = []
        """The panes of the latest screen. Only those search the history."""
        self.problem = ""
        """Why the source cannot be read just now."""
        self._behind = False

    @classmethod
    def open(
        cls, *targets: Target, follow: bool = False, home: Path | None = None, log: Path | None = None
    ) -> Self:
        with ExitStack() as opened:
            history = opened.enter_context(History(open_source(*targets, follow=follow, home=home, log=log)))
            _read_ahead(history)
            opened.pop_all()
        return cls(history)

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

    def lay_over(self, page: Page) -> None:
        self.over.append(page)
        self.maximised = False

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

    # Keeping up with the source.

    def take_in(self, seconds: float) -> bool:
        """Let `seconds` pass: capture, play and search on. Returns whether there may be news to draw."""
        playhead, source = self.view.playhead, self.view.source
        before = source.status, source.caught_up, self.problem
        count, began = 0, time.monotonic()
        try:
            count = playhead.pull(PULL_SECONDS)
            self.problem = "" if count else self.problem
        except (RadkitError, OSError) as error:
            self.problem = complaint(error)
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
        changed = before != (source.status, source.caught_up, self.problem)
        return bool(count or playing or searching or mail or changed)

    @property
    def in_a_hurry(self) -> bool:
        """Whether there is work in hand, as opposed to waiting for events."""
        source = self.view.source
        reading = source.is_behind and not self.problem
        return reading or self._behind or bool(self._searching())

    def _searching(self) -> list[Feed]:
        return [pane for pane in self.in_sight if isinstance(pane, Feed) and pane.searching]


def _read_ahead(history: History) -> None:
    """Whatever takes longer than this is read behind the first screen."""
    source = history.source
    deadline = time.monotonic() + (FIRST_WATCH_SECONDS if source.about.home else FIRST_READ_SECONDS)
    while source.is_behind and time.monotonic() < deadline:
        history.pull(wait=PULL_SECONDS)
