"""What survives a simulated node's restart: its repositories, its policies and what the service has saved.

A repository is reduced to what the protocol can see of it: for each namespace, how far it has come.
"""

from collections.abc import Mapping
from functools import lru_cache
from hashlib import sha1
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from radkit.protocol.ids import NodeId, Oid, RepoId
from radkit.protocol.policy import Policies
from radkit.protocol.service import io
from radkit.protocol.service.records import Changes, GossipKey, Memory
from radkit.protocol.wire.messages import Announcement
from radkit.protocol.worker import RepoInfo

Key = TypeVar("Key")
Value = TypeVar("Value")


@lru_cache(maxsize=1024)
def repo_id(name: str) -> RepoId:
    return RepoId(sha1(name.encode()).digest())


@lru_cache(maxsize=4096)
def commit_id(rid: RepoId, nid: NodeId, version: int) -> Oid:
    return Oid(sha1(rid + nid + str(version).encode()).digest())


class Copy(Struct):
    """One node's copy of a repository."""

    name: str
    versions: dict[NodeId, int] = {}
    """How many times each namespace has been signed."""

    def describe(self) -> RepoInfo:
        rid = repo_id(self.name)
        sigrefs = {nid: commit_id(rid, nid, version) for nid, version in self.versions.items()}
        return RepoInfo(rid, self.name, public=True, delegates=tuple(sigrefs)[:1], sigrefs=sigrefs)


class SimulatedDisk:
    def __init__(self, policies: Policies) -> None:
        self.policies = policies
        self.copies: dict[RepoId, Copy] = {}
        self._saved: list[Changes] = []

    def carry_out(self, request: io.DiskRequest) -> object:
        match request:
            case io.Save():
                self._saved.append(request.changes)
            case io.ReadRepository():
                copy = self.copies.get(request.rid)
                return copy.describe() if copy else None
            case io.ListRepositories():
                return set(self.copies)
            case io.ListRevised():
                return set()  # A simulated repository keeps its first identity.
            case io.WriteSeeding():
                seeding = _written(self.policies.seeding, {request.rid: request.seeding})
                return self._adopt(replace(self.policies, seeding=seeding))
            case io.WriteFollowing():
                following = _written(self.policies.following, {request.nid: request.following})
                return self._adopt(replace(self.policies, following=following))
        return None

    def load(self) -> Memory:
        """What a node that starts now remembers: all that was saved, and nothing that was not yet."""
        memory = Memory()
        announcements: dict[GossipKey, Announcement] = {}
        for changes in self._saved:
            memory.nodes = _written(memory.nodes, changes.nodes)
            memory.ips |= changes.ips
            announcements = _written(announcements, changes.announcements)
            for nid, routes in changes.routes.items():
                memory.routes[nid] = _written(memory.routes.get(nid, {}), routes)
            for (rid, nid), synced in changes.synced.items():
                memory.synced.setdefault(rid, {})[nid] = synced
        memory.announcements = list(announcements.values())
        return memory

    def _adopt(self, policies: Policies) -> bool:
        if has_changed := policies != self.policies:
            self.policies = policies
        return has_changed


def _written(table: Mapping[Key, Value], rows: Mapping[Key, Value | None]) -> dict[Key, Value]:
    """A new table with `rows` written to it. `None` deletes a row."""
    return {key: value for key, value in {**table, **rows}.items() if value is not None}
