"""`slow-fetch`, `slow-reactor` and `spinning-reactor`. Nothing is lost in these; it only takes too long."""

from collections.abc import Iterator

from radkit.analysis.checks.finding import Finding
from radkit.analysis.checks.scene import Scene
from radkit.trace.events.reactor import STEPS
from radkit.trace.model.reactor import SECOND_NS
from radkit.trace.state import Fetch, NodeState, SlowTurn, Spin
from radkit.trace.words import amount, counted, duration, harmless

STALLED_NS = 10 * SECOND_NS
TRICKLE_AFTER_NS = 60 * SECOND_NS
TRICKLE_BYTES_PER_SECOND = 8 << 10
RECENT_NS = 60 * SECOND_NS
"""How long the reactor's troubles are held against it."""
LAG_BUDGET_NS = SECOND_NS // 2
"""How much of that time may go on slow turns. A single one is normal on a busy machine."""

LOCAL_STAGES = ("validate", "lock", "apply", "canonical", "repack")


def age(fetch: Fetch, now: int) -> int:
    """How long it has been, or was, active."""
    until = now if fetch.ended_at is None else fetch.ended_at
    return 0 if fetch.started_at is None else until - fetch.started_at


def rate(fetch: Fetch, now: int) -> float:
    """Bytes a second, over the fetch's life."""
    elapsed = age(fetch, now)
    return fetch.size * SECOND_NS / elapsed if elapsed > 0 else 0.0


def progress(scene: Scene, fetch: Fetch) -> str:
    """How far an active fetch has come, in a sentence that claims no more than the source has seen."""
    verb = "was first seen" if fetch.holder == "unknown" else "began"
    began = f"It {verb} {scene.since(fetch.started_at)} ago"
    if scene.node.is_only_a_log:
        return f"{began}. A log has no byte counts, so a large transfer looks like a stalled one."
    since = " while radkit has watched" if scene.node.watched_through else ""
    return f"{began} and has received {amount(fetch.size)}{since}."


def slowness(node: NodeState, fetch: Fetch, now: int) -> str:
    """In what way an active fetch is slow; empty if it is not."""
    if fetch.leak or fetch.unsure or fetch.started_at is None:
        return ""
    silence = now - (fetch.started_at if fetch.moved_at is None else fetch.moved_at)
    if silence >= STALLED_NS:
        what = "logged nothing" if node.is_only_a_log else "made no progress"
        return f"has {what} for {duration(silence)}"
    trickles = fetch.size > 0 and rate(fetch, now) < TRICKLE_BYTES_PER_SECOND
    if trickles and age(fetch, now) >= TRICKLE_AFTER_NS:
        return f"moves at only {amount(rate(fetch, now))}/s"
    return ""


def slow_fetches(scene: Scene) -> Iterator[Finding]:
    node = scene.node
    for fetch in node.active.values():
        if how := slowness(node, fetch, scene.now):
            may_be_moving = node.is_only_a_log and fetch.holder == "worker"
            yield Finding(
                check="slow-fetch",
                certainty="unknown" if may_be_moving else "likely" if node.watched_through else "proved",
                severity="warning",
                summary=f"{scene.describe(fetch)} {how}",
                node=node.id,
                rid=fetch.rid,
                peer=fetch.peer,
                fetch=fetch.id,
                evidence=f"{_whereabouts(fetch)} {progress(scene, fetch)}",
                blocked=scene.blocked_by(fetch),
                remedy=_remedy_for_slow(scene, fetch),
                seq=fetch.seq,
                time=fetch.moved_at or 0,
            )


def _whereabouts(fetch: Fetch) -> str:
    if fetch.holder == "unknown":
        return "Its holder cannot be seen."
    stage = f", in stage {fetch.stage}" if fetch.stage else ""
    return harmless(f"Its marker is held ({fetch.holder}){stage}.")


def _remedy_for_slow(scene: Scene, fetch: Fetch) -> str:
    if fetch.holder == "channel":
        return "Every worker is busy. Wait, or raise `workers` in the configuration."
    if fetch.stage in LOCAL_STAGES:
        return "The data has arrived and is being stored. Wait, and look at the disk and the processor."
    limit = f" after {duration(fetch.timeout_ms * 1e6)} of silence" if fetch.timeout_ms else ""
    peer = scene.names.alias(fetch.peer)
    return f"Wait: it ends or times out by itself{limit}. Or disconnect {peer} and fetch from another seed."


def lagging_turns(node: NodeState, now: int) -> list[SlowTurn]:
    """The recent slow turns, if they add up to enough to matter."""
    recent = [turn for turn in node.reactor.slow if now - turn.time <= RECENT_NS]
    return recent if sum(turn.busy_ns for turn in recent) >= LAG_BUDGET_NS else []


def longest_step(turn: SlowTurn) -> str:
    """Its name and length; empty if the source does not show steps."""
    took_ns, step = max(zip(turn.steps_ns, STEPS, strict=False), default=(0, ""))
    return f"{step} ({duration(took_ns)})" if step else ""


def recent_spin(node: NodeState, now: int) -> Spin | None:
    spin = node.reactor.spin
    return spin if spin and now - spin.time <= RECENT_NS else None


def slow_reactor(scene: Scene) -> Iterator[Finding]:
    recent = lagging_turns(scene.node, scene.now)
    if not recent:
        return
    busy_ns = sum(turn.busy_ns for turn in recent)
    worst = max(recent, key=lambda turn: turn.busy_ns)
    step = f", mostly in step {longest_step(worst)}" if worst.steps_ns else ""
    yield Finding(
        check="slow-reactor",
        certainty="proved",
        severity="warning",
        summary=f"the reactor was held up for {duration(busy_ns)} in the last minute",
        node=scene.node.id,
        evidence=f"{counted(len(recent), 'turn')} took more than 100 ms. The worst took "
        f"{duration(worst.busy_ns)}{step}.",
        blocked=("every connection and command, while such a turn runs",),
        remedy="Look at that turn's events to see what it was spent on, and at the load of the machine.",
        seq=worst.seq,
        time=worst.time,
        turn=worst.turn,
    )


def spinning_reactor(scene: Scene) -> Iterator[Finding]:
    spin = recent_spin(scene.node, scene.now)
    if spin is None:
        return
    ended = [c for c in scene.node.connections.values() if c.ended and c.state != "closing"]
    culprit = f" Connection {ended[0].id} has ended, but is still being polled." if ended else ""
    yield Finding(
        check="spinning-reactor",
        certainty="proved",
        severity="warning",
        summary="the reactor turns without doing anything",
        node=scene.node.id,
        peer=ended[0].peer if ended else "",
        evidence=f"{counted(spin.turns, 'turn')} in {duration(spin.time - spin.began_at)} moved no byte and "
        f"took no command.{culprit}",
        skipped="Whatever wakes the poll was not consumed or unregistered.",
        blocked=("a whole processor core",),
        remedy="Disconnect the peer whose socket keeps waking it, or restart the node.",
        seq=spin.seq,
        time=spin.time,
    )
