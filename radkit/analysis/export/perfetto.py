"""Perfetto's protobuf format, for ui.perfetto.dev and the trace processor.

The `perfetto` package encodes each track, and each combination of track and name, once. Only the time and the
details differ from packet to packet, and those are joined on by hand: building a whole message for each
packet made the export of a large trace several times slower.
"""

from functools import lru_cache
from typing import BinaryIO

import msgspec
from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as protos

from radkit.analysis.export.timeline import Arrow, Timeline, Track
from radkit.analysis.export.walk import Walk

_BEGIN, _END = protos.TrackEvent.TYPE_SLICE_BEGIN, protos.TrackEvent.TYPE_SLICE_END
_INSTANT, _COUNTER = protos.TrackEvent.TYPE_INSTANT, protos.TrackEvent.TYPE_COUNTER

_json = msgspec.json.Encoder().encode
_LOW_14_BITS = 0x3FFF


def _varint(number: int) -> bytes:
    """Seven bits to a byte, lowest first. The top bit says that more follow."""
    groups = bytearray()
    while number > 0x7F:
        groups.append(number & 0x7F | 0x80)
        number >>= 7
    groups.append(number)
    return bytes(groups)


_small_varint = lru_cache(maxsize=1 << 16)(_varint)
_LEADING_PAIRS = [bytes((bits & 0x7F | 0x80, bits >> 7 | 0x80)) for bits in range(_LOW_14_BITS + 1)]
"""The two bytes that stand for 14 bits of a varint that goes on."""


def _key(field_number: int, *, sized: bool = True) -> bytes:
    return _varint(field_number << 3 | (2 if sized else 0))


_PACKET = _key(protos.Trace.PACKET_FIELD_NUMBER)
_TRACK_EVENT = _key(protos.TracePacket.TRACK_EVENT_FIELD_NUMBER)
_SEQUENCE = protos.TracePacket(trusted_packet_sequence_id=1).SerializeToString()
_TIME = _SEQUENCE + _key(protos.TracePacket.TIMESTAMP_FIELD_NUMBER, sized=False)


@lru_cache(maxsize=1 << 14)
def _head(kind: "protos.TrackEvent.Type", track_id: int, name: str) -> bytes:
    head: bytes = protos.TrackEvent(type=kind, track_uuid=track_id, name=name or None).SerializeToString()
    return head


@lru_cache(maxsize=1 << 12)
def _annotation_head(size: int) -> bytes:
    """All that comes before `size` bytes of JSON, which the trace processor unpacks into arguments."""
    name = protos.DebugAnnotation(name="radkit").SerializeToString()
    head: bytes = name + _key(protos.DebugAnnotation.LEGACY_JSON_VALUE_FIELD_NUMBER) + _varint(size)
    return _key(protos.TrackEvent.DEBUG_ANNOTATIONS_FIELD_NUMBER) + _varint(len(head) + size) + head


@lru_cache(maxsize=1 << 12)
def _packet_head(event_size: int, time_size: int) -> bytes:
    head = _TRACK_EVENT + _varint(event_size)
    return _PACKET + _varint(len(head) + event_size + len(_TIME) + time_size) + head


def _annotation(details: object) -> bytes:
    text = _json(details)
    return _annotation_head(len(text)) + text


class _Canvas:
    def __init__(self, output: BinaryIO) -> None:
        self._output = output
        self._pieces: list[bytes] = []

    def _put(self, time: int, event: bytes) -> None:
        if time >> 28 > 0:
            low = _LEADING_PAIRS[time & _LOW_14_BITS] + _LEADING_PAIRS[time >> 14 & _LOW_14_BITS]
            stamp = low + _small_varint(time >> 28)
        else:
            stamp = _varint(max(time, 0))
        self._pieces += (_packet_head(len(event), len(stamp)), event, _TIME, stamp)

    def declare(self, track: Track) -> None:
        descriptor = protos.TrackDescriptor(uuid=track.id)
        if track.kind == "process":
            descriptor.process.pid, descriptor.process.process_name = track.id, track.name
        else:
            descriptor.parent_uuid, descriptor.name = track.process, track.name
        if track.kind == "counter":
            descriptor.counter.SetInParent()
        packet = protos.TracePacket(trusted_packet_sequence_id=1, track_descriptor=descriptor)
        self._pieces.append(protos.Trace(packet=[packet]).SerializeToString())

    def begin(self, track: Track, time: int, name: str, details: object = None) -> None:
        head = _head(_BEGIN, track.id, name)
        self._put(time, head if details is None else head + _annotation(details))

    def end(self, track: Track, time: int, name: str = "") -> None:
        self._put(time, _head(_END, track.id, ""))

    def instant(self, track: Track, time: int, name: str, details: object) -> None:
        self._put(time, _head(_INSTANT, track.id, name) + _annotation(details))

    def hop(self, track: Track, time: int, name: str, details: object, flow: int, arrow: Arrow) -> None:
        flows = protos.TrackEvent()
        (flows.terminating_flow_ids if arrow == "end" else flows.flow_ids).append(flow)
        self._put(time, _head(_INSTANT, track.id, name) + flows.SerializeToString() + _annotation(details))

    def count(self, track: Track, time: int, value: int) -> None:
        event = protos.TrackEvent(type=_COUNTER, track_uuid=track.id, counter_value=value)
        self._put(time, event.SerializeToString())

    def flush(self) -> None:
        self._output.write(b"".join(self._pieces))
        self._pieces.clear()


def write(walk: Walk, output: BinaryIO) -> None:
    Timeline(walk, _Canvas(output)).draw()
