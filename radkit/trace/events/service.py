"""Events of the service: what the node believes, and what it decides."""

from radkit.trace.events.base import Event


class CommandReceived(Event, tag="service.command"):
    """A caller asked for a change. Queries change nothing and are not recorded."""

    says = "command: {command}"
    command: str


class TaskRan(Event, tag="service.task"):
    """A periodic task was due."""

    says = "{task} task"
    level = "trace"
    task: str
    """`idle`, `gossip`, `sync`, `announce`, `prune`, `redial`, `retry`, `replay`, `connect`, `deadline`,
    `listen` or `save`."""


class SessionChanged(Event, tag="service.session"):
    """The service's belief about a peer changed. Compare it with the wire's events for the same `conn`."""

    says = "{link} session with {peer} is {state} ({reason})"
    level = "info"
    state: str
    """`initial`, `attempted`, `connected`, `disconnected` (to be redialled) or `removed`."""
    link: str
    address: str
    persistent: bool = False
    reason: str = ""
    retry_ms: int = 0


class ServiceDeclined(Event, tag="service.declined"):
    """The service chose not to act on something."""

    says = "{what} declined: {reason}"
    what: str
    """`dial`, `accept`, `message`, `disconnect`, `relay`, `replay`, `announce` or `inventory`."""
    reason: str


class NodeLearned(Event, tag="service.node"):
    """A fresh node announcement. `peer` is its announcer."""

    says = "{peer} calls itself {alias}"
    alias: str
    timestamp: int
    features: int = 0
    agent: str = ""
    addresses: tuple[str, ...] = ()


class InventoryLearned(Event, tag="service.inventory"):
    """A fresh inventory announcement. `peer` is its announcer."""

    says = "{peer} holds {size} repositories ({added} routes added, {removed} removed)"
    timestamp: int
    size: int
    added: int
    removed: int


class InventoryListed(Event, tag="service.inventory-listed"):
    """The ids behind a `service.inventory`. Too bulky for the ring: only subscribers that ask get it."""

    says = "the inventory of {peer} in full"
    level = "trace"
    timestamp: int
    inventory: tuple[str, ...]
    added: tuple[str, ...]
    removed: tuple[str, ...]


class RefsLearned(Event, tag="service.refs"):
    """A fresh refs announcement. `peer` is its announcer."""

    says = "{peer} announced {size} namespace(s) of {rid}"
    timestamp: int
    size: int


class RefsListed(Event, tag="service.refs-listed"):
    """The entries behind a `service.refs`. Too bulky for the ring: only subscribers that ask get it."""

    says = "the refs that {peer} announced for {rid} in full"
    level = "trace"
    timestamp: int
    refs: tuple[tuple[str, str], ...]
    """Pairs of namespace and signed-refs commit."""


class AnnouncementIgnored(Event, tag="service.ignored"):
    """An announcement was not taken in. `peer` is its announcer."""

    says = "{kind} announcement of {peer} ignored: {reason}"
    kind: str
    """`node`, `inventory` or `refs`."""
    reason: str
    """`stale`, `own`, `unknown-announcer`, `empty` or `store-full`."""
    timestamp: int = 0


class Announced(Event, tag="service.announced"):
    """We signed an announcement and sent it."""

    says = "announced {kind} to {peers} peer(s)"
    kind: str
    timestamp: int
    peers: int
    size: int = 0
    left_out: int = 0
    """Entries that did not fit into the message."""
    refs: tuple[tuple[str, str], ...] = ()
    """Our own namespace and its signed-refs commit, if this is a refs announcement that lists it."""


class Relayed(Event, tag="service.relayed"):
    """We passed on an announcement. `peer` is its announcer."""

    says = "relayed the {kind} announcement of {peer} to {peers} peer(s)"
    kind: str
    peers: int


class Subscribed(Event, tag="service.subscribed"):
    """A peer said what it wants to hear."""

    says = "{peer} subscribed; {replayed} stored announcement(s) replayed"
    replayed: int


class Ponged(Event, tag="service.pong"):
    """A peer answered our ping."""

    says = "{peer} answered in {latency_ms} ms"
    latency_ms: int


class RouteAdded(Event, tag="service.route"):
    """A refs announcement or a fetch showed that a node seeds a repository."""

    says = "{peer} seeds {rid}"


class RefsSynced(Event, tag="service.synced"):
    """A peer now holds our own signed refs at this commit."""

    says = "{peer} has our refs of {rid} at {at}"
    level = "info"
    at: str


class SeedingChanged(Event, tag="service.seeding"):
    """The seeding policy of a repository, or the default one if there is no `rid`."""

    says = "seeding policy {rid}: {policy} (scope {scope})"
    level = "info"
    policy: str
    """`allow`, `block`, or `none` once the entry is gone and the default applies."""
    scope: str


class FollowingChanged(Event, tag="service.following"):
    """The policy for a node."""

    says = "policy for {peer}: {policy}"
    level = "info"
    policy: str
    """`allow`, `block` or `none`."""


class RepositoryKnown(Event, tag="service.repository"):
    """A repository is in storage."""

    says = "{rid} is in storage, with {namespaces} namespace(s)"
    title: str
    """The project's name."""
    public: bool
    namespaces: int


class FetchWanted(Event, tag="service.fetch-wanted"):
    """The service decided to ask the fetcher."""

    says = "want {rid} from {peer} (trigger: {trigger})"
    trigger: str
    """`command`, `refs`, `inventory`, `connect`, `sync`, `retry` or `queue`."""


class FetchSkipped(Event, tag="service.fetch-skipped"):
    """Something could have started a fetch, and did not."""

    says = "not fetching {rid} from {peer}: {reason}"
    trigger: str
    reason: str
    """`not-seeded`, `blocked`, `out-of-scope`, `not-connected`, `up-to-date`, `private` or `no-seed`."""


class FetchSucceeded(Event, tag="service.fetched"):
    """A worker's success reached the service."""

    says = "fetched {rid} from {peer}: {changed} ref(s) changed"
    level = "info"
    clone: bool
    changed: int | None
    """`None` in a log of the reference that does not list the refs."""


class FetchListed(Event, tag="service.fetched-listed"):
    """The refs behind a `service.fetched`. Too bulky for the ring: only subscribers that ask get it."""

    says = "the refs fetched of {rid} in full"
    level = "trace"
    updates: tuple[tuple[str, str, str], ...]
    """Name, old id and new id; an id is empty where the ref did not exist."""
    canonical: tuple[tuple[str, str, str], ...]


class FetchFailed(Event, tag="service.fetch-failed"):
    """A fetch failed or was cancelled, whether it had started or not."""

    says = "fetch of {rid} from {peer} failed ({kind}): {reason}"
    level = "warn"
    kind: str
    """`timeout`, `refused`, `reset`, `validation`, `corrupt`, `limit`, `not-connected`, `not-seeded`,
    `private`, `queue-full`, `storage` or `internal`."""
    reason: str


class RetryScheduled(Event, tag="service.retry"):
    """A fetch that gossip asked for will be tried again."""

    says = "will try {rid} from {peer} again in {delay_ms} ms"
    delay_ms: int
    attempt: int
