"""What a new node does once it is running, so that neither its start nor its first fetches have to wait.

It imports the modules of Git's conversations. Then it works out what the repositories that it serves reach,
which a clone needs to know before its first byte can be sent. That is saved already for the larger ones that
radkit has cloned, published or served, so most of the work is in what the reference or `rad init` has left.
"""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from radkit.git.storage import Storage
from radkit.protocol.errors import RadkitError
from radkit.protocol.ids import RepoId
from radkit.trace.events.node import DiskWorked
from radkit.trace.tracer import Tracer

_PAUSE_SECONDS = 0.05


class _StoppedError(Exception):
    """The node is stopping in the middle of a walk."""


class Groundwork:
    def __init__(
        self, storage: Storage, rids: Sequence[RepoId], is_busy: Callable[[], bool], tracer: Tracer
    ) -> None:
        """No repository is begun while the node `is_busy`."""
        self._storage, self._rids, self._is_busy, self._tracer = storage, rids, is_busy, tracer
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="groundwork", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _run(self) -> None:
        with suppress(_StoppedError):
            self._pause(_PAUSE_SECONDS)
            import radkit.git.fetch
            import radkit.git.serve  # noqa: F401

            for rid in self._rids:
                self._pause()
                while self._is_busy():
                    self._pause(_PAUSE_SECONDS)
                self._prepare(rid)

    def _prepare(self, rid: RepoId) -> None:
        began = time.monotonic()
        with suppress(OSError, RadkitError):  # Serving it will run into the same, and report it.
            if (repository := self._storage.open(rid)) and repository.prepare_to_serve(self._pause):
                took_ms = round((time.monotonic() - began) * 1000)
                self._tracer.emit(DiskWorked("PrepareToServe", took_ms, rid=str(rid)))

    def _pause(self, seconds: float = 0) -> None:
        if self._stopping.is_set() or (seconds and self._stopping.wait(seconds)):
            raise _StoppedError
