"""The node of a home as another process sees it: radkit or the reference, running or not.

Commands go through the control socket. While no node runs, policies are written straight to their database,
and the node acts on them when it next starts.
"""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from os import PathLike
from typing import Any

from msgspec.structs import replace

from radkit.control import replies
from radkit.control.client import Client
from radkit.control.errors import NotRunningError, NotUnderstoodError, RefusedError
from radkit.control.paths import suggest
from radkit.control.streams import LineStream
from radkit.git.storage import Storage
from radkit.node.home import Home
from radkit.node.operations import CONNECT_TIMEOUT, Operations
from radkit.node.options import Passphrase, unlock
from radkit.node.progress import OnProgress, Progress, report_progress
from radkit.node.results import Status
from radkit.protocol.address import Address
from radkit.protocol.ids import NodeId, Oid, RepoId
from radkit.protocol.policy import Following, Policies, Seeding
from radkit.protocol.service import commands
from radkit.protocol.service.commands import ConnectError, SeedInfo, SessionInfo
from radkit.protocol.service.records import KnownAddress, SyncedAt
from radkit.protocol.signing import Signer
from radkit.protocol.worker import Fetched, FetchError, RefUpdate
from radkit.trace.events.fetcher import WaiterAnswered

_LAST_PROGRESS = 1.0
"""Seconds to wait for the end of a fetch to show in the trace, which lags a little behind the reply."""


class _KeyOnDemand(Signer):
    """Reading a home needs no passphrase, so the key is unlocked only once there is something to sign."""

    def __init__(self, nid: NodeId, unlock: Callable[[], Signer]) -> None:
        self.nid = nid
        self._unlock = cache(unlock)

    def sign(self, message: bytes) -> bytes:
        return self._unlock().sign(message)


class AttachedNode(Operations):
    def __init__(self, home: str | PathLike[str], passphrase: Passphrase = None) -> None:
        self.home = Home(home)
        self.config = self.home.load_config()
        """The configuration in the home. A running node may have been started with another."""
        self.client = Client(self.home.socket_path)
        secret = self.config.node.secret
        self.nid = self.home.load_node_id(secret=secret)
        signer = _KeyOnDemand(self.nid, lambda: unlock(self.home, secret, passphrase))
        self._storage = Storage(self.home.storage_path, signer, self.config.node.alias)

    @property
    def storage(self) -> Storage:
        return self._storage

    @property
    def listen_addresses(self) -> tuple[Address, ...]:
        return tuple(map(Address.parse, self.client.listen_addrs()))

    def is_running(self) -> bool:
        return self.client.is_running()

    def policies(self) -> Policies:
        with self.home.open_policies(self.config) as store:
            return store.current()

    def _complete(self, status: Status) -> Status:
        fetching = self.client.debug().fetching
        return replace(
            status,
            nid=NodeId.parse(self.client.node_id()),
            alias=self.client.config()["alias"],
            implementation=self.client.implementation(),
            active_fetches=len(fetching.active),
            queued_fetches=len(fetching.queued),
        )

    def _ask(self, command: commands.Command, timeout: float | None = None) -> Any:
        try:
            return self._ask_node(command, timeout)
        except NotRunningError:
            return self._ask_files(command)

    def _ask_node(self, command: commands.Command, timeout: float | None) -> object:
        client = self.client
        match command:
            case commands.Connect():
                self._connect(command, timeout or CONNECT_TIMEOUT)
                return None
            case commands.Disconnect(nid):
                if connected := nid in self._connected():  # Otherwise the reference would never answer.
                    client.disconnect(nid)
                return connected
            case commands.Fetch():
                return self._fetch(command)
            case commands.SetSeeding(rid, Seeding("allow", scope)):
                return client.seed(rid, scope)
            case commands.SetSeeding(rid, None):
                return client.unseed(rid)
            case commands.SetFollowing(nid, Following("allow", alias)):
                return client.follow(nid, alias or None)
            case commands.SetFollowing(nid, Following("block")):
                return client.block(nid)
            case commands.SetFollowing(nid, None):
                return client.unfollow(nid)
            case commands.AddInventory(rid):
                return client.add_inventory(rid)
            case commands.AnnounceRefs(rid, namespaces):
                return client.announce_refs(rid, namespaces)
            case commands.ListSessions():
                return self._sessions()
            case commands.ListSeeds(rid):
                return [_seed(seed) for seed in client.seeds(rid, [self.nid]) if seed.nid != str(self.nid)]
        raise NotImplementedError(command)

    def _ask_files(self, command: commands.Command) -> object:
        match command:
            case commands.SetSeeding(rid, seeding):
                with self.home.open_policies(self.config) as store:
                    return store.set_seeding(rid, seeding)
            case commands.SetFollowing(nid, following):
                with self.home.open_policies(self.config) as store:
                    return store.set_following(nid, following)
            case commands.AddInventory():
                return False  # A node works out its inventory when it starts.
        start = suggest("node", self.home.path)
        raise NotRunningError(f"no node is running in {self.home.path}: start one with {start}")

    def _connect(self, command: commands.Connect, timeout: float) -> None:
        try:
            reply = self.client.connect(command.peer, persistent=command.persistent, timeout=timeout)
        except RefusedError as error:
            raise TimeoutError if "timed out" in str(error) else error from None
        if isinstance(reply, replies.Disconnected):
            raise ConnectError(reply.reason)

    def _fetch(self, command: commands.Fetch) -> Fetched:
        timeout = command.timeout or self.config.node.limits.fetch_timeout
        reply = self.client.fetch(
            command.rid, command.nid, timeout=timeout, minimum_level=command.minimum_level, with_kind=True
        )
        if isinstance(reply, replies.FetchFailed):
            raise FetchError(reply.kind, reply.reason)
        repo = self.storage.inspect(command.rid)
        if repo is None:
            raise FetchError(
                "storage", f"the node fetched {command.rid}, but it is not in {self.storage.path}"
            )
        updates = tuple(RefUpdate.parse(*update.change) for update in reply.updated)
        return Fetched(repo, reply.clone, tuple(map(NodeId.parse, reply.namespaces)), updates)

    def _sessions(self) -> list[SessionInfo]:
        sessions = self.client.sessions(with_alias=True)
        unnamed = [session.nid for session in sessions if session.alias is None]
        aliases = self._aliases(unnamed) if unnamed else {}
        return [_session(session, session.alias or aliases.get(session.nid, "")) for session in sessions]

    def _aliases(self, nids: list[str]) -> dict[str, str]:
        """The reference does not give aliases, so they come from its address book, if it can be read."""
        location = f"{self.home.node_database_path.as_uri()}?mode=ro"
        with suppress(sqlite3.Error), closing(sqlite3.connect(location, uri=True)) as database:
            query = "SELECT id, alias FROM nodes WHERE id = ?"
            return dict(row for nid in nids for row in database.execute(query, [nid]))
        return {}

    @contextmanager
    def _reporting(self, rid: RepoId, report: OnProgress) -> Iterator[None]:
        try:
            stream = self.client.trace(past=False)
        except NotUnderstoodError:
            yield  # The reference does not tell.
            return
        follower = threading.Thread(target=_follow, args=(stream, rid, report), name="radkit-progress")
        follower.start()
        try:
            yield
            follower.join(_LAST_PROGRESS)
        finally:
            stream.close()
            follower.join()


def _follow(stream: LineStream, rid: RepoId, report: OnProgress) -> None:
    from radkit.trace.reading import TraceError, decode_lines

    progress = Progress()
    with suppress(TraceError):  # Closing the stream may cut its last line.
        while lines := stream.read():
            events = decode_lines(lines)
            progress = report_progress(events, rid, progress, report)
            if any(isinstance(event, WaiterAnswered) and _is_success(event, rid) for event in events):
                return


def _is_success(answered: WaiterAnswered, rid: RepoId) -> bool:
    return answered.outcome == "success" and answered.rid == str(rid)


def _session(session: replies.Session, alias: str) -> SessionInfo:
    times = session.times or replies.Since(0)
    nid, address = NodeId.parse(session.nid), Address.parse(session.addr)
    since, retry_at = times.since * 1000, (times.retry_at or 0) * 1000
    return SessionInfo(nid, session.link, address, session.phase, since, retry_at, alias=alias)


def _seed(seed: replies.Seed) -> SeedInfo:
    addresses = (KnownAddress(Address.parse(a.addr), a.source, 0, banned=a.banned) for a in seed.addrs)
    local = remote = None
    match seed.sync:
        case replies.Synced(at):
            local = remote = _synced_at(at)
        case replies.OutOfSync():
            local, remote = _synced_at(seed.sync.local), _synced_at(seed.sync.remote)
    return SeedInfo(NodeId.parse(seed.nid), tuple(addresses), None, local, remote)


def _synced_at(at: replies.SyncedAt) -> SyncedAt:
    return SyncedAt(Oid.parse(at.oid), at.timestamp * 1000)
