"""For each peer, the service's belief beside the wire's knowledge."""

from radkit.analysis import views
from radkit.analysis.moments import Moment
from radkit.notebook.picture import LEFT, RIGHT, Picture

BELIEF, FACT, VERDICT = 190, 420, 680
MOST_PEERS = 12


def draw_peers(picture: Picture, moment: Moment, nid: str | None) -> None:
    node, names = moment.node(nid), moment.names
    rows = sorted(views.peers(node, moment.now), key=lambda row: not row.mismatch)
    more = f"{len(rows) - MOST_PEERS:,} more are not shown" if len(rows) > MOST_PEERS else ""
    picture.heading(f"The peers of {names.alias(node.id)}".removesuffix(" of "), more)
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
        fact = f"connection {row.conn}: {row.wire}, {row.wire_link}" if row.wire else "no connection"
        picture.chip(BELIEF, y, belief, "blue", "tint" if row.session else "dashed", room=FACT - BELIEF - 8)
        picture.chip(FACT, y, fact, "teal", "tint" if row.wire else "dashed", room=VERDICT - FACT - 8)
        if row.mismatch:
            picture.chip(RIGHT, y, "they disagree", "red", "solid", anchor="end")
