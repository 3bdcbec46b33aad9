"""Bugs that Radicle's own node has had, each as a subclass that changes one rule.

None of them switches `cancel` off, and none tells the trace what it has done. The first two are even
harmless alone: a disconnect cancels the peer's fetches, and that clears the marker which they drop.
"""

from radkit.node.tasks import TaskResult
from radkit.node.wire import Wire
from radkit.protocol.ids import NodeId
from radkit.protocol.service.service import Service
from radkit.protocol.service.session import Session
from radkit.protocol.service.wants import Skip
from radkit.protocol.wire.frames import Link
from radkit.protocol.worker import FetchRequest, FetchResult

Flaw = type[Wire] | type[Service]


class DropFetch(Wire):
    """Drops an Io.Fetch whose peer has no connection: the early exit of Leak 1."""

    def fetch_without_connection(self, request: FetchRequest) -> None:
        return


class DropResult(Wire):
    """Drops a worker's result whose connection has gone: the early exit of Leak 2."""

    def result_without_connection(self, done: TaskResult) -> None:
        return


class StaleDirection(Service):
    """Keeps a session inbound when it redials, and ignores disconnects in the other direction."""

    def bind(self, session: Session, conn: int, link: Link) -> None:
        super().bind(session, conn, "inbound" if session.link == "inbound" else link)

    def is_current(self, session: Session, conn: int, link: Link) -> bool:
        return session.link == link

    def replaced(self, nid: NodeId) -> None:
        return  # Without connection ids, nothing tells a session that it is on a new one.


class DropTask(Wire):
    """Drops an Io.Fetch for which the task channel has no room."""

    def fetch_without_worker(self, request: FetchRequest) -> None:
        return


class ForgetWaiters(Service):
    """Discards a queued fetch that is no longer wanted, without answering its callers."""

    def discard(self, request: FetchRequest, why: Skip) -> None:
        self.reporter.skipped(request.rid, request.remote, "queue", why, request.id)


class MatchByPeer(Service):
    """Takes any result for the same repository and peer to be that of the active fetch."""

    def fetched(self, request: FetchRequest, result: FetchResult) -> None:
        active = self.fetcher.state.active.get(request.rid)
        super().fetched(active if active and active.remote == request.remote else request, result)
