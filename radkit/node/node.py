"""`Node`: a whole Radicle node in this process.

    with Node() as laptop, Node() as seed:
        rid = laptop.publish("notes").rid
        seed.fetch(rid, laptop)

This file puts the parts together, and takes them apart in the opposite order. The engine is the node proper.
All else here either asks it for something or watches its bus.
"""

import sys
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, ExitStack
from os import PathLike
from typing import TYPE_CHECKING, Any, Self, TypeVar
from weakref import WeakSet

from msgspec.structs import replace

from radkit.control.paths import check_length
from radkit.git.storage import Storage
from radkit.node.control.answers import Answers
from radkit.node.control.claim import claim, listen
from radkit.node.control.server import ControlServer
from radkit.node.engine import Engine
from radkit.node.home import Home
from radkit.node.log import Log
from radkit.node.operations import Operations, Peer, each, peer_address
from radkit.node.options import DEFAULT_ALIAS, Logging, Passphrase, Recording, configure, unlock
from radkit.node.progress import OnProgress, ProgressReporter
from radkit.node.rad_files import CacheRefresher, Inbox
from radkit.node.results import Status
from radkit.node.waiting import wait_for
from radkit.node.wire import Wire
from radkit.protocol.address import Address
from radkit.protocol.config import Config, parse_socket_address
from radkit.protocol.errors import InvalidValueError, RadkitError
from radkit.protocol.ids import RepoId
from radkit.protocol.policy import Policies
from radkit.protocol.service import commands
from radkit.protocol.service.service import Service
from radkit.trace.bus import RING_SIZE, Bus
from radkit.trace.events import Event
from radkit.trace.events.node import Problem

if TYPE_CHECKING:
    from radkit.node.feed import TraceFeed
    from radkit.trace.file import Header
    from radkit.trace.state import Checkpoint

E = TypeVar("E", bound=Event)

ANY_LOOPBACK_PORT = Address("127.0.0.1", 0)
_NOT_STARTED = "the node has not started: use `with Node() as node:`, or call `start()`"


class NodeStateError(RadkitError):
    """The node was used before it started or after it stopped, or was started twice."""


class Node(Operations):
    """A node runs once, from `start` to `stop` or for the length of a `with` block.

    `home` is made if it is not there, with the key of the 32-byte seed `key` if that is given. A home made
    here dials nobody and listens on a free loopback port. With no `home`, a temporary one lasts as long as
    the node.

    `alias`, `listen`, `connect` and `config` override `config.json` for this run. `config` is a whole
    `Config`, or keys of the file's `node` object. `trace` and `log` say where to record and to log, `control`
    whether to open the control socket, and `ring` how many events the bus keeps. `wire` and `service` may be
    subclasses that behave differently.
    """

    config: Config
    """The configuration in effect. Like `home` and `nid`, it is there once the node has started."""

    def __init__(
        self,
        home: str | PathLike[str] | None = None,
        *,
        alias: str | None = None,
        listen: Iterable[Address | str] | Address | str | None = None,
        connect: Iterable[Peer] | Peer = (),
        config: Config | Mapping[str, Any] | None = None,
        key: bytes | None = None,
        passphrase: Passphrase = None,
        trace: Recording | str | PathLike[str] | None = None,
        log: Logging | None = None,
        control: bool = True,
        ring: int | None = RING_SIZE,
        wire: type[Wire] = Wire,
        service: type[Service] = Service,
    ) -> None:
        if ring is not None and not (isinstance(ring, int) and 0 <= ring <= sys.maxsize):
            raise InvalidValueError(f"`ring` is a number of events, or None to keep them all, not {ring!r}")
        self.bus = Bus(size=ring)
        self._path, self._alias, self._settings = home, alias, config
        self._listen = None if listen is None else [parse_socket_address(str(one)) for one in each(listen)]
        self._connect = [peer_address(peer) for peer in each(connect)]
        self._key, self._passphrase = key, passphrase
        self._recording = trace if trace is None or isinstance(trace, Recording) else Recording(trace)
        self._logging, self._has_control = log, control
        self._wire, self._service = wire, service

        self._engine: Engine | None = None
        self._parts = ExitStack()
        self._feeds: WeakSet[TraceFeed] = WeakSet()
        self._changing = threading.Lock()
        self._stopped = threading.Event()
        self._stop_begun = threading.Lock()  # Taken once, by whoever is first, and never released.
        self._stopper: threading.Thread | None = None
        self._failure: Exception | None = None

    def start(self) -> Self:
        with self._changing, ExitStack() as parts:
            if self._engine or self._stopped.is_set():
                raise NodeStateError("a node runs only once: make a new one on the same home")
            try:
                self._assemble(parts)
            except BaseException:
                if self._engine:  # Before there is one, as after a wrong passphrase, a new try is fine.
                    self._stopped.set()
                raise
            self._parts = parts.pop_all()
        return self

    def stop(self) -> None:
        """End every thread and close every socket. Whoever is still waiting gets an error.

        If a bug had ended the node before, its exception is raised here.
        """
        self._take_apart()
        if self._stopper:
            self._stopper.join()
        failure, self._failure = self._failure, None
        if failure:
            raise failure

    def wait(self, timeout: float | None = None) -> bool:
        """Wait until the node has been stopped, say through its control socket. Returns whether it has."""
        return self._stopped.wait(timeout and min(timeout, threading.TIMEOUT_MAX))

    def __enter__(self) -> Self:
        return self if self.is_running() else self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    if not TYPE_CHECKING:  # A type checker would take this for leave to use any name.

        def __getattr__(self, name: str) -> object:
            if name in ("config", "home", "nid"):
                raise NodeStateError(_NOT_STARTED)
            return object.__getattribute__(self, name)

    def __repr__(self) -> str:
        if self._engine is None:
            return "<Node, not started>"
        return f"<Node {self.alias} {self.nid}, {'running' if self.is_running() else 'stopped'}>"

    def is_running(self) -> bool:
        return self._engine is not None and not self._stopped.is_set()

    @property
    def engine(self) -> Engine:
        if self._engine is None:
            raise NodeStateError(_NOT_STARTED)
        return self._engine

    @property
    def alias(self) -> str:
        return self.config.node.alias

    @property
    def listen_addresses(self) -> tuple[Address, ...]:
        return tuple(self.engine.listen_addresses)

    @property
    def storage(self) -> Storage:
        return self.engine.storage

    def policies(self) -> Policies:
        if self._stopped.is_set():
            raise NodeStateError("the node is not running: `AttachedNode(home)` reads a stopped one's home")
        return self.engine.policies.current()

    def wait_for(
        self,
        event_type: type[E] | str,
        /,
        where: Callable[[E], object] | None = None,
        *,
        after: int = 0,
        timeout: float = 10.0,
        **fields: object,
    ) -> E:
        """The first event of a type (or of a name, such as `"service.fetched"`) that has these fields.

        It may have happened already, so there is no race between causing an event and waiting for it. To pass
        over earlier ones, note `node.bus.seq` beforehand and give that as `after`.
        """
        return wait_for(self.bus, event_type, where, fields, after, timeout)

    @property
    def header(self) -> "Header":
        """The first line of this node's trace."""
        from radkit.trace.file import Header

        return Header(node=self.bus.node, origin_ns=self.bus.origin_ns)

    def checkpoint(self) -> "Checkpoint":
        """The node's whole state at this moment, as an event."""
        from radkit.node.checkpoint import checkpoint

        return self.engine.handle.query(lambda wire: checkpoint(wire, self.bus, self.engine.controller))

    def trace(self, *, past: bool = True) -> "TraceFeed":
        """The trace as a stream of records, which ends when the node stops."""
        from radkit.node.feed import TraceFeed

        feed = TraceFeed(self.bus, self.header, self.checkpoint, past=past)
        self._feeds.add(feed)
        return feed

    def _ask(self, command: commands.Command, timeout: float | None = None) -> Any:
        return self.engine.handle.ask(command, timeout)

    def _complete(self, status: Status) -> Status:
        def count_fetches(wire: Wire) -> Status:
            state = wire.service.fetcher.state
            active, queued = len(state.active), sum(map(len, state.queues.values()))
            return replace(status, implementation="radkit", active_fetches=active, queued_fetches=queued)

        return self.engine.handle.query(count_fetches)

    def _reporting(self, rid: RepoId, report: OnProgress) -> AbstractContextManager[object]:
        return ProgressReporter(self.bus, rid, report)

    def _assemble(self, parts: ExitStack) -> None:
        self.home = self._find_home(parts)
        self.config = configure(self.home, self._settings, self._alias, self._listen, self._connect)
        parts.enter_context(claim(self.home))
        signer = unlock(self.home, self.config.node.secret, self._passphrase)
        self.home.prepare()
        self.home.pin_key(signer.nid)
        self.nid, self.bus.node = signer.nid, str(signer.nid)

        # The socket comes first and goes last: while it is there, the home is in use. A caller who is early
        # waits in its backlog.
        listener = parts.enter_context(listen(self.home.socket_path)) if self._has_control else None
        self._start_observers(parts)
        # These parts start after the engine and also stop after it, so that they can tell how it ended.
        after_engine = parts.enter_context(ExitStack())
        after_engine.callback(self._end_feeds)
        self._engine = Engine(
            self.home, self.config, signer, self.bus, wire=self._wire, service=self._service
        )
        self._engine.on_exit = self._stop_soon
        parts.callback(self._engine.stop)
        self._engine.start()

        tracer = self.bus.tracer("control")
        for warning in self.config.warnings:
            tracer.emit(Problem("configuration", warning))
        if self._recording:  # Only now, so that a start that keeps failing does not rotate the evidence away.
            after_engine.enter_context(self._recorder(self._recording))
        if listener:
            server = ControlServer(listener, Answers(self, self._stop_soon).prepare, tracer)
            server.start()
            after_engine.callback(server.stop)

    def _find_home(self, parts: ExitStack) -> Home:
        path = self._path
        if path is None:
            from tempfile import TemporaryDirectory

            path = parts.enter_context(TemporaryDirectory(prefix="radkit-"))
        home = Home(path)
        if self._has_control:
            check_length(home.socket_path)
        if not home.exists():
            Home.create(path, self._alias or DEFAULT_ALIAS, listen=[ANY_LOOPBACK_PORT], seed=self._key)
        return home

    def _start_observers(self, parts: ExitStack) -> None:
        if self._logging:
            parts.enter_context(Log(self.bus, self._logging))
        parts.enter_context(CacheRefresher(self.home, self.bus))
        parts.enter_context(Inbox(self.home, self.nid, self.bus, lambda: self.storage))

    def _recorder(self, recording: Recording) -> AbstractContextManager[object]:
        from radkit.node.feed import RingReader
        from radkit.node.recorder import Recorder

        return Recorder(
            recording, self.header, RingReader(self.bus, self.checkpoint), self.bus.tracer("recorder")
        )

    def _end_feeds(self) -> None:
        for feed in list(self._feeds):
            feed.close()

    def _stop_soon(self) -> None:
        """Stop on behalf of one of the node's own threads, which cannot wait for itself to end."""
        if self._stop_begun.acquire(blocking=False):
            self._stopper = threading.Thread(target=self._take_apart, name="radkit-stop")
            self._stopper.start()

    def _take_apart(self) -> None:
        self._stop_begun.acquire(blocking=False)
        with self._changing:
            try:
                self._parts.close()
            except Exception as error:
                self._failure = error
            finally:
                self._stopped.set()
