"""The observer's record of sessions and connections.

The two are kept apart because they can disagree, and that is how the reference jams: a session keeps the
direction of an earlier connection, and the service then ignores the loss of the present one.
"""

from collections.abc import Iterator

from msgspec import Struct

from radkit.analysis.reference.observed.emitter import Emitter
from radkit.trace.events import service, wire

_TEARDOWN_KINDS = {
    "command": "command",
    "conflict": "conflict",
    "policy": "policy",
    "self-connection": "self",
    "peer timed out": "stale",
    "peer misbehaved": "misbehaviour",
}


class Session(Struct):
    state: str = "initial"
    link: str = "outbound"
    address: str = ""
    persistent: bool = False
    conn: int = 0
    time: int = 0
    """Of the last change."""


class Connection(Struct):
    id: int
    peer: str
    link: str
    streams: dict[int, int] = {}
    """The id of the fetch on each open stream, or 0 where we serve."""


class Peers:
    def __init__(self, emitter: Emitter, ids: Iterator[int]) -> None:
        self._emitter = emitter
        self._ids = ids
        self.sessions: dict[str, Session] = {}
        self.connections: dict[str, Connection] = {}

    def conn(self, peer: str) -> int:
        connection = self.connections.get(peer)
        return connection.id if connection else 0

    def session(
        self, peer: str, state: str, *, link: str = "", address: str = "", reason: str = "", retry_ms: int = 0
    ) -> int:
        """Record the service's belief. A direction or address that is not given stays as it was."""
        session = self.sessions.setdefault(peer, Session())
        session.state, session.time = state, self._emitter.time
        session.link = link or session.link
        session.address = address or session.address
        session.persistent |= retry_ms > 0
        if state == "removed":
            del self.sessions[peer]
        self._emitter.changed.add(peer)
        conn = session.conn if state == "connected" else 0
        return self._emitter.emit(
            service.SessionChanged(
                state,
                session.link,
                session.address,
                session.persistent,
                reason,
                retry_ms,
                peer=peer,
                conn=conn,
            )
        )

    def connected(self, peer: str, link: str, address: str) -> None:
        """A handshake ended. An outbound one leaves the session's direction alone, as the reference does."""
        if replaced := self.begin_teardown(peer, "replaced by a newer connection"):
            self.end_teardown(replaced)
        conn = next(self._ids)
        self.connections[peer] = Connection(conn, peer, link)
        opened = self._emitter.emit(wire.ConnectionOpened(link, address, peer=peer, conn=conn))
        self._emitter.emit(wire.ConnectionEstablished(link, address, peer=peer, conn=conn), opened)
        self.sessions.setdefault(peer, Session(link=link)).conn = conn
        self.session(peer, "connected", link=link if link == "inbound" else "", address=address)

    def lost(self, peer: str) -> None:
        """The wire has no connection to the peer. If we have one on record, it ended unannounced."""
        connection = self.begin_teardown(peer, "lost without a word in the log")
        if connection is None:
            return
        session = self.sessions.get(peer)
        if session and session.link != connection.link:
            reason = f"the session says {session.link}, but the connection was {connection.link}"
            self._emitter.emit(service.ServiceDeclined("disconnect", reason, peer=peer, conn=connection.id))
        self.end_teardown(connection)

    def begin_teardown(self, peer: str, reason: str) -> Connection | None:
        connection = self.connections.get(peer)
        if connection:
            kind = _TEARDOWN_KINDS.get(reason, "reset")
            self._emitter.emit(wire.TeardownBegan(kind, reason, peer=peer, conn=connection.id))
            for stream in list(connection.streams):
                self.close_stream(peer, stream, reason)
        return connection

    def end_teardown(self, connection: Connection) -> None:
        del self.connections[connection.peer]
        self._emitter.emit(wire.TeardownEnded(peer=connection.peer, conn=connection.id))

    def open_stream(self, peer: str, stream: int, *, rid: str = "", fetch: int = 0, cause: int = 0) -> int:
        if connection := self.connections.get(peer):
            connection.streams[stream] = fetch
        role = "fetch" if fetch else "serve"
        opened = wire.StreamOpened(role, peer=peer, conn=self.conn(peer), stream=stream, rid=rid, fetch=fetch)
        return self._emitter.emit(opened, cause)

    def has_stream(self, peer: str, stream: int) -> bool:
        connection = self.connections.get(peer)
        return connection is not None and stream in connection.streams

    def close_stream(self, peer: str, stream: int, reason: str) -> None:
        if self.has_stream(peer, stream):
            fetch = self.connections[peer].streams.pop(stream)
            self._emitter.emit(
                wire.StreamClosed(reason, peer=peer, conn=self.conn(peer), stream=stream, fetch=fetch)
            )
