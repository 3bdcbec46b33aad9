"""A fetch as nested stretches of time: its wait in the queue, its marker, each holder and each stage.

Every timeline is drawn from these: the inspector's, the notebooks' and the exports'. Each function takes the
`start` and `end` of the time that is shown, and cuts its spans to fit.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from msgspec import Struct

from radkit.trace.state import Fetch

Change = tuple[str, int, int]
"""A state began: its name, the time, and the `seq` of the event."""


class Span(Struct, gc=False):
    name: str
    """As the trace has it, so not yet harmless to print."""
    start: int
    end: int
    finished: bool = True
    """If not, `end` is only where the time that is shown stops."""
    seq: int = 0
    """The event that began it; 0 if that is not known."""
    children: Sequence["Span"] = ()


def queue_span(fetch: Fetch, start: int, end: int) -> Span | None:
    left_at = fetch.ended_at if fetch.started_at is None else fetch.started_at
    if fetch.queued_at is None or (left_at is not None and left_at < start):
        return None
    return cut_span("queued", fetch.queued_at, left_at, start, end)


def marker_span(fetch: Fetch, start: int, end: int, with_reactor: bool = False) -> Span | None:
    """Its children are its holders, if the source shows them.

    The reactor has a marker in hand between any two holders, but only for microseconds.
    """
    if fetch.started_at is None:
        return None
    marker = cut_span("marker", fetch.started_at, fetch.ended_at, start, end)
    holders = succession([(move.holder, move.time, move.seq) for move in fetch.moves], marker)
    marker.seq = fetch.seq
    marker.children = [holder for holder in holders if with_reactor or holder.name != "reactor"]
    return marker


def stage_spans(fetch: Fetch, worker: Span) -> list[Span]:
    """What the worker did while it held the marker."""
    return list(succession([(stage.text, stage.time, stage.seq) for stage in fetch.stages], worker))


def cut_span(name: str, began: int, ended: int | None, start: int, end: int) -> Span:
    """What shows of something that lasted from `began` until `ended`, or is still going on."""
    began = max(began, start)
    return Span(name, began, max(end if ended is None else ended, began), ended is not None)


def succession(changes: Iterable[Change], within: Span) -> Iterator[Span]:
    """Each state lasts until the next, and the last as long as the span around them."""
    last = "", within.end, 0
    for (name, began, seq), following in pairwise([*changes, last]):
        ended = following[1]
        if ended >= within.start and began <= within.end:
            finished = within.finished or following is not last
            yield Span(name, max(began, within.start), min(max(ended, began), within.end), finished, seq)
