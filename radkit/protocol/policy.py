"""What the operator wants: which repositories to seed, and whose work to copy or shut out."""

from typing import Literal

from msgspec import Struct

from radkit.protocol.ids import NodeId, RepoId

Scope = Literal["all", "followed"]
"""Whose namespaces to copy: everyone's, or only those of the delegates and of followed nodes."""

Verdict = Literal["allow", "block"]


class Seeding(Struct, frozen=True):
    policy: Verdict
    scope: Scope = "all"


class Following(Struct, frozen=True):
    policy: Verdict
    alias: str = ""


class Policies(Struct, frozen=True):
    """Every policy at one moment. A change makes a new value, so threads can share one without a lock."""

    default: Seeding = Seeding("block")
    seeding: dict[RepoId, Seeding] = {}
    following: dict[NodeId, Following] = {}

    def of(self, rid: RepoId) -> Seeding:
        return self.seeding.get(rid, self.default)

    def is_seeded(self, rid: RepoId) -> bool:
        return self.of(rid).policy == "allow"

    def is_blocked(self, nid: NodeId) -> bool:
        entry = self.following.get(nid)
        return entry is not None and entry.policy == "block"

    def nodes(self, policy: Verdict) -> frozenset[NodeId]:
        """The followed nodes (`allow`) or the blocked ones (`block`)."""
        return frozenset(nid for nid, entry in self.following.items() if entry.policy == policy)
