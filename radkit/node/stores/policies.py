"""`policies.db`: what to seed, and whom to follow or block.

`rad block` writes this file under a running node, so every look at the policies first asks SQLite whether
someone else has committed. A change is on the disk by the time its method returns.
"""

from pathlib import Path
from typing import get_args

from msgspec.structs import replace

from radkit.node.stores import schemas
from radkit.node.stores.database import Database, Row
from radkit.protocol.ids import NodeId, RepoId
from radkit.protocol.names import check_alias
from radkit.protocol.policy import Following, Policies, Scope, Seeding, Verdict
from radkit.protocol.settings import choose

_SEEDING_COLUMNS = "id, policy, scope"
_FOLLOWING_COLUMNS = "id, policy, alias"


class PolicyStore(Database):
    def __init__(self, path: Path, default: Seeding) -> None:
        super().__init__(path, schemas.POLICIES)
        self._policies = Policies(default)
        self._data_version: int | None = None

    def current(self) -> Policies:
        """The policies as they are now. While nothing changes, this is the very same object."""
        with self._lock:
            data_version = self._pragma("data_version")
            if data_version != self._data_version:
                seeding = dict(self._read(schemas.SEEDING, _SEEDING_COLUMNS, _seeding_entry))
                following = dict(self._read(schemas.FOLLOWING, _FOLLOWING_COLUMNS, _following_entry))
                self._policies = Policies(self._policies.default, seeding, following)
                self._data_version = data_version
            return self._policies

    def set_seeding(self, rid: RepoId, seeding: Seeding | None) -> bool:
        """Give a repository a policy of its own, or with `None` the default. Was that a change?"""
        row = None if seeding is None else (str(rid), seeding.policy, seeding.scope)
        entry = None if row is None else _seeding_entry(*row)[1]
        return self._set(schemas.SEEDING, _SEEDING_COLUMNS, rid, entry, row)

    def set_following(self, nid: NodeId, following: Following | None) -> bool:
        """Follow or block a node, or with `None` do neither. Was that a change?"""
        if following is not None and following.alias:
            check_alias(following.alias)
        row = None if following is None else (str(nid), following.policy, following.alias)
        entry = None if row is None else _following_entry(*row)[1]
        return self._set(schemas.FOLLOWING, _FOLLOWING_COLUMNS, nid, entry, row)

    def _set(self, table: schemas.Table, columns: str, key: object, entry: object, row: Row | None) -> bool:
        """Write `row`, which reads back as `entry`. A table has the name of its field in `Policies`."""
        with self._lock:
            with self._transaction():
                before = self.current()
                entries = getattr(before, table.name).copy()  # Other threads may be reading the original.
                if entries.get(key) == entry:
                    return False
                if row is None:
                    del entries[key]
                    self._delete(table, "id", [(str(key),)])
                else:
                    entries[key] = entry
                    self._put(table, columns, [row])
            self._policies = replace(before, **{table.name: entries})
        return True


def _seeding_entry(rid: str, policy: str, scope: str) -> tuple[RepoId, Seeding]:
    if choose(policy, get_args(Verdict)) == "block":
        return RepoId.parse(rid), Seeding("block")  # Whatever scope the row has means nothing.
    return RepoId.parse(rid), Seeding("allow", choose(scope, get_args(Scope)))


def _following_entry(nid: str, policy: str, alias: str | None) -> tuple[NodeId, Following]:
    return NodeId.parse(nid), Following(choose(policy, get_args(Verdict)), alias or "")
