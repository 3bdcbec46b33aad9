"""Ed25519, which signs announcements, signed refs and identity documents alike."""

from functools import lru_cache

from nacl import bindings as sodium
from nacl.exceptions import CryptoError

from radkit.protocol.ids import NodeId

SIGNATURE_SIZE = 64
LONGEST_REMEMBERED = 1_024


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
    """Whether `signer` signed `message`.

    The latest answers about short messages are remembered, as each peer relays the same announcements.
    """
    check = _check_once if len(message) <= LONGEST_REMEMBERED else _check
    return check(signer, message, signature)


def _check(signer: NodeId, message: bytes, signature: bytes) -> bool:
    if len(signature) != SIGNATURE_SIZE or len(signer) != NodeId.SIZE:
        return False
    try:
        sodium.crypto_sign_open(signature + message, signer)
    except CryptoError:
        return False
    return True


_check_once = lru_cache(maxsize=2_048)(_check)
