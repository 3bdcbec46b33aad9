"""The nodes, the routes between them and the passing of time. `Simulation` adds what can be done to them."""

import errno
from collections.abc import Callable, Iterable
from functools import lru_cache
from random import Random

from msgspec import Struct

from radkit.analysis.checks import Finding, findings
from radkit.analysis.trace import Trace
from radkit.lab.errors import LabError, look_up
from radkit.lab.simulator.crypto import signer_named
from radkit.lab.simulator.disk import repo_id
from radkit.lab.simulator.network import Route, SimulatedTransport
from radkit.lab.simulator.node import SimulatedNode
from radkit.lab.simulator.timeline import MICROSECOND, SECOND, Timeline
from radkit.lab.variants import FIXED, VariantLike, as_variant
from radkit.protocol.address import DEFAULT_PORT, Address, PeerAddress
from radkit.protocol.config import Config, NodeConfig, Peers
from radkit.protocol.names import check_alias
from radkit.protocol.policy import Policies, Seeding
from radkit.trace.events import EVENT_TYPES, Event
from radkit.trace.file import Header
from radkit.trace.model import fold
from radkit.trace.state import Model

MAX_NODES = 250
MAX_EVENTS = 2_000_000
PATIENCE_S = 3600.0
LATENCY_US = (2_000, 10_000)
"""Each route's one-way latency is drawn from this range."""

Until = float | str | Callable[[], object]
"""A number of seconds, the name of an event, or a condition."""


class Turn(Struct, frozen=True):
    """One turn of one node's reactor."""

    node: str
    number: int
    events: list[Event]
    """All that has happened since the turn before, with what the workers did as a result."""


class World:
    def __init__(self, variant: VariantLike = FIXED, seed: int = 0) -> None:
        self.variant = as_variant(variant)
        self.random_seed = seed
        self.timeline = Timeline()
        self.nodes: dict[str, SimulatedNode] = {}
        self.routes: dict[tuple[str, str], Route] = {}
        self.turning: SimulatedNode | None = None
        """The node that is taking its turn, or has just taken it."""
        self._randomness = Random(seed)
        self._model = Model()
        self._folded = 0
        self._stepped = 0

    def node(
        self,
        name: str,
        *,
        connect: Iterable[str] = (),
        seeds: Iterable[str] = (),
        workers: int = 8,
        variant: VariantLike | None = None,
    ) -> SimulatedNode:
        """Start a node that keeps connections to the nodes in `connect` and seeds the repositories named.

        A node in `connect` may be one that is added later.
        """
        if name in self.nodes:
            raise LabError(f"there is already a node named {name!r}")
        if len(self.nodes) >= MAX_NODES:
            raise LabError(f"a simulation has {MAX_NODES} nodes at most")
        config = _config(name, tuple(_names(connect)), workers)
        policies = Policies(seeding={repo_id(repo): Seeding("allow") for repo in _names(seeds)})
        code = self.variant if variant is None else as_variant(variant)
        node = SimulatedNode(self, name, _address(name), config, policies, code)
        for other in self.nodes:
            route = Route(self.timeline, self._randomness.randint(*LATENCY_US) * MICROSECOND)
            self.routes[name, other] = self.routes[other, name] = route
        self.nodes[name] = node
        node.boot()
        return node

    def __getitem__(self, name: str) -> SimulatedNode:
        return look_up(self.nodes, name, "node")

    def route(self, one: str, other: str) -> Route:
        if self[one] is self[other]:
            raise LabError(f"there is no link from {one} to itself")
        return self.routes[one, other]

    def connect(self, dialler: SimulatedNode, address: Address) -> SimulatedTransport | OSError:
        for node in self.nodes.values():
            if node.address.address == address and node is not dialler:
                route = self.routes[dialler.name, node.name]
                return route.connect(dialler.address.address.host, dialler.wake, node.listener)
        return OSError(errno.ECONNREFUSED, "Connection refused")

    # Time

    @property
    def now(self) -> float:
        """Seconds since the start."""
        return self.timeline.now / SECOND

    def run(self, until: Until, patience: float = PATIENCE_S) -> None:
        """Let time pass. An event or a condition has to come within `patience` seconds."""
        for _ in self.turns(until, patience):
            pass
        self._stepped = len(self.events)

    def play(self, waits: Iterable[Until]) -> None:
        """Run a scenario's generator, with no verdict and no healing at the end."""
        for until in waits:
            self.run(until)

    def step(self) -> Turn:
        """Let one node take one turn."""
        for node in self.turns(lambda: False):
            return self.report(node)
        raise LabError("no node has anything more to do")

    def turns(self, until: Until, patience: float = PATIENCE_S) -> Iterable[SimulatedNode]:
        """As `run`, pausing after each turn to give the node that took it."""
        timeline = self.timeline
        if isinstance(until, int | float):
            seconds, has_come = until, None
        else:
            seconds, has_come = patience, self._condition(until)
        if not 0 <= seconds < float("inf"):
            raise LabError(f"cannot let {seconds} seconds pass")
        limit_ns = timeline.now + round(seconds * SECOND)
        while not (has_come and has_come()):
            self.turning = None
            while self.turning is None:
                if not timeline.advance(limit_ns):
                    if has_come is None:
                        return
                    awaited = until if isinstance(until, str) else "the condition"
                    raise LabError(f"waited {patience:g} simulated seconds for {awaited}, in vain")
            if len(timeline.events) > MAX_EVENTS:
                raise LabError(f"the simulation has passed {MAX_EVENTS:,} events: a node may be spinning")
            yield self.turning

    def report(self, node: SimulatedNode) -> Turn:
        """The turn that `turns` has just paused after."""
        events, self._stepped = self.events[self._stepped :], len(self.events)
        return Turn(node.name, node.bus.turn, events)

    def _condition(self, until: str | Callable[[], object]) -> Callable[[], object]:
        if callable(until):
            return until
        if not isinstance(until, str):
            raise LabError(f"cannot wait for {until!r}: only for seconds, an event's name or a function")
        if until not in EVENT_TYPES:
            raise LabError(f"there is no event named {until[:80]!r}")
        events, seen = self.events, len(self.events)

        def has_happened() -> bool:
            nonlocal seen
            fresh, seen = events[seen:], len(events)
            return any(event.name == until for event in fresh)

        return has_happened

    # Looking

    @property
    def events(self) -> list[Event]:
        return self.timeline.events

    @property
    def header(self) -> Header:
        return Header(source="simulation", seed=self.random_seed, settings={"variant": self.variant.name})

    @property
    def model(self) -> Model:
        """The state that the events so far add up to. It moves on with the simulation."""
        fresh, self._folded = self.events[self._folded :], len(self.events)
        return fold(fresh, self._model)

    def findings(self, healed: bool = False) -> list[Finding]:
        """What `radkit doctor` would say of the trace so far."""
        return findings(self.model, self.timeline.now, healed)

    def trace(self) -> Trace:
        return Trace(list(self.events), self.header)


def _names(names: Iterable[str]) -> Iterable[str]:
    return [names] if isinstance(names, str) else names


@lru_cache(maxsize=1024)
def _address(name: str) -> Address:
    """It follows from the name, as the key does, so a node can list one that is not there yet."""
    return Address("10.{}.{}.{}".format(*signer_named(name).nid[:3]), DEFAULT_PORT)


@lru_cache(maxsize=1024)
def _config(name: str, connect: tuple[str, ...], workers: int) -> Config:
    peers = tuple(PeerAddress(signer_named(other).nid, _address(other)) for other in connect)
    static = Peers("static")
    return Config(
        NodeConfig(
            check_alias(name), peers=static, connect=peers, network="test", relay="always", workers=workers
        )
    )
