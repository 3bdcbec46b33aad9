"""The fetcher's state: the markers on the left, and each peer's queue on the right."""

from radkit.analysis.checks import Scene
from radkit.analysis.views.fetcher import active_rows, queue_rows, waiter_rows
from radkit.analysis.views.moments import Moment
from radkit.notebook.drawings.labels import of_node, what_from_whom
from radkit.notebook.drawings.tones import HOLDERS, STATES
from radkit.notebook.picture import LEFT, RIGHT, Picture, Tone
from radkit.trace.words import amount, counted

MIDDLE = 400
CARD = 50
GAP = 6
MOST_CARDS = 6
MOST_CALLERS = 8


def draw_fetcher(picture: Picture, moment: Moment, nid: str | None) -> None:
    scene = moment.scene(nid)
    picture.heading(of_node("The fetcher", scene.names, scene.node.id))
    y = picture.down(22)
    picture.text(LEFT, y, "active: the markers", "blue", "bold")
    picture.text(MIDDLE + 20, y, "queues", "grey", "bold")
    top = picture.down(4) + 2
    _draw_active(picture, scene)
    bottom, picture.y = picture.y, top
    _draw_queues(picture, scene)
    picture.y = max(picture.y, bottom)
    _draw_callers(picture, scene)


def _draw_active(picture: Picture, scene: Scene) -> None:
    node, names, active = scene.node, scene.names, active_rows(scene)
    for row in active[:MOST_CARDS]:
        tone: Tone = "red" if node.active[row.id].leak else "blue"
        progress = [row.stage, amount(row.size) if row.size else ""] if row.holder == "worker" else []
        callers = f"{counted(row.waiters, 'caller')} waiting" if row.waiters else ""
        details = [f"fetch {row.id}", *progress, callers]
        y = _draw_card(picture, LEFT, MIDDLE, tone, what_from_whom(names, row.rid, row.peer), details)
        if node.turn or node.watched_through:  # A fetcher on its own has no places to hand a marker to.
            holder = HOLDERS.get(row.holder, "grey")
            picture.chip(MIDDLE - 8, y, f"held by: {row.holder}", holder, "solid", anchor="end", room=130)
    _draw_rest(picture, LEFT, MIDDLE, len(active), "no marker is set")


def _draw_queues(picture: Picture, scene: Scene) -> None:
    left, names, queued = MIDDLE + 20, scene.names, queue_rows(scene)
    for row in sorted(queued[:MOST_CARDS], key=lambda row: names.alias(row.peer)):
        why = f"{row.reason}, behind fetch {row.behind}" if row.behind else "free to start"
        details = [f"fetch {row.id}", why, counted(row.waiters, "caller") if row.waiters else ""]
        title = what_from_whom(names, row.rid, row.peer)
        _draw_card(picture, left, RIGHT, "amber" if row.behind_leaked else "grey", title, details)
    _draw_rest(picture, left, RIGHT, len(queued), "nothing is queued")


def _draw_card(picture: Picture, left: int, right: int, tone: Tone, title: str, details: list[str]) -> float:
    top = picture.y
    picture.down(CARD + GAP)
    picture.box(left, top, right - left, CARD, tone, radius=6)
    picture.text(left + 12, top + 17, title, face="bold", room=right - left - 150)
    picture.text(left + 12, top + 35, " · ".join(filter(None, details)), room=right - left - 24)
    return top + 17


def _draw_rest(picture: Picture, left: int, right: int, count: int, if_none: str) -> None:
    if not count:
        picture.box(left, picture.y, right - left, CARD, "rule", "dashed", radius=6)
        picture.text((left + right) / 2, picture.down(CARD + GAP) - GAP / 2, if_none, "grey", anchor="middle")
    elif count > MOST_CARDS:
        picture.text(left + 12, picture.down(20), f"and {count - MOST_CARDS:,} more", "grey")


def _draw_callers(picture: Picture, scene: Scene) -> None:
    rows = waiter_rows(scene)
    if not rows:
        return
    y, x = picture.down(28), LEFT + 56.0
    picture.text(LEFT, y, "callers", "grey", "bold")
    for row in sorted(rows[:MOST_CALLERS], key=lambda row: row.id):
        if x > RIGHT - 130:
            y, x = picture.down(24), LEFT + 56.0
        x += picture.chip(x, y, f"{row.id}: {row.state}", STATES.get(row.state, "amber"), room=130) + GAP
    if len(rows) > MOST_CALLERS:
        picture.text(x, y, "…", "grey")
