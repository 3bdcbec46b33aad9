"""Events of the fetcher, and of the active marker on its way round the node."""

from radkit.trace.events.base import Event


class MarkerSet(Event, tag="marker.set"):
    """A fetch started. No other fetch of the repository can until this one's marker is cleared.

    The reactor has the marker in hand, as after a move to `reactor`.
    """

    says = "fetch {fetch} of {rid} from {peer} started: marker set"
    level = "info"
    refs: int = 0
    """How many namespaces were asked for; 0 means everything."""
    timeout_ms: int = 0


class MarkerMoved(Event, tag="marker.moved"):
    """A place took the marker, or gave it up. Each place reports this itself.

    `reactor` means that the reactor thread has it in hand. That is no place to rest: a marker still there
    when the turn ends has leaked, unless the teardown of a connection to its peer is under way.
    """

    says = "marker of fetch {fetch} moved to: {to}"
    to: str
    """In order: `outbox`, `reactor`, `channel`, `worker`, `result`, `reactor`."""


class MarkerCleared(Event, tag="marker.cleared"):
    """The fetch is over and the repository is free."""

    says = "fetch {fetch} of {rid} ended by {by}: marker cleared"
    by: str
    """`fetched` or `cancel`."""


class FetchJoined(Event, tag="fetcher.joined"):
    """The very same fetch was already running, so the request shares it."""

    says = "already fetching {rid} from {peer} as fetch {fetch}"


class FetchQueued(Event, tag="fetcher.queued"):
    """A request has to wait."""

    says = "fetch {fetch} of {rid} from {peer} queued behind fetch {behind}: {reason}"
    reason: str
    """`repository-busy` or `peer-busy`."""
    behind: int
    """The id of an active fetch that is in the way."""
    merged: bool = False
    """Whether the request was merged into an entry that was already waiting."""


class FetchRefused(Event, tag="fetcher.refused"):
    """The peer's queue is full."""

    says = "fetch of {rid} from {peer} refused: {capacity} are already queued"
    level = "warn"
    capacity: int


class FetchDequeued(Event, tag="fetcher.dequeued"):
    """An entry left its queue."""

    says = "fetch {fetch} of {rid} left the queue for its {why}"
    why: str
    """`turn` (it now starts, or is skipped with a reason) or `cancel`."""


class FetchNotFound(Event, tag="fetcher.not-found"):
    """A result came for a fetch that had already ended. It changes nothing."""

    says = "late result of fetch {fetch} ignored"


class FetchesCancelled(Event, tag="fetcher.cancelled"):
    """`cancel` ran for a peer."""

    says = "cancelled {active} active and {queued} queued fetches from {peer}"
    active: int
    queued: int


class WaiterAdded(Event, tag="fetcher.waiter-added"):
    """A caller now waits for a fetch."""

    says = "caller {waiter} waits for fetch {fetch}"
    waiter: int


class WaiterAnswered(Event, tag="fetcher.waiter-answered"):
    """A caller was given its one answer."""

    says = "caller {waiter} answered: {outcome}"
    waiter: int
    outcome: str
    """`success`, or the kind of failure."""


class WaiterLeft(Event, tag="fetcher.waiter-left"):
    """A caller gave up. The fetch goes on without it."""

    says = "caller {waiter} stopped waiting for fetch {fetch}"
    waiter: int
