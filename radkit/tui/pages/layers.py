"""The layers of a node as boxes within boxes, with a fetch's marker drawn where it is."""

from radkit.analysis.views.fetcher import FetchRow
from radkit.trace.words import counted
from radkit.tui.drawing.text import Line, fit, joined, spread, width_of

_LAYER_OF_HOLDER = {"outbox": "Service", "reactor": "Wire", "teardown": "Wire", "worker": "Worker"}
_RIM = 4
"""The columns that a box takes from what is inside it."""


def draw_layers(fetch: FetchRow | None, width: int) -> list[Line]:
    """`fetch` is an active one, if there is any."""
    holder = fetch.holder if fetch else ""
    leaked = holder == "nobody"

    def place(name: str, words: str) -> Line:
        return [(f"◉ {words}", "accent strong")] if holder == name else [(f"○ {words}", "dim")]

    def box(layer: str, inside: list[Line], depth: int) -> list[Line]:
        style = "accent" if _LAYER_OF_HOLDER.get(holder) == layer else "faint"
        if fetch and layer == "FetcherState":
            style = "bad" if leaked else "good"
        return _box(layer, inside, width - _RIM * depth, style)

    marker = ("○ no marker", "dim")
    if fetch:
        marker = ("✗ held by nobody", "bad strong") if leaked else ("● marker set", "good")
    state = box("FetcherState", [[marker], [(f"{fetch.queued if fetch else 0} queued", "dim")]], 3)
    fetcher = box("FetcherService", [*state, [(counted(fetch.waiters if fetch else 0, "waiter"), "dim")]], 2)
    service = box("Service", [*fetcher, place("outbox", "outbox")], 1)
    hands = joined([place("reactor", "in hand"), place("teardown", "teardown")], ("   ", ""))
    down, up = place("channel", "Task ↓"), place("result", "TaskResult ↑")
    stage = fetch.stage if fetch and holder == "worker" else ""
    return [
        *box("Wire", [*service, hands], 0),
        spread([("  ", ""), *down], [*up, ("  ", "")], width),
        *box("Worker", [joined([place("worker", "fetching"), stage])], 0),
    ]


def _box(title: str, inside: list[Line], width: int, style: str) -> list[Line]:
    top: Line = [("╭ ", style), (title, "dim" if style == "faint" else f"{style} strong"), (" ", style)]
    return [
        [*top, ("─" * (width - width_of(top) - 1) + "╮", style)],
        *([("│ ", style), *fit(line, width - _RIM), (" │", style)] for line in inside),
        [("╰" + "─" * (width - 2) + "╯", style)],
    ]
