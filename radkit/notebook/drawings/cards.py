"""How radkit's own values look as the result of a cell."""

from collections.abc import Sequence

from radkit.analysis.causes import Chain
from radkit.analysis.checks import Finding
from radkit.analysis.explain import Explanation
from radkit.analysis.trace import Trace
from radkit.lab import Outcome
from radkit.notebook.drawings.labels import clock
from radkit.notebook.drawings.races import races
from radkit.notebook.drawings.tones import EVENTS
from radkit.notebook.picture import LEFT, LINE, RIGHT, Picture, Tone
from radkit.protocol.worker import Fetched
from radkit.trace.events import Event
from radkit.trace.words import Names, counted

__all__ = ["chain", "explanation", "fetched", "finding", "findings", "outcome", "races", "trace"]

MOST_FINDINGS = 10
MOST_REFS = 12
MOST_STEPS = 30
EVENTS_AT_EACH_END = 8
ROW = 21


def finding(found: Finding) -> Picture:
    return findings([found])


def findings(found: Sequence[Finding]) -> Picture:
    picture = Picture()
    if not found:
        picture.heading("No findings", tone="green")
    _draw_findings(picture, found)
    return picture


def outcome(ran: Outcome) -> Picture:
    picture, verdict = Picture(), "Clean" if ran.ok else counted(len(ran.failures), "failure")
    title = f"{verdict} on the variant {ran.simulation.variant.name}"
    picture.heading(title, counted(len(ran.events), "event"), "green" if ran.ok else "ink")
    picture.paragraph(f"Scenario: {ran.name}", "grey")
    _draw_findings(picture, ran.failures)
    return picture


def explanation(explained: Explanation) -> Picture:
    picture = Picture()
    tones: dict[bool | None, Tone] = {True: "green", False: "amber", None: "grey"}
    picture.heading(explained.heading, explained.cause, tones[explained.up_to_date])
    picture.paragraph(explained.summary, face="bold")
    for detail in explained.details:
        picture.down(4)
        picture.paragraph(detail)
    _draw_entry(picture, "Remedy", explained.remedy)
    return picture


def chain(causes: Chain) -> Picture:
    picture, steps = Picture(), causes.steps[-MOST_STEPS:]
    is_whole = causes.complete and len(steps) == len(causes.steps)
    picture.heading("Why?", "each line caused the next" if is_whole else "earlier causes are not shown")
    if steps:
        picture.line(LEFT + 5, picture.y + ROW / 2, LEFT + 5, picture.y + (len(steps) - 0.5) * ROW, "grey")
    for step in steps:
        y = picture.down(ROW)
        picture.dot(LEFT + 5, y, _tone(step.event))
        _draw_event(picture, y, step.event, step.event.thread, step.words)
    return picture


def fetched(result: Fetched) -> Picture:
    picture, repo = Picture(), result.repo
    picture.heading(f"{'Cloned' if result.clone else 'Pulled'} {repo.name}", str(repo.rid), "green")
    updates = [update for update in (*result.canonical, *result.updates) if update.changed]
    summary = (
        f"{counted(len(result.namespaces), 'namespace')} accepted, {counted(len(updates), 'ref')} changed"
    )
    picture.paragraph(summary, "grey")
    for update in updates[:MOST_REFS]:
        y = picture.down(ROW)
        change = f"{str(update.old or 'new')[:7]:>7} → {str(update.new or 'gone')[:7]}"
        picture.text(LEFT, y, change, "violet", "mono")
        picture.text(LEFT + 140, y, Names().shorten(update.name), face="mono", room=RIGHT - LEFT - 140)
    if len(updates) > MOST_REFS:
        picture.paragraph(f"and {len(updates) - MOST_REFS:,} more", "grey")
    return picture


def trace(events: Trace) -> Picture:
    """The first and the last few events."""
    picture, names = Picture(), events.names
    picture.heading(f"A trace of {counted(len(events), 'event')}", f"from {events.history.source.about.kind}")
    hidden = len(events) - 2 * EVENTS_AT_EACH_END
    if hidden <= 1:
        _draw_events(picture, events, names)
    else:
        _draw_events(picture, events[:EVENTS_AT_EACH_END], names)
        picture.text(LEFT + 72, picture.down(ROW), f"… {hidden:,} more …", "grey")
        _draw_events(picture, events[-EVENTS_AT_EACH_END:], names)
    return picture


def _draw_events(picture: Picture, events: Trace, names: Names) -> None:
    for event in events:
        y = picture.down(ROW)
        picture.text(LEFT + 60, y, clock(event.time), "grey", anchor="end")
        _draw_event(picture, y, event, names.alias(event.node), names.say(event), LEFT + 72)


def _draw_event(picture: Picture, y: float, event: Event, who: str, words: str, x: int = LEFT + 20) -> None:
    picture.text(x, y, who, "grey", room=68)
    picture.text(x + 72, y, event.name, _tone(event), "mono", room=168)
    picture.text(x + 246, y, words, room=RIGHT - x - 246)


def _tone(event: Event) -> Tone:
    return EVENTS.get(event.name.partition(".")[0], "grey")


def _draw_findings(picture: Picture, found: Sequence[Finding]) -> None:
    for one in found[:MOST_FINDINGS]:
        tone: Tone = "red" if one.is_grave else "amber"
        picture.heading(f"{one.check}: {one.cause}" if one.cause else one.check, one.standing, tone)
        picture.paragraph(one.summary, face="bold")
        for label, text in one.parts().items():
            _draw_entry(picture, label, text)
    if len(found) > MOST_FINDINGS:
        picture.heading(f"and {len(found) - MOST_FINDINGS:,} more", tone="grey")


def _draw_entry(picture: Picture, label: str, text: str) -> None:
    if text:
        picture.down(6)
        picture.text(LEFT, picture.y + LINE / 2, label, "grey")
        picture.paragraph(text, x=LEFT + 72)
