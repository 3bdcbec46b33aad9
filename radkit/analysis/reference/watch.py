"""Watching one run of a reference node: its polls, its `subscribe` events and its log, all together.

Where there is a debug log it leads, since it has every step in order. The polls then only add progress, and
whatever the log did not go back far enough to show.
"""

import time
from pathlib import Path

from radkit.analysis.reference.contact import Contact
from radkit.analysis.reference.home import HomeFacts
from radkit.analysis.reference.log.reader import LogReader
from radkit.analysis.reference.observed.emitter import OBSERVER
from radkit.analysis.reference.observed.node import ObservedNode
from radkit.analysis.reference.socket.events import SocketEvents
from radkit.analysis.reference.socket.leaks import LeakJudge
from radkit.analysis.reference.socket.polls import Poll, record_changes
from radkit.trace.events import Event, service, wire


class Watch:
    def __init__(self, contact: Contact, observed: ObservedNode, home: Path) -> None:
        self.contact = contact
        self._observed = observed
        self._emitter = emitter = observed.emitter
        emitter.node, observed.through = contact.node, contact.through
        emitter.advance(contact.began_ns)
        if b"Node ID is" not in contact.replay:
            observed.started(contact.alias, contact.workers)
            for address in contact.listening:
                emitter.emit(wire.Listening(address), thread=OBSERVER)
            policy, scope = contact.seeding.get("default", "block"), contact.seeding.get("scope", "all")
            emitter.emit(service.SeedingChanged(policy, scope), thread=OBSERVER)
        self._reader = LogReader(observed, contact.alias, contact.workers)
        self._reader.feed(contact.replay)
        self._socket_events = SocketEvents(observed)
        self.judge = LeakJudge(observed)
        self.home_facts = HomeFacts(home, emitter)

    def listen(self) -> bool:
        """Take what the log and the events have. Returns whether that was all, up to the present."""
        if self.contact.log and (lines := self.contact.log.follow()):
            self._reader.feed(lines)
            return False
        self._reader.flush()
        self._reader.advance(time.time_ns())
        for event in self.contact.events.read(0):
            self._socket_events.take(event)
        return True

    def take(self, poll: Poll) -> None:
        """Call this only when `listen` has caught up, so that the poll is not ahead of the log."""
        record_changes(self._observed, poll, newer=frozenset(self._emitter.changed))
        self.judge.take(poll, len(self._socket_events.uploads))
        self._emitter.changed.clear()
        self.home_facts.update_policies()

    def events(self) -> list[Event]:
        events = self._emitter.take()
        self.home_facts.introduce(events)
        return events + self._emitter.take()
