"""Markers: each repository's over time, and the fetches, queue and callers behind them."""

from collections.abc import Callable, Hashable
from itertools import groupby
from typing import Any

from radkit.analysis import views
from radkit.analysis.checks.finding import Scene
from radkit.analysis.timelines import Timeline, columns_of, timelines
from radkit.analysis.views import FetchRow, QueueRow, WaiterRow
from radkit.trace.words import amount, duration, harmless
from radkit.tui import signs
from radkit.tui.drawing.grid import Column
from radkit.tui.drawing.layout import Beside, Part, Stack
from radkit.tui.drawing.text import Line, Words, bar, joined, spread
from radkit.tui.pages.page import Page
from radkit.tui.panes import Pane, Table
from radkit.tui.view import Entry, View

_SHORTEST_WINDOW_NS = 10_000
_ZOOM_FACTOR = 4
_ACTIVE = ("leaked", "slow", "unknown", "running")


class Timelines(Table):
    title = "Markers"
    row_type = Timeline
    empty = "No fetch has started yet."
    example = "holder=nobody or queued>0"
    _window_ns: int | None = None

    def rows(self, scene: Scene) -> list[Timeline]:
        return timelines(scene.node, scene.now)

    def key(self, row: Timeline) -> Hashable:
        return row.rid

    def rank(self, row: Timeline) -> Any:
        return row.holder != "nobody", not row.holder

    def zoom(self, closer: bool) -> None:
        """The window always ends at the playhead. Zoomed right out, it begins with the first fetch."""
        window_ns = self._window_ns or self._whole_ns()
        window_ns = (
            max(window_ns // _ZOOM_FACTOR, _SHORTEST_WINDOW_NS) if closer else window_ns * _ZOOM_FACTOR
        )
        self._window_ns = window_ns if window_ns < self._whole_ns() else None

    def _whole_ns(self) -> int:
        now = self.view.moment.now
        starts = (entry.row.holds[0].start for entry in self.entries() if entry.row.holds)
        return max(now - min(starts, default=now), _SHORTEST_WINDOW_NS)

    def heading(self) -> tuple[Line, Line]:
        title, note = super().heading()
        held = {hold.holder for entry in self.entries() for hold in entry.row.holds}
        shown = [word for word in signs.HOLDERS if word in held and word != "reactor"]
        keys = [[signs.HOLDERS[word], (f" {word}", "dim")] for word in shown]
        return title, joined([*(keys if self.view.wide else keys[-5:]), note], ("  ", ""))

    def columns(self) -> list[Column]:
        window_ns = self._window_ns or self._whole_ns()

        def scale(width: int) -> Line:
            return spread([(f"├ {duration(window_ns)} ago", "dim")], [("now ┤", "dim")], width)

        return [
            Column("repository", lambda e: self.view.repo(e.row.rid), limit=24),
            Column(
                "held by", lambda e: signs.holder(harmless(e.row.holder)) if e.row.holder else ("free", "dim")
            ),
            Column("", lambda e: self._strip(e.row, window_ns), grows=20, scale=scale),
            Column("queued", lambda e: signs.number(e.row.queued), right=True),
            Column("waiters", lambda e: signs.number(e.row.waiters), right=True),
        ]

    def _strip(self, timeline: Timeline, window_ns: int) -> Callable[[int], Line]:
        def draw(width: int) -> Line:
            now, line = self.view.moment.now, []
            for holder, run in groupby(columns_of(timeline.holds, now - window_ns, now, width)):
                sign, style = signs.HOLDERS.get(holder, ("┄", "faint"))
                line.append((sign * len(list(run)), style))
            return line

        return draw


class Fetches(Table):
    title = "Fetches"
    row_type = FetchRow
    weight = 2
    empty = "No fetch has started yet."
    example = "state!=success and age>5s"

    def rows(self, scene: Scene) -> list[FetchRow]:
        return views.fetches(scene.node, scene.now)

    def rank(self, row: FetchRow) -> Any:
        return _ACTIVE.index(row.state) if row.state in _ACTIVE else len(_ACTIVE)

    def columns(self) -> list[Column]:
        view = self.view
        return [
            Column("#", lambda e: (str(e.row.id), "dim"), right=True),
            Column("repository", lambda e: view.repo(e.row.rid, brief=True)),
            Column("from", lambda e: view.peer(e.row.peer, brief=True)),
            Column("cause", lambda e: (e.row.trigger, "dim"), spare=1),
            Column("state", lambda e: signs.state(e.row.state)),
            Column("age", lambda e: duration(e.row.age_ns), right=True),
            Column("received", lambda e: signs.size(e.row.size), right=True, spare=4),
            Column("rate", lambda e: f"{amount(e.row.rate)}/s" if e.row.rate else "", right=True, spare=5),
            Column("timeout in", lambda e: signs.lapse(e.row.left_ns), right=True, spare=3),
            Column("doing", lambda e: doing(e.row), grows=18),
        ]


def doing(fetch: FetchRow) -> Words:
    """Where a fetch is and how far it has got, or why it failed."""
    if fetch.state not in _ACTIVE:
        return fetch.reason, "" if fetch.state != "success" else "dim"
    if fetch.holder != "worker":
        return [("held by ", "dim"), signs.holder(fetch.holder)]
    line: Line = [(f"{fetch.stage or 'started'} ", "good")]
    if fetch.total:
        line += [*bar(fetch.objects / fetch.total, 8, "good"), (f" {fetch.objects:,}/{fetch.total:,}", "")]
    return [*line, (f" {fetch.worker}", "dim")]


class Queue(Table):
    title = "Queue"
    row_type = QueueRow
    empty = "No fetch is queued."
    example = "age>5s"

    def rows(self, scene: Scene) -> list[QueueRow]:
        return views.queue(scene.node, scene.now)

    def columns(self) -> list[Column]:
        view = self.view
        return [
            Column("#", lambda e: (str(e.row.id), "dim"), right=True),
            Column("repository", lambda e: view.repo(e.row.rid, brief=True)),
            Column("from", lambda e: view.peer(e.row.peer)[0]),
            Column("for", lambda e: duration(e.row.age_ns), right=True),
            Column("waits for", self._obstacle, grows=24),
        ]

    def _obstacle(self, entry: Entry) -> Line:
        row = entry.row
        if not row.behind:
            return [("nothing: it could start", "warn")]
        leaked = [(", leaked", "bad strong")] if row.behind_leaked else []
        ahead = self.view.repo(row.behind_rid)[0]
        return [(f"#{row.behind} of ", ""), ahead, *leaked, (f" ({row.reason})", "dim")]


class Waiters(Table):
    title = "Waiters"
    row_type = WaiterRow
    example = "state=stranded"

    def empty_words(self) -> str:
        return (
            "The reference node does not say who waits." if self.view.from_outside else "Nobody has waited."
        )

    def rows(self, scene: Scene) -> list[WaiterRow]:
        return views.waiters(scene.node, scene.now)

    def rank(self, row: WaiterRow) -> Any:
        return row.state != "stranded", row.state != "waiting"

    def columns(self) -> list[Column]:
        view = self.view
        return [
            Column("caller", lambda e: (str(e.row.id), "dim"), right=True),
            Column("fetch", lambda e: (f"#{e.row.fetch}", "dim"), right=True),
            Column("repository", lambda e: view.repo(e.row.rid, brief=True)),
            Column("from", lambda e: view.peer(e.row.peer)[0]),
            Column("for", lambda e: duration(e.row.age_ns), right=True),
            Column("state", lambda e: signs.state(e.row.state), grows=12),
        ]


class MarkersPage(Page):
    title = "Markers"
    about = "each fetch, why it failed, the queue, and who waits"
    hints = ((", .", "hop"), ("z Z", "zoom"))

    def make_panes(self) -> dict[str, Pane]:
        view: View = self.view
        self.timelines, self.fetches = Timelines(view), Fetches(view)
        self.queue, self.waiters = Queue(view), Waiters(view)
        return {
            "markers": self.timelines,
            "fetches": self.fetches,
            "queue": self.queue,
            "waiters": self.waiters,
        }

    def arrange(self, tall: bool) -> Part:
        if self.view.wide:
            return Stack(self.timelines, self.fetches, Beside(self.queue, self.waiters))
        return Stack(self.timelines, self.fetches, self.queue, self.waiters)
