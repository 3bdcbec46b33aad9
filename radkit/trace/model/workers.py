"""What each worker is doing, and how far its fetch has come."""

from radkit.trace.events import Event
from radkit.trace.events.worker import Progressed, StageBegan, TaskFinished, TaskStarted
from radkit.trace.model.rules import append, keep, rule
from radkit.trace.state import NodeState, Note, Worker


@rule
def task_started(node: NodeState, event: TaskStarted) -> None:
    _assign(node, event, event.role)
    if fetch := node.active.get(event.fetch):
        fetch.worker = event.thread


@rule
def stage_began(node: NodeState, event: StageBegan) -> None:
    worker = node.workers.get(event.thread)
    if worker and worker.role:
        worker.stage, worker.rid = event.stage, event.rid
    if fetch := node.active.get(event.fetch):
        fetch.stage, fetch.moved_at = event.stage, event.time
        fetch.objects = fetch.total = 0  # Each stage that has a pack has one of its own.
        append(fetch.stages, Note(event.stage, event.time, event.seq))
    elif (connection := node.connections.get(event.conn)) and event.stream in connection.streams:
        connection.streams[event.stream].rid = event.rid  # Only its worker learns what a peer asked for.


@rule
def progressed(node: NodeState, event: Progressed) -> None:
    worker = node.workers.get(event.thread)
    if worker and worker.role:
        worker.size, worker.objects, worker.total = event.size, event.objects, event.total
    if fetch := node.active.get(event.fetch):
        fetch.size = max(fetch.size, event.size)  # The wire may have counted more than the worker has read.
        fetch.objects, fetch.total = event.objects, event.total
        fetch.moved_at, fetch.doubt = event.time, ""


@rule
def task_finished(node: NodeState, event: TaskFinished) -> None:
    worker = _assign(node, event, role="")
    worker.peer, worker.rid, worker.fetch = "", "", 0
    worker.tasks += 1


def _assign(node: NodeState, event: Event, role: str) -> Worker:
    worker = Worker(event.thread, role, event.peer, event.rid, event.fetch, time=event.time, seq=event.seq)
    if before := node.workers.get(event.thread):
        worker.tasks = before.tasks
        node.workers[event.thread] = worker
        return worker
    return keep(node.workers, event.thread, worker)
