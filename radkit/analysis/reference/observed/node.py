"""The observer's record of a whole node, across its restarts."""

from itertools import count

from radkit.analysis.reference.observed.emitter import OBSERVER, Emitter
from radkit.analysis.reference.observed.markers import Markers
from radkit.analysis.reference.observed.peers import Peers
from radkit.trace.events.node import NodeStarted, NodeStopped
from radkit.trace.events.observer import Watching

AGENT = "radicle-node"


class ObservedNode:
    def __init__(self, node: str, origin_ns: int) -> None:
        self.emitter = Emitter(node, origin_ns)
        self.through = ""
        """What it is watched through: `socket`, `debug-log` or `info-log`, joined by `+` if several."""
        self._connection_ids, self._fetch_ids = count(1), count(1)  # The reference has no such ids.
        self._forget()

    @property
    def has_debug_log(self) -> bool:
        return "debug-log" in self.through

    def _forget(self) -> None:
        self.peers = Peers(self.emitter, self._connection_ids)
        self.markers = Markers(self.emitter, self._fetch_ids)

    def started(self, alias: str = "", workers: int = 0) -> None:
        """A new process, which has none of the old one's sessions or markers."""
        self._forget()
        self.emitter.emit(NodeStarted(alias, AGENT, workers))
        if self.through:
            self.emitter.emit(Watching(self.through), thread=OBSERVER)

    def stopped(self) -> None:
        self._forget()
        self.emitter.emit(NodeStopped())

    def watch(self, through: str) -> None:
        if through != self.through:
            self.through = through
            self.emitter.emit(Watching(through), thread=OBSERVER)

    def disconnected(self, peer: str, reason: str) -> None:
        """The service learnt that a connection ended, which makes it cancel that peer's fetches."""
        # After a conflict the connection on record is the one that survived.
        connection = None if reason == "conflict" else self.peers.begin_teardown(peer, reason)
        cause = self.peers.session(peer, "disconnected", reason=reason)
        self.markers.cancel(peer, reason, cause)
        if connection:
            self.peers.end_teardown(connection)
