"""The verdict on a whole source: healthy, not healthy, or impossible to tell."""

from collections.abc import Collection

from msgspec import Struct

from radkit.analysis.checks import Finding
from radkit.analysis.history import History
from radkit.analysis.sources import About
from radkit.trace.state import NodeState
from radkit.trace.words import counted


class Diagnosis(Struct):
    verdict: str
    """`healthy`, `findings` or `unknown`."""
    summary: str
    findings: list[Finding]
    source: About


def diagnose(history: History, healed: bool = False) -> Diagnosis:
    findings = history.findings(healed)
    return Diagnosis(*judge(history.model.nodes.values(), findings), findings, history.source.about)


def judge(nodes: Collection[NodeState], findings: list[Finding]) -> tuple[str, str]:
    """The verdict and its summary. A finding that is healed or `unknown` is not held against a node."""
    current = [finding for finding in findings if not finding.healed]
    if faults := sum(finding.certainty != "unknown" for finding in current):
        return "findings", counted(faults, "finding")
    if doubt := _doubt(nodes, current):
        return "unknown", f"cannot tell: {doubt}"
    return "healthy", "healthy: no findings"


def _doubt(nodes: Collection[NodeState], undecided: list[Finding]) -> str:
    if undecided:
        has_gap = any(node.unsure for node in nodes)
        return "events are missing" if has_gap else "a fetch may be stuck, or only large"
    if not nodes:
        return "there are no events"
    if any(node.watched_through == "info-log" for node in nodes):
        return "this log shows no markers; run the node with `--log-level debug`"
    return ""
