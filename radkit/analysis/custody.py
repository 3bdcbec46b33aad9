"""A marker beside everything that could be holding it. In a leak, the marker is all that is left."""

from msgspec import Struct

from radkit.trace.state import Fetch, NodeState


class Custody(Struct):
    """Each part in a word or two, or `none`."""

    marker: str
    """Its holder, or `cleared`."""
    stream: str
    worker: str
    connection: str
    """The one that the fetch was sent on, whatever the peer has now."""
    session: str


def custody(node: NodeState, fetch: Fetch) -> Custody:
    connection, session = node.connections.get(fetch.conn), node.sessions.get(fetch.peer)
    streams = connection.streams.values() if connection else ()
    stream = next((stream for stream in streams if stream.fetch == fetch.id), None)
    worker = next((w for w in node.workers.values() if w.role and w.fetch == fetch.id), None)
    # An observer sees that some worker has the fetch, but not always which, nor on what stream.
    unseen = "unseen" if node.watched_through and fetch.ended_at is None and not fetch.leak else "none"
    gone = f"{fetch.conn} closed" if fetch.conn else unseen
    # A worker reports that it has the marker just before it reports the start of its task.
    no_worker = (
        "starting" if fetch.holder == "worker" and not (fetch.worker or node.watched_through) else unseen
    )
    return Custody(
        marker=fetch.holder if fetch.ended_at is None else "cleared",
        stream=f"{stream.id} open" if stream else unseen,
        worker=worker.thread if worker else no_worker,
        connection=f"{connection.id} {connection.state}" if connection else gone,
        session=f"{session.state} {session.link}" if session else "none",
    )
