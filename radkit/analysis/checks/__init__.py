"""The checks. Each looks at the state of one node, and so works on every source and at any point in time.

One fault gives one finding: the queue and the callers behind a leaked marker are part of that leak's report.
"""

from radkit.analysis.checks import markers, pace, sessions, waiting
from radkit.analysis.checks.finding import Finding, Findings
from radkit.analysis.checks.scene import Scene, scenes_of
from radkit.trace.state import Model

__all__ = ["CHECKS", "ERROR_CHECKS", "Finding", "Scene", "findings", "findings_in", "scenes_of"]

ERROR_CHECKS = {
    "marker-leak": markers.leaks,
    "stranded-waiter": waiting.stranded_waiters,
    "stuck-queue": waiting.stuck_queues,
    "session-mismatch": sessions.mismatches,
}
"""Those that can find a bug in the node. The others find only what is slow."""
CHECKS = ERROR_CHECKS | {
    "slow-fetch": pace.slow_fetches,
    "slow-reactor": pace.slow_reactor,
    "spinning-reactor": pace.spinning_reactor,
}
"""By name, the gravest first."""


def findings(model: Model, now: int | None = None, healed: bool = False) -> list[Finding]:
    """What is wrong at `now`, which by default is the time of the last event.

    `healed` adds the leaks that have since been cleared.
    """
    return findings_in(scenes_of(model, now), healed)


def findings_in(scenes: list[Scene], healed: bool = False) -> list[Finding]:
    found = [
        finding
        for name, check in CHECKS.items()
        for scene in scenes
        # Nothing is expected any more of a node that has stopped. A leak that it had still explains a lot.
        if scene.node.running or name == "marker-leak"
        for finding in check(scene)
    ]
    if healed:
        found += [markers.leak_finding(scene, fetch) for scene in scenes for fetch in scene.node.healed]
    return Findings(sorted(found, key=lambda finding: (finding.healed, finding.certainty == "unknown")))
