"""Who holds each marker, and the proof that one has leaked.

A marker in the reactor's hand has to be put somewhere before the turn ends. If it is not, the only thing that
can still clear it is the `cancel` at the end of a teardown of its peer's connection. So at the end of a turn
each marker in hand either passes to such a teardown, or has leaked; and when a teardown ends without having
cancelled, the marker is back in hand and is judged again.
"""

from radkit.trace.events import Event
from radkit.trace.events.fetcher import MarkerMoved
from radkit.trace.events.observer import MarkerDoubted, MarkerUnheld
from radkit.trace.model.rules import LIVE_ROWS, append, rule
from radkit.trace.state import Fetch, Leak, Move, NodeState, Note


def hand_over(node: NodeState, fetch: Fetch, holder: str, event: Event) -> None:
    fetch.holder, fetch.doubt = holder, ""
    fetch.moved_at = event.time
    append(fetch.moves, Move(holder, event.time, event.turn, event.seq))
    if holder == "reactor" and not node.watched_through:
        append(node.in_hand, fetch.id, LIVE_ROWS)


@rule
def marker_moved(node: NodeState, event: MarkerMoved) -> None:
    # The result of a cancelled fetch still travels, but there is no marker to go with it.
    if fetch := node.active.get(event.fetch):
        if fetch.holder == "outbox":
            fetch.conn = _usable_connection(node, fetch.peer)
        fetch.leak = None
        hand_over(node, fetch, event.to, event)


@rule
def marker_unheld(node: NodeState, event: MarkerUnheld) -> None:
    if fetch := node.active.get(event.fetch):
        cause = fetch.leak.cause if fetch.leak else _cause(node, fetch)
        ignored = ignored_disconnect(node, fetch)
        fetch.leak = Leak(cause, event.certainty, event.time, event.turn, event.seq, event.evidence, ignored)
        fetch.unsure = False
        if fetch.holder != "nobody":
            hand_over(node, fetch, "nobody", event)


@rule
def marker_doubted(node: NodeState, event: MarkerDoubted) -> None:
    if fetch := node.active.get(event.fetch):
        fetch.doubt = event.evidence


def judge_markers_in_hand(node: NodeState, turn_ended: Event) -> None:
    touched, node.in_hand = node.in_hand, []
    for fetch_id in touched:
        fetch = node.active.get(fetch_id)
        if fetch is None or fetch.holder != "reactor":
            continue
        if any(connection.state == "closing" for connection in node.connections_to(fetch.peer)):
            hand_over(node, fetch, "teardown", turn_ended)
        elif not fetch.unsure:
            fetch.leak = _leak(node, fetch, turn_ended)
            hand_over(node, fetch, "nobody", turn_ended)


def teardown_ended(node: NodeState, peer: str, event: Event) -> None:
    for fetch in node.active.values():
        if fetch.holder == "teardown" and fetch.peer == peer:
            hand_over(node, fetch, "reactor", event)


def ignored_disconnect(node: NodeState, fetch: Fetch) -> Note | None:
    """The disconnect that would have cancelled this fetch, if the service declined it."""
    session = node.sessions.get(fetch.peer)
    if session and session.ignored and session.ignored.conn in (0, session.conn, fetch.conn):
        return session.ignored
    return None


def _leak(node: NodeState, fetch: Fetch, turn_ended: Event) -> Leak:
    last_touch = fetch.moves[-1].seq if fetch.moves else turn_ended.seq
    ignored = ignored_disconnect(node, fetch)
    return Leak(_cause(node, fetch), "proved", turn_ended.time, turn_ended.turn, last_touch, ignored=ignored)


def _cause(node: NodeState, fetch: Fetch) -> str:
    """Tell the leaks apart by how far the marker got."""
    holders = {move.holder for move in fetch.moves}
    if holders & {"worker", "result"}:
        return "leak-2"
    if holders & {"channel", "unknown"} or not (holders & {"outbox"} or fetch.stream):
        return "other"
    # It left the outbox and never reached the channel. With a connection to use, only the channel can have
    # been in the way.
    return "channel-full" if fetch.conn else "leak-1"


def _usable_connection(node: NodeState, peer: str) -> int:
    """The connection that a fetch from this peer would be sent on; 0 if it has gone."""
    session = node.sessions.get(peer)
    connection = node.connections.get(session.conn) if session else None
    return connection.id if connection and connection.state == "established" else 0
