"""Rows for a node's threads: its workers and its reactor."""

from msgspec import Struct

from radkit.analysis.checks import Scene
from radkit.analysis.checks.pace import lagging_turns, recent_spin
from radkit.trace.model.reactor import SECOND_NS
from radkit.trace.state import NodeState, Second, SlowTurn
from radkit.trace.words import harmless

HISTORY_SECONDS = 60


class WorkerRow(Struct):
    thread: str
    role: str
    """`fetch`, `serve` or `idle`."""
    rid: str
    peer: str
    fetch: int
    stage: str
    size: int
    age_ns: int
    tasks: int
    seq: int


class ReactorHealth(Struct):
    state: str
    """`idle`, `healthy`, `slow`, `spinning`, `stopped`, or `unknown` if the source shows no turns."""
    turn: int
    turns_per_second: float
    busy: float
    """The share of the last seconds that was spent in turns, from 0 to 1."""
    seconds: list[Second]
    """Each of the last sixty, oldest first."""
    slow: list[SlowTurn]


def worker_rows(scene: Scene) -> list[WorkerRow]:
    """Every worker that has been seen at work."""
    seen = sorted(scene.node.workers.values(), key=lambda worker: (len(worker.thread), worker.thread))
    return [
        WorkerRow(
            thread=harmless(worker.thread),
            role=harmless(worker.role) or "idle",
            rid=worker.rid,
            peer=worker.peer,
            fetch=worker.fetch,
            stage=harmless(worker.stage),
            size=worker.size,
            age_ns=scene.now - worker.time,
            tasks=worker.tasks,
            seq=worker.seq,
        )
        for worker in seen
    ]


def reactor_health(scene: Scene) -> ReactorHealth:
    node, now, stats = scene.node, scene.now, scene.node.reactor
    seen = {second.time // SECOND_NS: second for second in stats.seconds}
    present = now // SECOND_NS
    numbers = range(present - HISTORY_SECONDS + 1, present + 1)
    seconds = [seen.get(number) or Second(number * SECOND_NS) for number in numbers]
    latest = seconds[-3:]
    span_ns = max(now - max(latest[0].time, node.started_at or 0), SECOND_NS)
    turns = sum(second.turns for second in latest)
    busy = min(sum(second.busy_ns for second in latest) / span_ns, 1.0)
    state = _reactor_state(node, now, turns)
    return ReactorHealth(state, stats.turn, turns * SECOND_NS / span_ns, busy, seconds, list(stats.slow))


def _reactor_state(node: NodeState, now: int, recent_turns: int) -> str:
    if not node.running:
        return "stopped"
    if recent_spin(node, now):
        return "spinning"
    if lagging_turns(node, now):
        return "slow"
    if node.watched_through:
        return "unknown"
    return "healthy" if recent_turns else "idle"
