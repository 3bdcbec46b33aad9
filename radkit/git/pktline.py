"""Git's packets: four hex digits that give the length, themselves included, and then the payload.

dulwich's parser does not know the divider that protocol version 2 added, so reading is done here.
"""

import re
from collections.abc import Iterable, Iterator
from enum import Enum

from dulwich.protocol import pkt_line

from radkit.git.channel import Channel
from radkit.protocol.worker import FetchError

MAX_PAYLOAD = 65516
PACK_BAND, PROGRESS_BAND, ERROR_BAND = b"\1", b"\2", b"\3"
"""While a pack is being sent, the first byte of each packet says what the rest is."""

_LENGTH = re.compile(rb"[0-9a-fA-F]{4}")


class Mark(Enum):
    """The packets that have no payload."""

    FLUSH = b"0000"
    """Ends a message."""
    DIVIDER = b"0001"
    """Separates the sections of a message."""


FLUSH, DIVIDER = Mark.FLUSH.value, Mark.DIVIDER.value


class StreamEndedError(FetchError):
    def __init__(self) -> None:
        super().__init__("reset", "the peer ended the stream in the middle of the exchange")


def encode_lines(lines: Iterable[str]) -> bytes:
    return b"".join(pkt_line(line.encode(errors="surrogateescape") + b"\n") for line in lines)


def encode_band(band: bytes, data: bytes) -> bytes:
    """`data` in as many packets as it takes. Empty data gives one packet, which serves as a sign of life."""
    view, step = memoryview(data), MAX_PAYLOAD - len(band)
    parts: list[bytes | memoryview] = []
    for start in range(0, len(data) or 1, step):
        piece = view[start : start + step]
        parts += b"%04x%b" % (4 + len(band) + len(piece), band), piece
    return b"".join(parts)


def quote(text: bytes) -> str:
    """A peer's words, made short and harmless enough for an error message."""
    return repr(text[:200].decode(errors="replace").strip())


class PacketReader:
    """Packets from a channel, however its bytes are cut up. Refuses to receive more than `max_bytes`."""

    def __init__(self, channel: Channel, max_bytes: int, limit_name: str) -> None:
        self.received = 0
        self._max_bytes = max_bytes
        self._limit = f"the limit of {max_bytes:,} bytes ({limit_name})"
        self._channel = channel
        self._buffer = b""
        self._at = 0

    @property
    def buffered(self) -> int:
        """How many bytes have arrived and have not been read."""
        return len(self._buffer) - self._at

    @property
    def holds_whole_packet(self) -> bool:
        """Whether `read` would return without waiting."""
        return self.buffered >= max(4, self._next_length())

    @property
    def holds_whole_message(self) -> bool:
        """Whether the unread bytes end as a message does, so that reading one is unlikely to wait."""
        return self._buffer.endswith(FLUSH, self._at)

    def at_end(self) -> bool:
        """Wait for the next packet to begin, and say whether the stream ended instead."""
        return not self.buffered and not self._receive()

    def read(self) -> bytes | Mark:
        if len(self._buffer) < self._at + 4:
            self._wait_for(4)
        length = self._next_length()
        if not 4 <= length <= 4 + MAX_PAYLOAD:
            digits = self._buffer[self._at : self._at + 4]
            self._at += 4
            if length in (0, 1):
                return Mark(digits)
            raise FetchError("corrupt", f"{quote(digits)} is not the length of a Git packet")
        if len(self._buffer) < self._at + length:
            self._wait_for(length)
        self._at += length
        return self._buffer[self._at - length + 4 : self._at]

    def lines(self) -> Iterator[bytes]:
        """The lines of one message, without their newlines. A divider comes as an empty line."""
        while (packet := self.read()) is not Mark.FLUSH:
            yield packet.removesuffix(b"\n") if isinstance(packet, bytes) else b""

    def _next_length(self) -> int:
        match = _LENGTH.match(self._buffer, self._at)
        return int(match[0], 16) if match else -1

    def _wait_for(self, size: int) -> None:
        while self.buffered < size:
            if not self._receive():
                raise StreamEndedError

    def _receive(self) -> bool:
        data = self._channel.receive()
        self.received += len(data)
        if self.received > self._max_bytes:
            raise FetchError("limit", f"the peer sent more than {self._limit}")
        self._buffer, self._at = self._buffer[self._at :] + data, 0
        return bool(data)
