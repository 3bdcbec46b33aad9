"""What a trace says about its nodes at one moment. `radkit.trace.model` builds it from events.

The file goes from the parts to the whole, so start with `NodeState`, near the end.

Three conventions hold throughout. An instant is called `time` or ends in `_at`, and counts nanoseconds since
the trace's origin. `seq` is the event that best explains a row, where asking "why?" starts; 0 if there is
none. And the service's beliefs (`Session`) are kept apart from the wire's facts (`Connection`), because the
interesting faults are those where the two differ.
"""

from msgspec import Struct, field

from radkit.trace.events import Event


class Row(Struct, omit_defaults=True):
    """A part of the model. Saving it leaves out whatever has its default value."""


class Note(Row):
    """Something that was said once and is worth remembering."""

    text: str
    time: int = 0
    seq: int = 0
    conn: int = 0


# Links to peers: the rules are in `model.links`.


class Session(Row):
    """What the service believes about a peer."""

    peer: str
    state: str = "initial"
    link: str = ""
    address: str = ""
    conn: int = 0
    persistent: bool = False
    reason: str = ""
    time: int = 0
    seq: int = 0
    retry_at: int | None = None
    latency_ms: int | None = None
    lost: Note | None = None
    """The end of connection `conn`, if the service still calls the peer connected."""
    ignored: Note | None = None
    """The last disconnect of this peer that the service declined to act on."""


class Stream(Row):
    id: int
    role: str = ""
    rid: str = ""
    fetch: int = 0
    received: int = 0
    sent: int = 0
    time: int = 0
    seq: int = 0


class Connection(Row):
    """A socket that the wire has."""

    id: int
    peer: str = ""
    link: str = ""
    address: str = ""
    state: str = "opening"
    """`opening`, `established` or `closing`."""
    reason: str = ""
    """Why it is closing."""
    time: int = 0
    seq: int = 0
    received: int = 0
    sent: int = 0
    heard_at: int | None = None
    """When the last byte came."""
    ended: bool = False
    """Whether the socket has reported its end of file, or an error."""
    paused: bool = False
    streams: dict[int, Stream] = {}


# Fetches and their markers: `model.fetches`, `model.markers` and `model.workers`.


class Move(Row):
    """A marker came to a holder."""

    holder: str
    """`reactor`, `outbox`, `channel`, `worker`, `result`, `teardown`, `nobody` or `unknown`."""
    time: int = 0
    turn: int = 0
    seq: int = 0


class Leak(Row):
    """How a marker came to have no holder."""

    cause: str
    """`leak-1`, `leak-2`, `channel-full`, or `other` if the marker's way was not seen."""
    certainty: str = "proved"
    time: int = 0
    turn: int = 0
    seq: int = 0
    evidence: str = ""
    """The words of whoever looked, if the leak was not worked out from the marker's moves."""
    ignored: Note | None = None
    """The disconnect that should have led to `cancel`."""


class Fetch(Row):
    """One attempt to fetch a repository. While it is active it *is* that repository's marker."""

    id: int
    rid: str = ""
    peer: str = ""
    trigger: str = ""
    seq: int = 0
    refs: int = 0
    timeout_ms: int = 0

    queued_at: int | None = None
    behind: int = 0
    """The id of the active fetch that was in its way."""
    queue_reason: str = ""

    started_at: int | None = None
    holder: str = ""
    moves: list[Move] = []
    leak: Leak | None = None
    unsure: bool = False
    """Events were lost during its life, so it may have moved on or ended unseen."""
    doubt: str = ""
    """Why an observer can neither call its marker leaked nor say that it is held."""

    conn: int = 0
    stream: int = 0
    worker: str = ""
    stage: str = ""
    stages: list[Note] = []
    size: int = 0
    objects: int = 0
    total: int = 0
    moved_at: int | None = None
    """Its last sign of life: a hand-over, a stage, progress or a frame."""

    ended_at: int | None = None
    ended_seq: int = 0
    ended_by: str = ""
    """`fetched`, `cancel`, `queue` (it never started), `restart` or `unknown`."""
    outcome: str = ""
    """`success`, `skipped` or the kind of failure."""
    reason: str = ""


class Waiter(Row):
    """A caller that is owed an answer."""

    id: int
    fetch: int = 0
    rid: str = ""
    peer: str = ""
    time: int = 0
    seq: int = 0
    outcome: str = ""
    """Once it is owed nothing: its answer, or `left`."""
    ended_at: int | None = None


class Worker(Row):
    """A worker thread. It is idle when it has no `role`."""

    thread: str
    role: str = ""
    peer: str = ""
    rid: str = ""
    fetch: int = 0
    stage: str = ""
    size: int = 0
    objects: int = 0
    total: int = 0
    time: int = 0
    seq: int = 0
    tasks: int = 0
    """How many it has been seen to finish."""


# Repositories: `model.repositories`.


class News(Row):
    """The last word from one peer on one repository, and what came of it."""

    peer: str
    fate: str = "heard"
    """`heard`, `wanted`, `skipped`, `stale`, `ignored`, `failed` or `fetched`."""
    reason: str = ""
    """The reason for a skip, or the kind of failure."""
    detail: str = ""
    trigger: str = ""
    time: int = 0
    seq: int = 0
    announced_at: int | None = None
    timestamp: int = 0
    """The announcement's own, in milliseconds since 1970."""
    repeats: int = 0
    """Announcements since then that were ignored as stale."""
    retry_at: int | None = None


class Repository(Row):
    rid: str
    title: str = ""
    stored: bool = False
    public: bool = True
    namespaces: int = 0
    policy: str = ""
    """`allow`, `block`, or empty where the node's default applies."""
    scope: str = ""
    news: dict[str, News] = {}
    """By peer, the latest last."""
    fetched_at: int | None = None
    warnings: list[Note] = []
    """What the latest fetch complained of, such as a namespace that it dropped."""


# The reactor: `model.reactor`.


class Second(Row):
    """The reactor's work in one second. Seconds without a turn are left out."""

    time: int
    turns: int = 0
    busy_ns: int = 0


class SlowTurn(Row):
    turn: int
    busy_ns: int
    time: int = 0
    seq: int = 0
    steps_ns: tuple[int, ...] = ()


class Spin(Row):
    """A run of turns, in quick succession, that moved no byte and took no command."""

    turns: int
    began_at: int
    time: int
    seq: int = 0


class Reactor(Row):
    turn: int = 0
    """The number of the latest turn."""
    turns: int = 0
    """How many were seen to end."""
    busy_ns: int = 0
    woken: str = ""
    seconds: list[Second] = []
    slow: list[SlowTurn] = []
    spin: Spin | None = None
    fruitless: int = 0
    """Turns since one last did something useful."""
    fruitless_at: int = 0
    rested: int = 0
    """The `seq` at which the last turn ended. What happened up to there has had its consequences."""


# The whole: `model.lifetime`.


class NodeState(Row):
    """All that is known of one node, as of its event `seq`."""

    id: str
    alias: str = ""
    agent: str = ""
    running: bool = True
    started_at: int | None = None
    watched_through: str = ""
    """For the reference node, the observer's evidence. Empty when the node speaks for itself."""
    seq: int = 0
    time: int = 0
    listening: list[str] = []
    reactor: Reactor = field(default_factory=Reactor)

    sessions: dict[str, Session] = {}
    connections: dict[int, Connection] = {}

    active: dict[int, Fetch] = {}
    """The markers, by fetch id."""
    in_hand: list[int] = []
    """Markers that the reactor has touched in this turn, to be judged when it ends."""
    queued: dict[int, Fetch] = {}
    ended: dict[int, Fetch] = {}
    """The latest few, oldest first."""
    healed: list[Fetch] = []
    """Fetches whose markers leaked, and were cleared later by luck."""
    waiters: dict[int, Waiter] = {}
    answered: list[Waiter] = []
    pool_size: int = 0
    workers: dict[str, Worker] = {}

    repositories: dict[str, Repository] = {}
    default_seeding: str = ""
    """`allow` or `block`; empty if not known."""
    default_scope: str = ""
    following: dict[str, str] = {}
    aliases: dict[str, str] = {}
    problems: list[Note] = []

    lost: int = 0
    """How many events are missing."""
    unsure: bool = False
    """Whether some went missing since the node's state was last known in full."""
    gap_turn: int = 0
    """The turn in which that last happened."""

    @property
    def turn(self) -> int:
        return self.reactor.turn

    @property
    def is_only_a_log(self) -> bool:
        """Whether a log of the reference is all the evidence. It has no byte counts, and few policies."""
        return self.watched_through in ("debug-log", "info-log")

    def unfinished(self) -> list[Fetch]:
        """The active fetches, and then the queued ones."""
        return [*self.active.values(), *self.queued.values()]

    def fetch(self, fetch_id: int) -> Fetch | None:
        return self.active.get(fetch_id) or self.queued.get(fetch_id) or self.ended.get(fetch_id)

    def marker(self, rid: str) -> Fetch | None:
        """The active fetch of a repository."""
        return next((fetch for fetch in self.active.values() if fetch.rid == rid), None)

    def connections_to(self, peer: str) -> list[Connection]:
        return [connection for connection in self.connections.values() if connection.peer == peer]


class Model(Row):
    """Every node of a trace, by id."""

    nodes: dict[str, NodeState] = {}

    @property
    def time(self) -> int:
        """The time of the latest event."""
        return max((node.time for node in self.nodes.values()), default=0)


class Checkpoint(Event, tag="trace.checkpoint"):
    """The model, saved, so that a reader can start here. It has the `seq` of the last event it covers."""

    says = "checkpoint of the state"
    level = "trace"
    model: Model
    observed: bool = False
    """True if a node looked at its own live state; false if this only sums up the events before it."""


class Unknown(Event, tag="trace.unknown"):
    """A line that could not be read as any known event: one of a later version, or a damaged one."""

    says = "{problem}: {text}"
    problem: str
    text: str
