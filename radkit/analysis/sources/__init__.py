"""Where events come from. `source` has the interface, and `opening` picks a source for what a user names.

file    a trace file, also while it grows; `blocks` leaves its events on disk until they are wanted
node    a running radkit node, through its control socket
memory  events or nodes in this process
merged  several of these on one timeline

The sources for Radicle's own node are in `radkit.analysis.reference`.
"""

from radkit.analysis.sources.memory import BusSource, MemorySource
from radkit.analysis.sources.opening import HasBus, Target, open_source
from radkit.analysis.sources.source import POLL_SECONDS, About, NoNodeError, Source, SourceError

__all__ = [
    "POLL_SECONDS",
    "About",
    "BusSource",
    "HasBus",
    "MemorySource",
    "NoNodeError",
    "Source",
    "SourceError",
    "Target",
    "open_source",
]
