"""Tells IPython how to draw radkit's types. The types, being further down, know nothing of it."""

import sys
from functools import partial
from typing import Any

_FINDINGS = "radkit.analysis.checks.finding.Findings"
_CARDS = {
    "radkit.analysis.causes.Chain": "chain",
    "radkit.analysis.checks.finding.Finding": "finding",
    _FINDINGS: "findings",
    "radkit.analysis.explain.Explanation": "explanation",
    "radkit.analysis.trace.Trace": "trace",
    "radkit.lab.races.RaceMap": "races",
    "radkit.lab.runs.Outcome": "outcome",
    "radkit.protocol.worker.Fetched": "fetched",
}
"""For each type, the function in `drawings.cards` that draws it. Names cost no import."""


def register() -> None:
    ipython = sys.modules.get("IPython")
    if shell := ipython and ipython.get_ipython():
        for kind, card in _CARDS.items():
            shell.display_formatter.mimebundle_formatter.for_type(kind, partial(_bundle, card))
        # IPython would otherwise prefer its own text for a list to the bundle's.
        shell.display_formatter.formatters["text/plain"].for_type(_FINDINGS, _print_findings)


def _bundle(card: str, value: object) -> dict[str, str]:
    from radkit.notebook.drawings import cards

    return dict(getattr(cards, card)(value).bundle())


def _print_findings(findings: object, printer: Any, _is_cycle: bool) -> None:
    printer.text(_bundle("findings", findings)["text/plain"])
