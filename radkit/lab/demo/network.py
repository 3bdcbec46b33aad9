"""Three real nodes in this process, and links between them that can be slowed and broken."""

import threading
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from radkit.analysis.trace import Trace
from radkit.lab.demo.project import Project
from radkit.lab.errors import LabError
from radkit.lab.relay import Relay
from radkit.lab.variants import FIXED, VariantLike, as_variant
from radkit.node.node import Node
from radkit.protocol.address import Address, PeerAddress
from radkit.protocol.ids import RepoId
from radkit.trace.events.base import FaultInjected
from radkit.trace.events.wire import TeardownEnded

NAMES = ("laptop", "seed", "mirror")
PATIENCE_S = 60.0


class DemoNetwork:
    """`with DemoNetwork() as network:` starts `laptop`, `seed` and `mirror`, not yet connected.

    The laptop runs `variant`. When the block ends the nodes stop, and their homes are removed.
    """

    laptop: Node
    seed: Node
    mirror: Node
    project: Project
    """A Git repository named `notes`, for `publish`."""
    rid: RepoId
    """Its id, once it has been published."""

    def __init__(self, variant: VariantLike = FIXED) -> None:
        self.variant = as_variant(variant)
        self._parts = ExitStack()
        self._links: dict[tuple[Node, Node], Relay] = {}
        self._writing = threading.Lock()
        """Held while files are written, so that another thread cannot remove the folder meanwhile."""

    def __enter__(self) -> Self:
        with ExitStack() as parts:
            self.folder = Path(parts.enter_context(TemporaryDirectory(prefix="radkit-")))
            self.project = Project(self.folder / "notes")
            # The links close after the nodes, or the nodes would see them fail.
            self._relays = parts.enter_context(ExitStack())
            self.laptop, self.seed, self.mirror = (parts.enter_context(self._node(name)) for name in NAMES)
            self._parts = parts.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._writing:
            self._parts.close()

    @property
    def nodes(self) -> tuple[Node, Node, Node]:
        return self.laptop, self.seed, self.mirror

    @property
    def homes(self) -> list[Path]:
        return [node.home.path for node in self.nodes]

    def trace(self) -> Trace:
        """What the three nodes remember, on one timeline."""
        return Trace.load(*self.nodes)

    def link(self, dialler: Node, peer: Node) -> Relay:
        """The relay through which `connect` has one node dial the other."""
        if (dialler, peer) not in self._links:
            self._links[dialler, peer] = self._relays.enter_context(Relay(peer.address.address.port))
        return self._links[dialler, peer]

    def connect(self, dialler: Node, peer: Node, *, persistent: bool = False) -> None:
        relayed = PeerAddress(peer.nid, Address("127.0.0.1", self.link(dialler, peer).port))
        dialler.connect(relayed, persistent=persistent, timeout=PATIENCE_S)

    def reset(self, dialler: Node, peer: Node) -> None:
        """Reset the connection that `connect` made, and return once both ends have closed it."""
        before = {node: node.bus.seq for node in (dialler, peer)}
        words = f"the link between {dialler.alias} and {peer.alias} is reset"
        dialler.bus.tracer("lab").emit(FaultInjected("reset", words, peer=str(peer.nid)))
        self.link(dialler, peer).reset()
        for node, other in ((dialler, peer), (peer, dialler)):
            node.wait_for(TeardownEnded, peer=other, after=before[node], timeout=PATIENCE_S)

    def publish(self, node: Node) -> str:
        """Make a commit in the project, have `node` publish it, and return the commit's id."""
        with self._writing:
            commit = self.project.commit()
            self.rid = node.publish(self.project.path, description="Pages of digits, for the demo").rid
        return commit

    def verify(self, node: Node, original: Node) -> None:
        """Check that a node has the same signed refs as the `original`, and the very files of the project."""
        ours, theirs = node.storage.inspect(self.rid), original.storage.inspect(self.rid)
        if ours is None or theirs is None or ours.sigrefs != theirs.sigrefs:
            raise LabError(f"the signed refs of {node.alias} differ from those of {original.alias}")
        with self._writing, TemporaryDirectory(dir=self.folder) as scratch:
            copy = Path(scratch, "notes")
            node.clone(self.rid, copy)
            files = {path.name: path.read_bytes() for path in copy.iterdir() if path.is_file()}
        if files != self.project.files:
            raise LabError(f"the files that {node.alias} has differ from those that were published")

    def _node(self, name: str) -> Node:
        code = self.variant if name == "laptop" else FIXED
        return Node(self.folder / name, alias=name, wire=code.wire, service=code.service)
