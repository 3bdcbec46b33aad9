"""Which kind of failure the reference's words stand for.

It has the same words for a pack that stalled and for one that was cut off, and never says "refused". What
had become of the stream and the connection by then tells those apart.
"""

_SHORTEST_TIMEOUT_NS = 10**9

_PLAIN = {
    "not seeded": "not-seeded",
    "timed out": "timeout",
    "validation": "validation",
    "verif": "validation",
    "diverged": "validation",
    "threshold": "validation",
    "sigrefs": "validation",
    "not connected": "not-connected",
    "disconnected": "reset",
    "pack index": "corrupt",
}
_BROKEN_STREAM = ("consume the pack", "connection reset", "broken pipe", "ls-refs error", "gix fetch error")


def failure_kind(
    reason: str, *, connected: bool | None = None, stream_open: bool | None = None, stage_ns: int = 0
) -> str:
    """`connected` and `stream_open` are `None` if the log does not show them."""
    reason = reason.lower()
    if kind := next((kind for words, kind in _PLAIN.items() if words in reason), None):
        return kind
    if "handshake" in reason and connected is not False:
        return "refused" if "connection reset" in reason else "unknown"
    if not any(words in reason for words in _BROKEN_STREAM) or stream_open is None:
        return "unknown"
    if not stream_open:
        return "reset"
    return "timeout" if stage_ns >= _SHORTEST_TIMEOUT_NS else "unknown"
