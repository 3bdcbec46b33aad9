"""A client of the control socket. It works the same on radkit and on the reference."""

import socket
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

import msgspec

from radkit.control import replies, requests
from radkit.control.errors import ControlError, ControlTimeoutError, NotRunningError, NotUnderstoodError
from radkit.control.paths import check_length, expand_user, socket_path
from radkit.control.streams import EventStream, LineStream
from radkit.protocol.ids import NodeId, RepoId
from radkit.protocol.policy import Scope
from radkit.protocol.worker import DEFAULT_OPTIONS, FeatureLevel

Implementation = Literal["radkit", "reference"]

_T = TypeVar("_T")


class Client:
    """Each call opens a connection of its own, so threads can share one client."""

    def __init__(self, path: Path | str, timeout: float = 30.0) -> None:
        """`path` is the socket's. `timeout` is how many seconds to wait for a reply."""
        self.path = Path(path)
        self.timeout = timeout

    @classmethod
    def for_home(cls, home: Path | str, timeout: float = 30.0) -> Self:
        return cls(socket_path(expand_user(home)), timeout)

    def is_running(self) -> bool:
        """Whether a node listens on the socket, even one that is too busy to answer."""
        try:
            self._connect().close()
        except NotRunningError:
            return False
        return True

    def implementation(self) -> Implementation:
        """Which program the node is. Only radkit knows `trace`."""
        try:
            self.trace(past=False).close()
        except NotUnderstoodError:
            return "reference"
        return "radkit"

    def status(self) -> None:
        """Return once the node has answered."""
        self._call(requests.Status(), dict)

    def node_id(self) -> str:
        return self._call(requests.OwnId(), str)

    def listen_addrs(self) -> list[str]:
        return self._call(requests.ListenAddrs(), list[str])

    def config(self) -> dict[str, Any]:
        return self._call(requests.Config(), dict[str, Any])

    def sessions(self, *, with_alias: bool = False) -> list[replies.Session]:
        return self._call(requests.Sessions(with_alias), list[replies.Session])

    def session(self, nid: NodeId | str) -> replies.Session | None:
        request = requests.Session(str(nid))
        reply: replies.Session | None = self._exchange(request, replies.Session | None, self.timeout)
        return reply

    def debug(self) -> replies.Debug:
        return self._call(requests.Debug(), replies.Debug)

    def connect(
        self, peer: object, *, persistent: bool = False, timeout: float = 9.0
    ) -> replies.ConnectReply:
        """Dial `peer`, whose `str` is `NID@HOST:PORT`. A dial that fails is a reply, not an error."""
        request = requests.Connect(
            str(peer), requests.ConnectOptions(persistent, requests.Duration.of(timeout))
        )
        patience = request.opts.timeout.seconds + self.timeout
        reply: replies.ConnectReply = self._exchange(request, replies.ConnectReply, patience)
        return reply

    def disconnect(self, nid: NodeId | str) -> None:
        """The reference never answers this if the peer has no connection."""
        self._call(requests.Disconnect(str(nid)), dict)

    def fetch(
        self,
        rid: RepoId | str,
        nid: NodeId | str,
        *,
        timeout: float = DEFAULT_OPTIONS.timeout,
        minimum_level: FeatureLevel | None = None,
        patience: float | None = None,
        with_kind: bool = False,
    ) -> replies.FetchReply:
        """Fetch from a connected peer. A fetch that fails is a reply, not an error.

        `timeout` is the silence that the node puts up with. A large fetch has no natural deadline, so this
        call waits for as long as it takes, or for `patience` seconds if that is given. `with_kind` asks a
        radkit node to say of which kind a failure is.
        """
        request = requests.Fetch(str(rid), str(nid), requests.Duration.of(timeout), minimum_level, with_kind)
        reply: replies.FetchReply = self._exchange(request, replies.FetchReply, patience)
        return reply

    def seed(self, rid: RepoId | str, scope: Scope = "all") -> bool:
        """Like the next four, returns whether the policy changed."""
        return self._call(requests.Seed(str(rid), scope), replies.Changed).updated

    def unseed(self, rid: RepoId | str) -> bool:
        return self._call(requests.Unseed(str(rid)), replies.Changed).updated

    def follow(self, nid: NodeId | str, alias: str | None = None) -> bool:
        return self._call(requests.Follow(str(nid), alias), replies.Changed).updated

    def unfollow(self, nid: NodeId | str) -> bool:
        return self._call(requests.Unfollow(str(nid)), replies.Changed).updated

    def block(self, nid: NodeId | str) -> bool:
        return self._call(requests.Block(str(nid)), replies.Changed).updated

    def add_inventory(self, rid: RepoId | str) -> bool:
        """Whether the repository is now in the node's inventory."""
        return self._call(requests.AddInventory(str(rid)), replies.Changed).updated

    def announce_inventory(self) -> None:
        self._call(requests.AnnounceInventory(), dict)

    def announce_refs(self, rid: RepoId | str, namespaces: Iterable[NodeId | str] = ()) -> replies.RefsAt:
        """Announce the signed refs of `namespaces`, or of the node's own if none is given."""
        names = tuple(map(str, namespaces))
        request = requests.AnnounceRefsFor(str(rid), names) if names else requests.AnnounceRefs(str(rid))
        return self._call(request, replies.RefsAt)

    def seeds(self, rid: RepoId | str, namespaces: Iterable[NodeId | str] = ()) -> list[replies.Seed]:
        """Who seeds a repository, which may include the node itself."""
        names = tuple(map(str, namespaces))
        request = requests.SeedsFor(str(rid), names) if names else requests.Seeds(str(rid))
        return self._call(request, list[replies.Seed])

    def shutdown(self) -> None:
        """Ask the node to stop. It has done so once `is_running` says no."""
        self._call(requests.Shutdown(), dict)

    def subscribe(self) -> EventStream:
        """The node's events from now on."""
        stream = EventStream(LineStream(self._send(requests.Subscribe())))
        try:
            # There is no acknowledgement, but radkit takes requests in order: once a later one has been
            # answered, the subscription is in place.
            self.status()
        except BaseException:
            stream.close()
            raise
        return stream

    def trace(self, *, past: bool = True) -> LineStream:
        """The lines of a trace file, as they happen. The reference raises `NotUnderstoodError`."""
        stream = LineStream(self._send(requests.Trace(past)))
        try:
            replies.raise_if_failure(self._first_line(stream, "trace", self.timeout))
        except BaseException:
            stream.close()
            raise
        return stream

    def _call(self, request: requests.Request, reply_type: type[_T]) -> _T:
        reply: _T = self._exchange(request, reply_type, self.timeout)
        return reply

    def _exchange(self, request: requests.Request, reply_type: Any, timeout: float | None) -> Any:
        """Send a request that has a single reply, and decode that."""
        with LineStream(self._send(request)) as stream:
            line = self._first_line(stream, request.command, timeout)
        replies.raise_if_failure(line)
        try:
            return msgspec.json.decode(line, type=reply_type)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise ControlError(f"the reply to `{request.command}` makes no sense: {error}") from error

    def _first_line(self, stream: LineStream, command: str, timeout: float | None) -> bytes:
        if line := stream.peek(timeout):
            return line
        if stream.ended:
            raise ControlError(f"the node at {self.path} hung up without answering `{command}`")
        raise ControlTimeoutError(f"the node at {self.path} did not answer `{command}` within {timeout:g} s")

    def _send(self, request: requests.Request) -> socket.socket:
        connection = self._connect()
        # A node that turns us away hangs up at once, and its reason is still there to be read.
        with suppress(ConnectionError, TimeoutError):
            connection.sendall(requests.encode_request(request))
        return connection

    def _connect(self) -> socket.socket:
        check_length(self.path)
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(self.timeout)
        try:
            connection.connect(str(self.path))
        except OSError as error:
            connection.close()
            if isinstance(error, FileNotFoundError | NotADirectoryError | ConnectionRefusedError):
                raise NotRunningError(f"no node is running: nothing listens on {self.path}") from None
            raise ControlError(f"cannot reach the node at {self.path}: {error.strerror or error}") from error
        return connection
