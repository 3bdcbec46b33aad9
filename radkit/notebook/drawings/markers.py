"""The marker timeline: a row for each fetch, and a bar for each place that held its marker.

One holder has a marker for microseconds and the next for minutes. So the axis keeps the order of things, and
stretches only a little with their length. The lengths are written on the bars.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from math import log10

from radkit.analysis.views.markers import Holding, Instant, MarkerRow, marker_rows
from radkit.analysis.views.moments import Moment
from radkit.notebook.drawings.labels import clock
from radkit.notebook.drawings.tones import HOLDERS, STATES
from radkit.notebook.picture import LEFT, RIGHT, Fill, Picture, width_of
from radkit.trace.events.base import FaultInjected
from radkit.trace.words import duration

START, END = 186, RIGHT - 112
ROW = 38
BAR = 22
WIDEST_STEP = 90
MOST_FAULTS = 6


def draw_markers(picture: Picture, moment: Moment, count: int) -> None:
    rows, hidden = marker_rows(moment, count)
    picture.heading("Markers", f"{hidden:,} more are not shown" if hidden else "in order, not to scale")
    if not rows:
        picture.paragraph("No fetch yet.", "grey")
        return
    instants = {instant for row in rows for one in row.holdings for instant in (one.start, one.end)}
    first = min(instants)
    faults = [
        (instant, event.kind)
        for event in moment.events
        if type(event) is FaultInjected and (instant := Instant(event.time, event.node, event.seq)) > first
    ][-MOST_FAULTS:]
    places = _lay_out(instants | {instant for instant, _ in faults})

    top = picture.y + (20 if faults else 0)
    picture.y = top
    for instant, _ in faults:
        picture.line(places[instant], top - 3, places[instant], top + len(rows) * ROW, "red", "dashed")
    for row in rows:
        _draw_row(picture, moment, row, places)
    for x, kind in _spaced((places[instant], kind) for instant, kind in faults):
        picture.text(x, top - 12, kind, "red", anchor="middle")
    if moment.now:  # On a workbench the clock stands still.
        _draw_axis(picture, places)
    holders = {holding.holder for row in rows for holding in row.holdings}
    picture.legend(((holder, tone) for holder, tone in HOLDERS.items() if holder in holders), START)


def _lay_out(instants: Iterable[Instant]) -> dict[Instant, float]:
    ordered = sorted(instants)
    steps = [1 + log10(1 + (later.time - earlier.time) / 1e6) for earlier, later in pairwise(ordered)]
    scale = min((END - START) / (sum(steps) or 1), WIDEST_STEP)
    places = [float(START)]
    for step in steps:
        places.append(places[-1] + step * scale)
    return dict(zip(ordered, places, strict=True))


def _draw_row(picture: Picture, moment: Moment, row: MarkerRow, places: dict[Instant, float]) -> None:
    fetch, names, y = row.fetch, moment.names, picture.down(ROW)
    route = f"{names.alias(row.node)} ← " if len(moment.node_ids) > 1 else "from "
    picture.text(LEFT, y - 7, f"{fetch.id}  {names.title(fetch.rid)}", face="bold", room=START - LEFT - 8)
    picture.text(LEFT, y + 8, route + names.alias(fetch.peer), "grey", room=START - LEFT - 8)
    picture.line(START, y, END + 8, y)
    for holding in row.holdings:
        _draw_bar(picture, holding, places[holding.start], places[holding.end], y)
    fill: Fill = "solid" if row.state == "leaked" else "tint"
    picture.chip(END + 8, y, row.state, STATES.get(row.state, "amber"), fill, room=RIGHT - END - 8)


def _draw_bar(picture: Picture, holding: Holding, start: float, end: float, y: float) -> None:
    tone, width = HOLDERS.get(holding.holder, "grey"), max(end - start - 1, 2)
    picture.box(start, y - BAR / 2, width, BAR, tone, "solid", radius=3)
    length = holding.end.time - holding.start.time
    labels = [f"{holding.holder} · {duration(length)}"] if length else []
    if label := next((one for one in (*labels, holding.holder) if width_of(one) + 4 < width), ""):
        picture.text(start + width / 2, y, label, "paper", anchor="middle")


def _draw_axis(picture: Picture, places: dict[Instant, float]) -> None:
    top, y = picture.y + 2, picture.down(30) + 2
    picture.line(START, top, END, top, "grey")
    firsts = {instant.time: x for instant, x in reversed(places.items())}
    for x, label in _spaced((x, clock(time)) for time, x in reversed(firsts.items())):
        picture.line(x, top, x, top + 5, "grey")
        picture.text(x, y, label, "grey", anchor="middle")


def _spaced(labels: Iterable[tuple[float, str]]) -> Iterator[tuple[float, str]]:
    """Those that neither run into nor repeat the one before."""
    free, previous = 0.0, ""
    for x, label in labels:
        if x - width_of(label) / 2 >= free and (label != previous or not label[0].isdigit()):
            free, previous = x + width_of(label) / 2 + 12, label
            yield x, label
