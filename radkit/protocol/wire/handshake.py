"""The handshake that opens every connection: Radicle's own dialect of Noise XK.

    act 1   dialler to listener   the dialler's ephemeral key
    act 2   listener to dialler   the listener's ephemeral key
    act 3   dialler to listener   the dialler's node id, encrypted

It departs from Noise in its name, in agreeing keys on the Edwards curve, and in sending no tag for an empty
payload. Its session keys are never used: frames follow in the clear, and nothing confirms act 3. So the
handshake tells each side who the other *claims* to be, and only signatures on the content can be trusted.
"""

import hmac
from hashlib import sha256, sha512

from nacl import bindings as sodium
from nacl.exceptions import CryptoError

from radkit.protocol.ids import NodeId
from radkit.protocol.signing import Signer
from radkit.protocol.wire.errors import HandshakeError

PROTOCOL_NAME = b"Noise_XL_Edwards25519_ChaChaPoly_SHA256"
ACT_SIZES = {1: 32, 2: 32, 3: 48}

# The empty payload of act 2 uses up nonce 0, although nothing is encrypted with it.
_ACT_THREE_NONCE = bytes(4) + (1).to_bytes(8, "little")


class _Transcript:
    """What both sides work out in step. Noise calls these `h`, `ck` and `k`."""

    def __init__(self, listener: NodeId) -> None:
        self._hash = self._chaining_key = sha256(PROTOCOL_NAME).digest()
        self._cipher_key = b""
        self._absorb(b"")  # The prologue.
        self._absorb(listener)

    def add_act(self, ephemeral_key: bytes, shared_secret: bytes) -> None:
        self._absorb(ephemeral_key)
        secret = hmac.digest(self._chaining_key, shared_secret, "sha256")
        self._chaining_key = hmac.digest(secret, b"\x01", "sha256")
        self._cipher_key = hmac.digest(secret, self._chaining_key + b"\x02", "sha256")
        self._absorb(b"")  # The payload.

    def seal(self, nid: NodeId) -> bytes:
        encrypt = sodium.crypto_aead_chacha20poly1305_ietf_encrypt
        return encrypt(nid, self._hash, _ACT_THREE_NONCE, self._cipher_key)

    def unseal(self, act: bytes) -> NodeId:
        decrypt = sodium.crypto_aead_chacha20poly1305_ietf_decrypt
        try:
            return NodeId(decrypt(act, self._hash, _ACT_THREE_NONCE, self._cipher_key))
        except CryptoError:
            raise HandshakeError("act 3 does not decrypt: the peer expected another node id here") from None

    def _absorb(self, data: bytes) -> None:
        self._hash = sha256(self._hash + data).digest()


def _agree(own: Signer, other: bytes, whose: str) -> bytes:
    """Diffie-Hellman. Libsodium refuses points of small order, which would make the secret guessable."""
    try:
        return sodium.crypto_scalarmult_ed25519(sha512(own.seed).digest()[:32], other)
    except CryptoError:
        raise HandshakeError(f"{whose} is not a usable Ed25519 key") from None


class Handshake:
    """One side of one handshake: the dialler's if `remote` is given, else the listener's.

    Send what `start` and `feed` return, each in one write, since Radicle discards an act that arrives in
    parts. Once `done`, `remote` is the peer, and `leftover` holds the bytes that followed its last act.
    `ephemeral_seed` must be 32 fresh random bytes.
    """

    def __init__(self, signer: Signer, ephemeral_seed: bytes, remote: NodeId | None = None) -> None:
        self.remote = remote
        self.done = False
        self.leftover = b""
        self._signer = signer
        self._ephemeral = Signer(ephemeral_seed)
        self._transcript = _Transcript(listener=remote or signer.nid)
        self._awaited_act = 1 if remote is None else 2

    def start(self) -> bytes:
        """Act 1 for the dialler, and nothing for the listener. Call it once, before `feed`."""
        if self.remote is None:
            return b""
        self._transcript.add_act(self._ephemeral.nid, _agree(self._ephemeral, self.remote, "the node id"))
        return bytes(self._ephemeral.nid)

    def feed(self, data: bytes) -> bytes:
        """Take in bytes from the peer, and return the bytes to send."""
        self.leftover += data
        reply = b""
        while not self.done and len(self.leftover) >= (size := ACT_SIZES[self._awaited_act]):
            act, self.leftover = self.leftover[:size], self.leftover[size:]
            receive = (self._receive_act_one, self._receive_act_two, self._receive_act_three)
            reply += receive[self._awaited_act - 1](act)
        return reply

    def _receive_act_one(self, act: bytes) -> bytes:
        self._transcript.add_act(act, _agree(self._signer, act, "act 1"))
        self._transcript.add_act(self._ephemeral.nid, _agree(self._ephemeral, act, "act 1"))
        self._awaited_act = 3
        return self._ephemeral.nid

    def _receive_act_two(self, act: bytes) -> bytes:
        self._transcript.add_act(act, _agree(self._ephemeral, act, "act 2"))
        self.done = True
        return self._transcript.seal(self._signer.nid)

    def _receive_act_three(self, act: bytes) -> bytes:
        remote = self._transcript.unseal(act)
        if not sodium.crypto_core_ed25519_is_valid_point(remote):
            raise HandshakeError("the node id in act 3 is not a usable Ed25519 key")
        self.remote = remote
        self.done = True
        return b""
