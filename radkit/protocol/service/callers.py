"""Carrying out callers' commands, each of which gets exactly one answer."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from radkit.protocol.ids import NodeId, RefsAt, RepoId
from radkit.protocol.service import commands, io
from radkit.protocol.service.clock import SECOND
from radkit.protocol.service.commands import Command, CommandError, ConnectError, Reply, SeedInfo
from radkit.protocol.service.records import SyncedAt
from radkit.protocol.service.session import DisconnectReason, Session
from radkit.protocol.worker import RepoInfo
from radkit.trace.events.service import CommandReceived

if TYPE_CHECKING:
    from radkit.protocol.service.service import Service

GREETING_PATIENCE_MS = SECOND
CONFLICT_PATIENCE_MS = 200


class Callers:
    def __init__(self, service: "Service") -> None:
        self.service = service
        self.context = service.context
        self._connecting: dict[NodeId, list[Reply]] = {}
        """Who waits for each peer to be connected."""
        self._disconnecting: dict[int, list[Reply]] = {}
        """Who waits for each connection to be closed."""

    def handle(self, command: Command, reply: Reply) -> None:
        match command:
            case commands.ListSessions():
                reply([self.service.peers.describe(session) for session in self.context.sessions.values()])
            case commands.ListSeeds():
                self._after(io.ReadRepository(command.rid), reply, partial(self._list_seeds, command))
            case _:
                self._report(command)
                self._carry_out(command, reply)

    def abandon(self, reply: Reply) -> None:
        """A caller has left. What it asked for goes on."""
        self.service.fetcher.unsubscribe(reply)

    def _carry_out(self, command: Command, reply: Reply) -> None:
        match command:
            case commands.Connect():
                self._after(io.ReadPolicies(), reply, partial(self._connect, command))
            case commands.Disconnect():
                self._disconnect(command.nid, reply)
            case commands.Fetch():
                self._after(io.ReadPolicies(), reply, partial(self._fetch, command))
            case commands.SetSeeding():
                self._set_seeding(command, reply)
            case commands.SetFollowing():
                self._after(io.WriteFollowing(command.nid, command.following), reply, _pass_on)
            case commands.AddInventory():
                self._after(io.ReadRepository(command.rid), reply, partial(self._add_inventory, command.rid))
            case commands.AnnounceInventory():
                self._after(io.ReadPolicies(), reply, self._announce_inventory)
            case commands.AnnounceRefs():
                self._after(io.ReadRepository(command.rid), reply, partial(self._announce_refs, command))

    def _after(self, request: io.DiskRequest, reply: Reply, then: Callable[[Reply, Any], None]) -> None:
        """Go on with a command once the disk has been heard, since `rad` may have changed it."""
        self.context.outbox.push(
            io.Disk(request, partial(then, reply), otherwise=lambda error: reply(CommandError(str(error))))
        )

    def _report(self, command: Command) -> None:
        nid = command.peer.nid if isinstance(command, commands.Connect) else getattr(command, "nid", "")
        rid = getattr(command, "rid", "")
        self.context.tracer.step(CommandReceived(type(command).__name__, peer=str(nid), rid=str(rid)))

    # Connecting. Nothing acknowledges a handshake: a dial to the wrong node id seems to succeed, and is
    # closed a moment later. So the caller waits for the peer's greeting, or for a quiet second.

    def _connect(self, command: commands.Connect, reply: Reply, _: None) -> None:
        peer, peers = command.peer, self.service.peers
        session = self.context.sessions.get(peer.nid)
        if (session is None or session.state == "disconnected") and (refusal := peers.dial(peer)):
            reply(ConnectError(refusal))
            return
        if command.persistent:
            peers.keep(peer)
        self._connecting.setdefault(peer.nid, []).append(reply)
        if session and session.is_connected:
            self.connected(session)

    def connected(self, session: Session) -> None:
        nid, conn = session.nid, session.conn

        def settle_for_silence() -> None:
            if (current := self.context.connected(nid)) and current.conn == conn:
                self.greeted(nid)

        if session.filter is not None:
            self.greeted(nid)
        elif nid in self._connecting:
            self.context.clock.after(GREETING_PATIENCE_MS, "connect", settle_for_silence)

    def greeted(self, nid: NodeId) -> None:
        for reply in self._connecting.pop(nid, ()):
            reply(None)

    def disconnected(self, nid: NodeId, reason: DisconnectReason, was_connected: bool) -> None:
        def give_up(why: str) -> None:
            if not self.context.connected(nid):
                for reply in self._connecting.pop(nid, ()):
                    reply(ConnectError(why))

        if was_connected and nid in self._connecting:
            # If both sides dialled at once, the peer's own connection is about to take this one's place.
            why = f"the peer hung up after the handshake ({reason}): a wrong node id, or it blocks us"
            self.context.clock.after(CONFLICT_PATIENCE_MS, "connect", partial(give_up, why))
        else:
            give_up(reason.text)

    def _disconnect(self, nid: NodeId, reply: Reply) -> None:
        session = self.context.sessions.get(nid)
        if session is None or not session.has_connection:
            reply(False)
            return
        self._disconnecting.setdefault(session.conn, []).append(reply)
        self.service.peers.disconnect(session, DisconnectReason("command", "command"))

    def closed(self, conn: int) -> None:
        for reply in self._disconnecting.pop(conn, ()):
            reply(True)

    # Repositories

    def _fetch(self, command: commands.Fetch, reply: Reply, _: None) -> None:
        options = self.service.fetch_options
        options = replace(
            options,
            timeout=options.timeout if command.timeout is None else command.timeout,
            minimum_level=command.minimum_level or options.minimum_level,
        )
        self.service.fetch(command.rid, command.nid, None, "command", options, subscriber=reply)

    def _set_seeding(self, command: commands.SetSeeding, reply: Reply) -> None:
        # `rad init --private` stores a repository and seeds it. We must know that it is private before the
        # policy puts its id in our subscription. The disk answers in the order that it is asked.
        if command.seeding and self.context.is_missing(command.rid):
            self.service.disk_watcher.look_for_private(command.rid)
        self._after(io.WriteSeeding(command.rid, command.seeding), reply, _pass_on)

    def _add_inventory(self, rid: RepoId, reply: Reply, repo: RepoInfo | None) -> None:
        reply(self.service.disk_watcher.update(rid, repo))

    def _announce_inventory(self, reply: Reply, _: None) -> None:
        self.service.announcer.announce_inventory()
        reply(None)

    def _announce_refs(self, command: commands.AnnounceRefs, reply: Reply, repo: RepoInfo | None) -> None:
        self.service.disk_watcher.update(command.rid, repo)
        if repo is None:
            reply(CommandError(f"repository {command.rid} not found"))
            return
        refs = tuple(RefsAt(nid, repo.sigrefs[nid]) for nid in command.namespaces if nid in repo.sigrefs)
        if refs:
            self.service.announcer.announce_refs(repo, command.namespaces)
        if not repo.public:
            reply(
                CommandError(f"{command.rid} is private, and radkit does not announce private repositories")
            )
        elif refs:
            reply(refs)
        else:
            names = ", ".join(f"`refs/namespaces/{nid}/refs/rad/sigrefs`" for nid in command.namespaces)
            reply(CommandError(f"failed to find {names or 'a namespace to announce'}"))

    def _list_seeds(self, command: commands.ListSeeds, reply: Reply, repo: RepoInfo | None) -> None:
        context, rid = self.context, command.rid
        namespaces = (context.nid,) if command.namespaces is None else command.namespaces
        seeds = []
        for nid in dict.fromkeys([*context.synced.get(rid, ()), *context.routing.seeds(rid)]):
            known, session = context.address_book.nodes.get(nid), context.sessions.get(nid)
            if nid != context.nid:
                info = self.service.peers.describe(session) if session else None
                local, remote = self._sync_status(nid, repo, namespaces) if repo else (None, None)
                seeds.append(SeedInfo(nid, known.addresses if known else (), info, local, remote))
        reply(seeds)

    def _sync_status(
        self, seed: NodeId, repo: RepoInfo, namespaces: Sequence[NodeId]
    ) -> tuple[SyncedAt | None, SyncedAt | None]:
        """Our tip and the seed's of one of these namespaces: of one where they differ, if there is any."""
        context = self.context
        theirs: dict[NodeId, SyncedAt] = {}
        if said := context.gossip_store.refs(seed, repo.rid):
            theirs = {entry.remote: SyncedAt(entry.at, said.timestamp) for entry in said.refs}
        if ours := context.synced.get(repo.rid, {}).get(seed):  # This outlives the announcement.
            theirs[context.nid] = ours
        held = [nid for nid in namespaces if nid in repo.sigrefs]
        differing = [nid for nid in held if nid not in theirs or theirs[nid].oid != repo.sigrefs[nid]]
        if not held:
            return None, None
        shown = (differing or held)[0]
        signed_at = repo.signed_at if shown == context.nid else 0
        return SyncedAt(repo.sigrefs[shown], signed_at), theirs.get(shown)


def _pass_on(reply: Reply, answer: object) -> None:
    reply(answer)
