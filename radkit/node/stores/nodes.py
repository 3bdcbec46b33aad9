"""`node.db`: the address book, the routing table, the gossip store and the sync status.

The service reads all of it once, and hands over its changes in batches. Columns that radkit has no use for,
such as a node's proof of work, keep the values that Radicle gave them.
"""

import sqlite3
from collections import defaultdict
from functools import cache
from pathlib import Path
from time import time

from msgspec.structs import replace

from radkit.node.stores import schemas
from radkit.node.stores.database import Database, Row, StoreError
from radkit.node.stores.rows import (
    ADDRESS_COLUMNS,
    IP_COLUMNS,
    NODE_COLUMNS,
    SYNC_COLUMNS,
    RowReader,
    address_rows,
    node_row,
    storable,
)
from radkit.protocol.config import Pragmas
from radkit.protocol.ids import NodeId, Oid, RepoId
from radkit.protocol.service.records import (
    Changes,
    GossipKey,
    Memory,
)
from radkit.protocol.wire.messages import Announcement

_FIRST_VERSION_WITH_AGENTS = 6
_DEFAULT_PRAGMAS = Pragmas()


class NodeStore(Database):
    def __init__(self, path: Path, pragmas: Pragmas = _DEFAULT_PRAGMAS) -> None:
        super().__init__(path, replace(schemas.NODE, journal_mode=pragmas.journal_mode), pragmas.synchronous)
        self._unsaved = Changes()

    def load(self) -> Memory:
        """Everything that is stored. Rows that cannot be read are named in `problems`."""
        rows = RowReader()
        memory = Memory()
        with self._transaction("DEFERRED"):
            addresses = defaultdict(list)
            for nid, address in self._read(schemas.ADDRESSES, ADDRESS_COLUMNS, rows.address):
                addresses[nid].append(address)
            for node in self._read(schemas.NODES, NODE_COLUMNS, rows.node):
                memory.nodes[node.nid] = replace(node, addresses=tuple(addresses[node.nid]))
            memory.ips.update(self._read(schemas.IPS, IP_COLUMNS, rows.ip))
            # As blobs, the ids of a large table are decoded once each instead of once a row.
            route_columns = "CAST(repo AS BLOB), CAST(node AS BLOB), timestamp"
            for rid, nid, timestamp in self._read(schemas.ROUTING, route_columns, rows.route):
                memory.routes.setdefault(nid, {})[rid] = timestamp
            gossip_columns = "node, type, signature, message"
            memory.announcements.extend(self._read(schemas.ANNOUNCEMENTS, gossip_columns, rows.announcement))
            for rid, nid, synced in self._read(schemas.SYNC_STATUS, SYNC_COLUMNS, rows.synced):
                memory.synced.setdefault(rid, {})[nid] = synced
        return memory

    def save(self, changes: Changes) -> None:
        """Write all of `changes` or none. If the disk is full or the file locked, they go with the next."""
        changes, self._unsaved = self._unsaved.followed_by(changes), Changes()
        try:
            self._write(changes)
        except StoreError as error:
            # Any other error is in the batch itself, which would spoil every later one.
            if isinstance(error.__cause__, sqlite3.OperationalError):
                self._unsaved = changes
            raise

    def _write(self, changes: Changes) -> None:
        """One transaction.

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
            self._put(schemas.IPS, IP_COLUMNS, ips)
            synced = [
                (str(rid), str(nid), str(at.oid), at.timestamp)
                for (rid, nid), at in changes.synced.items()
                if is_known(nid)
            ]
            self._put(schemas.SYNC_STATUS, SYNC_COLUMNS, synced)
            self._save_routes({nid: routes for nid, routes in changes.routes.items() if is_known(nid)})
            self._save_announcements(changes.announcements)
            self._save_sigrefs(changes.sigrefs)

    def _is_known(self, nid: NodeId) -> bool:
        return bool(self._query("SELECT 1 FROM nodes WHERE id = ?", [str(nid)]))

    def _save_address_book(self, changes: Changes) -> None:
        nodes = [node for node in changes.nodes.values() if node]
        self._delete(schemas.NODES, "id", [(str(nid),) for nid, node in changes.nodes.items() if not node])
        self._put(schemas.NODES, NODE_COLUMNS, map(node_row, nodes))
        self._delete(schemas.ADDRESSES, "node", [(str(node.nid),) for node in nodes])
        self._put(schemas.ADDRESSES, ADDRESS_COLUMNS, [row for node in nodes for row in address_rows(node)])

    def _save_routes(self, routes: dict[NodeId, dict[RepoId, int | None]]) -> None:
        # In the order of the table's key, a large batch visits each page of the index once. Only the
        # repositories are sorted: to sort the rows would keep the GIL from the reactor for too long.
        seeds: defaultdict[RepoId, list[tuple[str, int | None]]] = defaultdict(list)
        for nid, timestamps in routes.items():
            node = str(nid)
            for rid, at in timestamps.items():
                seeds[rid].append((node, at))
        repos = sorted((str(rid), its_seeds) for rid, its_seeds in seeds.items())
        dropped = ((repo, node) for repo, its_seeds in repos for node, at in its_seeds if at is None)
        kept = ((repo, node, at) for repo, its_seeds in repos for node, at in its_seeds if at is not None)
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
            if (address := storable(value)) is not None:
                update = "UPDATE OR REPLACE addresses SET type = ?, value = ? WHERE rowid = ?"
                self._query(update, [address.kind, str(address), rowid])
            else:
                self._delete(schemas.ADDRESSES, "rowid", [(rowid,)])
