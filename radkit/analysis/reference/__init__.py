"""The reference node, `radicle-node`, seen from outside and told in radkit's own events.

The reference has no trace. So an *observer* works out what the node did, and emits the events that a radkit
node would have emitted. Every view and check then works unchanged. Nothing here changes the node or its home.

    log/     its log              ─┐
    socket/  its control socket   ─┼─>  observed/  ─>  events
    home     names and policies   ─┘

Start with `saved.LogSource`, which needs only a log. `running` is the source for a running node: it makes
`contact`, and keeps a `watch` on all three kinds of evidence. `blind_spots` says what each cannot show.
"""

from pathlib import Path

from radkit.analysis.reference.running import ReferenceSource
from radkit.analysis.reference.saved import LogSource, ReplySource, looks_like_debug_reply, looks_like_log

__all__ = [
    "STUCK_RECORDING",
    "LogSource",
    "ReferenceSource",
    "ReplySource",
    "looks_like_debug_reply",
    "looks_like_log",
]

STUCK_RECORDING = Path(__file__).with_name("stuck")
"""The folder with `node.log`, `debug.json` and `sessions.json` of a real radicle-node that had jammed."""
