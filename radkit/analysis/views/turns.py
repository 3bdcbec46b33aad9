"""One turn of a reactor, taken apart into its five steps."""

from typing import get_args

from msgspec import Struct

from radkit.analysis.history import History
from radkit.analysis.views.moments import Moment
from radkit.trace.events import Event
from radkit.trace.events.base import Level
from radkit.trace.events.reactor import (
    STEPS,
    Acted,
    Commanded,
    Lagged,
    Reacted,
    TimerFired,
    TurnBegan,
    TurnEnded,
)

_OPENS_STEP: dict[type[Event], int] = {TimerFired: 1, Reacted: 2, Commanded: 3, Acted: 4}
_ACTIONS = STEPS.index("actions")
_LEVELS: tuple[Level, ...] = get_args(Level)


class TurnRow(Struct):
    turn: int
    time: int
    woken: str
    busy_ns: int
    tick_ns: int
    timers_ns: int
    io_ns: int
    commands_ns: int
    actions_ns: int
    reactions: int
    commands: int
    actions: int
    lagged: bool
    seq: int

    @property
    def steps_ns(self) -> tuple[int, ...]:
        return self.tick_ns, self.timers_ns, self.io_ns, self.commands_ns, self.actions_ns


class Step(Struct):
    name: str
    took_ns: int
    events: list[Event]


def events_of_turn(history: History, position: int) -> list[Event]:
    """What the reactor thread did in the turn that ends at `position`, as far as the history has it."""
    last = history[position]

    def is_boundary(event: Event) -> bool:
        return type(event) in (TurnBegan, TurnEnded) and event.node == last.node

    first = history.find(is_boundary, position - 1, -1)
    if first is None:
        first = history.start if position - history.start < 1_000 else position
    elif type(history[first]) is TurnEnded:
        first += 1  # The beginning of this turn was lost.
    return [e for e in history.events(first, position + 1) if e.node == last.node and e.thread == last.thread]


def latest_turns(moment: Moment, node: str, count: int) -> list[list[Event]]:
    """The events of each of a node's last `count` whole turns, oldest first."""
    turns: list[list[Event]] = []
    for index in reversed(range(len(moment.events))):
        event = moment.events[index]
        if type(event) is TurnEnded and event.node == node:
            turns.insert(0, events_of_turn(moment.history, moment.positions[index]))
            if len(turns) == count:
                break
    return turns


def turn_row(events: list[Event]) -> TurnRow:
    first, last = events[0], events[-1]
    if not isinstance(last, TurnEnded):
        raise TypeError(f"a turn does not end with {last.name}")
    woken = first.woken if isinstance(first, TurnBegan) else ""
    lagged = any(type(event) is Lagged for event in events[-2:])
    counts = last.reactions, last.commands, last.actions
    return TurnRow(
        last.turn, first.time, woken, sum(last.steps_ns), *last.steps_ns, *counts, lagged, last.seq
    )


def steps_of(events: list[Event]) -> list[Step]:
    """The five steps, each with the events that happened in it."""
    row = turn_row(events)
    steps = [Step(name, took_ns, []) for name, took_ns in zip(STEPS, row.steps_ns, strict=True)]
    # The handler works out an action before the reactor reports it, so only the clock shows that step begin.
    acting_since = events[-1].time - row.actions_ns
    index = 0
    for event in events:
        if type(event) not in (TurnBegan, TurnEnded):
            acting = row.actions_ns and event.time > acting_since
            index = max(index, _OPENS_STEP.get(type(event), _ACTIONS if acting else 0))
            steps[index].events.append(event)
    return steps


def gist_of(events: list[Event]) -> Event | None:
    """The event that best says what a turn was for."""
    inner = [event for event in events if type(event) not in (TurnBegan, TurnEnded)]
    return max(inner, key=_weight, default=None)


def _weight(event: Event) -> tuple[int, bool]:
    rank = _LEVELS.index(event.level)
    return rank, type(event) not in _OPENS_STEP
