"""Takes frames and messages apart field by field, for views that show what each byte means.

The spans of a frame follow one another without gaps, and cover it exactly.
"""

from collections.abc import Iterator

from radkit.protocol.errors import InvalidValueError
from radkit.protocol.wire.codecs import Span
from radkit.protocol.wire.errors import WireError
from radkit.protocol.wire.frames import (
    MAGIC,
    ControlFrame,
    Frame,
    FrameDecoder,
    GitFrame,
    read_varint,
    stream_kind,
)
from radkit.protocol.wire.messages import Announcement, message_type

__all__ = ["Span", "annotate_frames", "annotate_message"]

_STREAM_KINDS = ("control", "gossip", "git")
_SIDES = ("dialler", "listener")
_PREVIEW = 80


def annotate_message(data: bytes) -> list[Span]:
    """The fields of an encoded message. If it is bad or cut short, the last span says what is wrong."""
    spans: list[Span] = []
    try:
        for span in _message_spans(data):
            spans.append(span)
    except (WireError, InvalidValueError) as error:
        return _with_rest(spans, len(data), "undecoded", str(error))
    return _with_rest(spans, len(data), "ignored", "bytes after the last field")


def annotate_frames(data: bytes) -> list[Span]:
    """The fields of one or more encoded frames, and of the messages in them."""
    decoder = FrameDecoder()
    spans: list[Span] = []
    start = 0
    try:
        for frame in decoder.feed(data):
            spans.extend(_frame_spans(frame, data, start))
            start = len(data) - decoder.buffered
    except WireError as error:
        return _with_rest(spans, len(data), "undecoded", str(error))
    return _with_rest(spans, len(data), "undecoded", "the frame is cut short")


def _with_rest(spans: list[Span], size: int, label: str, value: str) -> list[Span]:
    covered = sum(span.length for span in spans)
    return [*spans, Span(covered, size - covered, label, value)] if covered < size else spans


def _message_spans(data: bytes) -> Iterator[Span]:
    message = message_type(data)
    offset = 2
    yield Span(0, offset, "type", f"{message.code} ({message.kind})")
    if issubclass(message, Announcement):
        yield from message.envelope.spans(data, offset)
        _, offset = message.envelope.read(data, offset)
    yield from message.layout.spans(data, offset)


def _frame_spans(frame: Frame, data: bytes, start: int) -> Iterator[Span]:
    def varint(offset: int, label: str, value: str) -> Span:
        return Span(offset, read_varint(data, offset)[1] - offset, label, value)

    yield Span(start, len(MAGIC), "magic", '"rad", version 1')
    yield (stream := varint(start + len(MAGIC), "stream", _describe_stream(frame.stream)))
    offset = stream.offset + stream.length
    if isinstance(frame, ControlFrame):
        yield Span(offset, 1, "operation", f"{data[offset]} ({frame.operation})")
        yield varint(offset + 1, "target", str(frame.target))
        return
    yield (length := varint(offset, "length", str(len(frame.data))))
    offset += length.length
    if isinstance(frame, GitFrame):
        ellipsis = "…" if len(frame.data) > _PREVIEW else ""
        yield Span(offset, len(frame.data), "git data", repr(frame.data[:_PREVIEW])[2:-1] + ellipsis)
    else:
        yield from (span._replace(offset=offset + span.offset) for span in annotate_message(frame.data))


def _describe_stream(stream: int) -> str:
    return f"{stream} (the {_SIDES[stream % 2]}'s {_STREAM_KINDS[stream_kind(stream)]} stream)"
