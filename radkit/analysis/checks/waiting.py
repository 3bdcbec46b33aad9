"""`stranded-waiter` and `stuck-queue`: somebody waits, and nothing is going to happen."""

from collections.abc import Iterator

from radkit.analysis.checks.finding import Finding
from radkit.analysis.checks.scene import Scene
from radkit.trace.state import Fetch, NodeState, Waiter
from radkit.trace.words import counted, harmless


def is_stranded(scene: Scene, waiter: Waiter) -> bool:
    """Whether its fetch is over, and the node has let the moment for an answer pass."""
    node = scene.node
    if waiter.fetch in node.active or waiter.fetch in node.queued:
        return False
    fetch = node.ended.get(waiter.fetch)
    if fetch is None:
        return scene.has_settled(waiter.seq, waiter.time)
    return scene.has_settled(fetch.ended_seq, fetch.ended_at or 0)


def stranded_waiters(scene: Scene) -> Iterator[Finding]:
    node = scene.node
    if node.unsure:
        return  # The answer may be among the lost events. `marker-leak` reports the gap.
    for waiter in node.waiters.values():
        if is_stranded(scene, waiter):
            fetch = node.ended.get(waiter.fetch)
            yield Finding(
                check="stranded-waiter",
                certainty=scene.certainty(),
                severity="error",
                summary=f"a caller that asked for {scene.names.repo(waiter.rid)} will never be answered",
                node=node.id,
                rid=waiter.rid,
                peer=waiter.peer,
                fetch=waiter.fetch,
                evidence=f"Caller {waiter.id} has waited {scene.since(waiter.time)} "
                f"for fetch {waiter.fetch}, which {_how_it_ended(fetch)}.",
                skipped="The fetcher did not answer the subscribers of a fetch that was over.",
                blocked=(f"caller {waiter.id}, until it gives up",),
                remedy="Stop the waiting command and ask again. The repository itself is free.",
                seq=fetch.ended_seq if fetch else waiter.seq,
                time=(fetch.ended_at or 0) if fetch else waiter.time,
            )


def _how_it_ended(fetch: Fetch | None) -> str:
    if fetch is None:
        return "is neither active nor queued"
    how = "left the queue without starting" if fetch.started_at is None else f"ended by {fetch.ended_by}"
    return harmless(f"{how} ({fetch.reason})" if fetch.reason else how)


def obstacle(node: NodeState, fetch: Fetch) -> tuple[str, Fetch | None]:
    """What a queued fetch waits for now, which may not be what it was first queued behind."""
    if marker := node.marker(fetch.rid):
        return "repository-busy", marker
    other = next((active for active in node.active.values() if active.peer == fetch.peer), None)
    return "peer-busy" if other else "nothing", other


def stuck_queues(scene: Scene) -> Iterator[Finding]:
    node = scene.node
    if not node.queued or node.unsure or not _fetcher_has_settled(scene):
        return
    for peer, fetches in _free_to_start(node).items():
        first = fetches[0]
        yield Finding(
            check="stuck-queue",
            certainty=scene.certainty(),
            severity="error",
            summary=f"the queue for {scene.names.node(peer)} does not drain",
            node=node.id,
            rid=first.rid,
            peer=peer,
            fetch=first.id,
            evidence=f"{counted(len(fetches), 'fetch', 'fetches')} could start: neither the peer nor the "
            f"repository has an active one. The first has been queued for {scene.since(first.queued_at)}.",
            skipped=f"The service did not call dequeue when fetch {first.behind} ended.",
            blocked=(scene.describe(first), *scene.blocked_by(first)),
            remedy=f"Disconnect {scene.names.alias(peer)}, which empties its queue, and fetch again.",
            seq=first.seq,
            time=first.queued_at or 0,
        )


def _fetcher_has_settled(scene: Scene) -> bool:
    """Whether the node has had its chance to dequeue since a fetch last ended or was queued."""
    node = scene.node
    newest = next(reversed(node.queued.values()))
    ended = next(reversed(node.ended.values()), None)
    if ended and not scene.has_settled(ended.ended_seq, ended.ended_at or 0):
        return False
    return scene.has_settled(newest.seq, newest.queued_at or 0)


def _free_to_start(node: NodeState) -> dict[str, list[Fetch]]:
    busy = {fetch.rid for fetch in node.active.values()} | {fetch.peer for fetch in node.active.values()}
    free: dict[str, list[Fetch]] = {}
    for fetch in node.queued.values():
        if fetch.rid not in busy and fetch.peer not in busy:
            free.setdefault(fetch.peer, []).append(fetch)
    return free
