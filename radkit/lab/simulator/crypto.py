"""The real signatures and the real handshake, worked out once and then remembered.

A simulated node's key follows from its name, and its ephemeral key never changes, so the same few sums
come up in every run. They would otherwise take most of a run's time.
"""

from functools import lru_cache
from hashlib import sha256

from radkit.node.wire import Wire
from radkit.protocol.ids import NodeId
from radkit.protocol.service.service import Service
from radkit.protocol.signing import Signer
from radkit.protocol.wire.handshake import Handshake
from radkit.protocol.wire.messages import Announcement

_SIGNATURES_KEPT = 4096
_made: dict[tuple[NodeId, bytes], bytes] = {}
"""Recent signatures, by signer and message."""


class RememberingSigner(Signer):
    def sign(self, message: bytes) -> bytes:
        key = self.nid, message
        if key not in _made:
            if len(_made) >= _SIGNATURES_KEPT:
                _made.clear()
            _made[key] = super().sign(message)
        return _made[key]


@lru_cache(maxsize=256)
def signer_named(name: str) -> Signer:
    return RememberingSigner(sha256(f"radkit lab: {name}".encode()).digest())


@lru_cache(maxsize=4096)
def _play(signer: Signer, dialled: NodeId | None, heard: tuple[bytes, ...]) -> tuple[bytes, Handshake]:
    """A real handshake after it has `heard` these, and the last thing that it said."""
    handshake = Handshake(signer, sha256(signer.seed).digest(), dialled)
    said = handshake.start()
    for data in heard:
        said = handshake.feed(data)
    return said, handshake


class RememberedHandshake(Handshake):
    def __init__(self, signer: Signer, remote: NodeId | None) -> None:
        self.remote, self.done, self.leftover = remote, False, b""
        self._own, self._dialled = signer, remote
        self._heard: tuple[bytes, ...] = ()

    def start(self) -> bytes:
        return _play(self._own, self._dialled, ())[0]

    def feed(self, data: bytes) -> bytes:
        self._heard += (data,)
        said, played = _play(self._own, self._dialled, self._heard)
        self.remote, self.done, self.leftover = played.remote, played.done, played.leftover
        return said


class SimulatedWire(Wire):
    def new_handshake(self, remote: NodeId | None) -> Handshake:
        return RememberedHandshake(self.service.context.signer, remote)

    def bug(self, connection: object, error: Exception) -> None:
        """A real node survives its bugs by dropping a connection. Here they are what we came for."""
        raise error


class SimulatedService(Service):
    def is_authentic(self, announcement: Announcement) -> bool:
        we_made_it = _made.get((announcement.announcer, announcement.body)) == announcement.signature
        return we_made_it or super().is_authentic(announcement)
