"""`session-mismatch`: the service believes something about a peer that the wire knows to be false."""

from collections.abc import Iterator

from msgspec import Struct

from radkit.analysis.checks.finding import Finding
from radkit.analysis.checks.scene import Scene
from radkit.trace.state import Connection, NodeState, Session
from radkit.trace.words import harmless


class Mismatch(Struct):
    kind: str
    """`no-connection`, `no-session` or `direction`."""
    evidence: str
    seq: int
    time: int


class _Words(Struct, frozen=True):
    summary: str
    skipped: str
    remedy: str
    blocked: tuple[str, ...] = ("all gossip and fetches with this peer",)


_WORDS = {
    "no-connection": _Words(
        "{peer} counts as connected, but has no connection",
        "service.disconnected did not end the session, so it did not cancel or redial.",
        "Have {peer} dial in again, or restart the node.",
    ),
    "no-session": _Words(
        "{peer} has a connection that the service does not know of",
        "service.connected did not take note of the connection.",
        "Disconnect {peer} and connect again.",
    ),
    "direction": _Words(
        "the session with {peer} has the wrong direction",
        "service.connected kept the direction of an earlier connection.",
        "Restart the node, or have {peer} dial in. Until then a lost link may go unnoticed and "
        "leak a marker.",
        blocked=(),
    ),
}


def established_connections(node: NodeState) -> dict[str, Connection]:
    """The connection in use for each peer."""
    return {c.peer: c for c in node.connections.values() if c.state == "established"}


def compare(scene: Scene, session: Session | None, connection: Connection | None) -> Mismatch | None:
    """How a peer's session and its established connection disagree, once they have had time to agree."""
    mismatch = _compare(session, connection)
    if mismatch and not scene.node.unsure and scene.has_settled(mismatch.seq, mismatch.time):
        return mismatch
    return None


def _compare(session: Session | None, connection: Connection | None) -> Mismatch | None:
    if session is None or session.state != "connected":
        if connection is None:
            return None
        state = f"the session is {session.state}" if session else "there is no session"
        latest = session if session and session.seq > connection.seq else connection
        evidence = f"Connection {connection.id} is established, but {state}."
        return Mismatch("no-session", evidence, latest.seq, latest.time)
    if connection is None:
        if session.lost is None:
            return None
        evidence = f"Connection {session.conn} is closed, but the session still says connected."
        if session.ignored:
            evidence += f" The service ignored the disconnect ({session.ignored.text})."
        return Mismatch("no-connection", evidence, session.lost.seq, session.lost.time)
    if session.link and connection.link and session.link != connection.link:
        evidence = f"Connection {connection.id} is {connection.link}, but the session says {session.link}."
        return Mismatch("direction", evidence, max(session.seq, connection.seq), connection.time)
    return None


def mismatches(scene: Scene) -> Iterator[Finding]:
    node = scene.node
    connections = established_connections(node)
    for peer in node.sessions | connections:
        if mismatch := compare(scene, node.sessions.get(peer), connections.get(peer)):
            words = _WORDS[mismatch.kind]
            yield Finding(
                check="session-mismatch",
                certainty=scene.certainty(),
                severity="error",
                summary=words.summary.format(peer=scene.names.node(peer)),
                node=node.id,
                peer=peer,
                cause=mismatch.kind,
                evidence=harmless(mismatch.evidence),
                skipped=words.skipped,
                blocked=words.blocked,
                remedy=words.remedy.format(peer=scene.names.alias(peer)),
                seq=mismatch.seq,
                time=mismatch.time,
            )
