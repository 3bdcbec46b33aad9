"""Perfetto's protobuf format, for ui.perfetto.dev and the trace processor.

The `perfetto` package encodes each track, and each combination of track and name, once. Only the time and the
details differ from packet to packet, and those are joined on by hand, since a large trace has millions.
"""

from functools import lru_cache
from typing import BinaryIO

import msgspec
from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as protos

from radkit.analysis.export.tracks import Arrow, Painter, Track
from radkit.analysis.export.walk import Walk

_BEGIN, _END = protos.TrackEvent.TYPE_SLICE_BEGIN, protos.TrackEvent.TYPE_SLICE_END
_INSTANT, _COUNTER = protos.TrackEvent.TYPE_INSTANT, protos.TrackEvent.TYPE_COUNTER

_json = msgspec.json.Encoder().encode


def _varint(number: int, width: int = 1) -> bytes:
    """Seven bits to a byte, lowest first, padded to `width` bytes. The top bit says that more follow."""
    groups = bytearray()
    while number > 0x7F or len(groups) < width - 1:
        groups.append(number & 0x7F | 0x80)
        number >>= 7
    groups.append(number)
    return bytes(groups)


def _sized(field_number: int, head: bytes, more: int) -> bytes:
    """The start of a field whose content is `head` and then `more` bytes."""
    return _varint(field_number << 3 | 2) + _varint(len(head) + more) + head


# A time is a varint of nine bytes, put together from tables: two pieces of 14 bits, and one for the rest.
_TIME_SIZE = 9
_PIECE_MASK = 0x3FFF
_PIECES = [_varint(bits, 3)[:2] for bits in range(_PIECE_MASK + 1)]
_TIME_KEY = _varint(protos.TracePacket.TIMESTAMP_FIELD_NUMBER << 3)
_FIRST_PIECES = [_TIME_KEY + piece for piece in _PIECES]
_SEQUENCE = protos.TracePacket(trusted_packet_sequence_id=1).SerializeToString()
_ANNOTATION = protos.DebugAnnotation(name="radkit").SerializeToString()


@lru_cache(maxsize=64)
def _last_piece(bits: int) -> bytes:
    return _varint(min(max(bits, 0), 2**35 - 1), 5)


@lru_cache(maxsize=1 << 12)
def _wrapping(event_size: int, json_size: int) -> tuple[bytes, bytes]:
    """What goes before an event, and between it and its details."""
    value = _sized(protos.DebugAnnotation.LEGACY_JSON_VALUE_FIELD_NUMBER, b"", json_size)
    annotation = _sized(protos.TrackEvent.DEBUG_ANNOTATIONS_FIELD_NUMBER, _ANNOTATION + value, json_size)
    between = annotation if json_size else b""
    size = event_size + len(between) + json_size
    packet = _SEQUENCE + _sized(protos.TracePacket.TRACK_EVENT_FIELD_NUMBER, b"", size)
    return _sized(protos.Trace.PACKET_FIELD_NUMBER, packet, size + len(_TIME_KEY) + _TIME_SIZE), between


def _start_of_packet(event: bytes, json_size: int) -> bytes:
    """All that comes before an event's details. The trace processor unpacks those from JSON."""
    before, between = _wrapping(len(event), json_size)
    return before + event + between


@lru_cache(maxsize=1 << 12)
def _event(kind: "protos.TrackEvent.Type", track_id: int, name: str) -> bytes:
    return bytes(protos.TrackEvent(type=kind, track_uuid=track_id, name=name or None).SerializeToString())


@lru_cache(maxsize=64)
def _flow(flow: int, ends: bool) -> bytes:
    """Fields to join to an event."""
    event = protos.TrackEvent(terminating_flow_ids=[flow]) if ends else protos.TrackEvent(flow_ids=[flow])
    return bytes(event.SerializeToString())


@lru_cache(maxsize=1 << 15)
def _start(kind: "protos.TrackEvent.Type", track_id: int, name: str, json_size: int) -> bytes:
    return _start_of_packet(_event(kind, track_id, name), json_size)


@lru_cache(maxsize=1 << 12)
def _start_of_count(track_id: int, value: int) -> bytes:
    value = min(max(value, -(2**63)), 2**63 - 1)  # A damaged trace may say anything.
    event = protos.TrackEvent(type=_COUNTER, track_uuid=track_id, counter_value=value)
    return _start_of_packet(event.SerializeToString(), 0)


class _Canvas:
    def __init__(self, output: BinaryIO) -> None:
        self._output = output
        self._packets = bytearray()

    def _put(self, start: bytes, details: bytes, time: int) -> None:
        packets = self._packets
        packets += start
        packets += details
        packets += _FIRST_PIECES[time & _PIECE_MASK]
        packets += _PIECES[time >> 14 & _PIECE_MASK]
        packets += _last_piece(time >> 28)

    def declare(self, track: Track) -> None:
        descriptor = protos.TrackDescriptor(uuid=track.id)
        if track.kind == "process":
            descriptor.process.pid, descriptor.process.process_name = track.id, track.name
        else:
            descriptor.parent_uuid, descriptor.name = track.process, track.name
        if track.kind == "counter":
            descriptor.counter.SetInParent()
        packet = protos.TracePacket(trusted_packet_sequence_id=1, track_descriptor=descriptor)
        self._packets += protos.Trace(packet=[packet]).SerializeToString()

    def begin(self, track: Track, time: int, name: str, details: object = None) -> None:
        text = b"" if details is None else _json(details)
        self._put(_start(_BEGIN, track.id, name, len(text)), text, time)

    def end(self, track: Track, time: int, name: str = "") -> None:
        self._put(_start(_END, track.id, "", 0), b"", time)

    def instant(self, track: Track, time: int, name: str, details: object) -> None:
        text = _json(details)
        self._put(_start(_INSTANT, track.id, name, len(text)), text, time)

    def hop(self, track: Track, time: int, name: str, details: object, flow: int, arrow: Arrow) -> None:
        text = _json(details)
        event = _event(_INSTANT, track.id, name) + _flow(flow, arrow == "end")
        self._put(_start_of_packet(event, len(text)), text, time)

    def count(self, track: Track, time: int, value: int) -> None:
        self._put(_start_of_count(track.id, value), b"", time)

    def flush(self) -> None:
        self._output.write(self._packets)
        self._packets.clear()


def write(walk: Walk, output: BinaryIO) -> None:
    Painter(walk, _Canvas(output)).draw()
