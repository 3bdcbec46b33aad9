"""What is asked of a worker, and what it answers. The work itself is in `radkit.git`."""

from typing import Literal, Self, TypedDict, get_args

from msgspec import Struct

from radkit.protocol.errors import RadkitError
from radkit.protocol.ids import NodeId, Oid, RefsAt, RepoId

FeatureLevel = Literal["none", "root", "parent"]
"""How much a list of signed refs protects against, weakest first."""

FEATURE_LEVELS: tuple[FeatureLevel, ...] = get_args(FeatureLevel)

FailureKind = Literal[
    "timeout",  # The peer went silent.
    "refused",  # The peer closed the stream without a word.
    "reset",  # The connection or the stream ended part-way.
    "validation",  # Signed refs, the identity or the threshold did not hold.
    "corrupt",  # A malformed reply or pack.
    "limit",  # A size limit was passed.
    "not-connected",
    "not-seeded",
    "private",
    "queue-full",
    "storage",  # The local disk or repository failed.
    "internal",  # A bug in radkit.
    "unknown",  # A node in another process gave only words.
]


class FetchError(RadkitError):
    """A fetch, ours or one that we serve, did not succeed."""

    def __init__(self, kind: FailureKind, reason: str) -> None:
        super().__init__(kind, reason)
        self.kind = kind
        self.reason = reason

    def __str__(self) -> str:
        return self.reason


class FetchOptions(Struct, frozen=True):
    timeout: float = 30.0
    """Seconds of silence on the stream after which the fetch fails. There is no overall deadline."""
    max_bytes: int = 500 << 20
    minimum_level: FeatureLevel = "none"


DEFAULT_OPTIONS = FetchOptions()


class FetchLabels(TypedDict):
    """The fields by which an event says which fetch it is about."""

    peer: str
    rid: str
    fetch: int


class FetchRequest(Struct, frozen=True):
    """One attempt to fetch `rid` from `remote`."""

    id: int
    rid: RepoId
    remote: NodeId
    refs: frozenset[RefsAt] | None = None
    """The signed refs that were announced, or `None` for everything in scope."""
    options: FetchOptions = DEFAULT_OPTIONS

    @property
    def labels(self) -> FetchLabels:
        return {"peer": str(self.remote), "rid": str(self.rid), "fetch": self.id}


class RepoInfo(Struct, frozen=True):
    """What the service needs to know of a stored repository."""

    rid: RepoId
    name: str
    public: bool
    delegates: tuple[NodeId, ...]
    sigrefs: dict[NodeId, Oid]
    """The tip of each namespace's signed refs."""
    signed_at: int = 0
    """When our own signed refs were committed, in milliseconds since 1970; 0 if we have none."""


class RefUpdate(Struct, frozen=True):
    """One ref before and after. `None` means that it did not exist; equal ids, that it was left alone."""

    name: str
    old: Oid | None
    new: Oid | None

    @classmethod
    def parse(cls, name: str, old: str, new: str) -> Self:
        return cls(name, Oid.parse(old) if old else None, Oid.parse(new) if new else None)

    def as_text(self) -> tuple[str, str, str]:
        """The arguments of `parse`, as events and replies have them. A missing id is empty."""
        return self.name, str(self.old or ""), str(self.new or "")

    @property
    def changed(self) -> bool:
        return self.old != self.new


class Fetched(Struct, frozen=True):
    """A fetch that succeeded."""

    repo: RepoInfo
    """The repository as it now stands."""
    clone: bool
    namespaces: tuple[NodeId, ...]
    """The namespaces that were accepted."""
    updates: tuple[RefUpdate, ...] = ()
    canonical: tuple[RefUpdate, ...] = ()
    """The top-level refs that the quorum moved."""


class Served(Struct, frozen=True):
    """A peer's fetch that we answered to its end."""

    rid: RepoId


FetchResult = Fetched | FetchError
