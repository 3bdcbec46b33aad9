"""Repositories: their policies, what peers last said of them, and what came of that."""

from radkit.trace.events import Event
from radkit.trace.events.fetcher import FetchRefused
from radkit.trace.events.service import (
    AnnouncementIgnored,
    FetchFailed,
    FetchSkipped,
    FetchSucceeded,
    FetchWanted,
    FollowingChanged,
    NodeLearned,
    RefsLearned,
    RepositoryKnown,
    RetryScheduled,
    SeedingChanged,
)
from radkit.trace.events.worker import NamespaceJudged, WorkerWarned
from radkit.trace.model.fetches import record_outcome
from radkit.trace.model.rules import append, keep, rule
from radkit.trace.state import News, NodeState, Note, Repository
from radkit.trace.words import counted

PEERS_KEPT = 8
"""From how many peers the last word on a repository is remembered."""


def repository(node: NodeState, rid: str) -> Repository:
    return node.repositories.get(rid) or keep(node.repositories, rid, Repository(rid))


def record_news(node: NodeState, event: Event, fate: str, reason: str = "", detail: str = "") -> News:
    table = repository(node, event.rid).news
    news = keep(table, event.peer, table.get(event.peer) or News(event.peer), PEERS_KEPT)
    news.fate, news.reason, news.detail = fate, reason, detail
    news.time, news.seq, news.retry_at = event.time, event.seq, None
    return news


@rule
def refs_learned(node: NodeState, event: RefsLearned) -> None:
    if event.size:
        news = record_news(node, event, "heard")
        news.announced_at, news.timestamp, news.repeats = event.time, event.timestamp, 0


@rule
def announcement_ignored(node: NodeState, event: AnnouncementIgnored) -> None:
    if not event.rid or event.reason in ("own", "empty"):
        return
    if event.reason != "stale":
        record_news(node, event, "ignored", event.reason)
        return
    # Gossip repeats itself. A repeat must not hide what became of the announcement when it was fresh.
    news = repository(node, event.rid).news.get(event.peer)
    went_well = news is not None and (news.fate == "fetched" or news.reason == "up-to-date")
    if news is None or (went_well and event.timestamp < news.timestamp):
        record_news(node, event, "stale", detail=str(event.timestamp))
    else:
        news.repeats += 1


@rule
def fetch_wanted(node: NodeState, event: FetchWanted) -> None:
    news = record_news(node, event, "wanted")
    if event.trigger != "queue":
        news.trigger = event.trigger


@rule
def fetch_skipped(node: NodeState, event: FetchSkipped) -> None:
    record_news(node, event, "skipped", event.reason).trigger = event.trigger
    record_outcome(node, event, "skipped", event.reason)


@rule
def fetch_succeeded(node: NodeState, event: FetchSucceeded) -> None:
    detail = "" if event.changed is None else f"{counted(event.changed, 'ref')} changed"
    record_news(node, event, "fetched", detail=detail)
    record_outcome(node, event, "success")
    fetched = repository(node, event.rid)
    fetched.stored, fetched.fetched_at = True, event.time
    fetched.news = {peer: news for peer, news in fetched.news.items() if _outlasts(news, event)}


def _outlasts(news: News, success: FetchSucceeded) -> bool:
    """What kept us from other peers no longer explains anything, unless their refs cannot have come."""
    missed = news.fate in ("skipped", "failed") and news.announced_at is not None
    return news.fate in ("wanted", "fetched") or (missed and success.changed == 0)


@rule
def fetch_refused(node: NodeState, event: FetchRefused) -> None:
    record_news(node, event, "failed", "queue-full", f"{event.capacity} fetches were already queued")


@rule
def fetch_failed(node: NodeState, event: FetchFailed) -> None:
    record_news(node, event, "failed", event.kind, event.reason)
    record_outcome(node, event, event.kind, event.reason)


@rule
def retry_scheduled(node: NodeState, event: RetryScheduled) -> None:
    if news := repository(node, event.rid).news.get(event.peer):
        news.retry_at = event.time + event.delay_ms * 1_000_000


@rule
def namespace_judged(node: NodeState, event: NamespaceJudged) -> None:
    if event.verdict != "accepted":
        _warn(node, event, f"namespace {event.namespace} {event.verdict}: {event.reason}")


@rule
def worker_warned(node: NodeState, event: WorkerWarned) -> None:
    _warn(node, event, event.warning)


def _warn(node: NodeState, event: Event, text: str) -> None:
    if event.rid:
        append(repository(node, event.rid).warnings, Note(text, event.time, event.seq))


@rule
def repository_known(node: NodeState, event: RepositoryKnown) -> None:
    known = repository(node, event.rid)
    known.stored, known.title = True, event.title
    known.public, known.namespaces = event.public, event.namespaces


@rule
def seeding_changed(node: NodeState, event: SeedingChanged) -> None:
    if not event.rid:
        node.default_seeding, node.default_scope = event.policy, event.scope
        return
    seeded = repository(node, event.rid)
    seeded.policy, seeded.scope = ("", "") if event.policy == "none" else (event.policy, event.scope)


@rule
def following_changed(node: NodeState, event: FollowingChanged) -> None:
    if event.policy == "none":
        node.following.pop(event.peer, None)
    else:
        keep(node.following, event.peer, event.policy)


@rule
def node_learned(node: NodeState, event: NodeLearned) -> None:
    keep(node.aliases, event.peer, event.alias)
