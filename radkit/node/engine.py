"""The engine: the reactor, the service and their helper threads, put together and set running.

`Node` adds what a node can do without: the control socket, and all that watches the trace.
"""

import os
import resource
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing, suppress
from random import SystemRandom

from radkit.git.storage import Storage
from radkit.node.dialler import Dialled, TcpDialler
from radkit.node.disk import DiskThreads
from radkit.node.groundwork import Groundwork
from radkit.node.handle import Handle
from radkit.node.home import Home
from radkit.node.reactor import Controller, Reactor, TcpListener, Transport
from radkit.node.scout import Scout
from radkit.node.stores import PolicyStore
from radkit.node.wire import Wire
from radkit.node.worker import GitWork, WorkerPool
from radkit.protocol.address import Address
from radkit.protocol.config import Config
from radkit.protocol.errors import RadkitError
from radkit.protocol.service.context import Context
from radkit.protocol.service.service import Service
from radkit.protocol.signing import Signer
from radkit.trace.bus import Bus
from radkit.trace.events.node import NodeStarted, NodeStopped, Problem


class ListenError(RadkitError):
    """An address cannot be listened on."""


class Engine:
    policies: PolicyStore
    controller: Controller
    wire: Wire
    """For the reactor thread alone. Use `handle.query` to look at it."""

    def __init__(
        self,
        home: Home,
        config: Config,
        signer: Signer,
        bus: Bus,
        *,
        wire: type[Wire] = Wire,
        service: type[Service] = Service,
    ) -> None:
        self.home, self.config, self.signer, self.bus = home, config, signer, bus
        self.storage = Storage(home.storage_path, signer, config.node.alias)
        self.handle = Handle()
        self.listen_addresses: list[Address] = []
        self.on_exit: Callable[[], None] = lambda: None
        """Called on the reactor thread when the loop has ended, whether by `stop` or by a bug."""
        self._wire_type, self._service_type = wire, service
        self._tracer = bus.tracer("reactor")
        self._parts = ExitStack()

    def start(self) -> None:
        """Either everything starts, or nothing is left behind. The parts stop in the reverse order."""
        node, tracer = self.config.node, self._tracer
        with ExitStack() as parts:
            _allow_open_files(node.limits.max_open_files)
            listeners = [parts.enter_context(_listen(address, node.listen)) for address in node.listen]
            self.listen_addresses = [Address(listener.host, listener.port) for listener in listeners]
            tracer.step(NodeStarted(node.alias, node.user_agent, node.workers))
            parts.callback(tracer.emit, NodeStopped())

            parts.callback(self.storage.close)
            self.policies = parts.enter_context(self.home.open_policies(self.config))
            nodes = parts.enter_context(self.home.open_nodes(self.config))
            context = Context(
                self.signer,
                self.config,
                randomness=SystemRandom(),
                tracer=tracer,
                policies=self.policies.current(),
                memory=nodes.load(),
            )
            for problem in (*self.policies.problems, *nodes.problems):
                tracer.emit(Problem("database", problem))
            stored = self.storage.scan(tracer)
            served = [info.rid for info in stored if info.public and context.policies.is_seeded(info.rid)]
            service = self._service_type(context, stored)

            reactor = Reactor(tracer)
            self.controller = reactor.controller
            post = reactor.controller.send
            parts.callback(self._discard_late_dials)
            disk = DiskThreads(self.storage, self.policies, nodes, post, self.bus)
            parts.callback(disk.stop)
            work = GitWork(self.storage, self.policies.current)
            workers = WorkerPool(work, node.workers, post, self.bus, tracer)
            parts.callback(workers.stop)
            dialler = TcpDialler(node)
            parts.callback(dialler.stop)
            scout = Scout()
            parts.callback(scout.stop)
            parts.callback(reactor.stop)

            self.wire = self._wire_type(
                service,
                workers=workers,
                dialler=dialler,
                disk=disk,
                post=post,
                wall_clock=_wall_ms,
                scout=scout,
            )
            for listener, address in zip(listeners, self.listen_addresses, strict=True):
                self.wire.listen(listener, address)
            self.wire.tick(time.monotonic_ns() // 1_000_000)
            service.start()
            self.handle.open(reactor.controller)
            reactor.start(self.wire, self._reactor_ended)

            groundwork = Groundwork(self.storage, served, workers.is_busy, self.bus.tracer("groundwork"))
            parts.callback(groundwork.stop)
            self._parts = parts.pop_all()

    def stop(self) -> None:
        """Close the connections, write what is unsaved, and wait for every thread."""
        self._parts.close()

    def _reactor_ended(self) -> None:
        self.handle.close()
        self.on_exit()

    def _discard_late_dials(self) -> None:
        for command, _ in self.controller.drain():
            if isinstance(command, Dialled) and isinstance(command.outcome, Transport):
                command.outcome.abort()


def _wall_ms() -> int:
    return time.time_ns() // 1_000_000


def _listen(address: Address, all_addresses: Iterable[Address]) -> closing[TcpListener]:
    """Seeds are set up with `[::]` alone and expect IPv4 peers there too, unless those have a listener."""
    ipv4_ports = {other.port for other in all_addresses if other.kind == "ipv4"}
    try:
        return closing(TcpListener(address.host, address.port, dual_stack=address.port not in ipv4_ports))
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else str(error)
        raise ListenError(f"cannot listen on {address}: {cause}") from None


def _allow_open_files(wanted: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    if soft != resource.RLIM_INFINITY and soft < allowed:
        with suppress(ValueError, OSError):  # macOS has a lower ceiling than the one it reports.
            resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
