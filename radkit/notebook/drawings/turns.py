"""Reactor turns: a row for each, with a column for each step."""

from collections import Counter

from radkit.analysis.views.moments import Moment
from radkit.analysis.views.turns import gist_of, latest_turns, turn_row
from radkit.notebook.drawings.labels import of_node
from radkit.notebook.picture import LEFT, RIGHT, Picture, Tone
from radkit.trace.events import Event
from radkit.trace.events.reactor import Acted, Commanded, Reacted, TimerFired
from radkit.trace.words import Names, amount, duration

COLUMNS: dict[type[Event], tuple[str, int, int, Tone]] = {
    TimerFired: ("2. timers", 172, 242, "amber"),
    Reacted: ("3. reactions", 248, 424, "teal"),
    Commanded: ("4. commands", 430, 560, "violet"),
    Acted: ("5. actions", 566, RIGHT - 50, "blue"),
}
"""Heading, left edge, right edge and colour."""
CHIP_ROW = 23
MOST_CHIPS = 4


def draw_turns(picture: Picture, moment: Moment, nid: str | None, count: int) -> None:
    node = moment.node(nid)
    turns = latest_turns(moment, node.id, count)
    picture.heading(of_node("Reactor turns", moment.names, node.id), "#n is a token")
    if not turns:
        why = "The reference does not report its turns." if node.watched_through else "No turns yet."
        picture.paragraph(why, "grey")
        return
    y = picture.down(22)
    picture.text(LEFT, y, "turn", "grey", "bold")
    picture.text(LEFT + 54, y, "woken by", "grey", "bold")
    for title, x, _, tone in COLUMNS.values():
        picture.text(x, y, title, tone, "bold")
    for events in turns:
        _draw_turn(picture, events, moment.names)


def _draw_turn(picture: Picture, events: list[Event], names: Names) -> None:
    turn, top = turn_row(events), picture.y + 4 + CHIP_ROW / 2
    picture.line(LEFT, picture.y, RIGHT, picture.y)
    picture.text(LEFT, top, str(turn.turn), face="bold", room=52)
    picture.text(LEFT + 54, top, turn.woken, room=96)
    rows = 1
    for kind, (_, left, right, tone) in COLUMNS.items():
        labels = _gathered([_words(event) for event in events if type(event) is kind])
        rows = max(rows, len(labels))
        for row, label in enumerate(labels):
            picture.chip(left, top + row * CHIP_ROW, label, tone, room=right - left)
    if turn.busy_ns:
        picture.text(RIGHT, top, duration(turn.busy_ns), "red" if turn.lagged else "grey", anchor="end")
    picture.down(rows * CHIP_ROW + 7)

    if (gist := gist_of(events)) and type(gist) not in COLUMNS:
        x = COLUMNS[TimerFired][1]
        picture.text(x, picture.down(18) - 3, f"→ {names.say(gist)}", "grey", room=RIGHT - x)


def _words(event: Event) -> str:
    match event:
        case Reacted() | Acted():
            token = f" #{event.conn}" if event.conn else ""
            return event.kind + token + (f" · {amount(event.size)}" if event.size else "")
        case Commanded():
            return event.kind
    return "fired"


def _gathered(labels: list[str]) -> list[str]:
    lines = [label if count == 1 else f"{label} ({count})" for label, count in Counter(labels).items()]
    if len(lines) > MOST_CHIPS:
        lines[MOST_CHIPS - 1 :] = [f"and {len(lines) - MOST_CHIPS + 1} more"]
    return lines
