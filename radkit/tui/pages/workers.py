"""The worker threads, and what they have been doing."""

from typing import Any

from radkit.analysis.views.counts import pool_load
from radkit.analysis.views.panes import WORKERS
from radkit.analysis.views.threads import WorkerRow
from radkit.trace.words import duration
from radkit.tui import signs
from radkit.tui.drawing.grid import Column
from radkit.tui.drawing.layout import Part, Stack
from radkit.tui.drawing.text import Line, joined
from radkit.tui.pages.events import Events
from radkit.tui.pages.page import Page
from radkit.tui.panes.listings import Table
from radkit.tui.view import View


class Workers(Table):
    title = "Workers"
    rows = WORKERS
    empty = "No worker has been seen at work."
    example = "role!=idle"

    def heading(self) -> tuple[Line, Line]:
        title, note = super().heading()
        load = pool_load([scene.node for scene in self.view.scenes])
        busy = f"{load.busy} of {load.size} busy" if load.size else f"{load.busy} busy"
        waiting = f"{load.waiting} in the channel", "warn" if load.waiting else "dim"
        return title, joined([(busy, "dim"), waiting, note])

    def columns(self) -> list[Column]:
        def at_work(row: WorkerRow, cell: Any) -> Any:
            return "" if row.role == "idle" else cell

        view = self.view
        return [
            Column("thread", lambda e: e.row.thread),
            Column("doing", lambda e: signs.state(e.row.role)),
            Column("for", lambda e: duration(e.row.age_ns), right=True),
            Column("repository", lambda e: at_work(e.row, view.repo(e.row.rid, brief=True))),
            Column("peer", lambda e: at_work(e.row, view.peer(e.row.peer, brief=True))),
            Column("stage", lambda e: at_work(e.row, (e.row.stage, "good"))),
            Column("moved", lambda e: at_work(e.row, signs.size(e.row.size)), right=True, spare=1),
            Column("tasks done", lambda e: signs.number(e.row.tasks), right=True, spare=2),
        ]


class WorkersPage(Page):
    title = "Workers"
    about = "what each thread is doing, stage by stage"
    hints = (("tab", "pane"),)

    def __init__(self, view: View) -> None:
        self.workers = Workers(view)
        self.work = Events(view, "Their work", among="layer=worker")
        self.work.weight = 2
        super().__init__(view, {"workers": self.workers, "work": self.work})

    def arrange(self) -> Part:
        return Stack(self.workers, self.work)
