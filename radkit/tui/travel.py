"""The commands that move the playhead."""

import re
from functools import partial

from radkit.analysis.checks import Finding
from radkit.analysis.filter import parse_duration
from radkit.protocol.errors import InvalidValueError, RadkitError
from radkit.trace.events import Event
from radkit.trace.events.fetcher import MarkerCleared, MarkerMoved, MarkerSet
from radkit.trace.events.observer import MarkerUnheld
from radkit.trace.events.reactor import TurnEnded
from radkit.tui.desk import Desk
from radkit.tui.pages.why import position_of
from radkit.tui.prompts import Prompt
from radkit.tui.view import Entry, View

_LEAPS = 20
_CLOCK = re.compile(r"(?:([0-9]{1,6}):)?([0-9]{1,6}):([0-9]{1,2}(?:\.[0-9]{1,9})?)")
_SHARE = re.compile(r"([0-9]{1,3}(?:\.[0-9]+)?) ?%")
_COUNT = re.compile(r"#([0-9][0-9,]{0,24})")
PLACES = "a time (1:02.5 or 90s), a step (+5s, -200ms), a share (50%) or an event's number (#1200)"


def toggle(desk: Desk) -> None:
    playhead = desk.view.playhead
    running = playhead.capture.source.about.live
    if playhead.state == "playing" or (playhead.state == "following" and running):
        playhead.pause()
    elif running:
        playhead.follow()
    else:
        playhead.play()
    desk.view.renew()


def play(desk: Desk) -> None:
    playhead = desk.view.playhead
    (playhead.pause if playhead.state == "playing" else playhead.play)()
    desk.view.renew()


def change_speed(desk: Desk, direction: int) -> None:
    desk.view.playhead.change_speed(direction)
    desk.say(f"Playing goes at {desk.view.playhead.speed:g}x.")


def rewind(desk: Desk) -> None:
    desk.view.playhead.seek(0)
    desk.view.renew()


def to_end(desk: Desk) -> None:
    desk.view.playhead.follow()
    desk.view.renew()


def leap(desk: Desk, direction: int) -> None:
    playhead = desk.view.playhead
    playhead.seek(playhead.position + direction * max(len(playhead.history) // _LEAPS, 1))
    desk.view.renew()


def step_event(desk: Desk, direction: int) -> None:
    _step(desk, direction, "event", Event)


def step_turn(desk: Desk, direction: int) -> None:
    _step(desk, direction, "turn", TurnEnded)


def step_hop(desk: Desk, direction: int) -> None:
    _step(desk, direction, "hop of a marker", MarkerSet, MarkerMoved, MarkerCleared, MarkerUnheld)
    event = desk.view.history[desk.view.playhead.position]
    desk.tab.arrive(Entry(event.node, event))
    desk.say(desk.view.moment.names.say(event), "accent")


def _step(desk: Desk, direction: int, what: str, *kinds: type[Event]) -> None:
    only = desk.view.only
    if not desk.view.playhead.step(
        direction, lambda event: isinstance(event, kinds) and only in ("", event.node)
    ):
        raise RadkitError(f"No {what} is to be found {'after' if direction > 0 else 'before'} this one.")
    desk.view.renew()


def to_row(desk: Desk) -> None:
    entry, playhead = desk.chosen(), desk.view.playhead
    position = position_of(desk.view, entry)
    if position is None:
        raise RadkitError("That moment is not in this history.")
    playhead.seek(position)
    if isinstance(entry.row, Finding) and type(playhead.history[position]) is not TurnEnded:
        # Nothing is held against a node until its turn has ended.
        playhead.step(1, lambda event: type(event) is TurnEnded and event.node == entry.node)
    desk.view.renew()
    desk.over.clear()


def ask_where(desk: Desk) -> None:
    desk.prompt = Prompt("go to", f"Type {PLACES}.", partial(go_to, desk.view))


def go_to(view: View, text: str) -> None:
    playhead = view.playhead
    if found := _SHARE.fullmatch(text):
        playhead.seek_share(min(float(found[1]) / 100, 1.0))
    elif found := _COUNT.fullmatch(text):
        playhead.seek(int(found[1].replace(",", "")) - 1)
    else:
        playhead.seek_time(_time_of(text, playhead.now))
    view.renew()


def _time_of(text: str, now: int) -> int:
    if found := _CLOCK.fullmatch(text):
        return parse_duration(f"{found[1] or 0}h{found[2]}m{found[3]}s")
    try:
        if text.startswith(("+", "-")):
            return now + parse_duration(text[1:]) * (1 if text[0] == "+" else -1)
        return parse_duration(text)
    except InvalidValueError:
        raise InvalidValueError(f"{text[:40]!r} is not {PLACES}") from None
