"""OpenTelemetry's OTLP in JSON: one request, with a trace for each fetch that was made or served.

The format cannot leave a span open. So what was unfinished ends with the recording, in error status. As the
format demands, ids are hex, enumerations are integers and 64-bit numbers are strings.
"""

import hashlib
import time
from collections.abc import Iterator
from itertools import count
from typing import Any, BinaryIO

import msgspec

from radkit.analysis.export import labels
from radkit.analysis.export.labels import Details
from radkit.analysis.export.uploads import Upload, Uploads
from radkit.analysis.export.walk import Story, Walk
from radkit.analysis.spans import Span, marker_span, queue_span, stage_spans
from radkit.trace.state import Fetch
from radkit.version import __version__

_INTERNAL, _SERVER, _CLIENT = 1, 2, 3
_OK, _ERROR = 1, 2

Json = dict[str, Any]


def write(walk: Walk, output: BinaryIO) -> None:
    # A simulation's clock starts at zero, and no viewer would look for its spans in 1970.
    origin = walk.header.origin_ns or time.time_ns()
    output.write(b'{"resourceSpans":[')
    separator = b"\n"
    for stories, uploads in _portions(walk):
        by_node: dict[str, list[Json]] = {}
        for story in stories:
            by_node.setdefault(story.node, []).extend(_fetch_spans(walk, story, origin))
        for upload in uploads:
            if walk.wants_any(upload.events):
                by_node.setdefault(upload.started.node, []).extend(_upload_spans(walk, upload, origin))
        for node, node_spans in by_node.items():
            output.write(separator + msgspec.json.encode(_resource_spans(walk, node, node_spans)))
            separator = b",\n"
    output.write(b"\n]}\n")


def _portions(walk: Walk) -> Iterator[tuple[list[Story], list[Upload]]]:
    uploads = Uploads()
    for portion in walk:
        yield portion.stories, list(uploads.ended_by(portion.unfiltered))
    yield [], list(uploads.running.values())


def _resource_spans(walk: Walk, node: str, node_spans: list[Json]) -> Json:
    resource: Details = {"service.name": walk.names.alias(node) or "radkit", "service.instance.id": node}
    return {
        "resource": {"attributes": _attributes(resource)},
        "scopeSpans": [{"scope": {"name": "radkit", "version": __version__}, "spans": node_spans}],
    }


def _attributes(details: Details, prefix: str = "") -> list[Json]:
    return [
        {"key": prefix + key, "value": {"stringValue" if isinstance(value, str) else "intValue": str(value)}}
        for key, value in details.items()
    ]


def _status(fetch: Fetch) -> Json:
    if problem := labels.unfinished_reason(fetch) or labels.leak_reason(fetch):
        return {"code": _ERROR, "message": problem}
    if fetch.outcome == "success":
        return {"code": _OK}
    if fetch.outcome not in ("", "skipped") or fetch.ended_by in ("cancel", "restart"):
        details = labels.details(fetch)
        return {"code": _ERROR, "message": details.get("reason") or f"ended by {fetch.ended_by}"}
    return {}


def _fetch_spans(walk: Walk, story: Story, origin: int) -> list[Json]:
    fetch, start, end = story.fetch, walk.start, walk.end
    queue, marker = queue_span(fetch, start, end), marker_span(fetch, start, end)
    parts = [part for part in (queue, marker) if part]
    if not parts:
        return []
    for holder in marker.children if marker else ():
        if holder.name == "worker":
            holder.children = stage_spans(fetch, holder)
    trace = _Trace(f"{story.node} {origin} {fetch.id} {fetch.queued_at} {fetch.started_at}", origin)
    whole = Span(labels.title(fetch, walk.names), parts[0].start, parts[-1].end, children=parts)
    root, *rest = trace.flatten(whole)
    root |= {"kind": _CLIENT, "status": _status(fetch)}
    root["attributes"] = _attributes(labels.details(fetch), "radkit.")
    if fetch.leak:
        leaked_at = str(origin + max(fetch.leak.time, start))
        why = _attributes({"reason": labels.leak_reason(fetch)}, "radkit.")
        root["events"] = [{"timeUnixNano": leaked_at, "name": "marker leaked", "attributes": why}]
    return [root, *rest]


def _upload_spans(walk: Walk, upload: Upload, origin: int) -> list[Json]:
    whole = upload.span(walk.names, walk.start, walk.end)
    if whole is None:
        return []
    started, details = upload.started, upload.details()
    root, *rest = _Trace(f"{started.node} {origin} serve {started.seq} {started.time}", origin).flatten(whole)
    root |= {"kind": _SERVER, "attributes": _attributes(details, "radkit.")}
    if outcome := details.get("outcome"):
        failure = {"code": _ERROR, "message": details.get("reason", outcome)}
        root["status"] = {"code": _OK} if outcome == "success" else failure
    return [root, *rest]


class _Trace:
    """Its ids follow from `identity`, so a second export gives the same ones."""

    def __init__(self, identity: str, origin: int) -> None:
        self._origin = origin
        self._id = hashlib.blake2b(identity.encode(), digest_size=16).hexdigest()
        self._numbers = count(1)

    def flatten(self, span: Span, parent: str = "") -> Iterator[Json]:
        span_id = f"{self._id[:12]}{next(self._numbers):04x}"
        record: Json = {
            "traceId": self._id,
            "spanId": span_id,
            "name": labels.word(span.name),
            "kind": _INTERNAL,
            "startTimeUnixNano": str(self._origin + span.start),
            "endTimeUnixNano": str(self._origin + span.end),
        }
        if parent:
            record["parentSpanId"] = parent
        if not span.finished:
            record["status"] = {"code": _ERROR, "message": "unfinished when the recording ends"}
        yield record
        for child in span.children:
            yield from self.flatten(child, span_id)
