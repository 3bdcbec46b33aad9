"""What an observer believes about a reference node, and the events that say so.

The log and the socket both write into one ledger, so that a fetch which both of them see is one fetch. The
reference has no ids for connections and fetches; the ledger makes them up.
"""

from itertools import count

from radkit.analysis.reference.markers import Markers
from radkit.analysis.reference.peers import Peers
from radkit.analysis.reference.pen import OBSERVER, Pen
from radkit.trace.events.node import NodeStarted, NodeStopped
from radkit.trace.events.observer import Watching

AGENT = "radicle-node"


class Ledger:
    def __init__(self, node: str, origin_ns: int) -> None:
        self.pen = Pen(node, origin_ns)
        self.through = ""
        self._ids = count(1), count(1)
        self._forget()

    def _forget(self) -> None:
        connection_ids, fetch_ids = self._ids
        self.peers = Peers(self.pen, connection_ids)
        self.markers = Markers(self.pen, fetch_ids)

    def started(self, alias: str = "", workers: int = 0) -> None:
        """A new process, which has none of the old one's sessions or markers."""
        self._forget()
        self.pen.emit(NodeStarted(alias, AGENT, workers))
        if self.through:
            self.pen.emit(Watching(self.through), thread=OBSERVER)

    def stopped(self) -> None:
        self._forget()
        self.pen.emit(NodeStopped())

    def watch(self, through: str) -> None:
        if through != self.through:
            self.through = through
            self.pen.emit(Watching(through), thread=OBSERVER)

    def disconnected(self, peer: str, reason: str) -> None:
        """The service learnt that a connection ended, which makes it cancel that peer's fetches."""
        # After a conflict the connection on record is the one that survived.
        connection = None if reason == "conflict" else self.peers.begin_teardown(peer, reason)
        cause = self.peers.session(peer, "disconnected", reason=reason)
        self.markers.cancel(peer, reason, cause)
        if connection:
            self.peers.end_teardown(connection)
