"""Findings and explanations as paragraphs, in the words that `doctor` and `explain` print."""

from radkit.analysis.checks import Finding
from radkit.analysis.diagnosis import judge
from radkit.analysis.explain import Explanation, explain_for
from radkit.analysis.views.rows import Entry
from radkit.tui.drawing.text import Line, Span, indented, labelled, wrap
from radkit.tui.panes.pane import Companion
from radkit.tui.view import View


def verdict(view: View) -> tuple[Span, Line]:
    """How things stand: in a word or two, and as a sentence for when there are no findings."""
    shown, source = view.shown, view.source
    word, summary = judge([scene.node for scene in shown.scenes], shown.findings)
    if word == "findings":
        grave = any(found.is_grave for found in shown.findings)
        return (f" {summary} ", "badge bad" if grave else "badge warn"), []
    if source.is_behind:
        return ("● looking", "accent"), [("● Still looking. It is too early to tell.", "accent")]
    if word == "unknown":
        return ("? cannot tell", "warn"), [(f"? {summary.capitalize()}.", "warn")]
    if source.status and view.playhead.state == "following":
        return ("? out of touch", "warn"), [("? There were no findings when it was last heard from.", "warn")]
    checked = "No leaked marker, stranded caller, stuck queue or slow turn."
    if view.from_outside:
        checked = "None that this source can show; ? lists its limits."
    return ("✓ healthy", "good"), [("✓ No findings. ", "good strong"), (checked, "dim")]


def finding_heading(view: View, finding: Finding) -> Line:
    sign, style = ("✗", "bad") if finding.severity == "error" else ("▲", "warn")
    if finding.healed or finding.certainty == "unknown":
        sign, style = "○", "dim"
    where = [view.peer(finding.node)[0], (": ", "")] if view.several else []
    check = [(f"{finding.check} ", f"{style} strong"), (f"({finding.standing}): ", style)]
    return [(f"{sign} ", f"{style} strong"), *where, *check, (finding.summary, "strong")]


def finding_lines(view: View, finding: Finding, width: int, brief: bool = False) -> list[Line]:
    """The remedy comes first, so that it is what a small screen has room for."""
    parts = finding.parts()
    body = labelled("Remedy", parts.pop("Remedy"), width - 2, 9, "good strong")
    for label, text in list(parts.items())[: 1 if brief else None]:
        body += labelled(label, text, width - 2, 9)
    return wrap(finding_heading(view, finding), width, 2) + indented(body)


def explanation_lines(explanation: Explanation, width: int) -> list[Line]:
    style = {True: "good", False: "warn", None: ""}[explanation.up_to_date]
    lines = wrap([(f"{explanation.heading}: ", "strong"), (explanation.summary, f"{style} strong")], width)
    lines += [line for detail in explanation.details for line in labelled("·", detail, width, 2)]
    if explanation.remedy:
        lines += wrap([("Remedy: ", "good strong"), (explanation.remedy, "")], width, 2)
    return lines


class Explained(Companion):
    """Why the chosen repository is, or is not, up to date."""

    title = "Why"
    empty = "No repository is chosen."

    def data_of(self, entry: Entry) -> list[Explanation]:
        scene = self.view.scene_of(entry)
        return [explain_for(scene, entry.row.rid)] if scene else []

    def lines_of(self, entry: Entry, width: int) -> list[Line]:
        return [line for one in self.data_of(entry) for line in explanation_lines(one, width)]
