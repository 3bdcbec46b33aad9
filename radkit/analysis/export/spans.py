"""A fetch as nested stretches of time: its wait in the queue, its marker, each holder and each stage."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

from msgspec import Struct

from radkit.trace.state import Fetch
from radkit.trace.words import Names, harmless

Details = dict[str, str | int]

word = lru_cache(maxsize=1024)(harmless)
"""`harmless`, for texts that come up again and again."""

_LEAKS = {
    "leak-1": "it was dropped on its way to a worker",
    "leak-2": "its worker's result was thrown away",
    "channel-full": "its task found no room in the channel",
}


class Span(Struct, gc=False):
    name: str
    start: int
    end: int
    finished: bool = True
    """If not, `end` is only where the recording stops."""
    children: Sequence["Span"] = ()


def title(fetch: Fetch, names: Names) -> str:
    return f"fetch {names.title(fetch.rid)} from {names.alias(fetch.peer)}"


def details(fetch: Fetch) -> Details:
    facts: Details = {
        "fetch": fetch.id,
        "rid": fetch.rid,
        "peer": fetch.peer,
        "trigger": fetch.trigger,
        "bytes": fetch.size,
        "ended_by": fetch.ended_by,
        "outcome": fetch.outcome,
        "reason": fetch.reason,
    }
    return known(facts)


def known(facts: Details) -> Details:
    """Those that are not empty, harmless to print."""
    return {key: word(fact) if isinstance(fact, str) else fact for key, fact in facts.items() if fact}


def leak_reason(fetch: Fetch) -> str:
    """Empty unless the marker leaked."""
    if fetch.leak is None:
        return ""
    how = _LEAKS.get(fetch.leak.cause, "nothing holds it")
    return harmless(f"the marker leaked ({fetch.leak.certainty}): {how}")


def unfinished_reason(fetch: Fetch) -> str:
    """Why the fetch is still there at the end; empty if it is not."""
    if fetch.ended_at is not None:
        return ""
    if fetch.started_at is None:
        return f"still queued behind fetch {fetch.behind} when the recording ends"
    return leak_reason(fetch) or f"still under way when the recording ends (holder: {harmless(fetch.holder)})"


def queue_span(fetch: Fetch, start: int, end: int) -> Span | None:
    """`start` and `end` bound the recording."""
    left_at = fetch.ended_at if fetch.started_at is None else fetch.started_at
    if fetch.queued_at is None or (left_at is not None and left_at < start):
        return None
    return _span("queued", fetch.queued_at, left_at, start, end)


def marker_span(fetch: Fetch, start: int, end: int, with_stages: bool = True) -> Span | None:
    if fetch.started_at is None:
        return None
    marker = _span("marker", fetch.started_at, fetch.ended_at, start, end)
    # The reactor has the marker in hand between any two holders, for microseconds.
    moves = [(move.holder, move.time) for move in fetch.moves]
    holders = [span for span in succession(moves, marker) if span.name != "reactor"]
    for holder in holders:
        if with_stages and holder.name == "worker":
            holder.children = list(succession([(note.text, note.time) for note in fetch.stages], holder))
    marker.children = holders
    return marker


def _span(name: str, began: int, ended: int | None, start: int, end: int) -> Span:
    began = max(began, start)
    return Span(name, began, max(end if ended is None else ended, began), ended is not None)


def succession(changes: list[tuple[str, int]], within: Span) -> Iterator[Span]:
    """Each state lasts until the next, and the last as long as the span around them."""
    for number, ((name, began), (_, ended)) in enumerate(pairwise([*changes, ("", within.end)]), 1):
        if ended >= within.start and began <= within.end:
            finished = within.finished or number < len(changes)
            yield Span(word(name), max(began, within.start), min(max(ended, began), within.end), finished)
