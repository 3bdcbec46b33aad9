"""How a connection comes to be: dialling, accepting, the handshake, and the choice between two rivals."""

from typing import TYPE_CHECKING

from radkit.control.replies import PeerMetrics
from radkit.node.connection import Connection, describe
from radkit.node.dialler import Dialled, Dialler
from radkit.node.reactor import Accepted, RegisterTransport, Send, Transport
from radkit.protocol.address import Address, PeerAddress
from radkit.protocol.ids import NodeId
from radkit.protocol.wire.errors import HandshakeError
from radkit.protocol.wire.frames import Link
from radkit.protocol.wire.handshake import Handshake
from radkit.trace.events import wire as events

if TYPE_CHECKING:
    from radkit.node.wire import Wire

DIAL_DEADLINE_MS = 60_000
HANDSHAKE_DEADLINE_MS = 15_000
MAX_HANDSHAKES = 256
"""Of visitors from other machines. Past it the oldest goes, so silent sockets cannot keep others out."""
MAX_TRAFFIC_RECORDS = 10_000


class Switchboard:
    def __init__(self, wire: "Wire", dialler: Dialler) -> None:
        self.wire = wire
        self.service, self.tracer, self.clock = wire.service, wire.tracer, wire.clock
        self.connections, self.established, self.traffic = wire.connections, wire.established, wire.traffic
        self.dialling: dict[NodeId, Connection] = {}
        """Outbound connections whose handshake has yet to end."""
        self._visitors: dict[int, Connection] = {}
        """The same for inbound ones from other machines, oldest first."""
        self._dialler = dialler

    def accept(self, visitor: Accepted) -> None:
        address = Address(visitor.host, visitor.port)
        if not self.service.accepts(address):
            visitor.transport.abort()
            return
        connection = self._open("inbound", address, None, HANDSHAKE_DEADLINE_MS)
        if not address.is_loopback:
            self._visitors[connection.id] = connection
        self._shake_hands(connection, visitor.transport)
        if len(self._visitors) > MAX_HANDSHAKES:
            oldest = next(iter(self._visitors.values()))
            self.wire.disconnect(oldest, "limit", f"{MAX_HANDSHAKES} newer handshakes are under way")

    def dial(self, peer: PeerAddress) -> None:
        if peer.nid in self.established:
            self.wire.decline("dial", "the peer has just dialled us", self.established[peer.nid].id)
            return
        connection = self.dialling.get(peer.nid)
        if connection is None:
            connection = self._open("outbound", peer.address, peer.nid, DIAL_DEADLINE_MS)
            self.dialling[peer.nid] = connection
            self._traffic_of(peer.nid).outbound_connection_attempts += 1
            conn, cause = connection.id, self.tracer.cause
            self._dialler.dial(peer.address, lambda outcome: self.wire.post(Dialled(conn, outcome), cause))
        self.service.attempted(peer.nid, connection.id)

    def dialled(self, dialled: Dialled) -> None:
        connection, outcome = self.connections.get(dialled.conn), dialled.outcome
        if connection and isinstance(outcome, OSError):
            self.wire.disconnect(connection, "dial", describe(outcome))
        elif connection and isinstance(outcome, Transport):
            self._shake_hands(connection, outcome)
        elif isinstance(outcome, Transport):  # We gave the dial up meanwhile.
            outcome.abort()

    def _open(self, link: Link, address: Address, nid: NodeId | None, deadline_ms: int) -> Connection:
        connection = Connection(next(self.wire.tokens), link, address, nid, self.clock.now, self.tracer)
        self.connections[connection.id] = connection
        self.tracer.step(
            events.ConnectionOpened(link, str(address), peer=connection.peer, conn=connection.id)
        )
        conn = connection.id

        def enforce_deadline() -> None:
            if (late := self.connections.get(conn)) and late.state != "established":
                self.wire.disconnect(late, "handshake", f"no handshake within {deadline_ms // 1000} s")

        self.clock.after(deadline_ms, "deadline", enforce_deadline)
        return connection

    def _shake_hands(self, connection: Connection, transport: Transport) -> None:
        connection.transport, connection.state = transport, "handshaking"
        self.wire.act(RegisterTransport(connection.id, transport))
        try:
            connection.handshake = self.wire.new_handshake(connection.nid)
            if first_act := connection.handshake.start():
                self.wire.act(Send(connection.id, first_act))
        except HandshakeError as error:
            self.wire.disconnect(connection, "handshake", str(error))

    def continue_handshake(self, connection: Connection, handshake: Handshake, data: bytes) -> bytes:
        """Feed the handshake, and return the bytes that came after its end."""
        if act := handshake.feed(data):
            self.wire.act(Send(connection.id, act))
        if not (handshake.done and handshake.remote):
            return b""
        self._establish(connection, handshake.remote)
        return handshake.leftover

    def release(self, connection: Connection) -> None:
        """A closing connection no longer counts as the way to its peer."""
        self._visitors.pop(connection.id, None)
        for index in (self.established, self.dialling):
            if connection.nid and index.get(connection.nid) is connection:
                del index[connection.nid]

    def _establish(self, connection: Connection, nid: NodeId) -> None:
        connection.nid, connection.handshake = nid, None
        self._visitors.pop(connection.id, None)
        if nid == self.service.nid:
            self.wire.disconnect(connection, "self", "attempted connection to self")
            return
        if rival := self.established.get(nid):
            loser = self._loser(nid, rival, connection)
            winner = rival if loser is connection else connection
            self.tracer.step(events.ConflictSettled(winner.id, peer=connection.peer, conn=loser.id))
            self.wire.disconnect(loser, "conflict", "conflict")
            if loser is connection:
                self.service.probe(nid)
                return
        if self.dialling.get(nid) is connection:
            del self.dialling[nid]
        connection.state, connection.traffic = "established", self._traffic_of(nid)
        connection.traffic.inbound_connection_attempts += connection.link == "inbound"
        self.established[nid] = connection
        link, address = connection.link, connection.address
        self.tracer.step(
            events.ConnectionEstablished(link, str(address), peer=connection.peer, conn=connection.id)
        )
        self.service.connected(nid, connection.id, link, address)

    def _loser(self, nid: NodeId, older: Connection, newer: Connection) -> Connection:
        """Both ends must pick the same one, so the connection dialled by the larger key wins."""
        preferred: Link = "outbound" if self.service.nid > nid else "inbound"
        return older if newer.link == preferred and older.link != preferred else newer

    def _traffic_of(self, nid: NodeId) -> PeerMetrics:
        if nid not in self.traffic and len(self.traffic) >= MAX_TRAFFIC_RECORDS:
            del self.traffic[next(iter(self.traffic))]
        return self.traffic.setdefault(nid, PeerMetrics())
