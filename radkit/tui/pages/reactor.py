"""The reactor: its health, each of its turns, and the five steps of one turn."""

from collections.abc import Iterator
from typing import Any

from radkit.analysis.checks import Scene
from radkit.analysis.checks.pace import longest_step
from radkit.analysis.filter import Schema
from radkit.analysis.history.matches import Wanted
from radkit.analysis.views.panes import SLOW_TURNS
from radkit.analysis.views.rows import Entry, entry_schema
from radkit.analysis.views.threads import reactor_health
from radkit.analysis.views.turns import Step, TurnRow, events_of_turn, gist_of, steps_of, turn_row
from radkit.trace.events import Event
from radkit.trace.events.reactor import STEPS, TurnEnded
from radkit.trace.words import counted, duration, harmless
from radkit.tui import signs
from radkit.tui.drawing.grid import Column
from radkit.tui.drawing.layout import ENDLESS, Beside, Part, Stack
from radkit.tui.drawing.text import Line, bar, fit, joined, sparkline, spread
from radkit.tui.pages.page import Page
from radkit.tui.panes.listings import Feed, Table
from radkit.tui.panes.pane import Companion, Sheet
from radkit.tui.view import View

_STEP_STYLES = ("dim", "warn", "teal", "violet", "good")
_EVENTS_SHOWN = 200


class Health(Sheet):
    title = "Health"

    def data(self) -> Iterator[Any]:
        return (Entry(s.node.id, reactor_health(s)).data() for s in self.view.scenes)

    def lines(self, width: int) -> list[Line]:
        return [line for scene in self.view.scenes for line in self._lines_of(scene, width)]

    def _lines_of(self, scene: Scene, width: int) -> list[Line]:
        health = reactor_health(scene)
        name = self.view.peer(scene.node.id, brief=True) if self.view.several else ""
        slow = (counted(len(health.slow), "slow turn"), "warn" if health.slow else "dim")
        if scene.node.watched_through:
            return [joined([name, signs.state(health.state), slow])]
        rates = [f"{health.turns_per_second:,.0f} turns/s", f"{health.busy:.1%} busy"]
        summary = joined([name, signs.state(health.state), *rates, slow])
        if self.view.several:
            turns = [second.turns for second in health.seconds[-max(width - 66, 1) :]]
            return [spread(summary, sparkline(turns), width)]
        seconds = health.seconds[-max(width - 19, 1) :]
        turns, busy = [second.turns for second in seconds], [second.busy_ns for second in seconds]
        return [
            spread(summary, [(f"last {len(seconds)} s", "dim")], min(width, 78)),
            [("turns ", "dim"), *sparkline(turns), (f" max {max(turns):,}/s", "dim")],
            [("busy  ", "dim"), *sparkline(busy, "warn"), (f" max {max(busy) / 1e9:.1%}", "dim")],
        ]


class Turns(Feed):
    title = "Turns"
    weight = 4
    example = "busy>1ms or woken=timer"

    def empty_words(self) -> str:
        if self.view.from_outside:
            return "The reference node does not report its turns. Only the slow ones show, in its log."
        return "No turn has ended yet."

    def schema(self) -> Schema:
        return entry_schema(TurnRow)

    def wanted(self) -> Wanted:
        test = self.parsed(self.filter_text)

        def is_wanted(position: int, event: Event) -> bool:
            if type(event) is not TurnEnded or not self.view.shows(event.node):
                return False
            return not test or test(self.entry_at(position))

        return is_wanted

    def entry_at(self, position: int) -> Entry:
        events = events_of_turn(self.view.history, position)
        return Entry(events[-1].node, turn_row(events), position)

    def columns(self) -> list[Column]:
        return [
            Column("turn", lambda e: (str(e.row.turn), "dim"), right=True),
            Column("time", lambda e: (signs.instant(e.row.time), "dim"), right=True, spare=2),
            Column("woken", lambda e: harmless(e.row.woken)),
            Column("busy", lambda e: (duration(e.row.busy_ns), "bad" if e.row.lagged else ""), right=True),
            Column("steps", lambda e: _shares(e.row.steps_ns, 20 if self.view.wide else 8), spare=1),
            *(self._step_column(index) for index in range(len(STEPS) if self.view.wide else 0)),
            Column("in", lambda e: signs.number(e.row.reactions + e.row.commands), right=True),
            Column("out", lambda e: signs.number(e.row.actions), right=True),
            Column("spent on", self._gist, grows=40 if self.view.wide else 22),
        ]

    def _step_column(self, index: int) -> Column:
        style = _STEP_STYLES[index]
        return Column(STEPS[index], lambda e: (duration(e.row.steps_ns[index]), style), right=True, spare=3)

    def _gist(self, entry: Entry) -> Line:
        event = gist_of(_events_of(self.view, entry))
        return self.view.say(event) if event else []


def _events_of(view: View, turn: Entry) -> list[Event]:
    return events_of_turn(view.history, turn.position or 0)


def _shares(steps_ns: tuple[int, ...], width: int) -> Line:
    """A bar in which each step has its share of the turn."""
    total, line, drawn, passed = sum(steps_ns), [], 0, 0
    for took_ns, style in zip(steps_ns, _STEP_STYLES, strict=True) if total else ():
        passed += took_ns
        reach = round(passed / total * width)
        line.append(("━" * (reach - drawn), style))
        drawn = reach
    return line


class Steps(Companion):
    title = "Five steps"
    empty = "No turn is chosen."
    _unfolded = False

    def data_of(self, entry: Entry) -> list[Step]:
        return steps_of(_events_of(self.view, entry))

    def wanted_height(self, width: int) -> int:
        return len(STEPS) if not self.weight else ENDLESS

    def heading(self) -> tuple[Line, Line]:
        title, note = super().heading()
        if entry := self.selected():
            row = entry.row
            parts = f"in: {counted(row.reactions, 'reaction')}, {counted(row.commands, 'command')}"
            parts += f" · out: {counted(row.actions, 'action')}"
            where = f" of {self.view.shown.names.alias(entry.node)}" if self.view.several else ""
            title = [(f"Turn {row.turn}{where}", ""), (f" {parts}", "dim")]
        return title, note

    def lines_of(self, entry: Entry, width: int) -> list[Line]:
        events = _events_of(self.view, entry)
        steps = steps_of(events)
        longest = max(step.took_ns for step in steps) or 1
        lines = []
        for number, (step, style) in enumerate(zip(steps, _STEP_STYLES, strict=True), 1):
            lead = [(f"{number} {step.name:<8}", style), (f"{duration(step.took_ns):>7} ", "")]
            lead += [*bar(step.took_ns / longest, 6, style), (" ", "")]
            said = [self.view.say(event) for event in step.events[:_EVENTS_SHOWN]]
            if self.height < len(STEPS) + len(events) and not self._unfolded and len(said) > 1:
                more = [(f"+{len(step.events) - 1}", "accent")]
                said = [spread(self.view.say(gist_of(step.events) or step.events[0]), more, width - 25)]
            lines += [(fit([], 25) if i else lead) + line for i, line in enumerate(said or [[]])]
        return lines

    def draw(self, width: int, height: int, focused: bool) -> list[Line]:
        """All five steps stay in sight unless the user has come here to scroll."""
        self.height, self._unfolded = height, focused
        return super().draw(width, height, focused)


class SlowTurns(Table):
    title = "Slow turns"
    rows = SLOW_TURNS
    weight = 0
    empty = "No turn has taken more than 100 ms."
    example = "busy>1s"

    def wanted_height(self, width: int) -> int:
        return min(super().wanted_height(width), 5 if self.view.tall else 3)

    def columns(self) -> list[Column]:
        return [
            Column("turn", lambda e: (signs.number(e.row.turn), "dim"), right=True, spare=1),
            Column("time", lambda e: (signs.instant(e.row.time), "dim"), right=True),
            Column("busy", lambda e: (duration(e.row.busy_ns), "bad"), right=True),
            Column("mostly in", lambda e: longest_step(e.row), grows=10),
        ]


class ReactorPage(Page):
    title = "Reactor"
    about = "is the loop healthy, and what was each turn spent on?"
    hints = (("[ ]", "turn"),)

    def __init__(self, view: View) -> None:
        self.turns, self.health, self.slow = Turns(view), Health(view), SlowTurns(view)
        self.steps = Steps(view, self.turns.selected)
        super().__init__(
            view, {"turns": self.turns, "steps": self.steps, "slow-turns": self.slow, "health": self.health}
        )

    def arrange(self) -> Part:
        self.steps.weight = 2 if self.view.tall else 0
        if self.view.from_outside:
            return Stack(self.health, self.slow, self.turns)
        if self.view.wide:
            top = Beside(Stack(self.health, breadth=3), Stack(self.slow, breadth=2), weight=0)
            return Stack(top, self.turns, self.steps)
        return Stack(self.health, self.slow if self.slow.count() else None, self.turns, self.steps)
