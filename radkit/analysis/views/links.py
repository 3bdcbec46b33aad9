"""Rows for a node's peers, and for the Git streams on their connections."""

from msgspec import Struct

from radkit.analysis.checks import Scene
from radkit.analysis.checks.sessions import compare, established_connections
from radkit.trace.state import Connection, Session
from radkit.trace.words import harmless


class PeerRow(Struct):
    """The service's belief about a peer beside the wire's knowledge. Either may be empty."""

    peer: str
    address: str
    session: str
    session_link: str
    persistent: bool
    conn: int
    wire: str
    wire_link: str
    received: int
    sent: int
    streams: int
    silent_ns: int | None
    """Since the last byte came."""
    ended: bool
    latency_ms: int | None
    retry_in_ns: int | None
    reason: str
    mismatch: str
    """How the two disagree; empty if they do not."""
    seq: int

    def is_really_connected(self) -> tuple[bool | None, str]:
        """The answer, which is `None` if the evidence does not give one, and the answer in words."""
        if self.mismatch:
            return None, "They disagree."
        if self.session != "connected" or self.ended:
            return False, "No."
        if self.wire == "established":
            return True, "Yes. The service and the wire agree."
        if self.wire == "unknown":
            return None, "The service says so. The control socket does not show the wire's side."
        return None, "The service says so, but the wire is not seen to have a connection."


class StreamRow(Struct):
    id: int
    conn: int
    peer: str
    role: str
    rid: str
    fetch: int
    received: int
    sent: int
    age_ns: int
    seq: int


def peer_rows(scene: Scene) -> list[PeerRow]:
    """A row for each session, and for each connection that no session accounts for."""
    node, established = scene.node, established_connections(scene.node)
    pairs: list[tuple[Session | None, Connection | None]] = [
        (session, established.get(peer) or node.connections.get(session.conn))
        for peer, session in node.sessions.items()
    ]
    shown = {connection.id for _, connection in pairs if connection}
    pairs += [(None, connection) for connection in node.connections.values() if connection.id not in shown]
    return [_peer_row(scene, session, connection) for session, connection in pairs]


def _peer_row(scene: Scene, session: Session | None, connection: Connection | None) -> PeerRow:
    mismatch = compare(
        scene, session, connection if connection and connection.state == "established" else None
    )
    belief, fact = session or Session("", state=""), connection or Connection(0, state="")
    if scene.node.watched_through == "socket":  # It reports sessions, from which the rest is only guessed.
        fact = Connection(0, fact.peer, address=fact.address, state="unknown")
    return PeerRow(
        peer=belief.peer or fact.peer,
        address=harmless(fact.address or belief.address),
        session=harmless(belief.state),
        session_link=harmless(belief.link),
        persistent=belief.persistent,
        conn=fact.id,
        wire=harmless(fact.state),
        wire_link=harmless(fact.link),
        received=fact.received,
        sent=fact.sent,
        streams=len(fact.streams),
        silent_ns=None if fact.heard_at is None else scene.now - fact.heard_at,
        ended=fact.ended,
        latency_ms=belief.latency_ms,
        retry_in_ns=None if belief.retry_at is None else max(belief.retry_at - scene.now, 0),
        reason=harmless(fact.reason or belief.reason),
        mismatch=harmless(mismatch.evidence) if mismatch else "",
        seq=mismatch.seq if mismatch else belief.seq or fact.seq,
    )


def stream_rows(scene: Scene) -> list[StreamRow]:
    return [
        StreamRow(
            id=stream.id,
            conn=connection.id,
            peer=connection.peer,
            role=harmless(stream.role),
            rid=stream.rid,
            fetch=stream.fetch,
            received=stream.received,
            sent=stream.sent,
            age_ns=scene.now - stream.time,
            seq=stream.seq,
        )
        for connection in scene.node.connections.values()
        for stream in connection.streams.values()
    ]
