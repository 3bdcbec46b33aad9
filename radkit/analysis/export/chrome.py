"""Chrome's Trace Event JSON, which Perfetto, speedscope and `chrome://tracing` read.

Times are microseconds. Slices of one thread must nest, and markers overlap freely, so the markers and queues
are asynchronous slices, with their track's number as the id.
"""

from typing import BinaryIO

import msgspec

from radkit.analysis.export.tracks import Arrow, Painter, Track
from radkit.analysis.export.walk import Walk

_APART_NS = 10


class _Record(msgspec.Struct, omit_defaults=True, gc=False):
    ph: str
    """The phase: `B` and `E` begin and end a slice, `i` is an instant; `b`, `e` and `n` are the same off a
    thread; `X` is a whole slice, `C` a counter and `M` a name."""
    pid: int
    tid: int
    ts: float
    name: str = ""
    args: object = None
    cat: str = ""
    id2: dict[str, str] | None = None
    dur: int | None = None
    bind_id: str = ""
    flow_in: bool = False
    flow_out: bool = False


class _Canvas:
    def __init__(self, output: BinaryIO) -> None:
        self._output = output
        self._records: list[_Record] = []
        self._separator = b""
        self._edges: dict[Track, int] = {}

    def _edge(self, track: Track, time: int) -> int:
        """Readers reorder beginnings and ends that share a time, as a coarse or virtual clock makes them."""
        earliest = self._edges.get(track, 0)
        time = time if time > earliest else earliest
        self._edges[track] = time + _APART_NS
        return time

    def _put_on_lane(self, phase: str, lane: Track, time: int, name: str, details: object = None) -> None:
        place = {"local": hex(lane.id)}
        self._records.append(
            _Record(phase, lane.process, lane.process, time / 1000, name, details, "fetch", place)
        )

    def declare(self, track: Track) -> None:
        if track.kind in ("process", "thread"):
            self._records.append(
                _Record("M", track.process, track.id, 0, f"{track.kind}_name", {"name": track.name})
            )

    def begin(self, track: Track, time: int, name: str, details: object = None) -> None:
        time = self._edge(track, time)
        if track.kind == "lane":
            self._put_on_lane("b", track, time, name, details)
        else:
            self._records.append(_Record("B", track.process, track.id, time / 1000, name, details))

    def end(self, track: Track, time: int, name: str = "") -> None:
        time = self._edge(track, time)
        if track.kind == "lane":
            self._put_on_lane("e", track, time, name)
        else:
            self._records.append(_Record("E", track.process, track.id, time / 1000))

    def instant(self, track: Track, time: int, name: str, details: object) -> None:
        if track.kind == "lane":
            self._put_on_lane("n", track, time, name, details)
        else:
            self._records.append(_Record("i", track.process, track.id, time / 1000, name, details))

    def hop(self, track: Track, time: int, name: str, details: object, flow: int, arrow: Arrow) -> None:
        """An arrow needs a slice to hold on to, however short."""
        record = _Record("X", track.process, track.id, time / 1000, name, details, dur=0, bind_id=hex(flow))
        record.flow_in, record.flow_out = arrow != "start", arrow != "end"
        self._records.append(record)

    def count(self, track: Track, time: int, value: int) -> None:
        self._records.append(_Record("C", track.process, track.process, time / 1000, track.name, {"": value}))

    def flush(self) -> None:
        if self._records:
            self._output.write(self._separator + msgspec.json.encode(self._records)[1:-1])
            self._records.clear()
            self._separator = b",\n"


def write(walk: Walk, output: BinaryIO) -> None:
    output.write(b'{"displayTimeUnit":"ms","traceEvents":[\n')
    Painter(walk, _Canvas(output)).draw()
    output.write(b"\n]}\n")
