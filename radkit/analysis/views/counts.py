"""Nodes in a few numbers."""

from collections.abc import Sequence

from msgspec import Struct

from radkit.trace.state import NodeState


class Pulse(Struct):
    peers: int
    active: int
    queued: int
    waiters: int


def pulse_of(node: NodeState) -> Pulse:
    peers = sum(session.state == "connected" for session in node.sessions.values())
    return Pulse(peers, len(node.active), len(node.queued), len(node.waiters))


class PoolLoad(Struct):
    busy: int
    size: int
    """0 if the source does not say."""
    waiting: int
    """Fetches in the task channel."""


def pool_load(nodes: Sequence[NodeState]) -> PoolLoad:
    busy = sum(bool(worker.role) for node in nodes for worker in node.workers.values())
    waiting = sum(fetch.holder == "channel" for node in nodes for fetch in node.active.values())
    return PoolLoad(busy, sum(node.pool_size for node in nodes), waiting)
