"""A Git stream, where the reactor and one worker meet. The worker may block here; the reactor never does.

Radicle has no flow control on the wire, so each direction has its own back-pressure. Outwards, `send`
waits until the socket has taken most of what went before. Inwards, a stream that `is_full` makes `Wire`
stop reading its connection, until the worker reports that it has caught up.
"""

import threading
import time
from collections.abc import Callable, Sequence
from typing import Literal

from msgspec import Struct

from radkit.protocol.wire.frames import ControlFrame, GitFrame, Link, control_stream
from radkit.protocol.worker import FetchError, FetchRequest
from radkit.trace.tracer import Tracer

SEND_WINDOW = 1 << 20
RECEIVE_WINDOW = 2 << 20
REQUEST_WINDOW = 128 << 10
"""The same for a stream that we serve. It carries only requests, and a peer can open many."""
FRAME_SIZE = 64 << 10
"""The reference stalls on many small frames, and on a slow link takes a large one for silence."""

Role = Literal["fetch", "serve"]
Post = Callable[[object, int], None]
"""`Controller.send`: a command for the reactor, and its cause."""


class StreamOutput(Struct):
    """From a worker: write these frames."""

    stream: "Stream"
    frames: Sequence[GitFrame | ControlFrame]


class StreamDrained(Struct):
    """From a worker: a stream that was full has room again."""

    stream: "Stream"


class Stream:
    def __init__(
        self, stream_id: int, conn: int, link: Link, timeout: float, post: Post, request: FetchRequest | None
    ) -> None:
        """`request` is our own fetch, or `None` if the peer opened the stream."""
        self.id = stream_id
        self.conn = conn
        self.request = request
        self.timeout = timeout
        """Seconds of silence that the worker puts up with."""
        self.role: Role = "fetch" if request else "serve"
        self.received = 0
        self.sent = 0
        self.tracer = Tracer()
        """The worker's, once it has taken the task."""
        self._link = link
        self._post = post
        self._changed = threading.Condition(threading.Lock())
        self._inbox = bytearray()
        self._unsent = 0
        self._stirred_at = 0.0
        self._input_ended = False
        self._closed = False
        self._lost: str | None = None

    # The worker's end, which is a `git.channel.Channel`

    @property
    def is_readable(self) -> bool:
        """Whether `receive` would return, or fail, without waiting."""
        return bool(self._inbox) or self._input_ended or self._lost is not None

    def receive(self) -> bytes:
        with self._changed:
            self._wait_for(lambda: self.is_readable, "sent")
            was_full = self.is_full
            data = bytes(self._inbox)
            self._inbox.clear()
        if was_full:
            self._post(StreamDrained(self), self.tracer.cause)
        return data

    def send(self, data: bytes) -> None:
        for start in range(0, len(data), SEND_WINDOW):
            piece = data[start : start + SEND_WINDOW]
            with self._changed:
                self._wait_for(lambda: self._unsent < SEND_WINDOW or self._closed, "read")
                if self._closed and self.role == "serve":
                    raise FetchError("reset", "the peer closed the stream")
                if self._closed:
                    return  # A fetcher learns more from reading on: a refusal, or the server's last words.
                self._unsent += len(piece)
            frames = [
                GitFrame(self.id, piece[at : at + FRAME_SIZE]) for at in range(0, len(piece), FRAME_SIZE)
            ]
            self._post(StreamOutput(self, frames), self.tracer.cause)

    def send_eof(self) -> None:
        frame = ControlFrame(control_stream(self._link), "eof", self.id)
        self._post(StreamOutput(self, [frame]), self.tracer.cause)

    def timeout_error(self, awaited: str) -> FetchError:
        return FetchError("timeout", f"timed out: the peer {awaited} nothing for {self.timeout:g} s")

    def _wait_for(self, condition: Callable[[], bool], awaited: str) -> None:
        """The timeout is for silence: it starts again whenever the stream stirs."""
        self.stir()
        while self._lost is None and not condition():
            patience = self._stirred_at + self.timeout - time.monotonic()
            if patience <= 0:
                raise self.timeout_error(awaited)
            self._changed.wait(min(patience, threading.TIMEOUT_MAX))
        if self._lost is not None:
            raise FetchError("reset", f"the connection was lost: {self._lost}")

    # The reactor's end

    @property
    def is_full(self) -> bool:
        return len(self._inbox) >= (RECEIVE_WINDOW if self.request else REQUEST_WINDOW)

    def stir(self) -> None:
        """Bytes are moving, though the worker may have nothing to show for it yet."""
        self._stirred_at = time.monotonic()

    def deliver(self, data: bytes) -> None:
        with self._changed:
            self.received += len(data)
            self._input_ended |= not data  # So the reference reads an empty frame.
            self._inbox += data
            self._changed.notify()

    def written(self, size: int) -> None:
        """The socket has taken this much, so the worker may send as much more."""
        with self._changed:
            self.sent += size
            self._unsent -= size
            self.stir()
            self._changed.notify()

    def end_input(self) -> None:
        self.deliver(b"")

    def close(self) -> None:
        """The stream is over. What has arrived can still be read, except for a heap of requests."""
        with self._changed:
            if self.is_full and not self.request:
                self._inbox.clear()
            self._closed = self._input_ended = True
            self._changed.notify()

    def lose(self, reason: str) -> None:
        """The connection is gone. The worker's next call fails."""
        with self._changed:
            self._lost = reason
            self._inbox.clear()
            self._changed.notify()
