"""Keeping up with the disk: which repositories storage holds, and what the policies say.

Others write to both while we run, so this reacts to what it finds and not to who changed it.
"""

from collections.abc import Iterable
from functools import partial
from typing import TypeVar

from radkit.protocol.ids import NodeId, RepoId
from radkit.protocol.policy import Policies
from radkit.protocol.service import io
from radkit.protocol.service.announcer import Announcer
from radkit.protocol.service.context import Context
from radkit.protocol.service.peers import Peers
from radkit.protocol.service.replicator import Replicator
from radkit.protocol.service.session import BLOCKED
from radkit.protocol.worker import RepoInfo
from radkit.trace.events.service import FollowingChanged, RepositoryKnown, SeedingChanged

Key = TypeVar("Key")
Value = TypeVar("Value")


class DiskWatcher:
    def __init__(self, context: Context, announcer: Announcer, peers: Peers, replicator: Replicator) -> None:
        self.context = context
        self.tracer = context.tracer
        self._announcer = announcer
        self._peers = peers
        self._replicator = replicator

    def start(self, stored: Iterable[RepoInfo]) -> None:
        policies = self.context.policies
        self.tracer.emit(SeedingChanged(policies.default.policy, policies.default.scope))
        for rid in policies.seeding:
            self._report_seeding(rid)
        for nid in policies.following:
            self._report_following(nid)
        for repo in stored:
            self._remember(repo)

    # Storage

    def update(self, rid: RepoId, repo: RepoInfo | None) -> bool:
        """Take in how a repository now stands. Return whether it is in our inventory."""
        was_private = rid in self.context.private
        if repo:
            self._remember(repo)
        else:
            self.context.repos.pop(rid, None)
            self.context.private.pop(rid, None)
        if was_private != (rid in self.context.private):
            self._announcer.resubscribe(replay=False)
        return self._announcer.review(rid)

    def reread(self, rid: RepoId) -> None:
        self.context.outbox.push(io.Disk(io.ReadRepository(rid), then=partial(self.update, rid)))

    def look_for_private(self, rid: RepoId) -> None:
        """A public repository can wait for `AddInventory` or the next `rescan`. A private one cannot."""

        def found(repo: RepoInfo | None) -> None:
            if repo and not repo.public:
                self.update(rid, repo)

        self.context.outbox.push(io.Disk(io.ReadRepository(rid), then=found))

    def rescan(self) -> None:
        """Notice repositories that have appeared in storage or gone from it."""
        self.context.outbox.push(io.Disk(io.ListRepositories(), then=self._listed))

    def look_for_edits(self) -> None:
        """`rad id update` and `rad block` tell only the disk. The policies come with any answer from it."""
        self.context.outbox.push(io.Disk(io.ListRevised(), then=self._reread_all))

    def _listed(self, rids: set[RepoId]) -> None:
        self._reread_all(rids ^ (self.context.repos.keys() | self.context.private.keys()))

    def _reread_all(self, rids: set[RepoId]) -> None:
        for rid in sorted(rids):
            self.reread(rid)

    def _remember(self, repo: RepoInfo) -> None:
        context, rid = self.context, repo.rid
        here, there = (context.repos, context.private) if repo.public else (context.private, context.repos)
        before = there.pop(rid, None) or here.get(rid)
        here[rid] = repo
        if repo == before:
            return
        self.tracer.emit(RepositoryKnown(repo.name, repo.public, len(repo.sigrefs), rid=str(rid)))
        for nid, oid in repo.sigrefs.items():
            if before is None or before.sigrefs.get(nid) != oid:
                context.ledger.edit().sigrefs[rid, nid] = oid

    # Policies

    def adopt(self, policies: Policies) -> None:
        context = self.context
        before, context.policies = context.policies, policies
        if policies is before:
            return
        self._replicator.policies_changed()

        rids = _changed(before.seeding, policies.seeding)
        for rid in rids:
            self._report_seeding(rid)
            if self._announcer.review(rid):  # Unseeding withdraws the announcement of its refs.
                self._announcer.refresh_refs(context.repos[rid])
        if rids:
            # While a repository that we hold was unseeded, its announcements were not sent to us.
            resumed = (rid for rid in rids if policies.is_seeded(rid) and not before.is_seeded(rid))
            self._announcer.resubscribe(replay=any(rid in context.repos for rid in resumed))

        for nid in _changed(before.following, policies.following):
            self._report_following(nid)
            session = context.sessions.get(nid)
            if session and session.has_connection and policies.is_blocked(nid):
                self._peers.disconnect(session, BLOCKED)

    def _report_seeding(self, rid: RepoId) -> None:
        entry = self.context.policies.seeding.get(rid)
        policy, scope = (entry.policy, entry.scope) if entry else ("none", "")
        self.tracer.emit(SeedingChanged(policy, scope, rid=str(rid)))

    def _report_following(self, nid: NodeId) -> None:
        entry = self.context.policies.following.get(nid)
        self.tracer.emit(FollowingChanged(entry.policy if entry else "none", peer=str(nid)))


def _changed(before: dict[Key, Value], after: dict[Key, Value]) -> list[Key]:
    return [key for key in before | after if before.get(key) != after.get(key)]
