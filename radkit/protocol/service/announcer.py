"""What this node says of itself: that it exists, what it holds, and what it wants to hear."""

from collections.abc import Iterable
from functools import partial

from radkit.protocol.ids import NodeId, RefsAt, RepoId
from radkit.protocol.service import io
from radkit.protocol.service.clock import DAY, MINUTE, SECOND
from radkit.protocol.service.context import Context
from radkit.protocol.service.gossip import MAX_CLOCK_SKEW_MS, audience
from radkit.protocol.service.gossip_store import key_of
from radkit.protocol.service.session import Session
from radkit.protocol.wire.filter import Filter
from radkit.protocol.wire.messages import (
    MAX_INVENTORY,
    MAX_REFS,
    TIMESTAMP_MAX,
    InventoryAnnouncement,
    NodeAnnouncement,
    RefsAnnouncement,
    Subscribe,
)
from radkit.protocol.worker import RepoInfo
from radkit.trace.events.service import Announced, ServiceDeclined

_REPLAY_OVERLAP_MS = 3 * MINUTE
_SMALL_INVENTORY = 256
"""A larger one is announced once a second at most, or mirroring many repositories would be quadratic."""


class Announcer:
    node: NodeAnnouncement
    inventory: InventoryAnnouncement

    def __init__(self, context: Context) -> None:
        self.context = context
        self.tracer = context.tracer
        self._last_timestamp = 0
        self._since = 0
        self._inventory_is_due = False
        self._filter: Filter | None = None

    def start(self) -> None:
        context, config = self.context, self.context.config.node
        self._recall()
        repeat = partial(self._repeat, newer_than=self._last_timestamp)
        context.clock.after(MAX_CLOCK_SKEW_MS + MINUTE, "announce", repeat)
        self.node = NodeAnnouncement.signed(
            context.signer,
            timestamp=self._timestamp(),
            alias=config.alias,
            addresses=config.external_addresses,
            agent=config.user_agent,
        )
        context.address_book.learn(self.node, self.node.addresses)

        listed = [rid for rid in context.repos if context.policies.is_seeded(rid)]
        for rid in set(context.routing.of(context.nid)).difference(listed):
            context.routing.remove(context.nid, rid)
        for rid in listed:
            context.routing.add(context.nid, rid, context.clock.wall)
        self.announce_inventory()

        # Refs may have moved while we were stopped, or in the moment before a crash.
        for rid in listed:
            self.refresh_refs(context.repos[rid])

    def _recall(self) -> None:
        """Work out from the stored gossip where our timestamps stood, and how much we may have missed."""
        context, now = self.context, self.context.clock.wall
        newest_heard = 0
        for announcement in context.gossip_store.between(0, TIMESTAMP_MAX):
            if announcement.timestamp > now + MAX_CLOCK_SKEW_MS:
                context.gossip_store.discard(key_of(announcement))  # Peers would drop us for sending it.
            elif announcement.announcer == context.nid:
                self._last_timestamp = announcement.timestamp
            else:
                newest_heard = announcement.timestamp
        # Having heard one node recently says nothing of the others, so always ask for a day at least.
        self._since = max(min((newest_heard or now) - _REPLAY_OVERLAP_MS, now - DAY), 0)

    def _repeat(self, newer_than: int) -> None:
        """Say once more what we have said since the start.

        If a crash lost our last timestamps and the clock went back, peers took all that for old news. They
        accept nothing from over an hour ahead, so by now our timestamps have passed those that they hold.
        """
        context = self.context
        self.announce_inventory()
        for rid in context.routing.of(context.nid):
            if (said := context.gossip_store.refs(context.nid, rid)) and said.timestamp > newer_than:
                self.announce_refs(context.repos[rid], ())

    def greet(self, session: Session) -> None:
        """The three messages that open every session."""
        greeting = (self.node, self.inventory, Subscribe(self._subscription(), self._since))
        self.context.outbox.push(io.Write(session.conn, greeting))

    # The subscription

    def resubscribe(self, replay: bool) -> None:
        """What we seed has changed. Ask for a `replay` if we may have missed something that now matters."""
        before, self._filter = self._filter, None
        sessions = self.context.all_connected()
        if sessions and (self._subscription() != before or replay):
            message = Subscribe(self._subscription(), self._since if replay else self.context.clock.wall)
            for session in sessions:
                self.context.outbox.push(io.Write(session.conn, [message]))

    def _subscription(self) -> Filter:
        policies, private = self.context.policies, self.context.private
        if self._filter is None:
            seeded = (rid for rid in policies.seeding if policies.is_seeded(rid) and rid not in private)
            self._filter = Filter.everything() if policies.default.policy == "allow" else Filter.of(seeded)
        return self._filter

    # The inventory

    def review(self, rid: RepoId) -> bool:
        """List a repository or take it off the list, as its state demands. Return whether it is listed."""
        context = self.context
        belongs = rid in context.repos and context.policies.is_seeded(rid)
        if belongs == (rid in context.routing.of(context.nid)):
            return belongs
        if belongs:
            context.routing.add(context.nid, rid, context.clock.wall)
        else:
            context.routing.remove(context.nid, rid)
            context.gossip_store.discard((context.nid, RefsAnnouncement.kind, rid))

        if not belongs or len(context.routing.of(context.nid)) <= _SMALL_INVENTORY:
            self.announce_inventory()
        elif not self._inventory_is_due:
            self._inventory_is_due = True
            context.clock.after(SECOND, "announce", self.refresh_inventory)
        return belongs

    def refresh_inventory(self) -> None:
        """Announce it if it has changed, or before others prune their routes to us."""
        if self._inventory_is_due or self.context.clock.wall - self.inventory.timestamp >= DAY:
            self.announce_inventory()

    def announce_inventory(self) -> None:
        rids = list(self.context.routing.of(self.context.nid))
        self._inventory_is_due = False
        self.inventory = InventoryAnnouncement.signed(
            self.context.signer, timestamp=self._timestamp(), inventory=rids[-MAX_INVENTORY:]
        )
        self._send(self.inventory, len(self.inventory.inventory), left_out=len(rids[:-MAX_INVENTORY]))

    # Refs

    def refresh_refs(self, repo: RepoInfo) -> None:
        """Announce a repository's refs, unless our stored announcement already says where they stand."""
        context = self.context
        before = context.gossip_store.refs(context.nid, repo.rid)
        tips = [RefsAt(*entry) for entry in repo.sigrefs.items()]
        if before is None or len(set(before.refs).intersection(tips)) < min(len(tips), MAX_REFS):
            self.announce_refs(repo, sorted(repo.sigrefs, key=lambda nid: nid != context.nid))

    def announce_refs(self, repo: RepoInfo, namespaces: Iterable[NodeId]) -> None:
        """Announce where these namespaces stand.

        An announcement replaces the one before it in every store, so it repeats that one's namespaces.
        Otherwise a peer that was away would hear only of the last change.
        """
        context = self.context
        if not repo.public:
            self.tracer.emit(ServiceDeclined("announce", "the repository is private", rid=str(repo.rid)))
            return
        before = context.gossip_store.refs(context.nid, repo.rid)
        covered = dict.fromkeys([*namespaces, *(entry.remote for entry in (before.refs if before else ()))])
        refs = [RefsAt(nid, repo.sigrefs[nid]) for nid in covered if nid in repo.sigrefs]
        if not refs:
            return
        announcement = RefsAnnouncement.signed(
            context.signer, timestamp=self._timestamp(), rid=repo.rid, refs=refs[:MAX_REFS]
        )
        self._send(announcement, len(announcement.refs), left_out=len(refs[MAX_REFS:]))

    def _send(self, announcement: InventoryAnnouncement | RefsAnnouncement, size: int, left_out: int) -> None:
        """`size` entries are in the announcement, and `left_out` did not fit."""
        context = self.context
        context.gossip_store.put(announcement)
        sessions = audience(context, announcement)
        event = Announced(announcement.kind, announcement.timestamp, len(sessions), size, left_out)
        if isinstance(announcement, RefsAnnouncement):
            event.rid = str(announcement.rid)
            event.refs = tuple((str(nid), str(at)) for nid, at in announcement.refs if nid == context.nid)
        self.tracer.step(event)
        for session in sessions:
            context.outbox.push(io.Write(session.conn, [announcement]))

    def _timestamp(self) -> int:
        """Peers ignore what is not newer than the last, so these rise even when the clock does not."""
        self._last_timestamp = max(self.context.clock.wall, self._last_timestamp + 1)
        return self._last_timestamp
