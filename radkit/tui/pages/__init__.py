"""The pages, a module each. A page says which panes it has, and how they share the screen."""

from radkit.tui.pages.events import EventsPage
from radkit.tui.pages.markers import MarkersPage
from radkit.tui.pages.onion import OnionPage
from radkit.tui.pages.overview import OverviewPage
from radkit.tui.pages.peers import PeersPage
from radkit.tui.pages.reactor import ReactorPage
from radkit.tui.pages.workers import WorkersPage

PAGES = (
    OverviewPage,
    ReactorPage,
    MarkersPage,
    OnionPage,
    PeersPage,
    WorkersPage,
    EventsPage,
)
"""In the order of their keys, from 1."""
