"""The onion: one fetch on its way through the layers, and the hop at which its marker was dropped."""

from collections.abc import Hashable, Sequence
from typing import Any

import msgspec

from radkit.analysis import views
from radkit.analysis.checks.finding import Scene
from radkit.analysis.checks.markers import leak_finding
from radkit.analysis.custody import Custody, custody
from radkit.analysis.onion import Hop, hops
from radkit.trace.state import Fetch
from radkit.trace.words import amount, counted, duration, harmless
from radkit.tui import signs
from radkit.tui.drawing.grid import Column
from radkit.tui.drawing.layout import Beside, Part, Stack
from radkit.tui.drawing.text import Line, Words, fit, joined, labelled, spread, width_of
from radkit.tui.pages.markers import Fetches, doing
from radkit.tui.pages.page import Page
from radkit.tui.panes import Pane, Sheet, Table
from radkit.tui.view import Entry, View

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
_LAYER_OF_HOLDER = {"outbox": "Service", "reactor": "Wire", "teardown": "Wire", "worker": "Worker"}


def _chosen(fetches: Fetches) -> tuple[Scene, Fetch] | None:
    entry = fetches.selected()
    scene = fetches.view.scene_of(entry) if entry else None
    fetch = scene.node.fetch(entry.row.id) if entry and scene else None
    return (scene, fetch) if scene and fetch else None


class Route(Table):
    title = "Route"
    row_type = Hop
    weight = 0
    empty = "No fetch has started yet. Each one will pass through here, hop by hop."
    names_node = False

    def __init__(self, view: View, fetches: Fetches) -> None:
        super().__init__(view)
        self._fetches = fetches

    def question(self) -> object:
        return super().question(), self._fetches.cursor(), self._fetches.filter_text

    def rows(self, scene: Scene) -> Sequence[Hop]:
        chosen = _chosen(self._fetches)
        return hops(chosen[1]) if chosen and chosen[0] is scene else []

    def key(self, row: Hop) -> Hashable:
        return row.step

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


class Holders(Sheet):
    """The marker beside everything that could be holding it. For a leak, what was skipped and the cure."""

    title = "Who holds it"

    def __init__(self, view: View, fetches: Fetches) -> None:
        super().__init__(view)
        self._fetches = fetches

    def selected(self) -> Entry | None:
        return self._fetches.selected()

    def data(self) -> list[Any]:
        chosen = _chosen(self._fetches)
        return [msgspec.to_builtins(custody(chosen[0].node, chosen[1]))] if chosen else []

    def lines(self, width: int) -> list[Line]:
        chosen = _chosen(self._fetches)
        if chosen is None:
            return [[("No fetch is chosen.", "dim")]]
        scene, fetch = chosen
        row = views.fetch_row(scene.node, fetch, scene.now)
        lines = _side_by_side(custody(scene.node, fetch), width)
        if fetch.leak:
            finding = leak_finding(scene, fetch)
            lines += labelled("Skipped", finding.skipped, width, 8, "bad")
            return lines + labelled("Remedy", finding.remedy, width, 8, "good")
        timeout = "" if row.left_ns is None else f"times out in {duration(row.left_ns)}"
        rate = f"{amount(row.rate)}/s" if row.rate else ""
        facts = joined(
            [
                f"cause: {row.trigger}" * bool(row.trigger),
                duration(row.age_ns),
                signs.size(row.size),
                rate,
                timeout,
            ]
        )
        lines += labelled("So far", facts, width, 8)
        if fetch.ended_at is None:
            return lines + labelled("Now", doing(row), width, 8)
        return lines + labelled("Ended", joined([signs.state(row.state), row.reason]), width, 8)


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


class Layers(Sheet):
    """The layers as boxes within boxes, with the marker drawn where it is."""

    title = "Onion"

    def __init__(self, view: View, fetches: Fetches) -> None:
        super().__init__(view)
        self._fetches = fetches

    def selected(self) -> Entry | None:
        return self._fetches.selected()

    def data(self) -> list[Any]:
        chosen = _chosen(self._fetches)
        return [msgspec.to_builtins(chosen[1])] if chosen else []

    def lines(self, width: int) -> list[Line]:
        chosen = _chosen(self._fetches)
        fetch = chosen[1] if chosen else Fetch(0)
        row = views.fetch_row(chosen[0].node, fetch, chosen[0].now) if chosen else None
        active = fetch.started_at is not None and fetch.ended_at is None
        missing = next((hop.layer for hop in hops(fetch) if hop.state == "missing"), "") if active else ""
        holder = fetch.holder if active else ""

        def place(name: str, words: str) -> Line:
            return [(f"◉ {words}", "accent strong")] if holder == name else [(f"○ {words}", "dim")]

        def box(layer: str, inside: list[Line], depth: int) -> list[Line]:
            lit = "accent" if _LAYER_OF_HOLDER.get(holder) == layer else "faint"
            return _box(layer, inside, width - 4 * depth, "bad" if layer == missing else lit)

        marker = (
            [("● marker set", "bad strong" if missing else "good")] if active else [("○ no marker", "dim")]
        )
        state = box("FetcherState", [joined([marker, (f"{row.queued if row else 0} queued", "dim")])], 3)
        fetcher = box("FetcherService", [*state, [(counted(row.waiters if row else 0, "waiter"), "dim")]], 2)
        service = box("Service", [*fetcher, place("outbox", "outbox")], 1)
        dropped = [("✗ dropped here", "bad strong")] if missing == "Wire" else place("reactor", "in hand")
        wire = box("Wire", [*service, joined([dropped, place("teardown", "teardown")], ("   ", ""))], 0)
        between = spread(
            [("  ", ""), *place("channel", "Task ↓")], [*place("result", "↑ TaskResult"), ("  ", "")], width
        )
        at_work = doing(row) if row and holder == "worker" else ""
        return [*wire, between, *box("Worker", [joined([place("worker", "fetching"), at_work])], 0)]


def _box(title: str, inside: list[Line], width: int, style: str) -> list[Line]:
    top: Line = [("╭ ", style), (title, "dim" if style == "faint" else f"{style} strong"), (" ", style)]
    return [
        [*top, ("─" * (width - width_of(top) - 1) + "╮", style)],
        *([("│ ", style), *fit(line, width - 4), (" │", style)] for line in inside),
        [("╰" + "─" * (width - 2) + "╯", style)],
    ]


class OnionPage(Page):
    title = "Onion"
    about = "one fetch hop by hop: is its marker stuck, and where?"
    hints = ((", .", "hop"),)

    def make_panes(self) -> dict[str, Pane]:
        view = self.view
        self.fetches = fetches = Fetches(view)
        self.route, self.holders, self.layers = (
            Route(view, fetches),
            Holders(view, fetches),
            Layers(view, fetches),
        )
        return {"fetches": fetches, "route": self.route, "holders": self.holders, "onion": self.layers}

    def arrive(self, chosen: Entry) -> None:
        row = chosen.row
        if fetch := row.id if isinstance(row, views.FetchRow) else getattr(row, "fetch", 0):
            self.fetches.pinned = chosen.node, fetch

    def arrange(self, tall: bool) -> Part:
        if self.view.wide and tall:
            right = Stack(self.route, self.holders, breadth=2)
            return Stack(Beside(self.layers, right, weight=0), self.fetches)
        return Stack(self.route, self.holders, self.layers if tall else None, self.fetches)
