"""Bytes, field by field: a strip of the whole, and then a row for each field."""

from collections.abc import Sequence
from itertools import cycle

from radkit.analysis.views.moments import Moment
from radkit.notebook.picture import LEFT, LINE, RIGHT, Picture, Tone, wrapped
from radkit.protocol.errors import InvalidValueError
from radkit.protocol.wire.annotate import Span, annotate_frames, annotate_message
from radkit.protocol.wire.frames import Frame
from radkit.protocol.wire.messages import Message
from radkit.trace.events.wire import MessageReceived, MessageSent
from radkit.trace.words import counted

HEX, SIZE, LABEL, VALUE = LEFT + 44, 310, 322, 432
ROW = 23
BYTES_SHOWN = 8
MOST_FIELDS = 40
MOST_BYTES = 1 << 22

_TONES: tuple[Tone, ...] = ("blue", "teal", "violet", "amber", "green")


def fields(title: str, *parts: tuple[str, bytes, str]) -> Picture:
    """Bytes that you annotate yourself. Each part is a label, its bytes and what they mean."""
    spans, data = [], b""
    for label, part, meaning in parts:
        spans.append(Span(len(data), len(part), label, meaning))
        data += part
    picture = Picture()
    draw_fields(picture, title, data, spans)
    return picture


def frame_fields(parts: Sequence[bytes | Frame | Message]) -> Picture:
    picture = Picture()
    for part in parts:
        data = part if isinstance(part, bytes) else part.encode()
        if len(data) > MOST_BYTES:
            raise InvalidValueError(
                f"{len(data):,} bytes are too many to annotate: give {MOST_BYTES:,} at most"
            )
        if isinstance(part, Message):
            draw_fields(picture, f"A message: {part.kind}", data, annotate_message(data))
        else:
            spans = annotate_frames(data)
            count = sum(span.label == "magic" for span in spans)
            draw_fields(picture, counted(count, "frame") if count else "No whole frame", data, spans)
    return picture


def draw_latest_message(picture: Picture, moment: Moment) -> None:
    for event in reversed(moment.events):
        if isinstance(event, MessageReceived | MessageSent) and event.data:
            title = f"{moment.names.alias(event.node)}: {moment.names.say(event)}"
            draw_fields(picture, title, event.data, annotate_message(event.data))
            return
    picture.heading("Messages")
    picture.paragraph("The trace has the bytes of no message.", "grey")


def draw_fields(picture: Picture, title: str, data: bytes, spans: Sequence[Span]) -> None:
    picture.heading(title, counted(len(data), "byte"))
    shown = [
        (span, "red" if span.label == "undecoded" else tone)
        for span, tone in zip(spans[:MOST_FIELDS], cycle(_TONES))
    ]
    top, scale = picture.down(18) - 9, (RIGHT - LEFT) / (len(data) or 1)
    for span, tone in shown:
        picture.box(LEFT + span.offset * scale, top, span.length * scale - 1, 10, tone, "solid", radius=1)
    for span, tone in shown:
        y = picture.down(ROW)
        if span.label == "magic" and span.offset:
            picture.line(LEFT, y - ROW / 2, RIGHT, y - ROW / 2, "grey")
        digits = data[span.offset : span.offset + min(span.length, BYTES_SHOWN)].hex(" ")
        digits += " …" if span.length > BYTES_SHOWN else ""
        picture.text(HEX - 10, y, str(span.offset), "grey", "mono", anchor="end")
        picture.box(HEX, y - 9, len(digits) * 7.2 + 10, 19, tone, "wash")
        picture.text(HEX + 5, y, digits, tone, "mono")
        picture.text(SIZE, y, f"{span.length:,} B", "grey", anchor="end")
        picture.text(LABEL, y, span.label, tone, "bold", room=VALUE - LABEL - 6)
        first, *rest = wrapped(span.value, RIGHT - VALUE)
        picture.text(VALUE, y, first, room=RIGHT - VALUE)
        if rest:
            picture.text(VALUE, picture.down(LINE) - 3, " ".join(rest), room=RIGHT - VALUE)
    if len(spans) > len(shown):
        picture.paragraph(f"and {len(spans) - len(shown):,} more fields", "grey", x=HEX)
