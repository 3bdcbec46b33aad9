"""What the simulator knows without reading the trace: it looks into the nodes themselves.

This is what the checks of `analysis` are measured against, and it has a few more of its own.
"""

from collections.abc import Iterator
from typing import NamedTuple

from radkit.analysis.checks import Finding
from radkit.lab.simulator.node import SimulatedNode
from radkit.lab.simulator.world import World
from radkit.node.bugs import describe_bug

LAB_CHECKS = ("wrong-fetch-ended", "answered-twice", "no-convergence", "crash", "checks-disagree")


class Marker(NamedTuple):
    node: str
    rid: str
    fetch: int


def is_drained(world: World) -> bool:
    """Whether every outbox, task channel, worker and controller is empty. No marker is held then."""
    return all(node.workers.is_idle and not node.is_due for node in world.nodes.values())


def markers(world: World) -> set[Marker]:
    return {
        Marker(str(node.nid), str(request.rid), request.id)
        for node in world.nodes.values()
        for request in node.service.fetcher.state.active.values()
    }


def pending(world: World) -> str:
    """Why the nodes have not converged; empty if they have.

    Only a persistent peer is redialled, so only nodes of which one lists the other have to end up level.
    """
    by_nid = {node.nid: node for node in world.nodes.values()}
    for node in world.nodes.values():
        fetcher = node.service.fetcher.state
        if fetcher.active or fetcher.queues:
            return f"{node.name} has a fetch that does not end"
        for call in node.calls:
            if not call.answers:
                return f"{node.name} has not answered a {type(call.command).__name__} command"
        for listed in node.config.node.connect:
            if (peer := by_nid.get(listed.nid)) and (reason := _apart(node, peer) or _apart(peer, node)):
                return reason
    return ""


def _apart(node: SimulatedNode, peer: SimulatedNode) -> str:
    if peer.nid not in node.wire.established:
        return f"{node.name} has no connection to {peer.name}"
    for rid, theirs in peer.disk.copies.items():
        if node.disk.policies.is_seeded(rid) and peer.disk.policies.is_seeded(rid):
            ours = node.disk.copies.get(rid)
            if ours is None or any(ours.versions.get(nid, 0) < at for nid, at in theirs.versions.items()):
                return f"{node.name} is behind {peer.name} in {theirs.name}"
    return ""


def wrong_endings(world: World) -> Iterator[Finding]:
    """A result brings its marker to the reactor. If the marker was elsewhere, the result was another's."""
    for node in world.model.nodes.values():
        for fetch in node.ended.values():
            if fetch.ended_by == "fetched" and (holder := fetch.moves[-1].holder) != "reactor":
                yield Finding(
                    check="wrong-fetch-ended",
                    certainty="proved",
                    severity="error",
                    summary=f"fetch {fetch.id} was ended by the result of another",
                    node=node.id,
                    rid=fetch.rid,
                    peer=fetch.peer,
                    fetch=fetch.id,
                    evidence=f"Its marker was cleared by fetched while it was still held ({holder}).",
                    skipped="The service did not check that the result had the id of the active fetch.",
                    remedy="Ask again: its callers were given the other fetch's result.",
                    seq=fetch.ended_seq,
                    time=fetch.ended_at or 0,
                )


def double_answers(world: World) -> Iterator[Finding]:
    for node in world.nodes.values():
        for call in node.calls:
            if len(call.answers) > 1:
                summary = f"a {type(call.command).__name__} command was answered {len(call.answers)} times"
                yield _failure(world, "answered-twice", summary, f"The answers were {call.answers}.", node)


def disagreements(world: World, found: list[Finding]) -> Iterator[Finding]:
    """Once the world has drained, the leaks that the trace proves must be just the markers that remain."""
    proved = {
        Marker(finding.node, finding.rid, finding.fetch)
        for finding in found
        if finding.check == "marker-leak" and finding.certainty == "proved"
    }
    remaining = markers(world)
    if proved != remaining:
        evidence = f"Missed: {sorted(remaining - proved)}. False alarms: {sorted(proved - remaining)}."
        yield _failure(world, "checks-disagree", "the leak check is wrong about this run", evidence)


def no_convergence(world: World, reason: str) -> Finding:
    return _failure(world, "no-convergence", reason, "It was still so two hours after the faults had ended.")


def crash(world: World, error: Exception) -> Finding:
    return _failure(world, "crash", "a node raised an exception", describe_bug(error), world.turning)


def _failure(
    world: World, check: str, summary: str, evidence: str, node: SimulatedNode | None = None
) -> Finding:
    return Finding(
        check=check,
        certainty="proved",
        severity="error",
        summary=summary,
        node=str(node.nid) if node else "",
        evidence=evidence,
        remedy="Replay the run with a trace, and read it from the last fault on.",
        time=world.timeline.now,
    )
