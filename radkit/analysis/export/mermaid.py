"""A Mermaid sequence diagram of one fetch, on its way through the layers of its node."""

import re
from collections.abc import Iterator
from typing import BinaryIO

from radkit.analysis.export import labels
from radkit.analysis.export.walk import Story, Walk
from radkit.protocol.errors import RadkitError
from radkit.trace.state import Fetch
from radkit.trace.words import Names, duration, harmless

_SYNTAX = re.compile(r"[^\w .,:()'/…+-]|:(?! )")
"""Anything else may mean something to Mermaid, or to the page that shows it."""

_HAND_OVERS = {
    "outbox": ("S->>W", "Io.Fetch"),
    "channel": ("W->>K", "task"),
    "result": ("K-->>W", "TaskResult"),
    "teardown": ("Note over W", "the connection is closing"),
}
_STAGES_ON_THE_WIRE = ("handshake", "identity", "sigrefs", "data")

Step = tuple[int, int, str, str]
"""Time, `seq`, the arrow or note, and its text."""


class NoFetchError(RadkitError):
    """There is no fetch to draw."""


def write(walk: Walk, output: BinaryIO) -> None:
    story = max((story for portion in walk for story in portion.stories), key=_interest, default=None)
    if story is None:
        raise NoFetchError("a Mermaid diagram shows one fetch, and there is none in this part of the trace")
    output.write(diagram(story.fetch, story.node, walk.names).encode())


def _interest(story: Story) -> tuple[bool, bool, bool, int]:
    """A leak comes first, then a fetch that went wrong, and of equals the latest."""
    fetch = story.fetch
    started = fetch.started_at is not None
    return bool(fetch.leak), started, fetch.outcome != "success", fetch.started_at or fetch.queued_at or 0


def diagram(fetch: Fetch, node: str, names: Names) -> str:
    title = f"Fetch {fetch.id} of {names.repo(fetch.rid)} on {names.alias(node) or 'the node'}"
    lines = [
        "participant S as Service",
        "participant W as Wire",
        "participant K as Worker",
        f"participant P as Peer {_text(names.alias(fetch.peer))}",
        f"Note over S,P: {_text(title)}",
    ]
    steps = sorted(_steps(fetch), key=lambda step: step[:2])
    for time, _, arrow, words in steps:
        lines.append(f"{arrow}: {_text(words)} (+{duration(time - steps[0][0])})")
    if fetch.ended_at is None:
        still = "the marker is never cleared" if fetch.leak else labels.unfinished_reason(fetch)
        lines.append(f"Note over S,W: {_text(still)}")
    return "sequenceDiagram\n" + "".join(f"    {line}\n" for line in lines)


def _steps(fetch: Fetch) -> Iterator[Step]:
    if fetch.queued_at is not None:
        yield fetch.queued_at, 0, "Note over S", f"queued behind fetch {fetch.behind}"
    if fetch.started_at is not None:
        yield fetch.started_at, fetch.seq, "S->>S", "marker set"
    for move in fetch.moves:
        if move.holder == "channel":
            yield move.time, move.seq, "W->>P", f"open stream {fetch.stream or ''}".strip()
        if move.holder in _HAND_OVERS:
            yield move.time, move.seq, *_HAND_OVERS[move.holder]
    for stage in fetch.stages:
        yield stage.time, stage.seq, "K->>P" if stage.text in _STAGES_ON_THE_WIRE else "K->>K", stage.text
    if leak := fetch.leak:
        if leak.ignored:
            yield leak.ignored.time, leak.ignored.seq, "W-xS", f"disconnect ignored: {leak.ignored.text}"
        yield leak.time, leak.seq, "Note over S,W", labels.leak_reason(fetch)
    if fetch.ended_at is not None:
        yield fetch.ended_at, fetch.ended_seq, *_ending(fetch)


def _ending(fetch: Fetch) -> tuple[str, str]:
    outcome = " - ".join(filter(None, (fetch.outcome, harmless(fetch.reason, 80))))
    what = "left the queue" if fetch.started_at is None else "marker cleared"
    if fetch.ended_by in ("fetched", "cancel"):
        return "W->>S", f"{fetch.ended_by}, {what}, {outcome or 'outcome unknown'}"
    return "Note over S", f"{what} ({outcome or fetch.ended_by})"


def _text(words: str) -> str:
    """Mermaid shows `#35;` as the character with that number."""
    return _SYNTAX.sub(lambda found: f"#{ord(found[0])};", harmless(words))
