"""`Simulation`: what users and bad luck can do to a few nodes.

    sim = Simulation("leak-2")
    sim.node("seed")
    sim.node("laptop", connect=["seed"], seeds=["notes"])
    sim.publish("seed", "notes")
    sim.run("worker.progress")
    sim.reset("laptop", "seed")

Nodes and repositories go by their names. No action lets time pass: `run` and `step` do that.
"""

from radkit.lab.errors import LabError
from radkit.lab.simulator.disk import Copy, repo_id
from radkit.lab.simulator.node import Call
from radkit.lab.simulator.timeline import MILLISECOND
from radkit.lab.simulator.world import World
from radkit.node.tasks import CHANNEL_CAPACITY
from radkit.protocol.policy import Seeding
from radkit.protocol.service import commands
from radkit.trace.events.base import FaultInjected
from radkit.trace.tracer import Tracer

ACTIONS = {
    "publish": "{node} publishes a commit in {repo}",
    "fetch": "{node} is asked to fetch {repo} from {peer}",
    "dial": "{node} is asked to dial {peer}",
    "disconnect": "{node} is asked to disconnect {peer}",
    "seed": "{node} is asked to seed {repo}",
    "unseed": "{node} is asked to stop seeding {repo}",
    "reset": "the link between {node} and {peer} is reset",
    "close": "the link between {node} and {peer} is closed in good order",
    "delay": "the link between {node} and {peer} gets {ms} ms slower",
    "stall": "the link between {node} and {peer} stalls",
    "partition": "{node} and {peer} are cut off from each other",
    "mend": "the link between {node} and {peer} is mended",
    "cross_dials": "{node} and {peer} lose their link and dial each other at once",
    "restart": "{node} is killed and started again",
    "fill_channel": "the task channel of {node} is full",
    "empty_channel": "the task channel of {node} has room again",
    "hold_workers": "the workers of {node} stand still",
    "release_workers": "the workers of {node} go on",
    "jump_clock": "the wall clock of {node} is set {minutes} minutes off",
}
"""Each action in words. The fields are its parameters."""


class Simulation(World):
    """`variant` is the code that the nodes run, and `seed` decides the latencies and the nodes' own dice."""

    # What users do

    def publish(self, node: str, repo: str) -> Call:
        """Sign a new commit into the node's namespace and announce it. The first one makes the repository."""
        if not repo:
            raise LabError("a repository needs a name")
        publisher, rid = self[node], repo_id(repo)
        versions = publisher.disk.copies.setdefault(rid, Copy(repo)).versions
        versions[publisher.nid] = versions.get(publisher.nid, 0) + 1
        if not publisher.disk.policies.is_seeded(rid):
            self.seed(node, repo)
        return publisher.ask(commands.AnnounceRefs(rid, (publisher.nid,)))

    def fetch(self, node: str, peer: str, repo: str) -> Call:
        return self[node].ask(commands.Fetch(repo_id(repo), self[peer].nid))

    def dial(self, node: str, peer: str) -> Call:
        return self[node].ask(commands.Connect(self[peer].address))

    def disconnect(self, node: str, peer: str) -> Call:
        return self[node].ask(commands.Disconnect(self[peer].nid))

    def seed(self, node: str, repo: str) -> Call:
        return self[node].ask(commands.SetSeeding(repo_id(repo), Seeding("allow")))

    def unseed(self, node: str, repo: str) -> Call:
        return self[node].ask(commands.SetSeeding(repo_id(repo), None))

    # Faults of a link

    def reset(self, node: str, peer: str) -> None:
        """Both ends learn of it at once, and what was on its way is lost."""
        self.route(node, peer).reset()
        self._injected("reset", node, peer=peer)

    def close(self, node: str, peer: str) -> None:
        """Both ends read what was on its way, and then the end of the stream."""
        self.route(node, peer).close()
        self._injected("close", node, peer=peer)

    def delay(self, node: str, peer: str, ms: int) -> None:
        self.route(node, peer).extra_latency_ns = max(ms, 0) * MILLISECOND
        self._injected("delay", node, peer=peer, ms=ms)

    def stall(self, node: str, peer: str) -> None:
        """Nothing arrives until the link is mended, and neither end is told."""
        self.route(node, peer).is_stalled = True
        self._injected("stall", node, peer=peer)

    def partition(self, node: str, peer: str) -> None:
        """A stall during which dials fail as well."""
        self.route(node, peer).is_partitioned = True
        self._injected("partition", node, peer=peer)

    def mend(self, node: str, peer: str) -> None:
        """Undo `delay`, `stall` and `partition`."""
        self.route(node, peer).mend()
        self._injected("mend", node, peer=peer)

    def cross_dials(self, node: str, peer: str) -> None:
        self.route(node, peer).reset()
        self._injected("cross_dials", node, peer=peer)
        self.dial(node, peer)
        self.dial(peer, node)

    # Faults of a node

    def restart(self, node: str) -> None:
        """Without warning, so what the service had not yet saved is lost. Its peers see a reset."""
        victim = self[node]
        self._injected("restart", node)
        victim.kill()
        for other in self.nodes:
            if other != node:
                self.routes[node, other].reset()
        victim.boot()

    def fill_channel(self, node: str) -> None:
        self[node].workers.capacity = 0
        self._injected("fill_channel", node)

    def empty_channel(self, node: str) -> None:
        self[node].workers.capacity = CHANNEL_CAPACITY
        self._injected("empty_channel", node)

    def hold_workers(self, node: str) -> None:
        self[node].workers.is_held = True
        self._injected("hold_workers", node)

    def release_workers(self, node: str) -> None:
        self._injected("release_workers", node)
        self[node].workers.is_held = False
        self[node].workers.work()

    def jump_clock(self, node: str, minutes: int) -> None:
        """Set the wall clock ahead of the true time or, if `minutes` is negative, behind it."""
        self[node].clock_skew_ms = minutes * 60_000
        self._injected("jump_clock", node, minutes=minutes)

    def heal(self) -> None:
        """Undo every fault that lasts."""
        for (one, other), route in self.routes.items():
            if route.is_stalled or route.is_partitioned or route.extra_latency_ns:
                self.mend(one, other)
        for name, node in self.nodes.items():
            if node.workers.capacity != CHANNEL_CAPACITY:
                self.empty_channel(name)
            if node.workers.is_held:
                self.release_workers(name)
            if node.clock_skew_ms:
                self.jump_clock(name, 0)

    def _injected(self, action: str, node: str, peer: str = "", **amounts: int) -> None:
        words = ACTIONS[action].format(node=node, peer=peer, **amounts)
        event = FaultInjected(action.replace("_", "-"), words, peer=str(self[peer].nid) if peer else "")
        Tracer(self[node].bus, "lab").emit(event)
