"""The first page: what is wrong, then how each repository stands, then the node's pulse."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from radkit.analysis.checks import Scene
from radkit.analysis.views.counts import pulse_of
from radkit.analysis.views.panes import FINDINGS
from radkit.analysis.views.rows import Entry
from radkit.analysis.views.standings import standing_rows
from radkit.analysis.views.threads import HISTORY_SECONDS, reactor_health
from radkit.trace.words import counted, harmless
from radkit.tui import signs
from radkit.tui.drawing.grid import Column
from radkit.tui.drawing.layout import Beside, Part, Stack
from radkit.tui.drawing.text import Line, fit, joined, labelled, sparkline, spread, styled, width_of, wrap
from radkit.tui.pages.events import Events
from radkit.tui.pages.markers import Timelines
from radkit.tui.pages.page import Page
from radkit.tui.panes.listings import Table
from radkit.tui.panes.pane import Pane, Sheet
from radkit.tui.panes.reports import Explained, finding_heading, finding_lines, verdict
from radkit.tui.view import View


class Findings(Table):
    """A line for each finding, and under the chosen one its remedy and evidence."""

    title = "Findings"
    weight = 0
    example = "severity=error"

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self.rows = replace(
            FINDINGS, of=lambda scene: [f for f in view.shown.findings if f.node == scene.node.id]
        )
        self._index_at_line: list[int] = []

    def columns(self) -> list[Column]:
        return []

    def nothing(self, width: int) -> list[Line]:
        return super().nothing(width) if self.filter_text else wrap(verdict(self.view)[1], width, 2)

    def wanted_height(self, width: int) -> int:
        return (
            len(self._opened(width)) + min(self.count() - 1, 5) if self.count() else len(self.nothing(width))
        )

    def draw(self, width: int, height: int, focused: bool) -> list[Line]:
        if not self.count():
            return self.nothing(width)
        cursor, opened = self.cursor(), self._opened(width)
        others = min(self.count() - 1, max(height - len(opened), min(2, height - 5), 0))
        first = max(min(cursor - others // 2, self.count() - 1 - others), 0)
        if len(opened) > height - others:
            opened = opened[: height - others]
            opened[-1] = spread(opened[-1], [("w: all of it", "accent")], width)
        if focused:
            heading = len(wrap(self._heading(cursor), width, 2))
            opened[:heading] = [styled(fit(line, width), "cursor") for line in opened[:heading]]
        lines: list[Line] = []
        self._index_at_line, self.height = [], others + 1
        for index in range(first, first + others + 1):
            item = opened if index == cursor else [self._heading(index)]
            lines += item
            self._index_at_line += [index] * len(item)
        return lines

    def click(self, line: int) -> None:
        if 0 <= line < len(self._index_at_line) and self._index_at_line[line] < self.count():
            self.select(self._index_at_line[line])

    def _heading(self, index: int) -> Line:
        return finding_heading(self.view, self.entry(index).row)

    def _opened(self, width: int) -> list[Line]:
        return finding_lines(self.view, self.entry(self.cursor()).row, width, brief=not self.view.tall)


class Repositories(Table):
    title = "Repositories"
    empty = "This node has not heard of any repository."
    example = "up_to_date=false"

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self.rows = standing_rows()

    def columns(self) -> list[Column]:
        return [
            Column("repository", lambda e: self.view.repo(e.row.rid)),
            Column("state", lambda e: signs.state(e.row.cause)),
            Column("because", lambda e: (e.row.summary, "dim" if e.row.up_to_date else ""), grows=44),
            Column("fetched", lambda e: (self._ago(e.row.fetched_at), "dim"), right=True, spare=1),
        ]

    def _ago(self, time: int | None) -> str:
        return "" if time is None else f"{signs.lapse(self.view.shown.now - time)} ago"


class Pulse(Sheet):
    """A line for each node."""

    title = "Pulse"

    def data(self) -> Iterator[Any]:
        return (Entry(scene.node.id, pulse_of(scene.node)).data() for scene in self.view.scenes)

    def lines(self, width: int) -> list[Line]:
        scenes = self.view.scenes
        names = [self.view.peer(scene.node.id, brief=True) for scene in scenes]
        margin = max(map(width_of, names), default=0) + 2 if self.view.several else 0
        lines = [fit(n, margin) + self._line(s, width - margin) for n, s in zip(names, scenes, strict=True)]
        return lines or [[("No node has been heard from.", "dim")]]

    def _line(self, scene: Scene, width: int) -> Line:
        node, pulse = scene.node, pulse_of(scene.node)
        if not node.running:
            return [signs.state("stopped")]
        counts = joined(
            [
                counted(pulse.peers, "peer"),
                (f"{pulse.active} active", "" if pulse.active else "dim"),
                (f"{pulse.queued} queued", "" if pulse.queued else "dim"),
                (f"{pulse.waiters} waiting" if pulse.waiters else "", ""),
            ]
        )
        health = reactor_health(scene)
        if health.state == "unknown":
            return counts
        words = [(" reactor ", "dim"), *fit([signs.state(health.state)], 10)]
        room = min(width - 46 - width_of(words), HISTORY_SECONDS)
        turns = [second.turns for second in health.seconds[-room:]] if room > 4 else []
        return spread(counts, sparkline(turns) + words, width)


class BlindSpots(Sheet):
    title = "What this source cannot show"

    def data(self) -> Sequence[str]:
        return self.view.source.about.blind

    def lines(self, width: int) -> list[Line]:
        return [line for text in self.data() for line in labelled("·", (harmless(text), "dim"), width, 2)]


class OverviewPage(Page):
    title = "Overview"
    about = "what is wrong, and why each repository is behind"
    hints = (("tab", "pane"),)

    def __init__(self, view: View) -> None:
        self.findings, self.repositories = Findings(view), Repositories(view)
        self.explained = Explained(view, self.repositories.selected)
        self.pulse, self.blind = Pulse(view), BlindSpots(view)
        self.timelines = Timelines(view)
        self.lately = Events(view, "Lately", level="info")
        panes: dict[str, Pane] = {
            "findings": self.findings,
            "repositories": self.repositories,
            "explanation": self.explained,
            "markers": self.timelines,
            "pulse": self.pulse,
            "lately": self.lately,
            "blind-spots": self.blind,
        }
        super().__init__(view, panes)

    def arrange(self) -> Part:
        if self.focus is self.findings and not self.findings.count() and not self.findings.filter_text:
            self.focus = self.repositories
        self.blind.weight = 0 if self.view.tall else 1
        blind = self.blind if self.blind.data() else None
        timelines = self.timelines if self.view.tall and self.timelines.count() else None
        if self.view.wide:
            middle = Beside(Stack(self.repositories, breadth=4), Stack(self.explained, breadth=3), weight=2)
            return Stack(self.findings, middle, timelines, self.pulse, self.lately, blind)
        crowded = blind or (self.findings.count() and self.repositories.count() > 2)
        lately = self.lately if self.view.tall or not crowded else None
        return Stack(self.findings, self.repositories, timelines, self.pulse, lately, blind)
