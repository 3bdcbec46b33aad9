"""For each peer, the service's belief beside the wire's knowledge."""

from radkit.analysis.views.moments import Moment
from radkit.analysis.views.panes import PEERS
from radkit.notebook.drawings.labels import of_node
from radkit.notebook.picture import LEFT, RIGHT, Fill, Picture

BELIEF, FACT, VERDICT = 190, 420, 680
MOST_PEERS = 12

_WITHOUT_CONNECTION = {"": "no connection", "unknown": "not known"}


def draw_peers(picture: Picture, moment: Moment, nid: str | None) -> None:
    scene, names = moment.scene(nid), moment.names
    rows = [entry.row for entry in PEERS.entries([scene])]
    more = f"{len(rows) - MOST_PEERS:,} more are not shown" if len(rows) > MOST_PEERS else ""
    picture.heading(of_node("The peers", names, scene.node.id), more)
    y = picture.down(22)
    picture.text(BELIEF, y, "Service believes", "blue", "bold")
    picture.text(FACT, y, "Wire knows", "teal", "bold")
    if not rows:
        picture.text(LEFT, picture.down(30), "No peers.", "grey")
    for row in rows[:MOST_PEERS]:
        picture.line(LEFT, picture.y, RIGHT, picture.y)
        y = picture.down(30)
        picture.text(LEFT, y, names.alias(row.peer) or "a stranger", face="bold", room=BELIEF - LEFT - 8)
        belief = f"{row.session}, {row.session_link}" if row.session else "no session"
        fact = _WITHOUT_CONNECTION.get(row.wire, f"connection {row.conn}: {row.wire}, {row.wire_link}")
        fill: Fill = "dashed" if row.wire in _WITHOUT_CONNECTION else "tint"
        picture.chip(BELIEF, y, belief, "blue", "tint" if row.session else "dashed", room=FACT - BELIEF - 8)
        picture.chip(FACT, y, fact, "teal", fill, room=VERDICT - FACT - 8)
        if row.mismatch:
            picture.chip(RIGHT, y, "they disagree", "red", "solid", anchor="end")
