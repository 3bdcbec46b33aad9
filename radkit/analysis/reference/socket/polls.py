"""From the socket's `debug` and `sessions` replies to events.

Each poll is compared with what was known, and the differences are told as if they had just happened. A fetch
that starts and ends between two polls is not seen here at all.
"""

from msgspec import Struct

from radkit.analysis.reference.observed.node import ObservedNode
from radkit.control.replies import Debug, PeerMetrics, Session


class Poll(Struct):
    debug: Debug
    sessions: list[Session] | None
    """`None` in a saved reply that came without them."""

    def metrics(self, peer: str) -> PeerMetrics:
        return self.debug.metrics.peers.get(peer) or PeerMetrics()


def record_changes(observed: ObservedNode, poll: Poll, newer: frozenset[str] = frozenset()) -> None:
    """`newer` has the peers and repositories that may have changed since the poll was answered."""
    _match_sessions(observed, poll, newer)
    _match_markers(observed, poll, newer)
    _match_queues(observed, poll, newer)


def _match_sessions(observed: ObservedNode, poll: Poll, newer: frozenset[str]) -> None:
    if poll.sessions is None:
        return
    peers = observed.peers
    for session in poll.sessions:
        if session.nid not in newer:
            _match_session(observed, session)
    for peer in peers.sessions.keys() - {session.nid for session in poll.sessions} - newer:
        if peers.sessions[peer].state == "connected":
            observed.disconnected(peer, "")
        peers.session(peer, "removed")


def _match_session(observed: ObservedNode, seen: Session) -> None:
    peers = observed.peers
    known = peers.sessions.get(seen.nid)
    state = known.state if known else ""
    # A session that is younger than our record of it was lost and made again, unseen.
    since = seen.times.since * 10**9 - observed.emitter.origin_ns if seen.times else 0
    renewed = known is not None and since > known.time + 10**9
    if seen.phase == "connected" and (state != "connected" or renewed):
        peers.connected(seen.nid, seen.link, seen.addr)
    elif state == "connected" and seen.phase != "connected":
        observed.disconnected(seen.nid, "")
    known = peers.sessions.get(seen.nid)
    if known is None or (known.state, known.link) != (seen.phase, seen.link):
        peers.session(seen.nid, seen.phase, link=seen.link, address=seen.addr)


def _match_markers(observed: ObservedNode, poll: Poll, newer: frozenset[str]) -> None:
    markers = observed.markers
    active = {(marker.rid, marker.nid): marker for marker in poll.debug.fetching.active}
    for fetch in list(markers.active.values()):
        if (fetch.rid, fetch.peer) not in active and fetch.rid not in newer:
            markers.clear(fetch, "unknown")
    for (rid, peer), marker in active.items():
        if rid not in markers.active and rid not in newer and peer not in newer:
            markers.adopt(markers.dequeue(rid, peer) or markers.new(rid, peer), len(marker.refs_at))


def _match_queues(observed: ObservedNode, poll: Poll, newer: frozenset[str]) -> None:
    markers = observed.markers
    queued = dict.fromkeys((entry.rid, entry.nid) for entry in poll.debug.fetching.queued)
    for rid, peer in [key for key in markers.queued if key not in queued and key[0] not in newer]:
        markers.dequeue(rid, peer)
    for rid, peer in queued:
        if (rid, peer) not in markers.queued and rid not in newer and peer not in newer:
            markers.enqueue(rid, peer)
