"""The commands that move the playhead."""

from radkit.analysis.checks import Finding
from radkit.analysis.history.playhead import PLACES
from radkit.analysis.views.rows import Entry
from radkit.protocol.errors import RadkitError
from radkit.trace.events import Event
from radkit.trace.events.fetcher import MarkerCleared, MarkerMoved, MarkerSet
from radkit.trace.events.observer import MarkerUnheld
from radkit.trace.events.reactor import TurnEnded
from radkit.tui.desk import Desk
from radkit.tui.prompts import Prompt

_LEAPS = 20


def toggle(desk: Desk) -> None:
    playhead = desk.view.playhead
    running = desk.view.source.about.live
    if playhead.state == "playing" or (playhead.state == "following" and running):
        playhead.pause()
    elif running:
        playhead.follow()
    else:
        playhead.play()


def play(desk: Desk) -> None:
    playhead = desk.view.playhead
    (playhead.pause if playhead.state == "playing" else playhead.play)()


def change_speed(desk: Desk, direction: int) -> None:
    desk.view.playhead.change_speed(direction)
    desk.say(f"Playing goes at {desk.view.playhead.speed:g}x.")


def rewind(desk: Desk) -> None:
    desk.view.playhead.seek(0)


def to_end(desk: Desk) -> None:
    desk.view.playhead.follow()


def leap(desk: Desk, direction: int) -> None:
    playhead = desk.view.playhead
    playhead.seek(playhead.position + direction * max(len(playhead.history) // _LEAPS, 1))


def step_event(desk: Desk, direction: int) -> None:
    _step(desk, direction, "event", Event)


def step_turn(desk: Desk, direction: int) -> None:
    _step(desk, direction, "turn", TurnEnded)


def step_hop(desk: Desk, direction: int) -> None:
    _step(desk, direction, "hop of a marker", MarkerSet, MarkerMoved, MarkerCleared, MarkerUnheld)
    event = desk.view.history[desk.view.playhead.position]
    desk.tab.arrive(Entry(event.node, event))
    desk.say(desk.view.shown.names.say(event), "accent")


def _step(desk: Desk, direction: int, what: str, *kinds: type[Event]) -> None:
    def is_wanted(event: Event) -> bool:
        return isinstance(event, kinds) and desk.view.shows(event.node)

    if not desk.view.playhead.step(direction, is_wanted):
        raise RadkitError(f"No {what} is to be found {'after' if direction > 0 else 'before'} this one.")


def to_row(desk: Desk) -> None:
    entry, playhead = desk.chosen(), desk.view.playhead
    position = desk.view.position_of(entry)
    if position is None:
        raise RadkitError("That moment is not in this history.")
    playhead.seek(position)
    if isinstance(entry.row, Finding) and type(playhead.history[position]) is not TurnEnded:
        # Nothing is held against a node until its turn has ended.
        playhead.step(1, lambda event: type(event) is TurnEnded and event.node == entry.node)
    desk.over.clear()


def ask_where(desk: Desk) -> None:
    desk.prompt = Prompt("go to", f"Type {PLACES}.", desk.view.playhead.go_to)
