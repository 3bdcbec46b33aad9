"""What the inspector, the notebooks and the commands show, as data, so that they only have to draw.

fetcher, links, threads  rows from a node's state, exported here
rows, panes              what makes a table of such rows, and each of those tables
standings, counts        each repository in one line; a node in a few numbers
markers, onion           markers over time; one fetch, hop by hop
turns                    a reactor turn, step by step
sequence, messages       events as a sequence diagram; a gossip message, field by field
moments, statistics      a trace at one point after another; a whole trace in figures

Ids are in full; `Names` shortens them. The rows' texts are harmless to print.
"""

from radkit.analysis.views.fetcher import (
    FetchRow,
    QueueRow,
    WaiterRow,
    active_fetches,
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
    "active_fetches",
    "fetches",
    "peers",
    "queue",
    "reactor",
    "streams",
    "waiters",
    "workers",
]
