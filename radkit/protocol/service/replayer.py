"""Subscriptions, and the replay of stored gossip that each one asks for.

A subscribe is a small message, and its answer may be the whole store. So replays are rationed: past a few in
a row they are put off, and those that wait become one. The new filter always holds at once.
"""

from functools import partial

from radkit.protocol.config import RateLimit
from radkit.protocol.service import io
from radkit.protocol.service.clock import SECOND
from radkit.protocol.service.context import Context
from radkit.protocol.service.gossip import AnyAnnouncement, is_for
from radkit.protocol.service.limiter import RateLimiter
from radkit.protocol.service.peers import Peers
from radkit.protocol.service.session import Session
from radkit.protocol.wire.messages import NodeAnnouncement, Subscribe
from radkit.trace.events.service import ServiceDeclined, Subscribed

REPLAYS_IN_A_ROW = 8
REPLAY_PAUSE_MS = 5 * SECOND
_RATION = RateLimit(fill_rate=SECOND / REPLAY_PAUSE_MS, capacity=REPLAYS_IN_A_ROW)


class Replayer:
    def __init__(self, context: Context, peers: Peers) -> None:
        self.context = context
        self.tracer = context.tracer
        self.limiter = RateLimiter()
        self._peers = peers
        self._owed: dict[int, tuple[int, int]] = {}
        """The span of time that each connection is still to hear of."""

    def subscribed(self, session: Session, subscribe: Subscribe) -> None:
        session.filter = subscribe.filter
        if owed := self._owed.get(session.conn):
            self._owed[session.conn] = min(owed[0], subscribe.since), max(owed[1], subscribe.until)
            self._put_off(session)
        else:
            self._owed[session.conn] = subscribe.since, subscribe.until
            self._replay_if_allowed(session, session.conn)

    def _replay_if_allowed(self, session: Session, conn: int) -> None:
        clock = self.context.clock
        # A stranger's ration goes by its host, or it could reconnect for a new one.
        payer = session.address.host if self._peers.is_rate_limited(session) else f"connection {conn}"
        if self.context.connected(session.nid) is not session or session.conn != conn:
            del self._owed[conn]
        elif self.limiter.allows(payer, _RATION, clock.now):
            self._replay(session, *self._owed.pop(conn))
        else:
            self._put_off(session)
            clock.after(REPLAY_PAUSE_MS, "replay", partial(self._replay_if_allowed, session, conn))

    def _put_off(self, session: Session) -> None:
        why = "the peer has had several just now, so this one waits"
        self.tracer.emit(ServiceDeclined("replay", why, peer=str(session.nid)))

    def _replay(self, session: Session, since: int, until: int) -> None:
        context, is_relay = self.context, self.context.config.node.is_relay
        missed = [
            announcement
            for announcement in context.gossip_store.between(since, until)
            if isinstance(announcement, AnyAnnouncement)
            and (is_relay or announcement.announcer == context.nid)
            and is_for(context, session, announcement)
        ]
        # The other kinds are ignored unless their announcer is already known.
        missed.sort(key=lambda announcement: not isinstance(announcement, NodeAnnouncement))
        self.tracer.step(Subscribed(len(missed), peer=str(session.nid)))
        context.outbox.push(io.Write(session.conn, missed))
