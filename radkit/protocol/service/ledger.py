"""Write-behind: the stores live in memory, and note here what the disk has yet to hear."""

from collections.abc import Callable
from typing import Any

from radkit.protocol.service import io
from radkit.protocol.service.clock import Clock
from radkit.protocol.service.outbox import Outbox
from radkit.protocol.service.records import Changes

SAVE_DELAY_MS = 250


class Ledger:
    def __init__(self, outbox: Outbox, clock: Clock) -> None:
        self._outbox = outbox
        self._clock = clock
        self._changes: Changes | None = None

    def edit(self) -> Changes:
        """The batch to add a change to. It is saved shortly after its first change."""
        if self._changes is None:
            self._changes = Changes()
            self._clock.after(SAVE_DELAY_MS, "save", self.save)
        return self._changes

    def save(self, then: Callable[[Any], None] | None = None) -> None:
        """Send the batch to the disk now. `then` hears when it is written, or why it was not."""
        changes, self._changes = self._changes, None
        if changes or then:
            self._outbox.push(io.Disk(io.Save(changes or Changes()), then, then))
