"""What other nodes say: judging an announcement, learning from it, and passing it on."""

from collections.abc import Collection, Container

from radkit.protocol.ids import NodeId, RepoId
from radkit.protocol.service import io
from radkit.protocol.service.clock import HOUR, SECOND
from radkit.protocol.service.context import Context
from radkit.protocol.service.gossip_store import key_of
from radkit.protocol.service.records import SyncedAt
from radkit.protocol.service.session import Session
from radkit.protocol.wire.messages import (
    SEED,
    Announcement,
    InventoryAnnouncement,
    NodeAnnouncement,
    RefsAnnouncement,
)
from radkit.trace.events import service as events

MAX_CLOCK_SKEW_MS = HOUR
MAX_RELAY_AGE_MS = HOUR

AnyAnnouncement = NodeAnnouncement | InventoryAnnouncement | RefsAnnouncement


def is_for(context: Context, session: Session, announcement: Announcement) -> bool:
    """Whether a peer should hear an announcement."""
    if session.nid == announcement.announcer:
        return False
    if isinstance(announcement, RefsAnnouncement):
        rid = announcement.rid
        # Without the repository we cannot tell that it is public.
        if session.filter is None or rid not in context.repos:
            return False
        return rid in context.routing.of(session.nid) or rid in session.filter
    if isinstance(announcement, InventoryAnnouncement) and context.private:
        return context.private.keys().isdisjoint(announcement.inventory)
    return True


def audience(context: Context, announcement: Announcement) -> list[Session]:
    return [session for session in context.all_connected() if is_for(context, session, announcement)]


class Gossip:
    def __init__(self, context: Context, persistent: Container[NodeId]) -> None:
        self.context = context
        self.tracer = context.tracer
        self._persistent = persistent
        self._held_back: dict[NodeId, tuple[InventoryAnnouncement, set[NodeId]]] = {}
        """Inventories that wait to be relayed, each with the peers that are known to have this version."""

    def admit(self, relayer: Session, announcement: AnyAnnouncement) -> bool:
        """Store an authentic announcement if it is news. Otherwise say in the trace why it is not."""
        announcer, store = announcement.announcer, self.context.gossip_store
        is_known = announcer in self.context.address_book.nodes
        stored = store.get(key_of(announcement))
        if announcer == self.context.nid:
            reason = "own"
        elif not is_known and not isinstance(announcement, NodeAnnouncement):
            reason = "unknown-announcer"
        elif stored and announcement.timestamp <= stored.timestamp:
            reason = "stale"
            if (held := self._held_back.get(announcer)) and held[0] == announcement:
                held[1].add(relayer.nid)
        elif not store.has_room_for(announcement, replacing=stored) and not self._is_chosen(announcer):
            reason = "store-full"
        else:
            store.put(announcement)
            return True
        self._ignored(announcement, reason)
        return False

    def learn_node(self, relayer: Session, announcement: NodeAnnouncement) -> None:
        self.tracer.step(
            events.NodeLearned(
                announcement.alias,
                announcement.timestamp,
                announcement.features,
                announcement.agent,
                tuple(map(str, announcement.addresses)),
                peer=str(announcement.announcer),
            )
        )
        if announcement.features & SEED:
            # A private address means something only if it comes from our own network.
            addresses = [one for one in announcement.addresses if one.is_routable or relayer.address.is_local]
            self.context.address_book.learn(announcement, (one for one in addresses if one.is_well_formed))
        self._relay(announcement, {relayer.nid})

    def learn_inventory(self, relayer: Session, announcement: InventoryAnnouncement) -> None:
        announcer, timestamp, rids = announcement.announcer, announcement.timestamp, announcement.inventory
        added, removed = self.context.routing.replace(announcer, rids, timestamp)
        peer = str(announcer)
        self.tracer.step(events.InventoryLearned(timestamp, len(rids), len(added), len(removed), peer=peer))
        if self.tracer.wants(events.InventoryListed):
            listed, new, gone = (tuple(map(str, ids)) for ids in (rids, added, removed))
            self.tracer.offer(events.InventoryListed(timestamp, listed, new, gone, peer=peer))

        # Inventories are large and come in bursts, so only the last of a burst is relayed.
        if (rids or removed) and self._is_fresh(announcement):
            self._held_back[announcer] = (announcement, {relayer.nid})

    def learn_refs(self, relayer: Session, announcement: RefsAnnouncement) -> None:
        context, announcer, rid = self.context, announcement.announcer, announcement.rid
        timestamp, peer, repo = announcement.timestamp, str(announcer), str(rid)
        self.tracer.step(events.RefsLearned(timestamp, len(announcement.refs), peer=peer, rid=repo))
        if self.tracer.wants(events.RefsListed):
            refs = tuple((str(entry.remote), str(entry.at)) for entry in announcement.refs)
            self.tracer.offer(events.RefsListed(timestamp, refs, peer=peer, rid=repo))
        if not announcement.refs:
            self._ignored(announcement, "empty")
            return

        self.add_route(announcer, rid, timestamp)
        for entry in announcement.refs:
            if entry.remote == context.nid and rid in context.repos:
                self._note_synced(announcer, rid, SyncedAt(entry.at, timestamp))
        if rid in context.repos and context.policies.is_seeded(rid) and self._is_fresh(announcement):
            self._relay(announcement, {relayer.nid})

    def add_route(self, nid: NodeId, rid: RepoId, timestamp: int) -> None:
        # Routes are stored under the address book's entry for their node.
        if nid in self.context.address_book.nodes and self.context.routing.add(nid, rid, timestamp):
            self.tracer.emit(events.RouteAdded(peer=str(nid), rid=str(rid)))

    def relay_inventories(self) -> None:
        held_back, self._held_back = self._held_back, {}
        for announcement, informed in held_back.values():
            self._relay(announcement, informed)

    def prune(self) -> None:
        context, limits, now = self.context, self.context.limits, self.context.clock.wall
        routes_before = now - limits.routing_max_age * SECOND
        context.routing.prune(limits.routing_max_size, routes_before, keep=context.nid)
        for announcement in context.gossip_store.between(0, now - limits.gossip_max_age * SECOND):
            if announcement.announcer != context.nid:  # Ours are the record of what we have announced.
                context.gossip_store.discard(key_of(announcement))
        gone = context.address_book.prune(keep=lambda nid: nid in context.sessions or self._is_chosen(nid))
        for nid in gone:
            context.routing.forget(nid)
            # If its announcements stayed, they would count as stale when they came again.
            for kind in (NodeAnnouncement.kind, InventoryAnnouncement.kind):
                context.gossip_store.discard((nid, kind, None))

    def _is_chosen(self, nid: NodeId) -> bool:
        """Whether the operator has named this node, so that no crowd of strangers may push it out."""
        following = self.context.policies.following.get(nid)
        is_followed = following is not None and following.policy == "allow"
        return is_followed or nid in self._persistent or nid == self.context.nid

    def _note_synced(self, nid: NodeId, rid: RepoId, synced: SyncedAt) -> None:
        seeds = self.context.synced.setdefault(rid, {})
        before = seeds.get(nid)
        if before is None or (before.oid != synced.oid and before.timestamp < synced.timestamp):
            seeds[nid] = self.context.ledger.edit().synced[rid, nid] = synced
            self.tracer.emit(events.RefsSynced(str(synced.oid), peer=str(nid), rid=str(rid)))

    def _relay(self, announcement: AnyAnnouncement, informed: Collection[NodeId]) -> None:
        if not self.context.config.node.is_relay:
            return
        sessions = [
            session for session in audience(self.context, announcement) if session.nid not in informed
        ]
        rid = _rid_text(announcement)
        self.tracer.emit(
            events.Relayed(announcement.kind, len(sessions), peer=str(announcement.announcer), rid=rid)
        )
        for session in sessions:
            self.context.outbox.push(io.Write(session.conn, [announcement]))

    def _is_fresh(self, announcement: Announcement) -> bool:
        return self.context.clock.wall - announcement.timestamp <= MAX_RELAY_AGE_MS

    def _ignored(self, announcement: Announcement, reason: str) -> None:
        peer, rid = str(announcement.announcer), _rid_text(announcement)
        self.tracer.emit(
            events.AnnouncementIgnored(announcement.kind, reason, announcement.timestamp, peer=peer, rid=rid)
        )


def _rid_text(announcement: Announcement) -> str:
    return str(announcement.rid) if isinstance(announcement, RefsAnnouncement) else ""
