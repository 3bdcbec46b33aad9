"""Markers: each repository's over time, and the fetches, queue and callers behind them."""

from functools import partial
from itertools import groupby

from radkit.analysis.views.fetcher import FetchRow
from radkit.analysis.views.markers import Timeline, columns_of
from radkit.analysis.views.panes import FETCHES, QUEUE, TIMELINES, WAITERS
from radkit.analysis.views.rows import Entry
from radkit.trace.words import duration, harmless
from radkit.tui import signs
from radkit.tui.drawing.grid import Column
from radkit.tui.drawing.layout import Beside, Part, Stack
from radkit.tui.drawing.text import Line, Words, bar, joined, spread
from radkit.tui.pages.page import Page
from radkit.tui.panes.listings import Table
from radkit.tui.panes.pane import Pane
from radkit.tui.view import View

_SHORTEST_WINDOW_NS = 10_000
_ZOOM_FACTOR = 4


class Timelines(Table):
    title = "Markers"
    rows = TIMELINES
    empty = "No fetch has started yet."
    example = "holder=nobody or queued>0"
    _window_ns: int | None = None

    def zoom(self, closer: bool) -> None:
        """The window always ends at the playhead. Zoomed right out, it begins with the first fetch."""
        window_ns = self._span_ns()
        window_ns = (
            max(window_ns // _ZOOM_FACTOR, _SHORTEST_WINDOW_NS) if closer else window_ns * _ZOOM_FACTOR
        )
        self._window_ns = window_ns if window_ns < self._whole_ns() else None

    def _whole_ns(self) -> int:
        now = self.view.shown.now
        starts = (entry.row.holds[0].start for entry in self.entries() if entry.row.holds)
        return max(now - min(starts, default=now), _SHORTEST_WINDOW_NS)

    def heading(self) -> tuple[Line, Line]:
        title, note = super().heading()
        held = {holder for entry in self.entries()[:20] for holder in self._columns(entry.row, 40)}
        shown = [word for word in signs.HOLDERS if word in held]
        keys = [[signs.HOLDERS[word], (f" {word}", "dim")] for word in shown]
        return title, joined([*keys, note], ("  ", ""))

    def columns(self) -> list[Column]:
        def scale(width: int) -> Line:
            return spread([(f"├ {duration(self._span_ns())} ago", "dim")], [("now ┤", "dim")], width)

        return [
            Column("repository", lambda e: self.view.repo(e.row.rid)),
            Column(
                "held by", lambda e: signs.holder(harmless(e.row.holder)) if e.row.holder else ("free", "dim")
            ),
            Column("", lambda e: partial(self._strip, e.row), grows=20, scale=scale),
            Column("queued", lambda e: signs.number(e.row.queued), right=True),
            Column("waiters", lambda e: signs.number(e.row.waiters), right=True),
        ]

    def _span_ns(self) -> int:
        return self._window_ns or self._whole_ns()

    def _columns(self, timeline: Timeline, count: int) -> list[str]:
        now = self.view.shown.now
        return columns_of(timeline.holds, now - self._span_ns(), now, count)

    def _strip(self, timeline: Timeline, width: int) -> Line:
        runs = groupby(signs.HOLDERS.get(holder, ("┄", "faint")) for holder in self._columns(timeline, width))
        return [(sign * len(list(run)), style) for (sign, style), run in runs]


class Fetches(Table):
    title = "Fetches"
    rows = FETCHES
    weight = 2
    empty = "No fetch has started yet."
    example = "state!=success and age>5s"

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
            Column(
                "rate",
                lambda e: signs.rate(e.row.rate if e.row.state != "leaked" else 0),
                right=True,
                spare=5,
            ),
            Column("timeout in", lambda e: signs.lapse(e.row.left_ns), right=True, spare=3),
            Column("doing", lambda e: doing(view, e.row, brief=not view.wide), grows=30 if view.wide else 20),
        ]


def doing(view: View, fetch: FetchRow, brief: bool = False) -> Words:
    """Where a fetch is and how far it has got, or why it failed."""
    if not fetch.holder:
        return view.shown.names.shorten(fetch.reason), "" if fetch.state != "success" else "dim"
    if fetch.holder != "worker":
        return [("held by ", "dim"), signs.holder(fetch.holder)]
    line: Line = [(f"{fetch.stage or 'started'} ", "good")]
    if brief:  # It also has to stand in for the columns that a narrow screen drops.
        share = f"{fetch.objects / fetch.total:.0%} " if fetch.total else ""
        return [*line, (share + signs.size(fetch.size), "")]
    if fetch.total:
        line += [*bar(fetch.objects / fetch.total, 8, "good"), (f" {fetch.objects:,}/{fetch.total:,}", "")]
    return [*line, (f" {fetch.worker}", "dim")]


class Queue(Table):
    title = "Queue"
    rows = QUEUE
    empty = "No fetch is queued."
    example = "age>5s"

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
    rows = WAITERS
    example = "state=stranded"

    def empty_words(self) -> str:
        return (
            "The reference node does not say who waits." if self.view.from_outside else "Nobody has waited."
        )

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

    def __init__(self, view: View) -> None:
        self.timelines, self.fetches = Timelines(view), Fetches(view)
        self.queue, self.waiters = Queue(view), Waiters(view)
        panes: dict[str, Pane] = {
            "markers": self.timelines,
            "fetches": self.fetches,
            "queue": self.queue,
            "waiters": self.waiters,
        }
        super().__init__(view, panes)

    def arrange(self) -> Part:
        if self.view.wide:
            return Stack(self.timelines, self.fetches, Beside(self.queue, self.waiters))
        return Stack(self.timelines, self.fetches, self.queue, self.waiters)
