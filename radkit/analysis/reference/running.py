"""A running reference node as a source. It outlives the node's restarts.

A busy node can take seconds to answer. So requests are made on a helper thread, and `read` never waits for
one; everything else happens on the caller's.
"""

import os
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from radkit.analysis.reference.blind_spots import BLIND_SPOTS
from radkit.analysis.reference.contact import Contact
from radkit.analysis.reference.observed.node import ObservedNode
from radkit.analysis.reference.socket.leaks import PATIENCE_NS
from radkit.analysis.reference.socket.polls import Poll
from radkit.analysis.reference.watch import Watch
from radkit.analysis.sources import POLL_SECONDS, About, NoNodeError, Source, SourceError
from radkit.control.client import Client
from radkit.control.errors import ControlError, NotRunningError
from radkit.trace.events import Event
from radkit.trace.file import Header

ANSWER_SECONDS = 4.0
BUSY_INTERVAL = 0.5
IDLE_INTERVAL = 1.0
"""Seconds between polls, with and without a marker to watch. Each poll adds lines to the node's log."""

_FIRST_LISTING_SECONDS = 0.5
_LISTING_SECONDS = 0.01
"""The time for naming stored repositories, after the first poll and after each later one."""


class ReferenceSource(Source):
    """`log` is where the node's output goes, if not to `node/node.log` as with `rad node start`."""

    def __init__(self, home: str | os.PathLike[str], log: str | os.PathLike[str] | None = None) -> None:
        self._home = Path(home)
        self._log_path = Path(log) if log else self._home / "node" / "node.log"
        self._client = Client.for_home(self._home, ANSWER_SECONDS)
        contact = self._first_contact(needs_log=log is not None)
        blind = BLIND_SPOTS[contact.through]
        kind = "reference-log" if contact.log else "reference-socket"
        self.header = Header(source=kind, node=contact.node, origin_ns=contact.began_ns, blind=blind)
        evidence = contact.through.replace("+", " and ").replace("-", " ")
        title = f"radicle-node ({evidence}) in {self._home}"  # A narrow screen cuts off the end.
        self.about = About(kind, title, live=True, blind=blind, home=str(self._home))
        self._observed = ObservedNode(contact.node, self.header.origin_ns)
        self._watch: Watch | None = Watch(contact, self._observed, self._home)
        self._helper = ThreadPoolExecutor(1, "radkit-reference")
        self._asked: Future[Poll | Contact] | None = None
        self._ask_at = 0.0
        self._patient_until: float | None = None
        """When the markers of the first poll have been watched long enough to judge. `None` before it."""

    def _first_contact(self, needs_log: bool) -> Contact:
        try:
            contact = Contact.make(self._client, self._log_path)
        except NotRunningError:
            raise NoNodeError(f"no node is running in {self._home}") from None
        except ControlError as error:
            raise SourceError(str(error)) from None
        if needs_log and contact.log is None:
            contact.close()
            raise SourceError(
                f"the node in {self._home} is not writing to {self._log_path} at level info or below"
            )
        return contact

    def read(self, timeout: float = 0.0) -> Sequence[Event]:
        if self.ended:
            return []
        try:
            self._step()
        except ControlError as error:
            self._lose_contact(error)
        events = self._watch.events() if self._watch else self._observed.emitter.take()
        if not events:
            time.sleep(min(timeout, POLL_SECONDS))
        return events

    def now(self) -> int | None:
        return time.time_ns() - self.header.origin_ns if self._watch else None

    def close(self) -> None:
        self.ended = True
        self._helper.shutdown()
        if self._asked and not self._asked.exception() and isinstance(late := self._asked.result(), Contact):
            late.close()
        if self._watch:
            self._watch.contact.close()

    def _step(self) -> None:
        """Catch up with the log and the events. Then take the helper's answer, or ask when that is due."""
        # This is looked at first, so that the log is read up to a later moment than the answer's.
        answered = self._asked if self._asked and self._asked.done() else None
        watch = self._watch
        if watch and not watch.listen():
            return
        if answered:
            self._asked = None
            self._take(answered.result())
        elif watch and watch.contact.events.ended:
            raise NotRunningError("its events have ended")
        elif self._asked is None and time.monotonic() >= self._ask_at:
            if self._patient_until is None:
                self._observed.emitter.changed.clear()  # All that was replayed is older than this poll.
            self._asked = self._helper.submit(self._ask, watch is None)

    def _ask(self, anew: bool) -> Poll | Contact:
        """Runs on the helper thread. No request that is made here changes the node."""
        if anew:
            return Contact.make(self._client, self._log_path)
        return Poll(self._client.debug(), self._client.sessions())

    def _take(self, answer: Poll | Contact) -> None:
        self.status, now = "", time.monotonic()
        if isinstance(answer, Contact):
            self._watch = Watch(answer, self._observed, self._home)
        elif watch := self._watch:
            watch.take(answer)
            if self._patient_until is None:
                self._patient_until = now + PATIENCE_NS / 1e9 + BUSY_INTERVAL
                watch.home_facts.list_storage(_FIRST_LISTING_SECONDS)
            else:
                watch.home_facts.list_storage(_LISTING_SECONDS)
            self.caught_up |= now >= self._patient_until or not watch.judge.undecided
            self._ask_at = now + (BUSY_INTERVAL if watch.judge.undecided else IDLE_INTERVAL)

    def _lose_contact(self, error: ControlError) -> None:
        self._ask_at = time.monotonic() + BUSY_INTERVAL
        if not self.caught_up:
            raise SourceError(f"lost the node in {self._home} before its state was known: {error}") from None
        if self._watch and not self._watch.contact.events.ended and not isinstance(error, NotRunningError):
            self.status = "the node does not answer; its reactor may be stuck"
            return
        self.status = "the node has gone; waiting for it to come back"
        if self._watch:
            self._watch.contact.close()
            self._watch = self._asked = None
