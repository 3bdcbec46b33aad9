"""`marker-leak`: a marker that nothing holds. The proof is made by the model; this puts it into words."""

from collections.abc import Iterator

from msgspec import Struct

from radkit.analysis.checks.finding import Finding
from radkit.analysis.checks.scene import Scene
from radkit.trace.model.markers import ignored_disconnect
from radkit.trace.state import Fetch, Leak, Note
from radkit.trace.words import harmless


class LeakWords(Struct, frozen=True):
    briefly: str
    evidence: str
    skipped: str


_WORDS = {
    "leak-1": LeakWords(
        "it was dropped on its way to a worker",
        "Leak 1: its Io.Fetch was taken from the outbox when the peer had no connection, and dropped",
        "Wire neither made a task of the Io.Fetch nor reported its failure to service.fetched",
    ),
    "leak-2": LeakWords(
        "its worker's result was thrown away",
        "Leak 2: the worker's result came back to the reactor, and was dropped",
        "Wire did not pass the TaskResult to service.fetched",
    ),
    "channel-full": LeakWords(
        "its task found no room in the channel",
        "Its Io.Fetch was taken from the outbox, but the task channel never took the task",
        "Wire did not report to service.fetched that the task channel was full",
    ),
    "other": LeakWords(
        "nothing holds it",
        "It is in no outbox, task channel, worker or result",
        "Neither service.fetched nor cancel was called",
    ),
}


def words_for(leak: Leak) -> LeakWords:
    return _WORDS.get(leak.cause, _WORDS["other"])


def leaks(scene: Scene) -> Iterator[Finding]:
    node = scene.node
    doubts = 0
    for fetch in node.active.values():
        if fetch.unsure:
            doubts += 1
            yield _doubt_after_gap(scene, fetch)
        elif fetch.leak:
            yield leak_finding(scene, fetch)
        elif fetch.doubt:
            yield _observers_doubt(scene, fetch)
    if node.unsure and not doubts:
        yield _doubt_after_gap(scene, None)


def leak_finding(scene: Scene, fetch: Fetch) -> Finding:
    leak = fetch.leak or Leak("other")
    healed = fetch.ended_at is not None
    ignored = None
    if leak.cause != "channel-full":
        ignored = leak.ignored or (None if healed else ignored_disconnect(scene.node, fetch))
    verb = "leaked" if healed else "has leaked" if leak.certainty == "proved" else "has probably leaked"
    bypass = ", and the service ignored the disconnect that would have run cancel" if ignored else ""
    return Finding(
        check="marker-leak",
        certainty=leak.certainty,
        severity="error",
        summary=f"the marker of {scene.names.repo(fetch.rid)} {verb}, in a fetch from "
        f"{scene.names.node(fetch.peer)}",
        node=scene.node.id,
        rid=fetch.rid,
        peer=fetch.peer,
        fetch=fetch.id,
        cause=leak.cause,
        evidence=_evidence(scene, fetch, leak, ignored),
        skipped=f"{words_for(leak).skipped}{bypass}.",
        blocked=() if healed else ("every further fetch of this repository", *scene.blocked_by(fetch)),
        remedy=_remedy(scene, fetch, ignored),
        healed=healed,
        seq=leak.seq,
        time=leak.time,
        turn=leak.turn,
    )


def _evidence(scene: Scene, fetch: Fetch, leak: Leak, ignored: Note | None) -> str:
    if leak.evidence:
        sentences = [scene.names.shorten(harmless(leak.evidence)).rstrip(".")]
    else:
        sentences = [
            words_for(leak).evidence,
            f"Nothing held the marker of fetch {fetch.id} when turn {leak.turn} ended",
        ]
    if ignored:
        which = f"connection {ignored.conn}" if ignored.conn else "the connection"
        sentences.append(f"The service ignored the disconnect of {which} ({harmless(ignored.text)})")
    return ". ".join(sentences) + "."


def _remedy(scene: Scene, fetch: Fetch, ignored: Note | None) -> str:
    if fetch.ended_at is not None:
        return f"None is needed now: it was cleared by {harmless(fetch.ended_by)}. The bug is still there."
    peer = scene.names.alias(fetch.peer)
    restart = "Restart the node"
    if scene.node.watched_through:
        restart += " (`rad node stop`, `rad node start`)"
    if ignored or scene.node.watched_through:
        return f"{restart}, or have {peer} dial in and then disconnect it. Disconnecting alone will not do."
    return f"{restart}, or disconnect {peer}, which cancels its fetches."


def _observers_doubt(scene: Scene, fetch: Fetch) -> Finding:
    return Finding(
        check="marker-leak",
        certainty="unknown",
        severity="warning",
        summary=f"cannot tell whether the marker of {scene.names.repo(fetch.rid)} is held",
        node=scene.node.id,
        rid=fetch.rid,
        peer=fetch.peer,
        fetch=fetch.id,
        evidence=harmless(fetch.doubt),
        blocked=scene.blocked_by(fetch),
        remedy="Look again in two minutes. If the marker is still there and nothing moves, restart the node.",
        seq=fetch.seq,
        time=fetch.moved_at or 0,
    )


def _doubt_after_gap(scene: Scene, fetch: Fetch | None) -> Finding:
    better = "a log that goes back to its start" if scene.node.watched_through else "a whole trace"
    if fetch is None:
        summary, evidence = "cannot tell whether a marker has leaked", "One may have been set and lost there."
    else:
        summary = f"cannot tell whether the marker of {scene.names.repo(fetch.rid)} is held"
        before = "It had leaked before that, and may have healed" if fetch.leak else "It may have ended there"
        evidence = f"{before}."
    return Finding(
        check="marker-leak",
        certainty="unknown",
        severity="warning",
        summary=summary,
        node=scene.node.id,
        rid=fetch.rid if fetch else "",
        peer=fetch.peer if fetch else "",
        fetch=fetch.id if fetch else 0,
        evidence=f"Events are missing, and no checkpoint comes after the gap. {evidence}",
        remedy=f"Run `radkit doctor` on the running node's home, or on {better}.",
        seq=fetch.seq if fetch else 0,
        time=scene.node.time,
        turn=scene.node.gap_turn,
    )
