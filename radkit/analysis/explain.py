"""Why a repository is, or is not, up to date.

The obstacles are tried in the order in which they would have to be removed: a leaked marker stops everything,
then policy, then a fetch that is under way, and last whatever became of the latest news from each peer.
"""

from msgspec import Struct

from radkit.analysis.checks import Scene, scenes_of
from radkit.analysis.checks.markers import leak_finding
from radkit.analysis.checks.pace import progress, slowness
from radkit.analysis.checks.waiting import obstacle
from radkit.analysis.lookup import find_node, find_repository, repositories_of
from radkit.analysis.reasons import FAILURES, REASONS, SKIPS, gravity
from radkit.trace.state import Fetch, Model, News, NodeState, Repository
from radkit.trace.words import counted, duration, harmless


class Explanation(Struct, kw_only=True):
    """One node's standing with one repository. Its texts are harmless to print."""

    node: str
    rid: str
    heading: str
    """The repository and the node, by name."""
    cause: str
    """A key of `radkit.analysis.reasons.REASONS`."""
    up_to_date: bool | None
    """`None` if the evidence does not say."""
    summary: str
    peer: str = ""
    details: list[str] = []
    remedy: str = ""
    seq: int = 0
    """The event from which to ask "why?"."""

    def lines(self) -> list[str]:
        remedy = [f"Remedy: {self.remedy}"] if self.remedy else []
        return [f"{self.heading}: {self.summary}", *self.details, *remedy]

    def __str__(self) -> str:
        return "\n  ".join(self.lines())


class _Verdict(Struct):
    cause: str
    peer: str = ""
    details: list[str] = []
    seq: int = 0
    remedy: str = ""
    summary: str = ""
    """This and `remedy` take the place of the cause's usual words."""


def explain(model: Model, repo: object, node: str | None = None, now: int | None = None) -> list[Explanation]:
    """An explanation from each node that knows of the repository, or from the one that is named.

    `repo` is a repository's id, the start of one, or its name, and `node` likewise. `None` means all.
    """
    only = None if node is None else find_node(model, str(node))
    scenes = [scene for scene in scenes_of(model, now) if only is None or scene.node is only]
    if repo is None:
        return [explain_for(scene, rid) for scene in scenes for rid in repositories_of(scene.node)]
    rid = find_repository(model, str(repo))
    concerned = [scene for scene in scenes if rid in scene.node.repositories or scene.node.marker(rid)]
    return [explain_for(scene, rid) for scene in concerned or scenes]


def explain_for(scene: Scene, rid: str) -> Explanation:
    repository = scene.node.repositories.get(rid) or Repository(rid)
    verdict = _judge(scene, repository)
    reason = REASONS[verdict.cause]
    words = {"peer": scene.names.alias(verdict.peer) or "a peer", "nid": harmless(verdict.peer) or "NID"}
    program = "rad" if scene.node.watched_through else "radkit"
    details = verdict.details + [f"The last fetch warned: {note.text}" for note in repository.warnings[:3]]
    if reason.up_to_date and _is_alone(scene.node):
        details.append("No peer is connected now, so it cannot hear of anything new.")
    if scene.node.unsure:
        details.append("Some events are missing from the trace, so this may not be the whole story.")
    return Explanation(
        node=scene.node.id,
        rid=rid,
        heading=f"{scene.names.repo(rid)} on {scene.names.alias(scene.node.id) or 'this node'}",
        cause=verdict.cause,
        up_to_date=reason.up_to_date,
        summary=verdict.summary or reason.summary.format(**words),
        peer=verdict.peer,
        details=[scene.names.shorten(harmless(detail, 1000)) for detail in details],
        remedy=verdict.remedy or reason.remedy_for(program, rid=harmless(rid), **words),
        seq=verdict.seq,
    )


def _is_alone(node: NodeState) -> bool:
    """A session that has lost its connection brings no news, whatever it says."""
    hears = any(session.state == "connected" and not session.lost for session in node.sessions.values())
    return node.running and not (hears or node.unsure)


def _judge(scene: Scene, repository: Repository) -> _Verdict:
    node = scene.node
    marker = node.marker(repository.rid)
    queued = [fetch for fetch in node.queued.values() if fetch.rid == repository.rid]
    if marker and marker.leak:
        return _leaked(scene, marker)
    if not repository.public:
        return _Verdict("private")
    if repository.policy == "block":
        return _Verdict("blocked")
    if _policy(node, repository) == "block":
        return _unseeded(scene, repository)
    if marker:
        return _in_progress(scene, marker, len(queued))
    if queued:
        return _queued(scene, queued[0])
    return _judge_news(scene, repository)


def _policy(node: NodeState, repository: Repository) -> str:
    """`allow`, `block`, or empty if unknown. A log gives the default, but not the exceptions made earlier."""
    return repository.policy or ("" if node.is_only_a_log else node.default_seeding)


def _leaked(scene: Scene, marker: Fetch) -> _Verdict:
    finding = leak_finding(scene, marker)
    details = [f"Evidence ({finding.certainty}): {finding.evidence}", f"Skipped: {finding.skipped}"]
    verdict = _Verdict("leaked-marker", marker.peer, details, finding.seq, finding.remedy)
    if finding.certainty != "proved":
        verdict.summary = "its marker has probably leaked, and no fetch can start while it is set"
    return verdict


def _unseeded(scene: Scene, repository: Repository) -> _Verdict:
    latest = next(reversed(repository.news.values()), None)
    if latest is None:
        return _Verdict("not-seeded")
    return _Verdict("not-seeded", latest.peer, _news_in_words(scene, latest), latest.seq)


def _in_progress(scene: Scene, fetch: Fetch, queued: int) -> _Verdict:
    stage = f"is in stage {fetch.stage}" if fetch.stage else f"is held by: {fetch.holder}"
    details = [f"It {stage}.", progress(scene, fetch)]
    if how := slowness(scene.node, fetch, scene.now):
        details.append(f"It {how}.")
    if queued:
        details.append(f"Queued behind it: {counted(queued, 'more fetch', 'more fetches')}.")
    earlier = next((other for other in reversed(scene.node.ended.values()) if other.rid == fetch.rid), None)
    if earlier is None or earlier.outcome in ("", "success", "skipped"):
        return _Verdict("in-progress", fetch.peer, details, fetch.seq)
    failure = (
        f"The last fetch failed {scene.since(earlier.ended_at)} ago ({earlier.outcome}): {earlier.reason}"
    )
    if fetch.trigger != "retry":
        return _Verdict("in-progress", fetch.peer, [*details, failure], fetch.seq)
    # A node that keeps timing out is nearly always in the middle of a retry, which must not hide the reason.
    details = [failure, "It is being tried again now.", *details]
    return _Verdict(FAILURES.get(earlier.outcome, "failed"), earlier.peer, details, earlier.ended_seq)


def _queued(scene: Scene, fetch: Fetch) -> _Verdict:
    verdict = _Verdict("queued", fetch.peer, [f"It has waited {scene.since(fetch.queued_at)}."], fetch.seq)
    _, ahead = obstacle(scene.node, fetch)
    if ahead is None:
        verdict.details.append("Nothing is in its way, so the queue is stuck.")
        verdict.remedy = "Run `radkit doctor`."
    elif ahead.leak:
        verdict.details.append(f"It is behind {scene.describe(ahead)}, whose marker has leaked.")
        verdict.remedy = leak_finding(scene, ahead).remedy
    else:
        verdict.details.append(f"It is behind {scene.describe(ahead)}.")
    return verdict


def _judge_news(scene: Scene, repository: Repository) -> _Verdict:
    """The latest trouble since the last good fetch. One peer having nothing new does not excuse another."""
    causes = [(_cause_of(scene.node, repository, news), news) for news in reversed(repository.news.values())]
    if causes:
        cause, news = max(causes, key=lambda pair: gravity(pair[0]))
        return _Verdict(cause, news.peer, _news_in_words(scene, news), news.seq)
    if scene.node.watched_through and "debug-log" not in scene.node.watched_through:
        return _Verdict("unknown", details=["Only a debug log shows what was announced in the past."])
    if repository.stored:
        return _Verdict("up-to-date", details=["No peer has announced anything new."])
    return _Verdict("not-fetched" if _policy(scene.node, repository) else "unknown")


def _cause_of(node: NodeState, repository: Repository, news: News) -> str:
    if news.fate == "failed":
        return FAILURES.get(news.reason, "failed")
    if news.fate == "fetched" and node.watched_through == "info-log":
        return "fetched"
    if news.fate != "skipped":
        return {"fetched": "up-to-date", "stale": "stale", "ignored": "ignored"}.get(news.fate, "undecided")
    cause = news.reason if news.reason in SKIPS else "undecided"
    if cause == "blocked" and "block" in node.following.values():
        return "peer-blocked" if node.following.get(news.peer) == "block" else "author-blocked"
    if cause in ("not-seeded", "blocked") and _policy(node, repository) == "allow":
        return "seeded-since"
    return cause


def _news_in_words(scene: Scene, news: News) -> list[str]:
    """What was heard from a peer, and what came of it."""
    peer, ago = scene.names.node(news.peer), f"{scene.since(news.time)} ago"
    story = (
        [] if news.announced_at is None else [f"{peer} announced it {scene.since(news.announced_at)} ago."]
    )
    source = f" from {peer}" if peer else ""
    if news.fate == "failed":
        story.append(f"The fetch{source} failed {ago} ({news.reason}): {news.detail}")
    elif news.fate == "fetched":
        changes = f": {news.detail}" if news.detail else ""
        story.append(f"It was fetched{source} {ago}{changes}.")
    elif news.fate == "skipped":
        story.append(f"A fetch{source} was skipped {ago}: {news.reason}.")
    elif news.fate in ("stale", "ignored"):
        story.append(f"An announcement{source} was ignored {ago}: {news.reason or news.fate}.")
    if news.repeats:
        story.append(f"Ignored as stale since then: {counted(news.repeats, 'announcement')}.")
    if news.retry_at is not None and news.retry_at >= scene.now:
        story.append(f"It will be tried again in {duration(news.retry_at - scene.now)}.")
    return story
