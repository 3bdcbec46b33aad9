"""The service's sessions, and the wire's connections and streams."""

from radkit.trace.events.service import Ponged, ServiceDeclined, SessionChanged
from radkit.trace.events.wire import (
    ConnectionEstablished,
    ConnectionOpened,
    FrameReceived,
    FrameSent,
    Listening,
    StreamClosed,
    StreamOpened,
    TeardownBegan,
    TeardownEnded,
    Throttled,
)
from radkit.trace.model import markers
from radkit.trace.model.rules import append, keep, rule
from radkit.trace.state import Connection, NodeState, Note, Session, Stream


@rule
def session_changed(node: NodeState, event: SessionChanged) -> None:
    if event.state == "removed":
        node.sessions.pop(event.peer, None)
        return
    session = node.sessions.get(event.peer) or keep(node.sessions, event.peer, Session(event.peer))
    if event.state != "connected" or event.conn != session.conn:
        session.lost = None
    session.state, session.link, session.address = event.state, event.link, event.address
    session.conn, session.persistent, session.reason = event.conn, event.persistent, event.reason
    session.time, session.seq = event.time, event.seq
    session.retry_at = event.time + event.retry_ms * 1_000_000 if event.retry_ms else None


@rule
def declined(node: NodeState, event: ServiceDeclined) -> None:
    if event.what == "disconnect" and (session := node.sessions.get(event.peer)):
        session.ignored = Note(event.reason, event.time, event.seq, event.conn)


@rule
def ponged(node: NodeState, event: Ponged) -> None:
    if session := node.sessions.get(event.peer):
        session.latency_ms = event.latency_ms


@rule
def listening(node: NodeState, event: Listening) -> None:
    if event.address not in node.listening:
        append(node.listening, event.address)


@rule
def opened(node: NodeState, event: ConnectionOpened) -> None:
    connection = Connection(event.conn, event.peer, event.link, event.address, time=event.time, seq=event.seq)
    keep(node.connections, event.conn, connection)


@rule
def established(node: NodeState, event: ConnectionEstablished) -> None:
    connection = _connection(node, event.conn)
    connection.peer, connection.link, connection.address = event.peer, event.link, event.address
    connection.state, connection.time, connection.seq = "established", event.time, event.seq


@rule
def closing(node: NodeState, event: TeardownBegan) -> None:
    connection = _connection(node, event.conn)
    connection.peer = event.peer or connection.peer
    connection.state, connection.reason = "closing", event.reason
    connection.time, connection.seq = event.time, event.seq


@rule
def closed(node: NodeState, event: TeardownEnded) -> None:
    connection = node.connections.pop(event.conn, None) or Connection(event.conn)
    peer = event.peer or connection.peer
    session = node.sessions.get(peer)
    if session and session.state == "connected" and session.conn == event.conn:
        session.lost = Note(connection.reason, event.time, event.seq, event.conn)
    markers.teardown_ended(node, peer, event)


@rule
def throttled(node: NodeState, event: Throttled) -> None:
    if connection := node.connections.get(event.conn):
        connection.paused = event.state == "paused"


@rule
def stream_opened(node: NodeState, event: StreamOpened) -> None:
    if connection := node.connections.get(event.conn):
        stream = Stream(event.stream, event.role, event.rid, event.fetch, time=event.time, seq=event.seq)
        keep(connection.streams, event.stream, stream)
    if fetch := node.active.get(event.fetch):
        fetch.conn, fetch.stream = event.conn, event.stream


@rule
def stream_closed(node: NodeState, event: StreamClosed) -> None:
    if connection := node.connections.get(event.conn):
        connection.streams.pop(event.stream, None)


@rule
def frame_received(node: NodeState, event: FrameReceived) -> None:
    connection = node.connections.get(event.conn)
    if connection and (stream := connection.streams.get(event.stream)):
        stream.received += event.size
        if fetch := node.active.get(stream.fetch):
            fetch.size, fetch.moved_at = max(fetch.size, stream.received), event.time


@rule
def frame_sent(node: NodeState, event: FrameSent) -> None:
    connection = node.connections.get(event.conn)
    if connection and (stream := connection.streams.get(event.stream)):
        stream.sent += event.size


def _connection(node: NodeState, conn: int) -> Connection:
    """A connection, even one whose opening was lost in a gap."""
    return node.connections.get(conn) or keep(node.connections, conn, Connection(conn))
