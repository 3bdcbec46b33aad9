"""Whether something is worth fetching and, if not, why: the answers to "why did nothing happen?"."""

from collections.abc import Collection
from typing import Literal

from radkit.protocol.ids import NodeId, RefsAt, RepoId
from radkit.protocol.service.context import Context

Skip = Literal["not-seeded", "blocked", "out-of-scope", "not-connected", "up-to-date", "private", "no-seed"]

Wanted = frozenset[RefsAt] | None
"""Some signed refs, or `None` for everything in scope."""


def wanted(
    context: Context, rid: RepoId, remote: NodeId, offered: Collection[RefsAt] | None
) -> Wanted | Skip:
    """What to fetch of the refs that `remote` has offered or, as a string, why nothing."""
    policies = context.policies
    if not policies.is_seeded(rid):
        blocked = rid in policies.seeding
        return "blocked" if blocked else "not-seeded"
    if rid in context.private:
        return "private"
    refs = None if offered is None else _wanted_refs(context, rid, offered)
    if isinstance(refs, str):
        return refs
    if policies.is_blocked(remote):
        return "blocked"
    return refs if context.connected(remote) else "not-connected"


def _wanted_refs(context: Context, rid: RepoId, offered: Collection[RefsAt]) -> frozenset[RefsAt] | Skip:
    policies, repo = context.policies, context.repos.get(rid)
    held = repo.sigrefs if repo else {}

    news = [entry for entry in offered if entry.remote != context.nid and held.get(entry.remote) != entry.at]
    if not news:
        return "up-to-date"
    news = [entry for entry in news if not policies.is_blocked(entry.remote)]
    if not news:
        return "blocked"
    # Before the first clone we do not know the delegates, so it is the worker that applies the scope.
    if repo and policies.of(rid).scope == "followed":
        news = [
            entry for entry in news if entry.remote in repo.delegates or entry.remote in policies.following
        ]
    return frozenset(news) or "out-of-scope"
