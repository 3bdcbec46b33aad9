"""The palette's commands for a running radkit node: connect, disconnect, seed and fetch.

Each goes over the node's control socket on a thread of its own, so the screen shows it happening.
"""

import threading
from collections.abc import Callable
from functools import partial

from radkit.analysis.lookup import repositories_of
from radkit.control import replies
from radkit.control.client import Client
from radkit.protocol.address import PeerAddress
from radkit.protocol.errors import RadkitError
from radkit.protocol.ids import NodeId, RepoId
from radkit.trace.state import NodeState
from radkit.trace.words import Names, complaint, counted, harmless
from radkit.tui.desk import Desk
from radkit.tui.prompts import Choice, Picker


def node_choices(desk: Desk) -> list[Choice]:
    model = desk.view.capture.model
    nodes = [
        model.nodes[nid] for nid in desk.view.source.homes() if nid in model.nodes and desk.view.shows(nid)
    ]
    choices = []
    for node in nodes:
        remote = Remote(desk, node, Names(model))
        where = f" (on {remote.names.alias(node.id)})" if len(nodes) > 1 else ""
        choices += [
            Choice(f"Connect to a peer…{where}", remote.ask_connect),
            Choice(f"Disconnect a peer…{where}", remote.ask_disconnect),
            Choice(f"Seed a repository…{where}", remote.ask_seed),
            Choice(f"Fetch a repository…{where}", remote.ask_fetch),
        ]
    return choices


class Remote:
    def __init__(self, desk: Desk, node: NodeState, names: Names) -> None:
        self.names = names
        self._desk, self._node = desk, node
        self._client = Client.for_home(desk.view.source.homes()[node.id])

    def ask_connect(self) -> None:
        others = self._desk.view.nodes.values()
        addresses = {other.id: other.listening[0] for other in others if other.listening}
        addresses |= {s.peer: s.address for s in self._node.sessions.values() if s.link == "outbound"}
        choices = [
            Choice(
                f"{self.names.node(nid)} at {harmless(address)}", partial(self._connect, f"{nid}@{address}")
            )
            for nid, address in addresses.items()
            if nid != self._node.id and nid not in self._connected()
        ]
        self._desk.prompt = Picker("connect to", choices, self._connect, "Type or paste NID@HOST:PORT.")

    def ask_disconnect(self) -> None:
        self._ask_peer("disconnect", self._disconnect)

    def ask_seed(self) -> None:
        self._ask_repository("seed", self._seed)

    def ask_fetch(self) -> None:
        def from_whom(rid: str) -> None:
            self._ask_peer(
                f"fetch {self.names.title(str(RepoId.parse(rid)))} from", partial(self._fetch, rid)
            )

        self._ask_repository("fetch", from_whom)

    def _connected(self) -> list[str]:
        return [peer for peer, session in self._node.sessions.items() if session.state == "connected"]

    def _ask_peer(self, label: str, then: Callable[[str], None]) -> None:
        choices = [Choice(self.names.node(nid), partial(then, nid)) for nid in self._connected()]
        if not choices:
            raise RadkitError("No peer is connected.")
        self._desk.prompt = Picker(label, choices, then, "Type or paste a node id.")

    def _ask_repository(self, label: str, then: Callable[[str], None]) -> None:
        nodes = (self._node, *self._desk.view.nodes.values())
        rids = dict.fromkeys(rid for node in nodes for rid in repositories_of(node))
        choices = [Choice(self.names.repo(rid), partial(then, rid)) for rid in rids]
        self._desk.prompt = Picker(label, choices, then, "Type or paste a repository id, rad:z…")

    def _connect(self, text: str) -> None:
        peer = PeerAddress.parse(text)
        name = self.names.alias(str(peer.nid))

        def connect() -> str:
            if isinstance(reply := self._client.connect(peer), replies.Disconnected):
                raise RadkitError(reply.reason)
            return f"Connected to {name}."

        self._in_background(f"Connecting to {name}", connect)

    def _disconnect(self, text: str) -> None:
        nid = NodeId.parse(text)
        name = self.names.alias(str(nid))

        def disconnect() -> str:
            self._client.disconnect(nid)
            return f"Disconnected {name}."

        self._in_background(f"Disconnecting {name}", disconnect)

    def _seed(self, text: str) -> None:
        rid = RepoId.parse(text)
        name = self.names.title(str(rid))

        def seed() -> str:
            return f"Now seeding {name}." if self._client.seed(rid) else f"{name} was seeded already."

        self._in_background(f"Seeding {name}", seed)

    def _fetch(self, repository: str, peer: str) -> None:
        rid, nid = RepoId.parse(repository), NodeId.parse(peer)
        what = f"{self.names.title(str(rid))} from {self.names.alias(str(nid))}"

        def fetch() -> str:
            if isinstance(reply := self._client.fetch(rid, nid), replies.FetchFailed):
                raise RadkitError(reply.reason)
            return f"Fetched {what}: {counted(len(reply.updated), 'ref')} updated."

        self._in_background(f"Fetching {what}", fetch)

    def _in_background(self, doing: str, work: Callable[[], str]) -> None:
        def run() -> None:
            try:
                self._desk.mail.append((f"✓ {work()}", "good"))
            except (RadkitError, OSError) as error:
                self._desk.mail.append((f"✗ {doing} failed: {harmless(complaint(error))}", "bad"))

        self._desk.say(f"{doing}…", "accent")
        threading.Thread(target=run, name="radkit-command", daemon=True).start()
