"""What the parts of the service share: who we are, what we know, and the way out."""

from typing import Protocol

from radkit.protocol.config import Config
from radkit.protocol.ids import NodeId, RepoId
from radkit.protocol.policy import Policies
from radkit.protocol.service.address_book import AddressBook
from radkit.protocol.service.clock import Clock
from radkit.protocol.service.gossip_store import GossipStore
from radkit.protocol.service.ledger import Ledger
from radkit.protocol.service.outbox import Outbox
from radkit.protocol.service.records import Memory
from radkit.protocol.service.routing import Routing
from radkit.protocol.service.session import Session
from radkit.protocol.signing import Signer
from radkit.protocol.worker import RepoInfo
from radkit.trace.tracer import Tracer


class Randomness(Protocol):
    """The part of `random.Random` that the node uses."""

    def random(self) -> float: ...

    def randbytes(self, n: int) -> bytes: ...


class Context:
    def __init__(
        self,
        signer: Signer,
        config: Config,
        *,
        randomness: Randomness,
        tracer: Tracer | None = None,
        policies: Policies | None = None,
        memory: Memory | None = None,
    ) -> None:
        self.signer = signer
        self.nid = signer.nid
        self.config = config
        self.limits = config.node.limits
        self.randomness = randomness
        self.tracer = tracer or Tracer()

        self.outbox = Outbox(self.tracer)
        self.clock = Clock(self.outbox)
        self.ledger = Ledger(self.outbox, self.clock)

        memory = memory or Memory()
        self.policies = policies or Policies(config.node.seeding_policy)
        self.address_book = AddressBook(memory.nodes, memory.ips, self.ledger)
        self.routing = Routing(memory.routes, self.ledger)
        self.gossip_store = GossipStore(memory.announcements, self.ledger)
        self.synced = memory.synced
        """For each repository, which commit of our own signed refs each node is known to hold."""
        self.repos: dict[RepoId, RepoInfo] = {}
        """The public repositories in storage."""
        self.private: dict[RepoId, RepoInfo] = {}
        """The others. Radicle 1.x cannot keep them secret on the wire, so radkit never speaks of them."""
        self.sessions: dict[NodeId, Session] = {}

    def connected(self, nid: NodeId) -> Session | None:
        session = self.sessions.get(nid)
        return session if session and session.is_connected else None

    def all_connected(self) -> list[Session]:
        return [session for session in self.sessions.values() if session.is_connected]

    def is_missing(self, rid: RepoId) -> bool:
        return rid not in self.repos and rid not in self.private

    def shuffle_key(self, _: object) -> float:
        """Sort by this to put things in random order."""
        return self.randomness.random()
