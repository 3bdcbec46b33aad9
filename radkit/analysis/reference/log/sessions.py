"""Log lines about connections, sessions and streams."""

from radkit.analysis.reference.log.rules import on
from radkit.analysis.reference.observed.node import ObservedNode
from radkit.trace.events import reactor, wire

_MILLISECONDS = {"s": 1000, "second": 1000, "minute": 60_000, "hour": 3_600_000}


def _milliseconds(amount: str, unit: str) -> int:
    return round(float(amount) * _MILLISECONDS.get(unit, 1))


class SessionRules:
    def __init__(self, observed: ObservedNode) -> None:
        self._observed = observed
        self._peers = observed.peers
        self._emitter = observed.emitter
        self._reason = ""  # Of the latest disconnect. What becomes of the session is on a later line.

    @on("Listening on {TEXT}..")
    def listening(self, address: str) -> None:
        self._emitter.emit(wire.Listening(address))

    @on("Service was busy {REAL}{WORD} which")
    def lagged(self, amount: str, unit: str) -> None:
        self._emitter.emit(reactor.Lagged(_milliseconds(amount, unit)))

    @on("Attempted connection to {NID} ({WORD})")
    def attempted(self, peer: str, address: str) -> None:
        self._peers.session(peer, "attempted", address=address)

    @on("Connected to {NID} ({WORD}) ({WORD})")
    def connected(self, peer: str, address: str, link: str) -> None:
        self._peers.connected(peer, link.lower(), address)

    @on("Disconnected from {NID} ({TEXT})")
    def disconnected(self, peer: str, reason: str) -> None:
        self._observed.disconnected(peer, reason)
        self._reason = reason

    @on("Reconnecting to {NID} in {REAL} {WORD}(s)")
    def will_redial(self, peer: str, amount: str, unit: str) -> None:
        self._peers.session(peer, "disconnected", reason=self._reason, retry_ms=_milliseconds(amount, unit))

    @on("Dropping peer {NID}")
    def dropped(self, peer: str) -> None:
        self._peers.session(peer, "removed", reason=self._reason)

    @on("Fetch initiated for {RID} with {NID} [{WORD} ")
    def direction_on_record(self, _: str, peer: str, link: str) -> None:
        """The one line that shows the session's own direction, in a log that missed how it came about."""
        session = self._peers.sessions.get(peer)
        if session is None or (session.state, session.link) != ("connected", link):
            self._peers.session(peer, "connected", link=link)

    @on("Dropping {NUM} message(s) to {NID}: unknown peer")
    def messages_dropped(self, count: str, peer: str) -> None:
        self._peers.lost(peer)
        self._emitter.emit(wire.WireDeclined(f"{count} message(s)", "there is no connection", peer=peer))

    @on("Peer {NID} is not connected: ignoring disconnect")
    def disconnect_ignored(self, peer: str) -> None:
        self._peers.lost(peer)
        self._emitter.emit(wire.WireDeclined("disconnect", "there is no connection", peer=peer))

    @on("Received `open` command for stream {NUM} from {NID}")
    def stream_opened(self, stream: str, peer: str) -> None:
        self._peers.open_stream(peer, int(stream))

    @on("Stream {NUM} of {NID} {WORD} with")
    def stream_closed(self, stream: str, peer: str, how: str) -> None:
        self._peers.close_stream(peer, int(stream), "closed by the peer" if how == "closed" else "finished")

    @on("Closing worker stream {NUM}")
    def stream_torn_down(self, stream: str) -> None:
        """The line names no peer, and stream ids repeat. If several fit, the disconnect will tell."""
        peers = [peer for peer in self._peers.connections if self._peers.has_stream(peer, int(stream))]
        if len(peers) == 1:
            self._peers.close_stream(peers[0], int(stream), "its connection ended")
