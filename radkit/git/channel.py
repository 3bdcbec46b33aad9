"""The byte stream that a Git conversation runs over. It is all that this package knows of the network."""

from typing import Protocol


class Channel(Protocol):
    """Blocking and two-way. Each method raises `FetchError` (`timeout` or `reset`) once the stream is lost.

    Every call crosses threads, so prefer few, large writes.
    """

    @property
    def is_readable(self) -> bool:
        """Whether `receive` would return, or fail, without waiting."""

    def receive(self) -> bytes:
        """Whatever has arrived, waiting for at least a byte. Empty once the peer has ended the stream."""

    def send(self, data: bytes) -> None:
        """Queue `data`, waiting while the peer is slow to read."""

    def send_eof(self) -> None:
        """Tell the server that no more commands will come. It stops at once, so send this last."""
