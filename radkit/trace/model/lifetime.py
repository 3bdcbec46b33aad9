"""Breaks in a node's story: its start and stop, a gap in its events, and a checkpoint that closes one."""

from radkit.trace.events.base import Gap
from radkit.trace.events.node import NodeStarted, NodeStopped, Problem
from radkit.trace.events.observer import Watching
from radkit.trace.model.copying import copy_of
from radkit.trace.model.fetches import end
from radkit.trace.model.markers import hand_over
from radkit.trace.model.rules import append, keep, rule
from radkit.trace.state import Checkpoint, Fetch, Model, NodeState, Note, Reactor


@rule
def started(node: NodeState, event: NodeStarted) -> None:
    for fetch in node.unfinished():
        end(node, fetch.id, "restart", event)
    # Ids and `seq` may start again, so nothing that is known by one of them can stay.
    for table in (node.ended, node.waiters, node.workers, node.sessions, node.connections):
        table.clear()
    node.in_hand, node.answered, node.listening, node.problems = [], [], [], []
    for repository in node.repositories.values():
        for news in repository.news.values():
            news.seq, news.retry_at = 0, None
    node.reactor = Reactor()
    node.alias, node.agent, node.pool_size = event.alias, event.agent, event.workers
    node.running, node.started_at, node.unsure = True, event.time, False


@rule
def stopped(node: NodeState, event: NodeStopped) -> None:
    node.running = False


@rule
def watching(node: NodeState, event: Watching) -> None:
    node.watched_through = event.through


@rule
def problem(node: NodeState, event: Problem) -> None:
    append(node.problems, Note(f"{event.subject}: {event.detail}", event.time, event.seq))


@rule
def gap(node: NodeState, event: Gap) -> None:
    before_the_trace = event.seq == event.lost  # Those events were never this reader's to lose.
    lose(node, 0 if before_the_trace else event.lost, event.turn)


def lose(node: NodeState, count: int, turn: int) -> None:
    """Events are missing, so anything that was under way may have ended, or be held by someone else."""
    node.lost += count
    node.unsure, node.gap_turn = True, max(turn, node.reactor.turn)
    node.reactor.fruitless = 0
    node.in_hand.clear()
    for fetch in node.unfinished():
        fetch.unsure = True


def restore(model: Model, checkpoint: Checkpoint) -> None:
    for saved in copy_of(checkpoint.model).nodes.values():
        known = model.nodes.get(saved.id)
        if known is not None and checkpoint.observed:
            _correct(known, saved, checkpoint)
        else:
            model.nodes[saved.id] = saved


def _correct(node: NodeState, seen: NodeState, checkpoint: Checkpoint) -> None:
    """What the node saw of itself settles the present. The past, which it does not keep, stays."""
    if seen.seq != node.seq:
        lose(node, max(seen.seq - node.seq, 0), checkpoint.turn)
    for fetch in node.unfinished():
        if seen.fetch(fetch.id) is None:
            end(node, fetch.id, "unknown", checkpoint)
    node.active = {key: _corrected(node, fetch, checkpoint) for key, fetch in seen.active.items()}
    node.queued = {key: _corrected(node, fetch, checkpoint) for key, fetch in seen.queued.items()}
    if node.unsure:
        node.sessions, node.connections = seen.sessions, seen.connections
        node.waiters, node.workers = seen.waiters, seen.workers
        node.reactor.rested, node.reactor.turn = seen.reactor.rested, seen.reactor.turn
    _correct_repositories(node, seen)
    node.alias, node.agent, node.listening = seen.alias, seen.agent, seen.listening
    node.default_seeding, node.default_scope = seen.default_seeding, seen.default_scope
    node.following, node.pool_size = seen.following, seen.pool_size
    node.aliases |= seen.aliases
    node.seq, node.time, node.running, node.unsure = seen.seq, seen.time, True, False


def _corrected(node: NodeState, seen: Fetch, checkpoint: Checkpoint) -> Fetch:
    known = node.active.get(seen.id) or node.queued.get(seen.id)
    if known is None or bool(known.holder) != bool(seen.holder):
        return seen
    if known.unsure or (seen.leak and not known.leak):
        known.unsure = False
        known.leak = (known.leak or seen.leak) if seen.leak else None
        if known.holder != seen.holder:
            hand_over(node, known, seen.holder, checkpoint)
        known.moved_at = seen.moved_at  # It may have made progress in the gap.
    return known


def _correct_repositories(node: NodeState, seen: NodeState) -> None:
    for rid, known in node.repositories.items():
        if rid not in seen.repositories:
            known.policy, known.scope, known.stored = "", "", False
    for rid, repository in seen.repositories.items():
        if before := node.repositories.get(rid):
            for news in repository.news.values():
                if all(earlier.seq < news.seq for earlier in before.news.values()):
                    before.news = repository.news  # It came in a gap, and so may others that we missed.
            repository.news, repository.warnings = before.news, before.warnings
            repository.fetched_at = repository.fetched_at or before.fetched_at
        keep(node.repositories, rid, repository)
