"""The reference node, `radicle-node`, seen from outside and told in radkit's own events.

`log` reads its log, `polls` and `notices` its control socket, and `home` its files. All of them write into a
`ledger`, which emits the events. Nothing here changes the node or its home.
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
