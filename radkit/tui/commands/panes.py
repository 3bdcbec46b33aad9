"""The commands that move about in pages and panes, or change what they show."""

from collections.abc import Callable

from radkit.protocol.errors import RadkitError
from radkit.tui.commands import playhead
from radkit.tui.desk import Desk
from radkit.tui.drawing.layout import ENDLESS
from radkit.tui.pages.events import Events
from radkit.tui.pages.markers import Timelines
from radkit.tui.pages.why import DetailsPage, WhyPage
from radkit.tui.panes.listings import Feed, Listing
from radkit.tui.prompts import FilterPrompt


def open_for_row(page: Callable[..., WhyPage | DetailsPage], desk: Desk) -> None:
    desk.lay_over(page(desk.view, desk.chosen()))


def back(desk: Desk) -> None:
    if desk.maximised:
        desk.maximised = False
    elif desk.over:
        desk.over.pop()
    elif isinstance(desk.pane, Listing):
        desk.pane.set_filter("")


def move(desk: Desk, lines: int = 0, screens: int = 0) -> None:
    desk.pane.move(lines + screens * desk.pane.height)


def move_to_end(desk: Desk, direction: int) -> None:
    if isinstance(desk.pane, Feed):
        (playhead.to_end if direction > 0 else playhead.rewind)(desk)
    else:
        desk.pane.move(direction * ENDLESS**2)


def ask_filter(desk: Desk) -> None:
    listings = (pane for pane in (desk.pane, *desk.page.panes.values()) if isinstance(pane, Listing))
    if (pane := next(listings, None)) is None:
        raise RadkitError("There are no rows to filter here.")
    desk.page.focus, desk.prompt = pane, FilterPrompt(pane)


def next_level(desk: Desk) -> None:
    feeds = (pane for pane in desk.page.panes.values() if isinstance(pane, Events))
    if (events := next(feeds, None)) is None:
        raise RadkitError("There is no list of events here. 7 has one.")
    events.next_level()


def next_node(desk: Desk) -> None:
    view = desk.view
    choices = ["", *view.nodes]
    if len(choices) < 3:
        raise RadkitError("There is only one node. Name several sources to see them on one timeline.")
    view.only = choices[(choices.index(view.only) + 1) % len(choices)]


def zoom(desk: Desk, closer: bool) -> None:
    if not isinstance(timelines := desk.page.panes.get("markers"), Timelines):
        raise RadkitError("There is no timeline here. 3 has them.")
    timelines.zoom(closer)


def maximise(desk: Desk) -> None:
    desk.maximised = not desk.maximised
