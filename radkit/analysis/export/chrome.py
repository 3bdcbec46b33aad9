"""Chrome's Trace Event JSON, which Perfetto, speedscope and `chrome://tracing` read.

Times are microseconds. Slices of one thread must nest, and markers overlap freely, so the markers and queues
are asynchronous slices, with their track's number as the id.
"""

from typing import BinaryIO

import msgspec

from radkit.analysis.export.timeline import Arrow, Timeline, Track
from radkit.analysis.export.walk import Walk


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

    def _put(self, phases: str, track: Track, time: int, name: str, details: object) -> None:
        """`phases` has the phase for a thread, and then the one for a lane."""
        record = _Record(phases[0], track.process, track.id, time / 1000, name, details)
        if track.kind == "lane":
            record.ph, record.cat, record.id2 = phases[1], "fetch", {"local": hex(track.id)}
            record.tid = track.process
        self._records.append(record)

    def declare(self, track: Track) -> None:
        if track.kind in ("process", "thread"):
            self._put("M", track, 0, f"{track.kind}_name", {"name": track.name})

    def begin(self, track: Track, time: int, name: str, details: object = None) -> None:
        self._put("Bb", track, time, name, details)

    def end(self, track: Track, time: int, name: str = "") -> None:
        self._put("Ee", track, time, name, None)

    def instant(self, track: Track, time: int, name: str, details: object) -> None:
        self._put("in", track, time, name, details)

    def hop(self, track: Track, time: int, name: str, details: object, flow: int, arrow: Arrow) -> None:
        self._put("X", track, time, name, details)  # An arrow needs a slice to hold on to, however short.
        record = self._records[-1]
        record.dur, record.bind_id = 0, hex(flow)
        record.flow_in, record.flow_out = arrow != "start", arrow != "end"

    def count(self, track: Track, time: int, value: int) -> None:
        self._records.append(_Record("C", track.process, track.process, time / 1000, track.name, {"": value}))

    def flush(self) -> None:
        if self._records:
            self._output.write(self._separator + msgspec.json.encode(self._records)[1:-1])
            self._records.clear()
            self._separator = b",\n"


def write(walk: Walk, output: BinaryIO) -> None:
    output.write(b'{"displayTimeUnit":"ms","traceEvents":[\n')
    Timeline(walk, _Canvas(output)).draw()
    output.write(b"\n]}\n")
