"""Telling a leaked marker from a slow one, with nothing but the `debug` and `sessions` replies.

A transfer needs an open stream, however slow it is, and the node counts its open streams. So a marker that
no stream is left for is not transferring. That is still no proof: a fetch gives up its stream before it is
validated and stored, which for a large one takes a while. Hence a verdict needs time as well, and far more
of it if the session cannot have the stale direction that every known leak starts from.
"""

from msgspec import Struct

from radkit.control.replies import Debug, PeerMetrics, Session

PATIENCE_NS = 2 * 10**9
"""How long a marker may go without a stream, if its session is suspect."""
LONG_PATIENCE_NS = 120 * 10**9
"""The same if its session looks sound, which leaves storing as the better explanation."""


class Poll(Struct):
    debug: Debug
    sessions: list[Session] | None
    """`None` in a saved reply that came without them."""

    def metrics(self, peer: str) -> PeerMetrics:
        return self.debug.metrics.peers.get(peer) or PeerMetrics()

    def idle_markers(self, moving: set[str], uploads: int) -> tuple[set[str], int]:
        """The repositories whose markers' peers send nothing, and how many streams are left for them."""
        active = self.debug.fetching.active
        idle = {marker.rid for marker in active if marker.nid not in moving}
        return idle, self.debug.metrics.open_channels - uploads - (len(active) - len(idle))

    def without_stream(self, moving: set[str], uploads: int) -> set[str]:
        """The repositories whose markers certainly have no stream, given the peers that are sending.

        If some idle markers have one and some do not, there is no telling which, and none is named.
        """
        idle, streams = self.idle_markers(moving, uploads)
        return idle if streams <= 0 and not self.debug.outbox_size else set()

    def session_doubt(self, peer: str) -> str:
        """Why the session may have missed the end of its connection; empty if it cannot have."""
        dialled = self.metrics(peer).outbound_connection_attempts > 0
        if self.sessions is None:
            both_ways = dialled and self.metrics(peer).inbound_connection_attempts > 0
            return "This peer has been connected in both directions, so its session may be stale." * both_ways
        session = next((session for session in self.sessions if session.nid == peer), None)
        if session is None or session.phase != "connected":
            return "Its peer is not even connected."
        if session.link == "inbound" and dialled:
            return "The session says inbound although the node has dialled this peer, so it may be stale."
        return ""

    def evidence(self, peer: str, watched: str) -> str:
        metrics = self.debug.metrics
        sentences = (
            f"The marker is active but has no stream (openChannels {metrics.open_channels}, "
            f"workerQueueSize {metrics.worker_queue_size}), {watched}.",
            self.session_doubt(peer),
            "A large fetch looks the same while it is being stored, but then ends by itself.",
        )
        return " ".join(filter(None, sentences))
