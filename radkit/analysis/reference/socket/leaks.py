"""Telling a leaked marker from a slow one, with nothing but the `debug` and `sessions` replies.

A transfer needs an open stream, however slow it is, and the node counts its open streams. So a marker that
no stream is left for is not transferring. That is still no proof: a fetch gives up its stream before it is
validated and stored, which for a large one takes a while. Hence a verdict needs time as well, and far more
of it if the session cannot have the stale direction that every known leak starts from.
"""

from radkit.analysis.reference.observed.markers import Fetch
from radkit.analysis.reference.observed.node import ObservedNode
from radkit.analysis.reference.socket.polls import Poll
from radkit.trace.words import duration

PATIENCE_NS = 2 * 10**9
"""How long a marker may go without a stream, if its session is suspect."""
LONG_PATIENCE_NS = 120 * 10**9
"""The same if its session looks sound, which leaves storing as the better explanation."""

_STORING = "It has no stream. Its session looks sound, so the fetch is probably being stored."
_BOTH_WAYS = "This peer has been connected in both directions, so its session may be stale."
_TOO_FEW_STREAMS = "More markers are idle than there are streams, and the node does not say which has none."


class LeakJudge:
    """Give it each poll after `record_changes` has had that."""

    def __init__(self, observed: ObservedNode) -> None:
        self._observed = observed
        self._emitter = observed.emitter
        self._previous: Poll | None = None
        self._received: dict[Fetch, int] = {}
        """The bytes that have come for each active fetch since it was first seen."""
        self._streamless_since: dict[Fetch, int] = {}
        self._outnumbering_since: dict[Fetch, int] = {}
        """Since when each has been one of more idle markers than there are streams."""

    @property
    def undecided(self) -> bool:
        """Whether watching for a moment longer could change the verdict on a marker."""
        return any(not fetch.verdict for fetch in self._observed.markers.active.values())

    def take(self, poll: Poll, uploads: int = 0) -> None:
        """`uploads` is how many of the open streams are known to serve a peer."""
        moving = self._note_progress(poll)
        active = poll.debug.fetching.active
        idle = {marker.rid for marker in active if marker.nid not in moving}
        streams_left = poll.debug.metrics.open_channels - uploads - (len(active) - len(idle))
        # If some idle markers have a stream and some do not, there is no telling which.
        none_has_one = streams_left <= 0 and not poll.debug.outbox_size
        self._judge_streamless(poll, idle if none_has_one else set(), moving)
        self._doubt_outnumbering(idle if 0 < streams_left < len(idle) else set())
        self._previous = poll

    def take_saved(self, poll: Poll) -> None:
        """A single reply cannot show how long a marker has been without a stream."""
        self.take(poll)
        markers = self._observed.markers
        for fetch in self._streamless_since:
            if _stale_session(poll, fetch.peer):
                markers.report_leak(fetch, "likely", _evidence(poll, fetch.peer, "in one saved reply"))
            else:
                markers.doubt(fetch, _STORING)
        for fetch in self._outnumbering_since:
            markers.doubt(fetch, _TOO_FEW_STREAMS)

    def _note_progress(self, poll: Poll) -> set[str]:
        """A peer's bytes count for each of its fetches. Returns the peers that were not idle."""
        markers, previous = self._observed.markers, self._previous or poll
        self._received = {fetch: self._received.get(fetch, 0) for fetch in markers.active.values()}
        moving = set()
        for fetch in self._received:
            now, before = poll.metrics(fetch.peer), previous.metrics(fetch.peer)
            if not fetch.verdict and (gained := now.received_git_bytes - before.received_git_bytes) > 0:
                moving.add(fetch.peer)
                self._received[fetch] += gained
                markers.progress(fetch, self._received[fetch])
            elif not fetch.verdict and now.sent_fetch_requests != before.sent_fetch_requests:
                moving.add(fetch.peer)  # What looks like the same marker may be a new fetch.
        return moving

    def _judge_streamless(self, poll: Poll, streamless: set[str], moving: set[str]) -> None:
        markers, now = self._observed.markers, self._emitter.time
        # A fetch never gets a second stream, so an upload that opens one later does not clear its name.
        self._streamless_since = {
            fetch: self._streamless_since.get(fetch, now)
            for fetch in markers.active.values()
            if (fetch.rid in streamless or fetch in self._streamless_since) and fetch.peer not in moving
        }
        for fetch, since in self._streamless_since.items():
            held = self._log_shows_a_holder(fetch)
            suspect = _stale_session(poll, fetch.peer) and not held
            if now - since >= (PATIENCE_NS if suspect else LONG_PATIENCE_NS):
                watched = f"and no Git byte came from its peer in {duration(now - since)}"
                markers.report_leak(fetch, "likely", _evidence(poll, fetch.peer, watched))
            elif now - since >= PATIENCE_NS and not held:
                markers.doubt(fetch, _STORING)

    def _doubt_outnumbering(self, outnumbering: set[str]) -> None:
        """A stalled transfer beside a leak leaves one stream for two markers. Neither is in the clear."""
        markers, now = self._observed.markers, self._emitter.time
        self._outnumbering_since = {
            fetch: self._outnumbering_since.get(fetch, now)
            for fetch in markers.active.values()
            if fetch.rid in outnumbering and fetch.holder == "unknown"
        }
        for fetch, since in self._outnumbering_since.items():
            if now - since >= PATIENCE_NS:
                markers.doubt(fetch, _TOO_FEW_STREAMS)

    def _log_shows_a_holder(self, fetch: Fetch) -> bool:
        """A worker whose connection is still up is busy storing, and its result will be taken."""
        return fetch.holder == "worker" and fetch.peer in self._observed.peers.connections


def _stale_session(poll: Poll, peer: str) -> str:
    """Why the session may have missed the end of its connection; empty if it cannot have."""
    dialled = poll.metrics(peer).outbound_connection_attempts > 0
    if poll.sessions is None:
        both_ways = dialled and poll.metrics(peer).inbound_connection_attempts > 0
        return _BOTH_WAYS if both_ways else ""
    session = next((session for session in poll.sessions if session.nid == peer), None)
    if session is None or session.phase != "connected":
        return "Its peer is not even connected."
    if session.link == "inbound" and dialled:
        return "The session says inbound although the node has dialled this peer, so it may be stale."
    return ""


def _evidence(poll: Poll, peer: str, watched: str) -> str:
    metrics = poll.debug.metrics
    sentences = (
        f"The marker is active but has no stream (openChannels {metrics.open_channels}, "
        f"workerQueueSize {metrics.worker_queue_size}), {watched}.",
        _stale_session(poll, peer),
        "A large fetch looks the same while it is being stored, but then ends by itself.",
    )
    return " ".join(filter(None, sentences))
