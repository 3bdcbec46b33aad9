"""Who is fetching what. These are the two inner layers of the onion; `Service` is the outer one."""

from radkit.protocol.fetcher.service import FetcherService, Subscriber
from radkit.protocol.fetcher.state import (
    AlreadyFetching,
    FetcherState,
    Outcome,
    QueueAtCapacity,
    Queued,
    Started,
)

__all__ = [
    "AlreadyFetching",
    "FetcherService",
    "FetcherState",
    "Outcome",
    "QueueAtCapacity",
    "Queued",
    "Started",
    "Subscriber",
]
