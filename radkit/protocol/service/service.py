"""The service, which is also the outer layer of the fetcher onion.

`Wire` tells it what has happened by calling its methods, and it answers by filling its outbox with `Io`.
It owns the life of a session and of a fetch, and leaves the rest to its parts:

    fetcher       who is fetching what, and who waits     Peers      whom to dial and let in
    Replicator    when gossip should lead to a fetch      Gossip     what others announce
    Reporter      how each fetch turned out               Announcer  what we announce
    DiskWatcher   what storage and the policies hold      Replayer   what subscribers have missed
    Callers       commands, and their answers

For the life of a fetch, go to the last section: `fetch`, `fetched`, `cancel` and `dequeue`.
"""

from collections.abc import Collection, Iterable

from msgspec.structs import replace

from radkit.protocol.address import Address
from radkit.protocol.fetcher import FetcherService, FetcherState, Outcome, Started, Subscriber
from radkit.protocol.ids import NodeId, RefsAt, RepoId
from radkit.protocol.policy import Policies
from radkit.protocol.service import io
from radkit.protocol.service.announcer import Announcer
from radkit.protocol.service.callers import Callers
from radkit.protocol.service.clock import HOUR, MINUTE, SECOND
from radkit.protocol.service.context import Context
from radkit.protocol.service.disk_watcher import DiskWatcher
from radkit.protocol.service.gossip import MAX_CLOCK_SKEW_MS, AnyAnnouncement, Gossip
from radkit.protocol.service.peers import Peers
from radkit.protocol.service.replayer import Replayer
from radkit.protocol.service.replicator import Replicator
from radkit.protocol.service.reporter import Reporter, result_of_skip
from radkit.protocol.service.session import DisconnectReason, Session
from radkit.protocol.service.wants import Skip, wanted
from radkit.protocol.wire.errors import WireError
from radkit.protocol.wire.frames import Link
from radkit.protocol.wire.messages import (
    Announcement,
    Info,
    InventoryAnnouncement,
    Message,
    NodeAnnouncement,
    Ping,
    Pong,
    RefsAnnouncement,
    Subscribe,
)
from radkit.protocol.worker import Fetched, FetchError, FetchOptions, FetchRequest, FetchResult, RepoInfo
from radkit.trace.events import service as events


class Service:
    def __init__(self, context: Context, stored: Iterable[RepoInfo] = ()) -> None:
        """`stored` is what storage holds at the start."""
        self.context = context
        self.nid = context.nid
        self.tracer = context.tracer
        self.outbox = context.outbox
        self.sessions = context.sessions
        self._stored = stored

        limits = context.limits
        minimum_level = context.config.node.minimum_feature_level
        self.fetch_options = FetchOptions(limits.fetch_timeout, limits.fetch_pack_receive, minimum_level)
        self.fetcher = FetcherService(FetcherState(limits.fetch_concurrency, tracer=self.tracer))
        self.reporter = Reporter(context)
        self.peers = Peers(context)
        self.gossip = Gossip(context, self.peers.persistent)
        self.replayer = Replayer(context, self.peers)
        self.announcer = Announcer(context)
        self.replicator = Replicator(context, self.fetch)
        self.disk_watcher = DiskWatcher(context, self.announcer, self.peers, self.replicator)
        self.callers = Callers(self)

    # Time

    def tick(self, now_ms: int, wall_ms: int) -> None:
        self.context.clock.now, self.context.clock.wall = now_ms, wall_ms

    def start(self) -> None:
        """Call once, after the first `tick`."""
        self.disk_watcher.start(self._stored)
        self.announcer.start()
        self.tracer.cause = 0
        for task, interval_ms, action in (
            ("idle", 30 * SECOND, self._idle_task),
            ("gossip", 6 * SECOND, self._gossip_task),
            ("sync", MINUTE, self._sync_task),
            ("announce", HOUR, self.announcer.refresh_inventory),
            ("prune", 30 * MINUTE, self.gossip.prune),
        ):
            self.context.clock.every(interval_ms, task, action, first_ms=6 * SECOND)
        self.peers.start()

    def wake(self) -> None:
        self.context.clock.run_due()

    def stop(self) -> None:
        """From here on nobody is dialled. `Wire` closes the connections."""
        self.peers.stopping = True
        self.context.ledger.save()

    def _idle_task(self) -> None:
        self.peers.check_on_everyone()
        self.peers.top_up()
        self.replayer.limiter.prune(self.context.clock.now)

    def _gossip_task(self) -> None:
        self.gossip.relay_inventories()
        self.disk_watcher.look_for_edits()

    def _sync_task(self) -> None:
        self.replicator.catch_up_with_everyone()
        self.disk_watcher.rescan()

    # The disk

    def disk_answered(self, asked: io.Disk, answer: object, policies: Policies | None) -> None:
        if policies is not None:
            self.disk_watcher.adopt(policies)
        if isinstance(answer, Exception):
            if asked.otherwise:
                asked.otherwise(answer)
        elif asked.then:
            asked.then(answer)

    # Connections

    def accepts(self, address: Address) -> bool:
        """Whether a stranger at this address may begin a handshake."""
        if refusal := self.peers.why_not_accept(address):
            self.tracer.emit(events.ServiceDeclined("accept", refusal))
        return refusal is None

    def attempted(self, nid: NodeId, conn: int) -> None:
        """The dial that we asked for is under way."""
        session = self.sessions.get(nid)
        if session and session.state == "initial":
            self.bind(session, conn, "outbound")
            self.peers.enter(session, "attempted")

    def connected(self, nid: NodeId, conn: int, link: Link, address: Address) -> None:
        """A handshake has ended, and `conn` is now the one connection to this peer."""
        session = self.sessions.setdefault(nid, Session(nid, link, address))
        was_connected = session.is_connected
        session.address = address
        self.bind(session, conn, link)
        self.peers.joined(session)
        if refusal := self.peers.why_not_keep(session):
            self.peers.disconnect(session, refusal)
            return
        self.announcer.greet(session)
        self.callers.connected(session)
        if was_connected:
            self.replaced(nid)

    def replaced(self, nid: NodeId) -> None:
        """A session has a new connection. The old one's end will be no news, so its fetches end here."""
        self.cancel(nid, "its connection was replaced")

    def disconnected(self, nid: NodeId, conn: int, link: Link, reason: DisconnectReason) -> None:
        """A connection has ended, or a dial has failed."""
        self.callers.closed(conn)
        session = self.sessions.get(nid)
        if session is None or not self.is_current(session, conn, link):
            why = f"{link} connection {conn} is not the one that the session is on"
            self.tracer.emit(events.ServiceDeclined("disconnect", why, peer=str(nid), conn=conn))
            return
        was_connected = session.is_connected
        self.peers.left(session, reason)
        self.callers.disconnected(nid, reason, was_connected)
        if was_connected:
            self.cancel(nid, reason.text)

    def bind(self, session: Session, conn: int, link: Link) -> None:
        """Put a session on a connection."""
        session.conn, session.link = conn, link

    def is_current(self, session: Session, conn: int, link: Link) -> bool:
        """Whether news of a connection is news of the session. Only its id can say; a direction cannot."""
        return session.conn == conn

    def probe(self, nid: NodeId) -> None:
        """The peer may have lost its connection without our noticing. A write will tell."""
        if session := self.context.connected(nid):
            self.peers.ping(session)

    # Messages

    def heard_from(self, nid: NodeId) -> Session | None:
        """Any frame is a sign of life: a pong can be stuck behind a long pack."""
        if session := self.context.connected(nid):
            session.last_heard = self.context.clock.now
        return session

    def received(self, nid: NodeId, message: Message) -> None:
        """Act on a gossip message. Raises `WireError` if no honest peer would have sent it."""
        session = self.heard_from(nid)
        if session is None or self.context.policies.is_blocked(nid):
            self.tracer.emit(events.ServiceDeclined("message", "the peer is not welcome", peer=str(nid)))
        elif not self.peers.may_speak(session):
            self.tracer.emit(events.ServiceDeclined("message", "over the rate limit", peer=str(nid)))
        elif isinstance(message, Announcement):
            self._announced(session, message)
        elif isinstance(message, Ping):
            self.peers.pinged(session, message)
        elif isinstance(message, Pong):
            self.peers.ponged(session, message)
        elif isinstance(message, Subscribe):
            self._subscribed(session, message)
        elif isinstance(message, Info):
            self.tracer.emit(events.RefsSynced(str(message.at), peer=str(nid), rid=str(message.rid)))

    def is_authentic(self, announcement: Announcement) -> bool:
        """A method of its own, so that the simulator can pass over the signatures that it made itself."""
        return announcement.is_authentic()

    def _subscribed(self, session: Session, subscribe: Subscribe) -> None:
        is_greeting = session.filter is None
        self.replayer.subscribed(session, subscribe)
        if is_greeting:  # It is the last of the three, so we now know what the peer holds.
            self.callers.greeted(session.nid)
            self.replicator.catch_up(session.nid, "connect")

    def _announced(self, relayer: Session, announcement: AnyAnnouncement) -> None:
        if not self.is_authentic(announcement):
            raise WireError(f"the signature of its {announcement.kind} announcement is not valid")
        if announcement.timestamp > self.context.clock.wall + MAX_CLOCK_SKEW_MS:
            raise WireError(f"its {announcement.kind} announcement is over an hour in the future")
        if not self.gossip.admit(relayer, announcement):
            return
        match announcement:
            case RefsAnnouncement():
                self.gossip.learn_refs(relayer, announcement)
                if announcement.refs:
                    self.replicator.offered_refs(announcement.rid, announcement.announcer, announcement.refs)
            case InventoryAnnouncement():
                self.gossip.learn_inventory(relayer, announcement)
                self.replicator.offered_inventory(announcement.announcer, announcement.inventory)
            case NodeAnnouncement():
                self.gossip.learn_node(relayer, announcement)

    # Fetching

    def fetch(
        self,
        rid: RepoId,
        remote: NodeId,
        offered: Collection[RefsAt] | None,
        trigger: str,
        options: FetchOptions | None = None,
        subscriber: Subscriber | None = None,
    ) -> Outcome | None:
        """Fetch what we want of the `offered` refs, or of the whole repository. `None` if that is nothing.

        `trigger` tells the trace what led to this, such as `command`, `refs` or `retry`.
        """
        refs = wanted(self.context, rid, remote, offered)
        if isinstance(refs, str):  # Not refs, but the reason to skip the fetch.
            self.reporter.skipped(rid, remote, trigger, refs)
            if subscriber:
                subscriber(result_of_skip(self.context, rid, remote, refs))
            return None

        self.tracer.step(events.FetchWanted(trigger, peer=str(remote), rid=str(rid)))
        outcome = self.fetcher.fetch(rid, remote, refs, options or self.fetch_options, subscriber)
        if isinstance(outcome, Started):
            self._dispatch(outcome.request)
        return outcome

    def fetched(self, request: FetchRequest, result: FetchResult) -> None:
        """A fetch has a result. This is where its marker is cleared."""
        if isinstance(result, Fetched):
            # Storage has changed even if the fetch was cancelled meanwhile. Callers hear only after this.
            self._succeeded(request, result)
        if self.fetcher.fetched(request, result) and isinstance(result, FetchError):
            self._failed(request, result)
        self.dequeue()

    def cancel(self, remote: NodeId, reason: str) -> None:
        """A peer's connection is gone. This is the only other place where markers are cleared."""
        self.replicator.disconnected(remote)
        for request, error in self.fetcher.cancel(remote, reason):
            self._failed(request, error)
        self.dequeue()

    def dequeue(self) -> None:
        """Start every queued fetch that has nothing in its way any more."""
        state, cause = self.fetcher.state, self.tracer.cause
        for remote in sorted(state.queues, key=self.context.shuffle_key):
            self.tracer.cause = cause
            while request := state.dequeue(remote):
                # Time has passed, so ask again whether it is wanted.
                refs = wanted(self.context, request.rid, remote, request.refs)
                if isinstance(refs, str):
                    self.discard(request, refs)
                else:
                    self._dispatch(state.start(replace(request, refs=refs)).request)
            if remote not in state.queues:
                self.replicator.queue_emptied(remote)

    def discard(self, request: FetchRequest, why: Skip) -> None:
        """A queued fetch is no longer wanted when its turn comes. Its callers still need their answer."""
        self.reporter.skipped(request.rid, request.remote, "queue", why, request.id)
        self.fetcher.settle(request, result_of_skip(self.context, request.rid, request.remote, why))

    def _dispatch(self, request: FetchRequest) -> None:
        self.outbox.push(io.Fetch(self.sessions[request.remote].conn, request))

    def _succeeded(self, request: FetchRequest, fetched: Fetched) -> None:
        self.reporter.succeeded(request, fetched)
        self.gossip.add_route(request.remote, request.rid, self.context.clock.wall)
        # It may have been unseeded meanwhile.
        is_listed = self.disk_watcher.update(request.rid, fetched.repo)
        self.replicator.succeeded(request)
        if is_listed and any(update.changed for update in fetched.updates):
            self.announcer.announce_refs(fetched.repo, fetched.namespaces)

    def _failed(self, request: FetchRequest, error: FetchError) -> None:
        self.reporter.failed(request, error)
        self.replicator.failed(request, error)
        if error.kind == "private":  # It may have been public until this very fetch.
            self.disk_watcher.reread(request.rid)
