"""Reading a trace. Only a bad header, bad gzip data or an oversized line is an error.

A record is a line that starts with `{`, and each one gives exactly one event, so that events can be counted
without being decoded. One that this version cannot make sense of becomes `Unknown`.
"""

import codecs
import zlib
from typing import Any, BinaryIO, Union

import msgspec

from radkit.trace.events import EVENT_TYPES, Event
from radkit.trace.file import FORMAT, GZIP_WINDOW, VERSION, Header
from radkit.trace.state import Checkpoint, Unknown

LINE_LIMIT = 64 << 20
"""The longest line, in bytes. Only a checkpoint of a very large node comes near it."""
CHUNK_SIZE = 1 << 20

_GZIP_MAGIC = b"\x1f\x8b"

# msgspec raises these on bad JSON, on bad UTF-8 and on nesting too deep.
_BAD_JSON = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)

# JSON's integers have no limit, but one of 280 digits would overflow the arithmetic of whoever shows it.
_ABSURD_DIGITS = b"0" * 280
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"000000000")


class TraceError(Exception):
    """These bytes are not a trace that this version can read. The message says why."""


class _Stamp(msgspec.Struct):
    """The part of an event that every version shares."""

    event: str
    seq: int = 0
    time: int = 0
    node: str = ""
    thread: str = ""
    turn: int = 0
    cause: int = 0
    peer: str = ""
    rid: str = ""


RECORD_TYPES: dict[str, type[Event]] = EVENT_TYPES | {
    "trace.checkpoint": Checkpoint,
    "trace.unknown": Unknown,
}
"""Every type of line after the header, by its name."""

_decoder: msgspec.json.Decoder[Any] = msgspec.json.Decoder(Union[*RECORD_TYPES.values()])


def decode_header(line: bytes) -> Header:
    if line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise TraceError("it was saved as UTF-16, and a trace is UTF-8")
    try:
        fields = msgspec.json.decode(line.decode("utf-8-sig"), type=dict[str, Any])
    except _BAD_JSON:
        raise TraceError("not a radkit trace: its first line is not a whole JSON object") from None
    if fields.get("format") != FORMAT:
        raise TraceError(f'not a radkit trace: its first line is not a header with "format":"{FORMAT}"')
    version = fields.get("version")
    if isinstance(version, int) and version > VERSION:
        raise TraceError(f"its format is version {version}, and this radkit reads {VERSION}: upgrade radkit")
    if _has_absurd_number(line):
        raise TraceError("its header is damaged: a number is out of range")
    try:
        return msgspec.convert(fields, Header)
    except msgspec.ValidationError as error:
        raise TraceError(f"its header is damaged: {error}") from None


def count_records(lines: bytes) -> int:
    return lines.count(b"\n{") + lines.startswith(b"{")


def decode_lines(lines: bytes) -> list[Event]:
    """An event for each record in some whole lines."""
    decode = _decode_suspect_line if _has_absurd_digits(lines) else _decode_line
    return [decode(line) for line in lines.split(b"\n") if line[:1] == b"{"]


def _decode_line(line: bytes) -> Event:
    try:
        event: Event = _decoder.decode(line)
    except _BAD_JSON:
        return _unknown(line)
    return event


def _decode_suspect_line(line: bytes) -> Event:
    if _has_absurd_number(line):
        return Unknown("damaged line", "a number is out of range")
    return _decode_line(line)


def _has_absurd_digits(text: bytes) -> bool:
    return _ABSURD_DIGITS in text.translate(_DIGITS_TO_ZERO)


def _has_absurd_number(line: bytes) -> bool:
    outside_strings = line.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"')[::2]
    return any(map(_has_absurd_digits, outside_strings))


def _unknown(line: bytes) -> Unknown:
    text = line[:1000].decode(errors="replace").rstrip()
    try:
        stamp = msgspec.structs.asdict(msgspec.json.decode(line, type=_Stamp))
    except _BAD_JSON:
        return Unknown("damaged line", text)
    if stamp.pop("event") in RECORD_TYPES:
        # It goes without its `seq`, which tells the model that it has missed something.
        return Unknown("damaged event", text, time=stamp["time"], node=stamp["node"])
    return Unknown("unknown event", text, **stamp)


class _LineBuffer:
    """Turns bytes that arrive in any pieces into runs of whole lines."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []
        self._size = 0

    def feed(self, data: bytes) -> bytes:
        cut = data.rfind(b"\n") + 1
        if self._size + (data.find(b"\n") if cut else len(data)) > LINE_LIMIT:
            raise TraceError(f"it has a line of more than {LINE_LIMIT >> 20} MiB")
        if not cut:
            self._pieces.append(data)
            self._size += len(data)
            return b""
        lines = b"".join([*self._pieces, memoryview(data)[:cut]])
        self._pieces, self._size = [data[cut:]], len(data) - cut
        return lines


class LineReader:
    """Reads a file, gzipped or not, a run of whole lines at a time. The file may still be growing."""

    def __init__(self, file: BinaryIO, chunk_size: int = CHUNK_SIZE) -> None:
        self._file = file
        self._chunk_size = chunk_size
        self._buffer = _LineBuffer()
        self._input = file.read(chunk_size)
        self._inflater = zlib.decompressobj(GZIP_WINDOW) if self._input.startswith(_GZIP_MAGIC) else None
        self.compressed = self._inflater is not None

    def read(self) -> bytes:
        """The next whole lines; none at the file's present end."""
        while data := self._read_text():
            if lines := self._buffer.feed(data):
                return lines
        return b""

    def finish(self) -> bytes:
        """The last line of a file that will not grow any more, with the newline that it lacks."""
        return self._buffer.feed(b"\n")

    def _read_text(self) -> bytes:
        while data := self._input or self._file.read(self._chunk_size):
            self._input = b""
            if self._inflater is None:
                return data
            if self._inflater.eof:  # Gzipped files may be joined end to end.
                self._inflater = zlib.decompressobj(GZIP_WINDOW)
            try:
                text = self._inflater.decompress(data, self._chunk_size)
            except zlib.error as error:
                raise TraceError(f"its gzip data is damaged ({error})") from None
            self._input = self._inflater.unconsumed_tail or self._inflater.unused_data
            if text:
                return text
        return b""


class TraceReader(LineReader):
    """Reads the header at once, and then the lines after it."""

    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file)
        if not self._input.strip():
            raise TraceError("the file is empty")
        text = b""
        while len(text) < CHUNK_SIZE and b"\n" not in text.lstrip() and (data := self._read_text()):
            text += data
        line, _, rest = text.lstrip().partition(b"\n")
        self.header = decode_header(line)
        self.offset = len(text) - len(rest)
        """Where the next line starts, in the uncompressed text."""
        self._unread = self._buffer.feed(rest)

    def read(self) -> bytes:
        lines, self._unread = self._unread or super().read(), b""
        self.offset += len(lines)
        return lines

    def finish(self) -> bytes:
        """A last line that was cut off is dropped."""
        line = super().finish()
        try:
            msgspec.json.decode(line.removeprefix(codecs.BOM_UTF8), type=msgspec.Raw)
        except _BAD_JSON:
            return b""
        return line
