"""`policies.db`: what to seed, and whom to follow or block.

`rad block` writes this file under a running node, so every look at the policies first asks SQLite whether
someone else has committed. A change is on the disk by the time its method returns.
"""

from pathlib import Path
from typing import Any, TypeVar, get_args

from msgspec.structs import replace

from radkit.node.stores import schemas
from radkit.node.stores.database import Database
from radkit.protocol.ids import NodeId, RepoId
from radkit.protocol.names import check_alias
from radkit.protocol.policy import Following, Policies, Scope, Seeding, Verdict
from radkit.protocol.settings import choose

K = TypeVar("K")
V = TypeVar("V")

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
        with self._lock:
            with self._transaction():
                before = self.current()
                if before.seeding.get(rid) == entry:
                    return False
                self._write(schemas.SEEDING, _SEEDING_COLUMNS, str(rid), row)
            self._policies = replace(before, seeding=_with(before.seeding, rid, entry))
        return True

    def set_following(self, nid: NodeId, following: Following | None) -> bool:
        """Follow or block a node, or with `None` do neither. Was that a change?"""
        if following is not None and following.alias:
            check_alias(following.alias)
        row = None if following is None else (str(nid), following.policy, following.alias)
        entry = None if row is None else _following_entry(*row)[1]
        with self._lock:
            with self._transaction():
                before = self.current()
                if before.following.get(nid) == entry:
                    return False
                self._write(schemas.FOLLOWING, _FOLLOWING_COLUMNS, str(nid), row)
            self._policies = replace(before, following=_with(before.following, nid, entry))
        return True

    def _write(self, table: schemas.Table, columns: str, key: str, row: tuple[Any, ...] | None) -> None:
        if row is None:
            self._delete(table, "id", [(key,)])
        else:
            self._put(table, columns, [row])


def _seeding_entry(rid: str, policy: str, scope: str) -> tuple[RepoId, Seeding]:
    if choose(policy, get_args(Verdict)) == "block":
        return RepoId.parse(rid), Seeding("block")  # Whatever scope the row has means nothing.
    return RepoId.parse(rid), Seeding("allow", choose(scope, get_args(Scope)))


def _following_entry(nid: str, policy: str, alias: str | None) -> tuple[NodeId, Following]:
    return NodeId.parse(nid), Following(choose(policy, get_args(Verdict)), alias or "")


def _with(entries: dict[K, V], key: K, value: V | None) -> dict[K, V]:
    """A changed copy, since other threads may still be reading the original."""
    changed = entries.copy()
    if value is None:
        del changed[key]
    else:
        changed[key] = value
    return changed
