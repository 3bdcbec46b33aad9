"""Write-behind: the stores live in memory, and note here what the disk has yet to hear."""

from collections.abc import Callable
from typing import Any

from radkit.protocol.service import io
from radkit.protocol.service.clock import Clock
from radkit.protocol.service.outbox import Outbox
from radkit.protocol.service.records import Changes

SAVE_DELAY_MS = 250
LONGEST_SAVE_DELAY_MS = 1000
"""A save would double the time of a burst of gossip, so it waits for a pause, but only this long."""
_PAUSE_MS = 50
RETRY_DELAY_MS = 10_000
"""Longer than a save waits for a locked database, so that attempts do not pile up."""


class Ledger:
    def __init__(self, outbox: Outbox, clock: Clock) -> None:
        self._outbox = outbox
        self._clock = clock
        self._changes: Changes | None = None
        self._last_edit_at = 0
        self._is_behind = False
        """The last save failed. The store has kept its batch, and tries it again with the next."""

    def edit(self) -> Changes:
        """The batch to add a change to. It is saved shortly after its first change."""
        self._last_edit_at = self._clock.now
        if self._changes is None:
            self._changes = Changes()
            self._save_soon(self._changes)
        return self._changes

    def save(self, then: Callable[[Any], None] | None = None) -> None:
        """Send the batch to the disk now. `then` hears when it is written, or why it was not."""

        def answered(error: Exception | None) -> None:
            self._is_behind = error is not None
            if error:
                self.edit()
            if then:
                then(error)

        changes, self._changes = self._changes, None
        if changes or then or self._is_behind:
            self._outbox.push(io.Disk(io.Save(changes or Changes()), answered, answered))

    def _save_soon(self, batch: Changes) -> None:
        clock, deadline = self._clock, self._clock.now + LONGEST_SAVE_DELAY_MS

        def save_unless_in_a_burst() -> None:
            if batch is not self._changes:
                return  # Somebody could not wait for it, and the next batch has an alarm of its own.
            if clock.now - self._last_edit_at < _PAUSE_MS and clock.now < deadline:
                clock.after(_PAUSE_MS, "save", save_unless_in_a_burst)
            else:
                self.save()

        clock.after(RETRY_DELAY_MS if self._is_behind else SAVE_DELAY_MS, "save", save_unless_in_a_burst)
