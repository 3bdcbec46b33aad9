"""Log lines about announcements and commands: the reasons why a fetch starts, or does not."""

import math

from msgspec import Struct

from radkit.analysis.reference.log.rules import on
from radkit.analysis.reference.observed.node import ObservedNode
from radkit.trace.events import service, wire

_QUERIES = frozenset({"QueryState", "Config", "ListenAddrs", "Seeds"})


class Motive(Struct):
    """Something that calls for a fetch. The lines that follow say what came of it."""

    trigger: str
    rid: str
    peer: str
    seq: int
    time: int = 0


class _Announcement(Struct):
    kind: str
    announcer: str
    rid: str
    size: int
    seq: int


class GossipRules:
    def __init__(self, observed: ObservedNode) -> None:
        self._observed = observed
        self._emitter = observed.emitter
        self._announcement = _Announcement("node", "", "", 0, 0)
        self._motive: Motive | None = None

    def take_motive(self, rid: str) -> Motive | None:
        """Why the service is now deciding about this repository."""
        motive = self._motive
        if motive is None or motive.rid != rid:
            return None
        self._motive = None
        return motive

    def settle(self, before: float = math.inf) -> None:
        """The service has moved on. It says nothing when the peer to fetch from is not connected."""
        motive = self._motive
        if motive is None or motive.time > before:
            return
        self._motive = None
        session = self._observed.peers.sessions.get(motive.peer)
        # Below the debug level, a fetch that does start is just as silent.
        if self._observed.has_debug_log and not (session and session.state == "connected"):
            self._skip(motive, "not-connected")

    def _skip(self, motive: Motive, reason: str) -> None:
        skipped = service.FetchSkipped(motive.trigger, reason, rid=motive.rid, peer=motive.peer)
        self._emitter.emit(skipped, motive.seq)

    def _skip_repository(self, rid: str, reason: str, trigger: str) -> None:
        self._skip(self.take_motive(rid) or Motive(trigger, rid, "", 0), reason)

    def expect(self, trigger: str, rid: str, peer: str, seq: int) -> None:
        """The service is about to decide on a fetch."""
        self.settle()
        self._motive = Motive(trigger, rid, peer, seq, self._emitter.time)

    @on("Received refs announcement of {NID} for {RID} with {NUM} remote(s) from {NID}")
    def refs_received(self, announcer: str, rid: str, size: str, relayer: str) -> None:
        self.received("refs", announcer, size, "", relayer, rid)

    @on("Received {WORD} announcement of {NID} with {NUM} {TEXT} from {NID}")
    def received(self, kind: str, announcer: str, size: str, _: str, relayer: str, rid: str = "") -> None:
        self.settle()
        conn = self._observed.peers.conn(relayer)
        seq = self._emitter.emit(wire.MessageReceived(kind, 0, peer=relayer, conn=conn, rid=rid))
        self._announcement = _Announcement(kind, announcer, rid, int(size), seq)

    @on("Stored announcement from {NID} to be broadcast in {TEXT} (t={NUM})")
    def stored(self, peer: str, _: str, timestamp: str) -> None:
        heard = self._announcement
        if heard.kind == "inventory":
            self._emitter.emit(
                service.InventoryLearned(int(timestamp), heard.size, 0, 0, peer=peer), heard.seq
            )
        elif heard.kind == "refs":
            learned = service.RefsLearned(int(timestamp), heard.size, peer=peer, rid=heard.rid)
            self.expect("refs", heard.rid, peer, self._emitter.emit(learned, heard.seq))

    @on("Ignoring {WORD} announcement from {NID} (t={NUM})")
    def ignored(self, reason: str, peer: str, timestamp: str) -> None:
        heard = self._announcement
        ignored = service.AnnouncementIgnored(heard.kind, reason, int(timestamp), peer=peer, rid=heard.rid)
        self._emitter.emit(ignored, heard.seq)

    @on("Ignoring announcement from unknown node {NID} (t={NUM})")
    def from_stranger(self, peer: str, timestamp: str) -> None:
        self.ignored("unknown-announcer", peer, timestamp)

    @on("Ignoring refs announcement from {NID}: repository {RID} isn't seeded")
    def not_seeded(self, _: str, rid: str) -> None:
        self._skip_repository(rid, "not-seeded", "refs")

    @on("Skipping fetch for {RID}, all refs are already in storage")
    def nothing_wanted(self, rid: str) -> None:
        """The reference writes the same line when the refs are new but outside the seeding scope."""
        self._skip_repository(rid, "up-to-date-or-out-of-scope", "refs")

    @on("Skipping fetch, no refs in announcement for {RID}")
    def empty(self, rid: str) -> None:
        if motive := self.take_motive(rid):
            self.ignored("empty", motive.peer, "0")

    @on("No connected seeds found for {RID}")
    def no_seed(self, rid: str) -> None:
        self._skip(Motive("sync", rid, "", 0), "no-seed")

    @on("Missing seeded inventory {RID}")
    def missing(self, rid: str) -> None:
        self.expect("inventory", rid, self._announcement.announcer, self._announcement.seq)

    @on("Routing table updated for {RID} with seed {NID}")
    def route(self, rid: str, peer: str) -> None:
        self._emitter.emit(service.RouteAdded(rid=rid, peer=peer))

    @on("Updating sync status of {NID} for {RID} to {WORD}")
    def synced(self, peer: str, rid: str, at: str) -> None:
        self._emitter.emit(service.RefsSynced(at, rid=rid, peer=peer), self._announcement.seq)

    @on("Sending refs announcement of {NID} for {RID} with {TEXT} to {NID}")
    def refs_sent(self, announcer: str, rid: str, _: str, peer: str) -> None:
        self.sent("refs", announcer, "", peer, rid)

    @on("Sending {WORD} announcement of {NID} with {TEXT} to {NID}")
    def sent(self, kind: str, _announcer: str, _size: str, peer: str, rid: str = "") -> None:
        self._emitter.emit(
            wire.MessageSent(kind, 0, peer=peer, conn=self._observed.peers.conn(peer), rid=rid)
        )

    @on("Default seeding policy set to '{WORD} ({WORD})'")
    def default_policy(self, policy: str, scope: str) -> None:
        self._emitter.emit(service.SeedingChanged(policy, scope))

    @on("Received command Fetch({RID}, {NID}")
    def fetch_command(self, rid: str, peer: str) -> None:
        self.expect("command", rid, peer, self._command("fetch", rid=rid, peer=peer))

    @on("Received command Seed({RID}, {WORD})")
    def seed_command(self, rid: str, scope: str) -> None:
        self._emitter.emit(service.SeedingChanged("allow", scope, rid=rid), self._command("seed", rid=rid))

    @on("Received command Unseed({RID})")
    def unseed_command(self, rid: str) -> None:
        self._emitter.emit(service.SeedingChanged("none", "all", rid=rid), self._command("unseed", rid=rid))

    @on("Received command {WORD}({NID}")
    def peer_command(self, name: str, peer: str) -> None:
        seq = self._command(name.lower(), peer=peer)
        if policy := {"Follow": "allow", "Unfollow": "none", "Block": "block"}.get(name):
            self._emitter.emit(service.FollowingChanged(policy, peer=peer), seq)

    @on("Received command {WORD}({RID}", "Received command {WORD}")
    def other_command(self, name: str, rid: str = "") -> None:
        if name not in _QUERIES:
            self._command(name[0].lower() + name[1:], rid=rid)

    @on('Received `{"command"')
    def request(self) -> None:
        """The service reports each request that changes something. The rest is polling, ours included."""

    def _command(self, name: str, *, rid: str = "", peer: str = "") -> int:
        self.settle()
        return self._emitter.emit(service.CommandReceived(name, rid=rid, peer=peer))
