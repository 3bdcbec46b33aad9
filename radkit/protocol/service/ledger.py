"""Write-behind: the stores live in memory, and note here what the disk has yet to hear."""

from collections.abc import Callable
from typing import Any

from radkit.protocol.service import io
from radkit.protocol.service.clock import Clock
from radkit.protocol.service.outbox import Outbox
from radkit.protocol.service.records import Changes

SAVE_DELAY_MS = 250
LONGEST_SAVE_DELAY_MS = 1000
"""A save would slow a burst of gossip by half, so it waits for a pause in the changes, but only this long."""
_PAUSE_MS = 50
RETRY_DELAY_MS = 10_000
"""Longer than a save waits for a locked database, so that attempts do not pile up."""


class Ledger:
    def __init__(self, outbox: Outbox, clock: Clock) -> None:
        self._outbox = outbox
        self._clock = clock
        self._changes: Changes | None = None
        self._first_edit_at = self._last_edit_at = 0
        self._is_behind = False
        """The last save failed. The store has kept its batch, and tries it again with the next."""

    def edit(self) -> Changes:
        """The batch to add a change to. It is saved shortly after its first change."""
        self._last_edit_at = self._clock.now
        if self._changes is None:
            self._changes, self._first_edit_at = Changes(), self._clock.now
            self._save_after(RETRY_DELAY_MS if self._is_behind else SAVE_DELAY_MS)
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

    def _save_after(self, delay_ms: int) -> None:
        def save_unless_in_a_burst() -> None:
            now = self._clock.now
            if now - self._last_edit_at < _PAUSE_MS and now - self._first_edit_at < LONGEST_SAVE_DELAY_MS:
                self._save_after(_PAUSE_MS)
            else:
                self.save()

        self._clock.after(delay_ms, "save", save_unless_in_a_burst)
