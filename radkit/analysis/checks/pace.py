"""`slow-fetch`, `slow-reactor` and `spinning-reactor`. Nothing is lost in these; it only takes too long."""

from collections.abc import Iterator

from radkit.analysis.checks.finding import Finding, Scene
from radkit.trace.events.reactor import STEPS
from radkit.trace.state import Fetch
from radkit.trace.words import amount, counted, duration, harmless

SECOND_NS = 1_000_000_000
STALLED_NS = 10 * SECOND_NS
TRICKLE_AFTER_NS = 60 * SECOND_NS
TRICKLE_BYTES_PER_SECOND = 8 << 10
RECENT_NS = 60 * SECOND_NS
"""How long the reactor's troubles are held against it."""
LAG_BUDGET_NS = SECOND_NS // 2
"""How much of that time may go on slow turns. A single one is normal on a busy machine."""

LOCAL_STAGES = ("validate", "lock", "apply", "canonical", "repack")


def rate(fetch: Fetch, now: int) -> float:
    """Bytes a second, over the fetch's life."""
    elapsed = (fetch.ended_at or now) - (now if fetch.started_at is None else fetch.started_at)
    return fetch.size * SECOND_NS / elapsed if elapsed > 0 else 0.0


def slowness(fetch: Fetch, now: int) -> str:
    """In what way an active fetch is slow; empty if it is not."""
    if fetch.leak or fetch.unsure or fetch.started_at is None:
        return ""
    silence = now - (fetch.started_at if fetch.moved_at is None else fetch.moved_at)
    if silence >= STALLED_NS:
        return f"has made no progress for {duration(silence)}"
    trickles = fetch.size > 0 and rate(fetch, now) < TRICKLE_BYTES_PER_SECOND
    if trickles and now - fetch.started_at >= TRICKLE_AFTER_NS:
        return f"moves at only {amount(rate(fetch, now))}/s"
    return ""


def slow_fetches(scene: Scene) -> Iterator[Finding]:
    for fetch in scene.node.active.values():
        if how := slowness(fetch, scene.now):
            holder = (
                "Its holder cannot be seen"
                if fetch.holder == "unknown"
                else (f"Its marker is held ({fetch.holder})")
            )
            stage = f", in stage {fetch.stage}" if fetch.stage else ""
            yield Finding(
                check="slow-fetch",
                certainty="likely" if scene.node.watched_through else "proved",
                severity="warning",
                summary=f"{scene.describe(fetch)} {how}",
                node=scene.node.id,
                rid=fetch.rid,
                peer=fetch.peer,
                fetch=fetch.id,
                evidence=harmless(
                    f"{holder}{stage}. It began {scene.since(fetch.started_at)} ago and has received "
                    f"{amount(fetch.size)}."
                ),
                blocked=scene.blocked_by(fetch),
                remedy=_remedy_for_slow(scene, fetch),
                seq=fetch.seq,
                time=fetch.moved_at or 0,
            )


def _remedy_for_slow(scene: Scene, fetch: Fetch) -> str:
    if fetch.holder == "channel":
        return "Every worker is busy. Wait, or raise `workers` in the configuration."
    if fetch.stage in LOCAL_STAGES:
        return "The data has arrived and is being stored. Wait, and look at the disk and the processor."
    limit = f" after {duration(fetch.timeout_ms * 1e6)} of silence" if fetch.timeout_ms else ""
    peer = scene.names.alias(fetch.peer)
    return f"Wait: it ends or times out by itself{limit}. Or disconnect {peer} and fetch from another seed."


def slow_reactor(scene: Scene) -> Iterator[Finding]:
    recent = [turn for turn in scene.node.reactor.slow if scene.now - turn.time <= RECENT_NS]
    busy_ns = sum(turn.busy_ns for turn in recent)
    if busy_ns < LAG_BUDGET_NS:
        return
    worst = max(recent, key=lambda turn: turn.busy_ns)
    step = f", mostly in step {max(zip(worst.steps_ns, STEPS, strict=False))[1]}" if worst.steps_ns else ""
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
    spin = scene.node.reactor.spin
    if spin is None or scene.now - spin.time > RECENT_NS:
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
