"""The sequence diagram: lifelines for the layers of each node, and a row for each beat."""

from radkit.analysis.views.moments import Moment
from radkit.analysis.views.sequence import LAYERS, WIRE, Beat, Party, Topic, latest_beats
from radkit.notebook.drawings import tones
from radkit.notebook.drawings.labels import clock
from radkit.notebook.picture import LEFT, RIGHT, Picture, Tone, fitted, width_of

START = LEFT + 62
ROW = 26
MOST_LAYERED_NODES = 3
MOST_LANES = 10
OTHERS = ""
"""The lane of all the nodes for which there is no room."""

_TONES: dict[Topic, Tone] = {
    "gossip": "grey",
    "git": "violet",
    "link": "teal",
    "marker": "blue",
    "stage": "violet",
    "detail": "grey",
    "success": "green",
    "refusal": "amber",
    "bug": "red",
    "fault": "red",
}

Lanes = dict[str, dict[str, float]]
"""By node, where the lifeline of each layer is. A node that is not split up has only `Wire`."""


def draw_sequence(picture: Picture, moment: Moment, count: int, gossip: bool, layers: bool) -> None:
    layers = layers and len(moment.node_ids) <= MOST_LAYERED_NODES
    beats = latest_beats(moment, count + 1, gossip, layers)
    picture.heading("Sequence", "earlier steps are not shown" if len(beats) > count else "")
    beats = beats[-count:]
    if not beats:
        picture.paragraph("Nothing has happened yet.", "grey")
        return
    lanes = _lay_out(moment.node_ids, beats, layers)
    _draw_lifelines(picture, moment, lanes, len(beats) * ROW + 8)
    shown = ""
    for beat in beats:
        y = picture.down(ROW)
        if clock(beat.time) != shown:
            shown = clock(beat.time)
            picture.text(START - 8, y, shown, "grey", anchor="end")
        _draw_beat(picture, beat, lanes, y)
    picture.down(4)


def _lay_out(traced: list[str], beats: list[Beat], layers: bool) -> Lanes:
    mentioned = [party.node for beat in beats for party in (beat.source, beat.target) if party]
    columns: dict[str, tuple[str, ...]] = {}
    for node in dict.fromkeys([*traced, *mentioned]):
        is_full = sum(map(len, columns.values())) >= MOST_LANES
        columns[OTHERS if is_full else node] = LAYERS if layers and node in traced else (WIRE,)
    step = (RIGHT - START) / sum(map(len, columns.values()))
    places = (START + (number + 0.5) * step for number in range(MOST_LANES + len(LAYERS)))
    return {node: {layer: next(places) for layer in column} for node, column in columns.items()}


def _draw_lifelines(picture: Picture, moment: Moment, lanes: Lanes, height: float) -> None:
    step = (RIGHT - START) / sum(map(len, lanes.values()))
    is_layered = any(len(lane) > 1 for lane in lanes.values())
    top = picture.y
    picture.down(50 if is_layered else 28)
    for node, lane in lanes.items():
        left, width = min(lane.values()) - step / 2 + 3, len(lane) * step - 6
        picture.box(left, top, width, 24, "grey", "wash")
        name = moment.names.alias(node) or ("others" if len(lanes) > 1 else "the node")
        picture.text(left + width / 2, top + 12, name, face="bold", anchor="middle", room=width - 4)
        for layer, x in lane.items():
            picture.line(x, picture.y - 2, x, picture.y + height)
            if len(lane) > 1:
                picture.text(x, top + 38, layer, tones.LAYERS[layer], "bold", anchor="middle")


def _draw_beat(picture: Picture, beat: Beat, lanes: Lanes, y: float) -> None:
    tone, source = _TONES[beat.topic], _place(lanes, beat.source)
    target = _place(lanes, beat.target) if beat.target else source
    if beat.topic == "fault":
        picture.line(START, y, RIGHT, y, tone, "dashed")
        picture.chip((START + RIGHT) / 2, y, beat.text, tone, "dashed", anchor="middle", room=RIGHT - START)
    elif source == target:
        text = fitted(beat.text, 400)
        x = max(source, START + width_of(text) / 2 + 6)  # Clear of the times.
        picture.chip(x, y, text, tone, "solid" if beat.topic == "bug" else "tint", anchor="middle")
    else:
        text, middle = fitted(beat.text, max(abs(target - source) - 12, 170)), (source + target) / 2
        picture.box(middle - width_of(text) / 2, y - 11, width_of(text), 14, "paper", "solid")
        picture.text(middle, y - 3, text, "ink" if tone == "grey" else tone, anchor="middle")
        if beat.topic == "refusal":  # It does not get there.
            stop = target + (source - target) / 6
            picture.line(source, y + 8, stop, y + 8, tone, "thick")
            picture.cross(stop, y + 8, tone)
        else:
            picture.arrow(source, target, y + 8, tone)


def _place(lanes: Lanes, party: Party) -> float:
    lane = lanes.get(party.node) or lanes[OTHERS]
    return lane.get(party.layer, lane[WIRE])
