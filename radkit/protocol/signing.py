"""Ed25519, which signs announcements, signed refs and identity documents alike."""

from nacl import bindings as sodium
from nacl.exceptions import CryptoError

from radkit.protocol.ids import NodeId

SIGNATURE_SIZE = 64


class Signer:
    """A node's secret key. Its 32-byte seed is the whole secret."""

    def __init__(self, seed: bytes) -> None:
        public, self._secret = sodium.crypto_sign_seed_keypair(seed)
        self.seed = seed
        self.nid = NodeId(public)

    def sign(self, message: bytes) -> bytes:
        return sodium.crypto_sign(message, self._secret)[:SIGNATURE_SIZE]

    def __repr__(self) -> str:
        return f"Signer({self.nid})"


def verify(signer: NodeId, message: bytes, signature: bytes) -> bool:
    """Whether `signer` signed `message`."""
    if len(signature) != SIGNATURE_SIZE or len(signer) != NodeId.SIZE:
        return False
    try:
        sodium.crypto_sign_open(signature + message, signer)
    except CryptoError:
        return False
    return True
