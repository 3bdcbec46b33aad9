"""The scout: a second core for the signatures of a burst of announcements, such as a seed's replay.

Checking a signature takes three times as long as all else that an announcement needs, and libsodium does it
without the interpreter's lock. So while the reactor works through a burst from the front, the scout checks
signatures from the back. It decides nothing and nobody waits for it: the reactor still asks `verify` about
each announcement, and from the point where the two meet, `verify` remembers the answer.
"""

import threading
from contextlib import suppress
from queue import SimpleQueue

from radkit.protocol.signing import LONGEST_REMEMBERED, verify
from radkit.protocol.wire.errors import WireError
from radkit.protocol.wire.frames import FrameDecoder, GossipFrame
from radkit.protocol.wire.messages import signed_parts


class Scout:
    def __init__(self) -> None:
        self._bursts: SimpleQueue[bytes | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="scout", daemon=True)

    def look_ahead(self, frames: bytes) -> None:
        """`frames` are about to be handled. A scout that has fallen behind is not given them."""
        if self._thread.ident is None:
            with suppress(RuntimeError):  # The system allows no more threads. The reactor manages alone.
                self._thread.start()
        if self._bursts.empty():
            self._bursts.put(frames)

    def stop(self) -> None:
        if self._thread.ident is not None:
            self._bursts.put(None)
            self._thread.join()

    def _run(self) -> None:
        for burst in iter(self._bursts.get, None):
            with suppress(WireError):  # The reactor will come upon it too, and deal with it.
                self._check(burst)

    def _check(self, burst: bytes) -> None:
        for frame in reversed(list(FrameDecoder().feed(burst))):
            if not isinstance(frame, GossipFrame) or len(frame.data) > LONGEST_REMEMBERED:
                continue
            if (parts := signed_parts(frame.data)) and not verify(*parts):
                return
