"""The way of one fetch, as a line that goes out through the layers and comes back."""

from radkit.analysis.views.moments import Moment
from radkit.analysis.views.onion import Hop, hops
from radkit.notebook.drawings.labels import what_from_whom
from radkit.notebook.drawings.tones import LAYERS
from radkit.notebook.picture import LEFT, RIGHT, Picture, Tone
from radkit.trace.words import duration

LANE = 92
ROW = 27
WORDS = LEFT + len(LAYERS) * LANE + 16

_REMARKS = {"current": "it is here now", "missing": "never happened", "unknown": "not seen"}


def draw_onion(picture: Picture, moment: Moment, nid: str | None, fetch_id: int | None) -> None:
    node, names = moment.node(nid), moment.names
    if fetch_id is None:
        started = [*node.ended.values(), *node.active.values()]
        fetch = max(started, key=lambda one: (bool(one.leak), one.id), default=None)
    else:
        fetch = node.fetch(fetch_id)
    if fetch is None:
        picture.heading("The way of a fetch")
        picture.paragraph("No fetch yet." if fetch_id is None else f"There is no fetch {fetch_id}.", "grey")
        return
    picture.heading(f"The way of fetch {fetch.id}: {what_from_whom(names, fetch.rid, fetch.peer)}")

    route = hops(fetch)
    lanes = {layer: LEFT + (number + 0.5) * LANE for number, layer in enumerate(LAYERS)}
    top, y = picture.y, picture.down(26)
    for layer, x in lanes.items():
        picture.box(x - LANE / 2, top, LANE - 4, 30 + len(route) * ROW, LAYERS[layer], "wash")
        picture.text(x - 2, y, layer, LAYERS[layer], "bold", anchor="middle")

    points = [(lanes[hop.layer] - 2, picture.down(ROW)) for hop in route]
    last_reached = points[0]
    for hop, point, previous in zip(route[1:], points[1:], points, strict=False):
        if hop.state in ("done", "current"):
            picture.line(*last_reached, *point, "ink", "thick")
            last_reached = point
        else:
            picture.line(*previous, *point, "grey", "dashed")
    for hop, point in zip(route, points, strict=True):
        _draw_hop(picture, hop, *point, fetch.started_at or 0)
    picture.down(4)


def _draw_hop(picture: Picture, hop: Hop, x: float, y: float, began: int) -> None:
    is_reached, is_missing = hop.state in ("done", "current"), hop.state == "missing"
    tone: Tone = "red" if is_missing else LAYERS[hop.layer] if is_reached else "grey"
    picture.dot(x, y, "paper", radius=8 if is_missing else 5)
    picture.dot(x, y, tone, "solid" if is_reached else "tint", radius=8 if is_missing else 5)
    if is_missing:
        picture.cross(x, y, "red")
    picture.text(WORDS, y, hop.step, "ink" if is_reached else tone)
    if remark := _REMARKS.get(hop.state):
        picture.chip(RIGHT, y, remark, tone, "solid" if is_missing else "tint", anchor="end")
    elif hop.time is not None:
        picture.text(RIGHT, y, f"+{duration(hop.time - began)}", "grey", anchor="end")
