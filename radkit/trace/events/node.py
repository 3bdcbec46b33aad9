"""Events of the node as a whole."""

from radkit.trace.events.base import Event


class NodeStarted(Event, tag="node.started"):
    """A node began, with no connection, marker or queue. Whatever went before is over."""

    says = "{alias} started ({agent})"
    level = "info"
    alias: str
    agent: str
    workers: int = 0


class NodeStopped(Event, tag="node.stopped"):
    """A node ended in good order."""

    says = "stopped"
    level = "info"


class DiskWorked(Event, tag="node.disk"):
    """A request to the disk was carried out, away from the reactor."""

    says = "disk: {request} took {took_ms} ms"
    level = "trace"
    request: str
    took_ms: int


class Problem(Event, tag="node.problem"):
    """Something that the operator should know: a stray folder, an unreadable row, a private repository."""

    says = "{subject}: {detail}"
    level = "warn"
    subject: str
    detail: str
