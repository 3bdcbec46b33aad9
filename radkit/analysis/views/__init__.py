"""Rows for the panes of a view, worked out from a node's state, so that views only have to draw.

Ids are in full; `Names` shortens them. Texts are harmless to print. `msgspec.to_builtins` gives JSON.
"""

from radkit.analysis.views.fetcher import (
    FetchRow,
    QueueRow,
    WaiterRow,
    fetch_row,
    fetches,
    queue,
    waiters,
)
from radkit.analysis.views.links import PeerRow, StreamRow, peers, streams
from radkit.analysis.views.threads import HISTORY_SECONDS, ReactorHealth, WorkerRow, reactor, workers

__all__ = [
    "HISTORY_SECONDS",
    "FetchRow",
    "PeerRow",
    "QueueRow",
    "ReactorHealth",
    "StreamRow",
    "WaiterRow",
    "WorkerRow",
    "fetch_row",
    "fetches",
    "peers",
    "queue",
    "reactor",
    "streams",
    "waiters",
    "workers",
]
