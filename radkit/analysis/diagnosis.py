"""The verdict on a whole source: healthy, not healthy, or impossible to tell."""

from msgspec import Struct

from radkit.analysis.checks import Finding
from radkit.analysis.history import History
from radkit.analysis.source import About
from radkit.trace.state import Model
from radkit.trace.words import counted


class Diagnosis(Struct):
    verdict: str
    """`healthy`, `findings` or `unknown`."""
    summary: str
    findings: list[Finding]
    source: About


def diagnose(history: History, healed: bool = False) -> Diagnosis:
    """A finding that is healed or `unknown` is listed, but is not held against the node."""
    findings = history.findings(healed)
    current = [finding for finding in findings if not finding.healed]
    if faults := sum(finding.certainty != "unknown" for finding in current):
        verdict, summary = "findings", counted(faults, "finding")
    elif doubt := _doubt(history.model, current):
        verdict, summary = "unknown", f"cannot tell: {doubt}"
    else:
        verdict, summary = "healthy", "healthy: no findings"
    return Diagnosis(verdict, summary, findings, history.source.about)


def _doubt(model: Model, undecided: list[Finding]) -> str:
    if undecided:
        has_gap = any(node.unsure for node in model.nodes.values())
        return "events are missing" if has_gap else "a fetch may be stuck, or only large"
    if not model.nodes:
        return "there are no events"
    if any(node.watched_through == "info-log" for node in model.nodes.values()):
        return "this log shows no markers; run the node with `--log-level debug`"
    return ""
