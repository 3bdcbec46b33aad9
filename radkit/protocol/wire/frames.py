"""Frames, which let gossip and any number of Git conversations share one connection.

A frame is the magic bytes, a stream id and a content that the id decides:

    stream id = 8 * sequence + 2 * kind + side

The side is 0 for the dialler and 1 for the listener. Control and gossip streams have sequence 0 and always
exist; each side sends on its own. A Git stream keeps the id of its opener in both directions.
"""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from radkit.protocol.wire.errors import WireError

MAGIC = b"rad\x01"
MAX_FRAME = 2 * 1024 * 1024
"""The most content that one frame may claim to have, and so the most that a peer can make us buffer."""

Link = Literal["inbound", "outbound"]
Operation = Literal["open", "close", "eof"]

OPERATIONS: tuple[Operation, ...] = ("open", "close", "eof")
CONTROL, GOSSIP, GIT = range(3)


def _stream_id(kind: int, link: Link, sequence: int = 0) -> int:
    return 8 * sequence + 2 * kind + (link == "inbound")


def stream_kind(stream: int) -> int:
    return stream >> 1 & 0b11


def control_stream(link: Link) -> int:
    """The id that the side for which the connection is `link` sends control frames on."""
    return _stream_id(CONTROL, link)


def gossip_stream(link: Link) -> int:
    return _stream_id(GOSSIP, link)


def git_stream(link: Link, sequence: int) -> int:
    """The id of a Git stream. Each side numbers those that it opens from 1, anew on each connection."""
    return _stream_id(GIT, link, sequence)


def is_git_stream_of(stream: int, link: Link) -> bool:
    """Whether `stream` is an id that the side for which the connection is `link` may open."""
    return stream % 8 == _stream_id(GIT, link)


def encode_varint(value: int) -> bytes:
    """QUIC's integer: the top two bits say whether it takes 1, 2, 4 or 8 bytes."""
    for tag, size in enumerate((1, 2, 4, 8)):
        bits = 8 * size - 2
        if value >> bits == 0:
            return (tag << bits | value).to_bytes(size)
    raise WireError(f"{value} does not fit in a varint")


def read_varint(data: bytes | bytearray, offset: int) -> tuple[int, int]:
    """The value at `offset` and the offset after it. If that is beyond `data`, the value means nothing."""
    if offset >= len(data):
        return 0, offset + 1
    first = data[offset]
    if first < 0x40:
        return first, offset + 1
    size = 1 << (first >> 6)
    value_mask = (1 << (8 * size - 2)) - 1
    return int.from_bytes(data[offset : offset + size]) & value_mask, offset + size


class ControlFrame(Struct, frozen=True):
    """Opens or closes the Git stream `target`, or says that its opener has no more to send."""

    stream: int
    operation: Operation
    target: int

    def encode(self) -> bytes:
        operation = OPERATIONS.index(self.operation).to_bytes()
        return MAGIC + encode_varint(self.stream) + operation + encode_varint(self.target)


class _DataFrame(Struct, frozen=True):
    stream: int
    data: bytes

    def encode(self) -> bytes:
        # Radicle takes an empty Git frame for the end of input, and stalls on an empty gossip frame.
        if not self.data:
            raise WireError("an empty frame cannot be sent")
        return b"".join((MAGIC, encode_varint(self.stream), encode_varint(len(self.data)), self.data))


class GossipFrame(_DataFrame, frozen=True):
    """One message, not yet decoded."""


class GitFrame(_DataFrame, frozen=True):
    """The next bytes of a Git conversation. Where one frame ends and the next begins means nothing."""


Frame = ControlFrame | GossipFrame | GitFrame


class FrameDecoder:
    """Cuts a byte stream into frames, wherever the network happened to split it."""

    def __init__(self) -> None:
        self._buffer = bytearray()

    @property
    def buffered(self) -> int:
        """How many bytes have been fed and not yet been handed out as frames."""
        return len(self._buffer)

    def peek(self) -> bytes:
        """Those bytes, which start with a frame."""
        return bytes(self._buffer)

    def feed(self, data: bytes) -> Iterator[Frame]:
        """Take in `data`, and iterate over the frames that are now whole.

        A bad frame raises `WireError` when its turn comes. Frames that the caller leaves in the iterator
        are not lost: the next `feed` starts with them.
        """
        self._buffer += data
        return iter(self._next_frame, None)

    def _next_frame(self) -> Frame | None:
        buffer = self._buffer
        if not buffer.startswith(MAGIC):
            if MAGIC.startswith(buffer):
                return None
            raise WireError(f"a frame starts with {MAGIC!r}, not {bytes(buffer[: len(MAGIC)])!r}")
        stream, offset = read_varint(buffer, len(MAGIC))
        if offset > len(buffer):
            return None
        kind = stream_kind(stream)
        if kind == CONTROL:
            return self._control_frame(stream, offset)
        if kind not in (GOSSIP, GIT):
            raise WireError(f"stream {stream} is of the unknown kind {kind}")
        content = self._content(offset)
        if content is None:
            return None
        return GitFrame(stream, content) if kind == GIT else GossipFrame(stream, content)

    def _control_frame(self, stream: int, offset: int) -> ControlFrame | None:
        target, end = read_varint(self._buffer, offset + 1)
        if end > len(self._buffer):
            return None
        code = self._buffer[offset]
        if code >= len(OPERATIONS):
            raise WireError(f"unknown control operation {code}")
        if OPERATIONS[code] == "open" and stream_kind(target) != GIT:
            raise WireError(f"stream {target} cannot be opened: it is not a Git stream")
        del self._buffer[:end]
        return ControlFrame(stream, OPERATIONS[code], target)

    def _content(self, offset: int) -> bytes | None:
        buffer = self._buffer
        length, start = read_varint(buffer, offset)
        if start > len(buffer):
            return None
        if length > MAX_FRAME:
            raise WireError(f"a frame of {length:,} bytes is over the limit of {MAX_FRAME:,}")
        end = start + length
        if end > len(buffer):
            return None
        content = bytes(memoryview(buffer)[start:end])
        del buffer[:end]  # A bytearray drops its front without moving the rest.
        return content
