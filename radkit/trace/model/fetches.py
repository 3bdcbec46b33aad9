"""The life of a fetch, from its queue to its end, and of the callers that wait for it."""

from radkit.trace.events import Event
from radkit.trace.events.fetcher import (
    FetchDequeued,
    FetchNotFound,
    FetchQueued,
    MarkerCleared,
    MarkerSet,
    WaiterAdded,
    WaiterAnswered,
    WaiterLeft,
)
from radkit.trace.model.markers import hand_over
from radkit.trace.model.rules import NOTES, PAST_ROWS, append, keep, rule
from radkit.trace.state import Fetch, NodeState, Waiter


def end(node: NodeState, fetch_id: int, by: str, event: Event) -> None:
    fetch = node.active.pop(fetch_id, None) or node.queued.pop(fetch_id, None)
    if fetch is not None:
        fetch.ended_at, fetch.ended_seq, fetch.ended_by = event.time, event.seq, by
        fetch.holder, fetch.unsure = "", False
        keep(node.ended, fetch_id, fetch, PAST_ROWS)
        if fetch.leak:
            append(node.healed, fetch, PAST_ROWS)


def record_outcome(node: NodeState, event: Event, outcome: str, reason: str = "") -> None:
    fetch = node.fetch(event.fetch)
    if fetch is not None and not fetch.outcome:
        fetch.outcome, fetch.reason = outcome, reason


def _new_fetch(node: NodeState, event: Event) -> Fetch:
    repository = node.repositories.get(event.rid)
    news = repository.news.get(event.peer) if repository else None
    return Fetch(event.fetch, event.rid, event.peer, news.trigger if news else "", event.seq)


@rule
def queued(node: NodeState, event: FetchQueued) -> None:
    fetch = node.queued.get(event.fetch)
    if fetch is None:
        fetch = keep(node.queued, event.fetch, _new_fetch(node, event))
        fetch.queued_at = event.time
    fetch.behind, fetch.queue_reason = event.behind, event.reason
    blocker = node.active.get(event.behind)
    if blocker and blocker.leak:
        blocker.unsure = False  # Whatever was lost in a gap, it was not this marker's healing.


@rule
def dequeued(node: NodeState, event: FetchDequeued) -> None:
    # It counts as over unless it starts, so that one which is dropped in silence does not look alive.
    end(node, event.fetch, "cancel" if event.why == "cancel" else "queue", event)


@rule
def marker_set(node: NodeState, event: MarkerSet) -> None:
    fetch = node.queued.pop(event.fetch, None) or node.ended.pop(event.fetch, None)
    if fetch is None or fetch.started_at is not None:
        fetch = _new_fetch(node, event)
    fetch.ended_at, fetch.ended_seq, fetch.ended_by = None, 0, ""
    fetch.started_at, fetch.seq = event.time, event.seq
    fetch.refs, fetch.timeout_ms = event.refs, event.timeout_ms
    fetch.unsure = False
    if node.unsure:
        # A teardown that began in the gap may last into the next turn.
        fetch.unsure = not node.watched_through and event.turn <= node.gap_turn + 1
        if earlier := node.marker(event.rid):
            end(node, earlier.id, "unknown", event)
    keep(node.active, fetch.id, fetch)
    hand_over(node, fetch, "reactor", event)
    if repository := node.repositories.get(event.rid):
        repository.warnings.clear()


@rule
def marker_cleared(node: NodeState, event: MarkerCleared) -> None:
    end(node, event.fetch, event.by, event)


@rule
def not_found(node: NodeState, event: FetchNotFound) -> None:
    fetch = node.active.get(event.fetch)
    if fetch and fetch.unsure:
        end(node, event.fetch, "unknown", event)


@rule
def waiter_added(node: NodeState, event: WaiterAdded) -> None:
    waiter = Waiter(event.waiter, event.fetch, event.rid, event.peer, event.time, event.seq)
    keep(node.waiters, event.waiter, waiter)


@rule
def waiter_answered(node: NodeState, event: WaiterAnswered) -> None:
    _release(node, event.waiter, event.outcome, event)


@rule
def waiter_left(node: NodeState, event: WaiterLeft) -> None:
    _release(node, event.waiter, "left", event)


def _release(node: NodeState, waiter_id: int, outcome: str, event: Event) -> None:
    if waiter := node.waiters.pop(waiter_id, None):
        waiter.outcome, waiter.ended_at, waiter.seq = outcome, event.time, event.seq
        append(node.answered, waiter, NOTES)
