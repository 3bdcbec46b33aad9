"""`node.db`: the address book, the routing table, the gossip store and the sync status.

The service reads all of it once, and hands over its changes in batches. Columns that radkit has no use for,
such as a node's proof of work, keep the values that Radicle gave them.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from time import time
from typing import get_args

from msgspec.structs import replace

from radkit.node.stores import schemas
from radkit.node.stores.database import Database, Row
from radkit.protocol.address import Address
from radkit.protocol.config import Pragmas
from radkit.protocol.errors import InvalidValueError
from radkit.protocol.ids import NodeId, Oid, RepoId
from radkit.protocol.names import check_agent, check_alias
from radkit.protocol.service.records import (
    AddressSource,
    Changes,
    GossipKey,
    KnownAddress,
    KnownIp,
    KnownNode,
    Memory,
    SyncedAt,
)
from radkit.protocol.settings import choose
from radkit.protocol.signing import SIGNATURE_SIZE
from radkit.protocol.wire.messages import Announcement, Message

_NODE_COLUMNS = "id, alias, timestamp, version, features, agent, penalty, banned"
_ADDRESS_COLUMNS = "node, type, value, source, timestamp, last_attempt, last_success, banned"
_IP_COLUMNS = "ip, node, last_attempt, banned"
_SYNC_COLUMNS = "repo, node, head, timestamp"

_ANNOUNCEMENTS = {shape.kind: shape for shape in get_args(Message) if issubclass(shape, Announcement)}
_FIRST_VERSION_WITH_AGENTS = 6
_DEFAULT_PRAGMAS = Pragmas()


class NodeStore(Database):
    def __init__(self, path: Path, pragmas: Pragmas = _DEFAULT_PRAGMAS) -> None:
        super().__init__(path, schemas.NODE._replace(journal_mode=pragmas.journal_mode), pragmas.synchronous)

    def load(self) -> Memory:
        """Everything that is stored. Rows that cannot be read are named in `problems`."""
        rows = _RowReader()
        memory = Memory()
        with self._transaction("DEFERRED"):
            addresses = defaultdict(list)
            for nid, address in self._read(schemas.ADDRESSES, _ADDRESS_COLUMNS, rows.address):
                addresses[nid].append(address)
            for node in self._read(schemas.NODES, _NODE_COLUMNS, rows.node):
                memory.nodes[node.nid] = replace(node, addresses=tuple(addresses[node.nid]))
            memory.ips.update(self._read(schemas.IPS, _IP_COLUMNS, rows.ip))
            # As blobs, the ids of a large table are decoded once each instead of once a row.
            route_columns = "CAST(repo AS BLOB), CAST(node AS BLOB), timestamp"
            for rid, nid, timestamp in self._read(schemas.ROUTING, route_columns, rows.route):
                memory.routes.setdefault(nid, {})[rid] = timestamp
            gossip_columns = "node, type, signature, message"
            memory.announcements.extend(self._read(schemas.ANNOUNCEMENTS, gossip_columns, rows.announcement))
            for rid, nid, synced in self._read(schemas.SYNC_STATUS, _SYNC_COLUMNS, rows.synced):
                memory.synced.setdefault(rid, {})[nid] = synced
        return memory

    def save(self, changes: Changes) -> None:
        """Write all of `changes` or none.

        The schema allows routes, IPs and sync status only for nodes in the address book. For other nodes they
        are left out, and so last until the next restart.
        """
        with self._transaction():
            self._save_address_book(changes)
            is_known = cache(self._is_known)
            ips = [
                (ip, str(entry.nid), entry.last_attempt, entry.banned)
                for ip, entry in changes.ips.items()
                if is_known(entry.nid)
            ]
            self._put(schemas.IPS, _IP_COLUMNS, ips)
            synced = [
                (str(rid), str(nid), str(at.oid), at.timestamp)
                for (rid, nid), at in changes.synced.items()
                if is_known(nid)
            ]
            self._put(schemas.SYNC_STATUS, _SYNC_COLUMNS, synced)
            for nid in filter(is_known, changes.routes):
                self._save_routes(str(nid), changes.routes[nid])
            self._save_announcements(changes.announcements)
            self._save_sigrefs(changes.sigrefs)

    def _is_known(self, nid: NodeId) -> bool:
        return bool(self._query("SELECT 1 FROM nodes WHERE id = ?", [str(nid)]))

    def _save_address_book(self, changes: Changes) -> None:
        nodes = changes.nodes.values()
        self._put(schemas.NODES, _NODE_COLUMNS, map(_node_row, nodes))
        self._delete(schemas.ADDRESSES, "node", [(str(node.nid),) for node in nodes])
        self._put(schemas.ADDRESSES, _ADDRESS_COLUMNS, [row for node in nodes for row in _address_rows(node)])

    def _save_routes(self, node: str, routes: dict[RepoId, int | None]) -> None:
        dropped = [(str(rid), node) for rid, timestamp in routes.items() if timestamp is None]
        kept = [(str(rid), node, timestamp) for rid, timestamp in routes.items() if timestamp is not None]
        self._delete(schemas.ROUTING, "repo, node", dropped)
        self._put(schemas.ROUTING, "repo, node, timestamp", kept)

    def _save_announcements(self, announcements: dict[GossipKey, Announcement | None]) -> None:
        dropped: list[Row] = []
        kept: list[Row] = []
        for (nid, kind, rid), announcement in announcements.items():
            key = (str(nid), "" if rid is None else str(rid), kind)
            if announcement is None:
                dropped.append(key)
            else:
                kept.append((*key, announcement.body, announcement.signature, announcement.timestamp))
        self._delete(schemas.ANNOUNCEMENTS, "node, repo, type", dropped)
        self._put(schemas.ANNOUNCEMENTS, "node, repo, type, message, signature, timestamp", kept)

    def _save_sigrefs(self, sigrefs: dict[tuple[RepoId, NodeId], Oid]) -> None:
        now = int(time() * 1000)
        rows = [(str(rid), str(nid), "refs/rad/sigrefs", str(at), now) for (rid, nid), at in sigrefs.items()]
        self._put(schemas.REFS, "repo, namespace, ref, oid, timestamp", rows)

    def _upgrade_rows(self, version: int) -> None:
        if version < _FIRST_VERSION_WITH_AGENTS:
            self._query("DELETE FROM announcements")  # They are in an encoding that no node accepts any more.
        # Earlier releases wrote IPv6 addresses without brackets, or filed them as DNS names.
        for rowid, value in self._query("SELECT rowid, value FROM addresses"):
            if (address := _storable(value)) is not None:
                update = "UPDATE OR REPLACE addresses SET type = ?, value = ? WHERE rowid = ?"
                self._query(update, [address.kind, str(address), rowid])
            else:
                self._delete(schemas.ADDRESSES, "rowid", [(rowid,)])


def _storable(text: str) -> Address | None:
    try:
        return Address.parse(text)
    except InvalidValueError:
        return None


def _node_row(node: KnownNode) -> Row:
    features = int.from_bytes(node.features.to_bytes(8), signed=True)  # SQLite has no unsigned integers.
    identity = (str(node.nid), node.alias, node.timestamp, node.version, features, node.agent)
    return (*identity, node.penalty, node.banned)


def _address_rows(node: KnownNode) -> Iterator[Row]:
    for known in node.addresses:
        # The wire lets any text pass for a DNS name, but only a real address can be read back.
        if (address := _storable(str(known.address))) is not None:
            history = (known.source, known.timestamp, known.last_attempt, known.last_success, known.banned)
            yield (str(node.nid), address.kind, str(address), *history)


class _RowReader:
    """Makes records of rows. Each id is decoded once, and its object shared by all the rows that have it."""

    def __init__(self) -> None:
        self._nid = cache(NodeId.parse)
        self._rid = cache(RepoId.parse)
        self._nid_of_blob = cache(lambda blob: self._nid(blob.decode()))
        self._rid_of_blob = cache(lambda blob: self._rid(blob.decode()))

    def node(
        self,
        nid: str,
        alias: str,
        at: int,
        version: int,
        features: int,
        agent: str,
        penalty: int,
        banned: int,
    ) -> KnownNode:
        announced = (check_alias(alias), at, version, features % 2**64, check_agent(agent))
        return KnownNode(self._nid(nid), *announced, penalty, bool(banned))

    def address(
        self,
        nid: str,
        kind: str,
        value: str,
        source: str,
        timestamp: int,
        last_attempt: int | None,
        last_success: int | None,
        banned: int,
    ) -> tuple[NodeId, KnownAddress]:
        history = (choose(source, get_args(AddressSource)), timestamp, last_attempt, last_success)
        return self._nid(nid), KnownAddress(Address.parse(value), *history, bool(banned))

    def ip(self, ip: str, nid: str, last_attempt: int, banned: int) -> tuple[str, KnownIp]:
        return ip, KnownIp(self._nid(nid), last_attempt, bool(banned))

    def route(self, rid: bytes, nid: bytes, timestamp: int) -> tuple[RepoId, NodeId, int]:
        return self._rid_of_blob(rid), self._nid_of_blob(nid), int(timestamp)

    def announcement(self, nid: str, kind: str, signature: bytes, body: bytes) -> Announcement:
        if len(signature) != SIGNATURE_SIZE:
            raise InvalidValueError(f"the signature has {len(signature)} bytes")
        shape: type[Announcement] = _ANNOUNCEMENTS[choose(kind, tuple(_ANNOUNCEMENTS))]
        return shape.from_body(self._nid(nid), signature, body)

    def synced(self, rid: str, nid: str, head: str, timestamp: int) -> tuple[RepoId, NodeId, SyncedAt]:
        return self._rid(rid), self._nid(nid), SyncedAt(Oid.parse(head), timestamp)
