"""The onion: one fetch on its way through the layers, and the hop at which its marker was dropped."""

from radkit.analysis.checks import Scene
from radkit.analysis.checks.markers import leak_finding
from radkit.analysis.history.matches import Wanted
from radkit.analysis.views.fetcher import FetchRow
from radkit.analysis.views.onion import Custody, Hop, custody, hops
from radkit.analysis.views.rows import Entry, Rows
from radkit.trace.state import Fetch
from radkit.trace.words import duration, harmless
from radkit.tui import signs
from radkit.tui.drawing.grid import Column
from radkit.tui.drawing.layout import Beside, Part, Stack
from radkit.tui.drawing.text import Line, Words, fit, joined, labelled
from radkit.tui.pages.events import Events
from radkit.tui.pages.layers import draw_layers
from radkit.tui.pages.markers import Fetches, doing
from radkit.tui.pages.page import Page
from radkit.tui.panes.listings import Table
from radkit.tui.panes.pane import Companion, Pane
from radkit.tui.view import View

_LANES = {"FetcherState": 5, "Service": 16, "Wire": 23, "Worker": 29}
"""The column in which each layer's line runs, under its name."""
_LANE_NAMES = "FetcherState Service Wire Worker"
_HOPS = {
    "done": ("●", "good"),
    "current": ("◉", "accent strong"),
    "pending": ("○", "dim"),
    "skipped": ("○", "dim"),
    "unknown": ("?", "dim"),
    "missing": ("✗", "bad strong"),
}


def _fetch_of(view: View, entry: Entry) -> tuple[Scene, Fetch]:
    """What a row of `Fetches` was made from."""
    scene = next(scene for scene in view.scenes if scene.node.id == entry.node)
    fetches = (*scene.node.active.values(), *scene.node.ended.values())
    return scene, next(fetch for fetch in fetches if fetch.id == entry.row.id)


class Route(Table):
    title = "Route"
    weight = 0
    empty = "No fetch has started yet. Each one will pass through here, hop by hop."
    names_node = False

    def __init__(self, view: View, fetches: Fetches) -> None:
        super().__init__(view)
        self._fetches = fetches
        self.rows = Rows(Hop, self._hops, key=lambda hop: hop.step)

    def question(self) -> object:
        return super().question(), self._fetches.cursor(), self._fetches.filter_text

    def _hops(self, scene: Scene) -> list[Hop]:
        entry = self._fetches.selected()
        return hops(_fetch_of(self.view, entry)[1]) if entry and entry.node == scene.node.id else []

    def heading(self) -> tuple[Line, Line]:
        title, note = super().heading()
        if entry := self._fetches.selected():
            view, row = self.view, entry.row
            title = [
                (f"Fetch #{row.id} of ", ""),
                *view.repo(row.rid),
                (" from ", ""),
                *view.peer(row.peer, True),
            ]
            title += [(" on ", ""), view.peer(entry.node)[0]] if view.several else []
            note = [signs.state(row.state)]
        return title, note

    def columns(self) -> list[Column]:
        return [
            Column(_LANE_NAMES, self._lanes, spare=1),
            Column("hop", lambda e: (e.row.step, _HOPS[e.row.state][1].replace("good", "")), grows=32),
            Column("after", self._after, right=True),
        ]

    def _lanes(self, entry: Entry) -> Line:
        """The hop's sign in its layer's lane, with a line from the lane of the hop before."""
        route, hop = [other.row for other in self.entries()], entry.row
        index = route.index(hop)
        here, came_from = _LANES[hop.layer], _LANES[route[max(index - 1, 0)].layer]
        sign, style = _HOPS[hop.state]
        ink = style if hop.state in ("done", "current", "missing") else "faint"
        cells = [("│" if x in _LANES.values() else " ", "faint") for x in range(len(_LANE_NAMES))]
        for x in range(min(here, came_from) + 1, max(here, came_from)):
            cells[x] = ("─" if hop.state in ("done", "current") else "┄", ink)
        cells[came_from] = ("╰" if came_from < here else "╯", ink)
        cells[here] = (sign, style)
        return cells

    def _after(self, entry: Entry) -> Words:
        hop, began = entry.row, self.entry(0).row.time
        if hop.state == "missing":
            return "MISSING", "bad badge"
        if hop.time is None or began is None:
            return {"unknown": "unseen", "skipped": "skipped"}.get(hop.state, ""), "dim"
        return duration(hop.time - began), "dim"


class Holders(Companion):
    """The marker beside everything that could be holding it. For a leak, what was skipped and the cure."""

    title = "Who holds it"
    empty = "No fetch is chosen."

    def data_of(self, entry: Entry) -> list[Custody]:
        scene, fetch = _fetch_of(self.view, entry)
        return [custody(scene.node, fetch)]

    def lines_of(self, entry: Entry, width: int) -> list[Line]:
        (scene, fetch), row = _fetch_of(self.view, entry), entry.row
        lines = _side_by_side(custody(scene.node, fetch), width) + [[]] * self.view.tall
        if fetch.leak:
            finding = leak_finding(scene, fetch)
            lines += labelled("Remedy", finding.remedy, width, 8, "good")
            return lines + labelled("Skipped", finding.skipped, width, 8, "bad")
        cause = f"cause: {row.trigger}" if row.trigger else ""
        timeout = "" if row.left_ns is None else f"times out in {duration(row.left_ns)}"
        facts = joined([cause, duration(row.age_ns), signs.size(row.size), signs.rate(row.rate), timeout])
        lines += labelled("Facts", facts, width, 8)
        if fetch.ended_at is None:
            return lines + labelled("Now", doing(self.view, row), width, 8)
        return lines + labelled("Ended", joined([signs.state(row.state), doing(self.view, row)]), width, 8)


def _side_by_side(held: Custody, width: int) -> list[Line]:
    fields = {name: harmless(getattr(held, name)) for name in held.__struct_fields__}
    styles = {"marker": signs.holder(held.marker)[1]}
    gap = max((width - sum(max(len(name), len(text)) for name, text in fields.items())) // len(fields), 1)
    names: Line = []
    values: Line = []
    for name, text in fields.items():
        share = max(len(name), len(text)) + min(gap, 6)
        names += fit([(name, "dim")], share)
        values += fit([(text, styles.get(name, "dim" if text == "none" else ""))], share)
    return [names, values]


class Layers(Companion):
    title = "Onion"

    def data_of(self, entry: Entry) -> list[Fetch]:
        return [_fetch_of(self.view, entry)[1]]

    def lines_of(self, entry: Entry, width: int) -> list[Line]:
        return draw_layers(entry.row if entry.row.holder else None, width)

    def lines(self, width: int) -> list[Line]:
        return super().lines(width) if self.selected() else draw_layers(None, width)


class Story(Events):
    """The events of the chosen fetch."""

    weight = 2

    def __init__(self, view: View, fetches: Fetches) -> None:
        super().__init__(view, "Its events", level="debug")
        self._fetches = fetches
        self._fetch: tuple[str, int] = ("", 0)

    def question(self) -> object:
        entry = self._fetches.selected()
        self._fetch = (entry.node, entry.row.id) if entry else ("", 0)
        return super().question(), self._fetch

    def wanted(self) -> Wanted:
        others, (node, fetch) = super().wanted(), self._fetch
        return lambda at, event: (
            event.fetch == fetch and event.node == node and (not others or others(at, event))
        )

    def select(self, index: int) -> None:
        self._fetches.pinned = self._fetch  # Going back in time must not change which fetch this is about.
        super().select(index)


class OnionPage(Page):
    title = "Onion"
    about = "one fetch hop by hop: is its marker stuck, and where?"
    hints = ((", .", "hop"),)

    def __init__(self, view: View) -> None:
        self.fetches = fetches = Fetches(view)
        self.route, self.holders = Route(view, fetches), Holders(view, fetches.selected)
        self.layers, self.story = Layers(view, fetches.selected), Story(view, fetches)
        panes: dict[str, Pane] = {
            "fetches": fetches,
            "route": self.route,
            "holders": self.holders,
            "story": self.story,
            "onion": self.layers,
        }
        super().__init__(view, panes)

    def arrive(self, chosen: Entry) -> None:
        row = chosen.row
        if fetch := row.id if isinstance(row, FetchRow) else getattr(row, "fetch", 0):
            self.fetches.pinned = chosen.node, fetch

    def arrange(self) -> Part:
        if self.view.wide and self.view.tall:
            right = Stack(self.route, self.holders, breadth=2)
            return Stack(Beside(self.layers, right, weight=0), self.fetches, self.story)
        return Stack(self.route, self.holders, self.fetches, self.story if self.view.tall else None)
