"""Events of the worker threads, which run Git conversations."""

from radkit.trace.events.base import Event


class TaskStarted(Event, tag="worker.started"):
    """A worker took a task from the channel."""

    says = "took a task to {role} ({peer})"
    role: str
    """`fetch` or `serve`."""


class StageBegan(Event, tag="worker.stage"):
    """The task moved on."""

    says = "stage: {stage}"
    stage: str
    """Fetching: `handshake`, `identity`, `sigrefs`, `data`, `validate`, `lock`, `apply`, `canonical`.
    Serving: `request`, `ls-refs`, `pack`. Afterwards: `repack`."""


class Progressed(Event, tag="worker.progress"):
    """A pack is on its way, in either direction."""

    says = "{objects} of {total} objects, {size} bytes"
    level = "trace"
    size: int
    objects: int = 0
    total: int = 0


class NamespaceJudged(Event, tag="worker.namespace"):
    """One namespace's signed refs were checked."""

    says = "namespace {namespace} {verdict} {reason}"
    namespace: str
    verdict: str
    """`accepted`, `dropped`, or `failed` if it also counts against the threshold."""
    reason: str = ""


class RefUpdated(Event, tag="worker.ref"):
    """A ref changed on disk. An id is empty where the ref did not exist."""

    says = "{ref}: {old} -> {new}"
    ref: str
    old: str = ""
    new: str = ""


class WorkerWarned(Event, tag="worker.warning"):
    """Something is amiss, but the task goes on: a branch without a quorum, say."""

    says = "{warning}"
    level = "warn"
    warning: str


class ServeRefused(Event, tag="worker.refused"):
    """We would not serve a repository. The peer sees only that the stream closed."""

    says = "refused to serve {rid} to {peer}: {reason}"
    level = "info"
    reason: str
    """`not-seeded`, `absent`, `private`, `unreadable` or `bad-request`."""


class TaskFinished(Event, tag="worker.finished"):
    """The worker is done, and its result is on the way to the reactor."""

    says = "{role} ended: {outcome} {reason}"
    role: str
    outcome: str
    """`success`, or the kind of failure."""
    reason: str = ""
