"""Peers: whom to dial and let in, when to try again, and when to give a silent peer up."""

import heapq

from radkit.protocol.address import Address, PeerAddress
from radkit.protocol.ids import NodeId
from radkit.protocol.network import public_seeds
from radkit.protocol.service import io
from radkit.protocol.service.clock import MINUTE, SECOND, back_off_ms
from radkit.protocol.service.commands import SessionInfo, SessionState
from radkit.protocol.service.context import Context
from radkit.protocol.service.limiter import RateLimiter
from radkit.protocol.service.session import BLOCKED, DisconnectReason, Session
from radkit.protocol.wire.frames import Link
from radkit.protocol.wire.messages import MAX_PONG, Ping, Pong
from radkit.trace.events.service import Ponged, ServiceDeclined, SessionChanged

TARGET_OUTBOUND = 8
DIALS_PER_ROUND = 64
"""Strangers between two idle tasks. With the network down, each dial fails at once and asks for another."""
PING_AFTER_MS = MINUTE
STALE_AFTER_MS = 2 * MINUTE
STABLE_AFTER_MS = MINUTE
MISBEHAVIOUR_PENALTY = 8
_ONLINE_WITHIN_MS = 30 * SECOND


class Peers:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.sessions = context.sessions
        self.tracer = context.tracer
        self.clock = context.clock
        self.limiter = RateLimiter()
        self.persistent: dict[NodeId, list[Address]] = {}
        """The peers to redial for ever. One with several addresses gets each in turn."""
        self.own_addresses = {*context.config.node.listen, *context.config.node.external_addresses}
        self.stopping = False
        self._shortlist: list[PeerAddress] | None = None
        """The strangers' addresses that are left for this round, best first. It is drawn up when needed."""

    def start(self) -> None:
        config = self.context.config
        for peer in config.persistent_peers:
            self.persistent.setdefault(peer.nid, []).append(peer.address)
        if not self.persistent and self.context.address_book.nodes.keys() <= {self.context.nid}:
            for seed in public_seeds(config.node.network):
                self.context.address_book.bootstrap(seed)
        self.top_up()

    def keep(self, peer: PeerAddress) -> None:
        """Make a peer persistent."""
        addresses = self.persistent.setdefault(peer.nid, [])
        if peer.address not in addresses:
            addresses.append(peer.address)

    # Dialling

    def dial(self, peer: PeerAddress) -> str | None:
        """Ask for a connection to a peer that has none under way, or return why not."""
        if refusal := self._why_not_dial(peer):
            self.tracer.emit(ServiceDeclined("dial", refusal, peer=str(peer.nid)))
            return refusal
        session = self.sessions.setdefault(peer.nid, Session(peer.nid, "outbound", peer.address))
        session.address, session.conn = peer.address, 0
        self.context.address_book.attempted(peer, self.clock.wall)
        self.enter(session, "initial")
        self.context.outbox.push(io.Connect(peer))
        return None

    def top_up(self) -> None:
        """Begin a round of dials: the persistent peers and, if peers are dynamic, a few strangers."""
        self._shortlist = None
        self._fill_vacancies()

    def _fill_vacancies(self) -> None:
        for nid in self.persistent:
            if nid not in self.sessions:
                self._dial_persistent(nid, turn=0)
        if self.context.config.node.peers.type == "dynamic":
            self._dial_strangers()

    def _dial_persistent(self, nid: NodeId, turn: int) -> bool:
        addresses = self.persistent[nid]
        turn %= len(addresses)
        in_turn = addresses[turn:] + addresses[:turn]
        return any(self.dial(PeerAddress(nid, address)) is None for address in in_turn)

    def _best_strangers(self) -> list[PeerAddress]:
        """Lowest penalty first, and at random among equals."""
        ranked = (
            (penalty, self.context.randomness.random(), peer)
            for penalty, peer in self.context.address_book.candidates(self.clock.wall)
            if peer.address not in self.own_addresses
            if not self.context.connected(peer.nid) and not self._why_never_dial(peer)
        )
        return [peer for *_, peer in heapq.nsmallest(DIALS_PER_ROUND, ranked)]

    def _dial_strangers(self) -> None:
        """An address of a node that is being dialled stays on the list, in case that dial fails."""
        target = min(TARGET_OUTBOUND, self.context.limits.connection.outbound)
        wanted = target - self._count("outbound")
        if wanted <= 0:
            return
        if self._shortlist is None:
            self._shortlist = self._best_strangers()
        for peer in list(self._shortlist):
            if wanted > 0 and peer.nid not in self.sessions:
                self._shortlist.remove(peer)
                if self.context.address_book.is_reputable(peer.nid) and self.dial(peer) is None:
                    wanted -= 1

    def _why_not_dial(self, peer: PeerAddress) -> str | None:
        if self.stopping:
            return "the node is stopping"
        if refusal := self._why_never_dial(peer):
            return refusal
        if self._count("outbound") >= self.context.limits.connection.outbound:
            return self._limit_reached("outbound")
        return None

    def _why_never_dial(self, peer: PeerAddress) -> str | None:
        node, kind = self.context.config.node, peer.address.kind
        if peer.nid == self.context.nid:
            return "attempted connection to self"
        if self.context.policies.is_blocked(peer.nid):
            return f"attempted connection with blocked peer {peer.nid}"
        if (kind == "onion" and node.onion.mode == "drop") or (kind == "i2p" and node.i2p.mode == "drop"):
            return f"{kind} addresses are not dialled unless node.{kind} is configured"
        return None

    def _limit_reached(self, link: Link) -> str:
        return f"the limit of {getattr(self.context.limits.connection, link)} {link} connections is reached"

    def _count(self, link: Link) -> int:
        return sum(
            session.link == link and session.state != "disconnected" for session in self.sessions.values()
        )

    # Letting in

    def why_not_accept(self, address: Address) -> str | None:
        if address.is_loopback:
            return None
        if self._count("inbound") >= self.context.limits.connection.inbound:
            return self._limit_reached("inbound")
        if self.context.address_book.is_banned_ip(address.host):
            return f"{address.host} is banned"
        if address.is_routable and not self._take_token(address, "inbound"):
            return f"{address.host} is over its rate limit"
        return None

    def why_not_keep(self, session: Session) -> DisconnectReason | None:
        """Judge a peer whose handshake has just ended. Any number may have been let in side by side."""
        if self.context.policies.is_blocked(session.nid):
            return BLOCKED
        is_counted = session.link == "inbound" and not session.address.is_loopback
        if is_counted and self._count("inbound") > self.context.limits.connection.inbound:
            return DisconnectReason("limit", self._limit_reached("inbound"))
        return None

    def is_rate_limited(self, session: Session) -> bool:
        return session.address.is_routable and session.nid not in self.persistent

    def may_speak(self, session: Session) -> bool:
        """Whether the rate limit lets one more message in."""
        return not self.is_rate_limited(session) or self._take_token(session.address, session.link)

    def _take_token(self, address: Address, link: Link) -> bool:
        return self.limiter.allows(address.host, getattr(self.context.limits.rate, link), self.clock.now)

    # Coming and going

    def joined(self, session: Session) -> None:
        session.last_heard, session.filter, session.ping = self.clock.now, None, None
        if session.link == "outbound":
            self.context.address_book.reached(PeerAddress(session.nid, session.address), self.clock.wall)
        elif session.address.is_routable:
            self.context.address_book.seen_at(session.nid, session.address.host, self.clock.wall)
        self.enter(session, "connected")

    def left(self, session: Session, reason: DisconnectReason) -> None:
        nid = session.nid
        if nid in self.persistent and not self.context.policies.is_blocked(nid) and not self.stopping:
            self._redial_later(session, reason.text)
            return
        self._remove(session, reason.text)
        self.context.address_book.penalise(nid, self._penalty(reason))
        if session.link == "outbound" and not self.stopping:
            self._fill_vacancies()

    def enter(self, session: Session, state: SessionState, reason: str = "") -> None:
        """The one place where a session's state changes."""
        session.state, session.entered = state, self.clock.now
        retry_ms = session.retry_at - self.clock.now if state == "disconnected" else 0
        self._report(session, state, reason, retry_ms)

    def _remove(self, session: Session, reason: str) -> None:
        del self.sessions[session.nid]
        self._report(session, "removed", reason)

    def _report(self, session: Session, state: str, reason: str, retry_ms: int = 0) -> None:
        persistent = session.nid in self.persistent
        change = SessionChanged(state, session.link, str(session.address), persistent, reason, retry_ms)
        change.peer, change.conn = str(session.nid), session.conn
        self.tracer.step(change)

    def _redial_later(self, session: Session, reason: str) -> None:
        session.failures += 1
        delay_ms = back_off_ms(session.failures + 1)  # The first wait is 4 s.
        session.retry_at = self.clock.now + delay_ms
        self.enter(session, "disconnected", reason)
        self.clock.after(delay_ms, "redial", lambda: self._redial(session))

    def _redial(self, session: Session) -> None:
        is_due = session.state == "disconnected" and session.retry_at <= self.clock.now
        if not is_due or self.sessions.get(session.nid) is not session:
            return
        if not self._dial_persistent(session.nid, turn=session.failures):
            self._remove(session, "it cannot be dialled now")  # The idle task will try again.

    def _penalty(self, reason: DisconnectReason) -> int:
        if reason.kind == "misbehaviour":
            return MISBEHAVIOUR_PENALTY
        # A lost connection counts against a peer only if others show that our own network is up.
        if reason.kind in ("dial", "reset", "eof", "handshake"):
            recently = self.clock.now - _ONLINE_WITHIN_MS
            others = self.context.all_connected()
            return int(any(other.address.is_routable and other.last_heard >= recently for other in others))
        return 0

    # Staying alive

    def check_on_everyone(self) -> None:
        now = self.clock.now
        for session in self.context.all_connected():
            if now - session.last_heard >= STALE_AFTER_MS:
                self.disconnect(session, DisconnectReason("stale", "peer timed out"))
                continue
            if now - session.last_heard >= PING_AFTER_MS:
                self.ping(session)
            if now - session.entered >= STABLE_AFTER_MS:
                session.failures = 0
                self.context.address_book.forgive(session.nid)
        self.limiter.prune(now)

    def ping(self, session: Session) -> None:
        ponglen = self.context.randomness.randbytes(1)[0]
        session.ping = (ponglen, self.clock.now)
        self.context.outbox.push(io.Write(session.conn, [Ping(ponglen)]))

    def pinged(self, session: Session, ping: Ping) -> None:
        if ping.ponglen > MAX_PONG:
            self.tracer.emit(ServiceDeclined("message", "the pong would be too long", peer=str(session.nid)))
        else:
            self.context.outbox.push(io.Write(session.conn, [Pong(ping.ponglen)]))

    def ponged(self, session: Session, pong: Pong) -> None:
        if session.ping is None or session.ping[0] != pong.zeroes:
            self.tracer.emit(
                ServiceDeclined("message", "a pong that nobody asked for", peer=str(session.nid))
            )
            return
        session.latency_ms, session.ping = self.clock.now - session.ping[1], None
        self.tracer.emit(Ponged(session.latency_ms, peer=str(session.nid)))

    def disconnect(self, session: Session, reason: DisconnectReason) -> None:
        self.context.outbox.push(io.Disconnect(session.conn, reason))

    def describe(self, session: Session) -> SessionInfo:
        to_wall = self.clock.wall - self.clock.now
        return SessionInfo(
            session.nid,
            session.link,
            session.address,
            session.state,
            since=session.entered + to_wall,
            retry_at=session.retry_at + to_wall if session.state == "disconnected" else 0,
            persistent=session.nid in self.persistent,
            alias=self.context.address_book.alias(session.nid),
            latency_ms=session.latency_ms,
        )
