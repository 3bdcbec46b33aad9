"""From the socket's `debug` and `sessions` replies to events.

Each poll is compared with the ledger, and the differences are told as if they had just happened. A fetch
that starts and ends between two polls is not seen here at all.
"""

from radkit.analysis.reference.ledger import Ledger
from radkit.analysis.reference.markers import Fetch
from radkit.analysis.reference.suspicion import LONG_PATIENCE_NS, PATIENCE_NS, Poll
from radkit.control.replies import Session
from radkit.trace.words import duration

_STORING = "It has no stream. Its session looks sound, so the fetch is probably being stored."
_TOO_FEW_STREAMS = "More markers are idle than there are streams, and the node does not say which has none."


class Polls:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._pen = ledger.pen
        self._previous: Poll | None = None
        self._received: dict[Fetch, int] = {}
        self._streamless_since: dict[Fetch, int] = {}
        self._outnumbering_since: dict[Fetch, int] = {}

    def take(self, poll: Poll, uploads: int = 0, *, newer: frozenset[str] = frozenset()) -> None:
        """`newer` has the peers and repositories that may have changed since the poll was answered."""
        self._match_sessions(poll, newer)
        self._match_markers(poll, newer)
        self._match_queues(poll, newer)
        moving = self._note_progress(poll)
        self._judge(poll, moving, uploads)
        self._judge_together(poll, moving, uploads)
        self._previous = poll

    def take_saved(self, poll: Poll) -> None:
        """A single reply cannot show how long a marker has been without a stream."""
        self.take(poll)
        for fetch in self._streamless_since:
            if poll.session_doubt(fetch.peer):
                self._ledger.markers.accuse(fetch, "likely", poll.evidence(fetch.peer, "in one saved reply"))
            else:
                self._ledger.markers.doubt(fetch, _STORING)
        for fetch in self._outnumbering_since:
            self._ledger.markers.doubt(fetch, _TOO_FEW_STREAMS)

    def _match_sessions(self, poll: Poll, newer: frozenset[str]) -> None:
        if poll.sessions is None:
            return
        peers = self._ledger.peers
        for session in poll.sessions:
            if session.nid not in newer:
                self._match_session(session)
        for peer in peers.sessions.keys() - {session.nid for session in poll.sessions} - newer:
            if peers.sessions[peer].state == "connected":
                self._ledger.disconnected(peer, "")
            peers.session(peer, "removed")

    def _match_session(self, seen: Session) -> None:
        peers = self._ledger.peers
        known = peers.sessions.get(seen.nid)
        state = known.state if known else ""
        # A session that is younger than our record of it was lost and made again, unseen.
        since = seen.times.since * 10**9 - self._pen.origin_ns if seen.times else 0
        renewed = known is not None and since > known.time + 10**9
        if seen.phase == "connected" and (state != "connected" or renewed):
            peers.connected(seen.nid, seen.link, seen.addr)
        elif state == "connected" and seen.phase != "connected":
            self._ledger.disconnected(seen.nid, "")
        known = peers.sessions.get(seen.nid)
        if known is None or (known.state, known.link) != (seen.phase, seen.link):
            peers.session(seen.nid, seen.phase, link=seen.link, address=seen.addr)

    def _match_markers(self, poll: Poll, newer: frozenset[str]) -> None:
        markers = self._ledger.markers
        active = {(marker.rid, marker.nid): marker for marker in poll.debug.fetching.active}
        for fetch in list(markers.active.values()):
            if (fetch.rid, fetch.peer) not in active and fetch.rid not in newer:
                markers.clear(fetch, "unknown")
        for (rid, peer), marker in active.items():
            if rid not in markers.active and rid not in newer and peer not in newer:
                markers.adopt(markers.dequeue(rid, peer) or markers.new(rid, peer), len(marker.refs_at))

    def _match_queues(self, poll: Poll, newer: frozenset[str]) -> None:
        markers = self._ledger.markers
        queued = dict.fromkeys((entry.rid, entry.nid) for entry in poll.debug.fetching.queued)
        for rid, peer in [key for key in markers.queued if key not in queued and key[0] not in newer]:
            markers.dequeue(rid, peer)
        for rid, peer in queued:
            if (rid, peer) not in markers.queued and rid not in newer and peer not in newer:
                markers.enqueue(rid, peer)

    def _note_progress(self, poll: Poll) -> set[str]:
        """A peer's bytes count for each of its fetches. Returns the peers that were not idle."""
        markers, previous = self._ledger.markers, self._previous or poll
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

    def _judge(self, poll: Poll, moving: set[str], uploads: int) -> None:
        markers, now = self._ledger.markers, self._pen.time
        streamless = poll.without_stream(moving, uploads)
        # A fetch never gets a second stream, so an upload that opens one later does not clear its name.
        self._streamless_since = {
            fetch: self._streamless_since.get(fetch, now)
            for fetch in markers.active.values()
            if (fetch.rid in streamless or fetch in self._streamless_since) and fetch.peer not in moving
        }
        for fetch, since in self._streamless_since.items():
            held = self._log_shows_a_holder(fetch)
            suspect = poll.session_doubt(fetch.peer) and not held
            if now - since >= (PATIENCE_NS if suspect else LONG_PATIENCE_NS):
                watched = f"and no Git byte came from its peer in {duration(now - since)}"
                markers.accuse(fetch, "likely", poll.evidence(fetch.peer, watched))
            elif now - since >= PATIENCE_NS and not held:
                markers.doubt(fetch, _STORING)

    def _judge_together(self, poll: Poll, moving: set[str], uploads: int) -> None:
        """A stalled transfer beside a leak leaves one stream for two markers. Neither is in the clear."""
        markers, now = self._ledger.markers, self._pen.time
        idle, streams = poll.idle_markers(moving, uploads)
        self._outnumbering_since = {
            fetch: self._outnumbering_since.get(fetch, now)
            for fetch in markers.active.values()
            if fetch.rid in idle and 0 < streams < len(idle) and fetch.holder == "unknown"
        }
        for fetch, since in self._outnumbering_since.items():
            if now - since >= PATIENCE_NS:
                markers.doubt(fetch, _TOO_FEW_STREAMS)

    def _log_shows_a_holder(self, fetch: Fetch) -> bool:
        """A worker whose connection is still up is busy storing, and its result will be taken."""
        return fetch.holder == "worker" and fetch.peer in self._ledger.peers.connections

    @property
    def undecided(self) -> bool:
        """Whether watching for a moment longer could change the verdict on a marker."""
        return any(not fetch.verdict for fetch in self._ledger.markers.active.values())
