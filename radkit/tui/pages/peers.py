"""Peers: what the service believes beside what the wire knows, and the streams on each connection."""

from radkit.analysis.views.links import PeerRow
from radkit.analysis.views.panes import PEERS, STREAMS
from radkit.analysis.views.rows import Entry
from radkit.trace.words import amount, counted, duration
from radkit.tui import signs
from radkit.tui.drawing.grid import Column
from radkit.tui.drawing.layout import Beside, Part, Stack
from radkit.tui.drawing.text import Line, Words, joined, labelled
from radkit.tui.pages.events import Events
from radkit.tui.pages.page import Page
from radkit.tui.panes.listings import Table
from radkit.tui.panes.pane import Companion
from radkit.tui.view import View


class Peers(Table):
    title = "Peers"
    rows = PEERS
    weight = 2
    empty = "No peer is connected or being dialled."
    example = "session=connected and silent>30s"

    def columns(self) -> list[Column]:
        return [
            Column("peer", lambda e: self.view.peer(e.row.peer) if e.row.peer else e.row.address),
            Column("service believes", lambda e: _end(e.row.session, e.row.session_link)),
            Column(" ", lambda e: ("≠", "bad strong") if e.row.mismatch else ""),
            Column("wire knows", lambda e: _end(e.row.wire, e.row.wire_link)),
            Column("silent", lambda e: signs.lapse(e.row.silent_ns), right=True, spare=1),
            Column("received", lambda e: signs.size(e.row.received), right=True, spare=2),
            Column("sent", lambda e: signs.size(e.row.sent), right=True, spare=3),
            Column("streams", lambda e: signs.number(e.row.streams), right=True, spare=4),
            Column("ping", lambda e: _ping(e.row), right=True, spare=5),
            Column("address", lambda e: (e.row.address, "dim"), spare=6),
        ]


def _end(state: str, link: str) -> Words:
    return [signs.state(state), (f" {link.removesuffix('bound')}", "")] if state else ("nothing", "dim")


def _ping(peer: PeerRow) -> str:
    return "" if peer.latency_ms is None else f"{peer.latency_ms} ms"


class Comparison(Companion):
    title = "Is it really connected?"
    empty = "No peer is chosen."

    def data_of(self, entry: Entry) -> list[PeerRow]:
        return [entry.row]

    def lines_of(self, entry: Entry, width: int) -> list[Line]:
        peer = entry.row
        retry = "" if peer.retry_in_ns is None else f"dials again in {duration(peer.retry_in_ns)}"
        belief = [peer.session or "no session", peer.session_link, "persistent" * peer.persistent, retry]
        return [
            *labelled("Answer", self._answer(peer), width, 9),
            *labelled("Service", joined([*belief, peer.reason]), width, 9),
            *labelled("Wire", joined(self._facts(peer)), width, 9),
        ]

    def _answer(self, peer: PeerRow) -> Words:
        answer, words = peer.is_really_connected()
        if peer.mismatch:
            return [(f"≠ {words} ", "bad strong"), (peer.mismatch, "")]
        sign, style = {True: ("✓", "good"), False: ("○", "warn"), None: ("?", "warn")}[answer]
        return f"{sign} {words}", style

    def _facts(self, peer: PeerRow) -> list[str]:
        if peer.wire in ("", "unknown"):
            return [peer.wire or "no connection"]
        facts = [f"connection {peer.conn} {peer.wire}", peer.wire_link, peer.address]
        if self.view.from_outside:
            return facts
        heard = "no byte yet" if peer.silent_ns is None else f"last byte {duration(peer.silent_ns)} ago"
        traffic = f"{amount(peer.received)} in, {amount(peer.sent)} out"
        ended = "end of file seen" if peer.ended else "no end of file"
        return [*facts, heard, ended, traffic, counted(peer.streams, "stream")]


class Streams(Table):
    title = "Streams"
    rows = STREAMS
    empty = "No Git stream is open."
    example = "role=serve"

    def columns(self) -> list[Column]:
        return [
            Column("stream", lambda e: (str(e.row.id), "dim"), right=True),
            Column("peer", lambda e: self.view.peer(e.row.peer)[0]),
            Column("role", lambda e: signs.state(e.row.role)),
            Column("repository", lambda e: self.view.repo(e.row.rid)[0]),
            Column("received", lambda e: signs.size(e.row.received), right=True),
            Column("sent", lambda e: signs.size(e.row.sent), right=True),
            Column("age", lambda e: duration(e.row.age_ns), right=True),
        ]


class PeersPage(Page):
    title = "Peers"
    about = "is a peer really connected, and what is on its streams?"
    hints = (("tab", "pane"),)

    def __init__(self, view: View) -> None:
        self.peers, self.streams = Peers(view), Streams(view)
        self.comparison = Comparison(view, self.peers.selected)
        among = "event=service.session,service.declined,wire.opened,wire.established,wire.conflict,wire.clos*"
        self.changes = Events(view, "Comings and goings", among=among)
        super().__init__(
            view,
            {"peers": self.peers, "peer": self.comparison, "streams": self.streams, "links": self.changes},
        )

    def arrange(self) -> Part:
        if self.view.wide:
            return Stack(self.peers, Beside(self.comparison, self.streams), self.changes)
        return Stack(self.peers, self.comparison, self.streams, self.changes)
