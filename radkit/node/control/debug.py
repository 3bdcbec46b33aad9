"""The reply to `debug`: markers, queues and counters."""

from msgspec.structs import replace

from radkit.control import replies
from radkit.node.control.shapes import refs_at
from radkit.node.wire import Wire
from radkit.protocol.worker import FetchRequest


def describe(wire: Wire, subscribers: int) -> replies.Debug:
    """Runs on the reactor thread, so all of it is from one moment."""
    service, state = wire.service, wire.service.fetcher.state
    queued = [request for queue in state.queues.values() for request in queue.values()]
    fetching = replies.Fetching(
        tuple(
            replies.ActiveFetch(str(one.rid), str(one.remote), _refs(one)) for one in state.active.values()
        ),
        tuple(replies.QueuedFetch(str(one.remote), str(one.rid), _refs(one)) for one in queued),
    )
    metrics = replies.Metrics(
        {str(nid): replace(sums) for nid, sums in wire.traffic.items()},  # Copies: the reactor counts on.
        worker_queue_size=len(wire.workers),
        open_channels=sum(len(connection.streams) for connection in wire.connections.values()),
    )
    return replies.Debug(
        len(service.outbox), fetching, _buckets(wire), replies.Subscribers(subscribers), metrics
    )


def _refs(request: FetchRequest) -> tuple[replies.RefsAt, ...]:
    return tuple(map(refs_at, sorted(request.refs or ())))


def _buckets(wire: Wire) -> tuple[replies.RateLimit, ...]:
    limits = []
    for host, bucket in wire.service.peers.limiter.buckets.items():
        refilled_at = (wire.clock.wall - (wire.clock.now - bucket.refilled_at)) // 1000
        shown = replies.Bucket(
            bucket.limit.fill_rate, float(bucket.limit.capacity), bucket.tokens, refilled_at
        )
        limits.append(replies.RateLimit(host, shown))
    return tuple(limits)
