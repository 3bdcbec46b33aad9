"""One simulated node: the parts that `Engine` puts together, with simulated ones at the edges."""

from functools import partial
from random import Random
from typing import TYPE_CHECKING

from radkit.lab.simulator import git
from radkit.lab.simulator.crypto import SimulatedService, SimulatedWire, signer_named
from radkit.lab.simulator.disk import SimulatedDisk
from radkit.lab.simulator.network import SimulatedListener, SimulatedPoller
from radkit.lab.simulator.timeline import MILLISECOND, SimulatedBus
from radkit.lab.simulator.workers import Conversation, SimulatedWorkers
from radkit.lab.variants import Variant, combine
from radkit.node.dialler import Done
from radkit.node.disk import DiskAnswer
from radkit.node.handle import Request
from radkit.node.reactor.controller import Controller
from radkit.node.reactor.runtime import Runtime
from radkit.node.tasks import Task
from radkit.node.wire import Wire
from radkit.protocol.address import Address, PeerAddress
from radkit.protocol.config import Config
from radkit.protocol.policy import Policies
from radkit.protocol.service import io
from radkit.protocol.service.commands import Command
from radkit.protocol.service.context import Context
from radkit.protocol.service.service import Service
from radkit.trace.events.node import NodeStarted
from radkit.trace.tracer import Tracer

if TYPE_CHECKING:
    from radkit.lab.simulator.world import World

EPOCH_MS = 1_767_225_600_000
"""What the wall clocks show at the start: the beginning of 2026."""


class Call:
    """A caller's command. It should get one answer: no more, and no fewer."""

    def __init__(self, command: Command) -> None:
        self.command = command
        self.answers: list[object] = []

    def __repr__(self) -> str:
        return f"<Call {type(self.command).__name__}: {self.answers or 'unanswered'}>"


class SimulatedNode:
    """The disk, the clock and the address outlast a restart. All that `boot` makes does not."""

    def __init__(
        self, world: "World", name: str, host: Address, config: Config, policies: Policies, variant: Variant
    ) -> None:
        self.name = name
        self.signer = signer_named(name)
        self.nid = self.signer.nid
        self.address = PeerAddress(self.nid, host)
        self.config = config
        self.variant = variant
        self.disk = SimulatedDisk(policies)
        self.listener = SimulatedListener(self.wake)
        self.bus = SimulatedBus(world.timeline, str(self.nid))
        self.clock_skew_ms = 0
        self.calls: list[Call] = []
        self.is_due = False
        """Whether its next turn is on the agenda."""
        self._world = world
        self._timeline = world.timeline
        self._randomness = Random(f"{world.random_seed} {name}")
        self._alarm_at: int | None = None

    def boot(self) -> None:
        node, tracer = self.config.node, Tracer(self.bus, "reactor")
        tracer.step(NodeStarted(node.alias, node.user_agent, node.workers))
        context = Context(
            self.signer,
            self.config,
            randomness=self._randomness,
            tracer=tracer,
            policies=self.disk.policies,
            memory=self.disk.load(),
        )
        stored = [copy.describe() for copy in self.disk.copies.values()]
        self.service = combine(Service, *self.variant.flaws, SimulatedService)(context, stored)

        self.controller = controller = Controller(self.wake)
        self.workers = SimulatedWorkers(self._timeline, tracer, controller.send, self._converse, node.workers)
        self.wire = combine(Wire, *self.variant.flaws, SimulatedWire)(
            self.service,
            workers=self.workers,
            dialler=self,
            disk=self,
            post=controller.send,
            wall_clock=self._wall_clock,
        )
        poller = SimulatedPoller(self.wake)
        self.runtime = Runtime(self.wire, poller, controller, tracer, self._timeline.clock)
        self.wire.listen(self.listener, self.address.address)
        self.wire.tick(self._timeline.now // MILLISECOND)
        self.service.start()
        self.wake()

    def kill(self) -> None:
        """As `kill -9` does: nothing more is saved, and the callers are gone."""
        self.workers.is_held = True
        self.listener.close()
        self.calls.clear()

    def ask(self, command: Command) -> Call:
        call = Call(command)
        self.calls.append(call)
        self.controller.send(Request(command, call.answers.append))
        return call

    # Taking turns

    def wake(self) -> None:
        if not self.is_due:
            self.is_due = True
            self._timeline.at(self._timeline.now, self._turn)

    def _turn(self) -> None:
        self.is_due = False
        self._world.turning = self
        self.runtime.turn(wait=False)
        self.workers.work()
        deadline = self.runtime.timers.next_deadline_ns
        if deadline is not None and (self._alarm_at is None or deadline < self._alarm_at):
            self._alarm_at = deadline
            self._timeline.at(deadline, partial(self._alarm, deadline))

    def _alarm(self, set_for: int) -> None:
        if self._alarm_at == set_for:
            self._alarm_at = None
            self.wake()

    # The edges

    def dial(self, address: Address, done: Done) -> None:
        done(self._world.connect(self, address))

    def submit(self, asked: io.Disk, cause: int) -> None:
        answer = self.disk.carry_out(asked.request)
        self.controller.send(DiskAnswer(asked, answer, self.disk.policies), cause)

    def _converse(self, task: Task) -> Conversation:
        if task.request:
            return git.fetch(self.disk, self.nid, task.stream, task.request)
        return git.serve(self.disk, task.stream)

    def _wall_clock(self) -> int:
        return EPOCH_MS + self._timeline.now // MILLISECOND + self.clock_skew_ms
