"""Watching one run of a reference node: its polls, its `subscribe` events and its log, in one ledger.

Where there is a debug log it leads, since it has every step in order. The polls then only add progress, and
whatever the log did not go back far enough to show.
"""

import time
from pathlib import Path

from msgspec import Struct

from radkit.analysis.reference.home import HomeFacts
from radkit.analysis.reference.ledger import Ledger
from radkit.analysis.reference.log.file import LogFile
from radkit.analysis.reference.log.lines import parse_lines
from radkit.analysis.reference.log.reader import LogReader, log_kind
from radkit.analysis.reference.notices import Notices
from radkit.analysis.reference.pen import OBSERVER
from radkit.analysis.reference.polls import Polls
from radkit.analysis.reference.suspicion import Poll
from radkit.control.client import Client
from radkit.control.streams import EventStream
from radkit.trace.events import Event, service, wire

_ECHO_SECONDS = 0.2
"""How long a request may take to show in the log, which can be at the far end of a pipe."""
_ECHO = b"Received command QueryState"


def poll(client: Client) -> Poll:
    """Like everything that is sent to the node here, these two change nothing."""
    return Poll(client.debug(), client.sessions())


class Contact(Struct):
    """What first contact with a node gives. Making it blocks, so it is kept apart from the ledger."""

    node: str
    alias: str
    workers: int
    seeding: dict[str, str]
    listening: list[str]
    notices: EventStream
    through: str = "socket"
    log: LogFile | None = None
    replay: bytes = b""
    """The first lines of the log to read."""

    @classmethod
    def make(cls, client: Client, log_path: Path) -> "Contact":
        size = log_path.stat().st_size if log_path.is_file() else None
        active = client.debug().fetching.active
        config = client.config()
        details = config.get("alias", ""), config.get("workers", 0), config.get("seedingPolicy", {})
        contact = cls(client.node_id(), *details, client.listen_addrs(), client.subscribe())
        if size is not None and (echo := _await_echo(log_path, size)):
            contact.through = f"socket+{log_kind(echo)}"
            contact.log = log = LogFile(log_path)
            contact.replay = log.skip_to_recent((marker.rid, marker.nid) for marker in active) + log.read()
        return contact

    @property
    def began_ns(self) -> int:
        first = next(parse_lines(self.replay), None)
        return first.timestamp * 10**6 if first else time.time_ns()

    def close(self) -> None:
        self.notices.close()
        if self.log:
            self.log.close()


def _await_echo(path: Path, offset: int) -> bytes:
    """What our own requests added to a log. One that does not grow is an earlier run's, and would mislead."""
    deadline = time.monotonic() + _ECHO_SECONDS
    try:
        with path.open("rb") as file:
            file.seek(offset)
            added = file.read()
            while _ECHO not in added and time.monotonic() < deadline:
                time.sleep(0.01)
                added += file.read()
    except OSError:
        return b""
    return added if _ECHO in added else b""


class Watch:
    def __init__(self, contact: Contact, ledger: Ledger, home: Path) -> None:
        self.contact = contact
        self._ledger = ledger
        self._pen = pen = ledger.pen
        pen.node, ledger.through = contact.node, contact.through
        pen.advance(contact.began_ns)
        if b"Node ID is" not in contact.replay:
            ledger.started(contact.alias, contact.workers)
            for address in contact.listening:
                pen.emit(wire.Listening(address), thread=OBSERVER)
            policy, scope = contact.seeding.get("default", "block"), contact.seeding.get("scope", "all")
            pen.emit(service.SeedingChanged(policy, scope), thread=OBSERVER)
        self._reader = LogReader(ledger, contact.alias, contact.workers)
        self._reader.feed(contact.replay)
        self._notices = Notices(ledger)
        self.polls = Polls(ledger)
        self.facts = HomeFacts(home, pen)

    def listen(self) -> bool:
        """Take what the log and the events have. Returns whether that was all, up to the present."""
        if self.contact.log and (lines := self.contact.log.follow()):
            self._reader.feed(lines)
            return False
        self._reader.advance(time.time_ns())
        for notice in self.contact.notices.read(0):
            self._notices.take(notice)
        return True

    def take(self, answer: Poll) -> None:
        """Call this only when `listen` has caught up, so that the poll is not ahead of the log."""
        self.polls.take(answer, len(self._notices.uploads), newer=frozenset(self._pen.touched))
        self._pen.touched.clear()
        self.facts.update_policies()

    def events(self) -> list[Event]:
        events = self._pen.take()
        self.facts.introduce(events)
        return events + self._pen.take()
