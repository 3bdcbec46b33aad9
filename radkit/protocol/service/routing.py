"""The routing table: which node seeds which repository, and as of when. Our own rows are our inventory."""

import heapq
from collections.abc import Iterable, KeysView

from radkit.protocol.ids import NodeId, RepoId
from radkit.protocol.service.ledger import Ledger


class Routing:
    """Filed by node, because an inventory replaces all of one node's routes at once."""

    def __init__(self, routes: dict[NodeId, dict[RepoId, int]], ledger: Ledger) -> None:
        self._routes = routes
        self._ledger = ledger

    def of(self, nid: NodeId) -> KeysView[RepoId]:
        return self._routes.get(nid, {}).keys()

    def seeds(self, rid: RepoId) -> list[NodeId]:
        return [nid for nid, routes in self._routes.items() if rid in routes]

    def add(self, nid: NodeId, rid: RepoId, timestamp: int) -> bool:
        """Add or refresh one route, and say whether it is new."""
        routes = self._routes.setdefault(nid, {})
        before = routes.get(rid)
        if before is None or before < timestamp:
            routes[rid] = self._unsaved(nid)[rid] = timestamp
        return before is None

    def remove(self, nid: NodeId, rid: RepoId) -> None:
        if self._routes.get(nid, {}).pop(rid, None) is not None:
            self._unsaved(nid)[rid] = None

    def forget(self, nid: NodeId) -> None:
        if routes := self._routes.pop(nid, None):
            self._unsaved(nid).update(dict.fromkeys(routes))

    def replace(
        self, nid: NodeId, rids: Iterable[RepoId], timestamp: int
    ) -> tuple[list[RepoId], list[RepoId]]:
        """Take in an inventory, and return what it added and removed. Newer knowledge outlives it."""
        before = self._routes.get(nid, {})
        after = dict.fromkeys(rids, timestamp)
        added = [rid for rid in after if rid not in before]
        after.update((rid, seen) for rid, seen in before.items() if seen > timestamp)
        removed = [rid for rid in before if rid not in after]
        if after or removed:
            self._routes[nid] = after
            self._unsaved(nid).update(after)
            self._unsaved(nid).update(dict.fromkeys(removed))
        return added, removed

    def prune(self, max_size: int, older_than: int, keep: NodeId) -> None:
        """Shrink towards `max_size`, oldest first, but only by routes that are old and not of `keep`."""
        old = (
            (timestamp, nid, rid)
            for nid, routes in self._routes.items()
            if nid != keep and min(routes.values(), default=older_than) < older_than
            for rid, timestamp in routes.items()
            if timestamp < older_than
        )
        for _, nid, rid in heapq.nsmallest(len(self) - max_size, old):
            self.remove(nid, rid)

    def _unsaved(self, nid: NodeId) -> dict[RepoId, int | None]:
        return self._ledger.edit().routes.setdefault(nid, {})

    def __len__(self) -> int:
        return sum(map(len, self._routes.values()))
