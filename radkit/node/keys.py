"""A node's key on disk, in OpenSSH's formats.

A key without a passphrase is a few length-prefixed fields, read and written here, because importing
`cryptography` would add half again to a node's start-up time. That library is loaded only for its ciphers.
"""

import re
from base64 import b64decode, b64encode
from hashlib import sha256

from msgspec import Struct

from radkit.protocol.errors import InvalidValueError, RadkitError
from radkit.protocol.ids import NodeId
from radkit.protocol.signing import Signer
from radkit.protocol.ssh import ALGORITHM, armour, join_fields, split_fields

SEED_SIZE = 32

_BEGIN = b"-----BEGIN OPENSSH PRIVATE KEY-----"
_END = b"-----END OPENSSH PRIVATE KEY-----"
_ARMOURED = re.compile(_BEGIN + rb"([^-]*)" + _END)
_MAGIC = b"openssh-key-v1\0"
_COMMENT = b"radicle"
_NO_CIPHER = b"none"
_CHECK_SIZE = 8  # One number twice, by which a wrong passphrase is noticed.


class KeyFileError(RadkitError):
    """A key file cannot be used."""


class PassphraseError(KeyFileError):
    """The key is encrypted, and the passphrase is missing or wrong."""


def public_key_text(nid: NodeId) -> bytes:
    return b"%s %s %s\n" % (ALGORITHM, b64encode(join_fields(ALGORITHM, nid)), _COMMENT)


def fingerprint(nid: NodeId) -> str:
    """What `ssh-keygen -l` prints."""
    return "SHA256:" + b64encode(sha256(join_fields(ALGORITHM, nid)).digest()).decode().rstrip("=")


def private_key_text(signer: Signer, passphrase: str | None = None) -> bytes:
    if passphrase:
        return _armour(_encrypt(signer, passphrase))
    private = bytes(_CHECK_SIZE) + join_fields(ALGORITHM, signer.nid, signer.seed + signer.nid, _COMMENT)
    private += bytes(range(1, 1 + -len(private) % 8))
    header = _MAGIC + join_fields(_NO_CIPHER, _NO_CIPHER, b"") + (1).to_bytes(4)
    return _armour(header + join_fields(join_fields(ALGORITHM, signer.nid), private))


def read_node_id(text: bytes) -> NodeId:
    """The public half of a private key file, which needs no passphrase."""
    return _open(_unarmour(text)).nid


def read_signer(text: bytes, passphrase: str | None = None) -> Signer:
    """The key in a private key file. An empty passphrase is none, and one that isn't needed is ignored."""
    content = _unarmour(text)
    envelope = _open(content)
    if envelope.cipher == _NO_CIPHER:
        (_, _, secret), _ = _split(envelope.private[_CHECK_SIZE:], 3)
        seed = secret[:SEED_SIZE]
    elif passphrase:
        seed = _decrypt(content, passphrase)
    else:
        raise PassphraseError("the key is encrypted: give its passphrase in RAD_PASSPHRASE")
    if len(seed) != SEED_SIZE or (signer := Signer(seed)).nid != envelope.nid:
        raise KeyFileError("the key is damaged: its secret and public halves do not match")
    return signer


class _Envelope(Struct, frozen=True):
    cipher: bytes
    nid: NodeId
    private: bytes


def _open(content: bytes) -> _Envelope:
    if not content.startswith(_MAGIC):
        raise KeyFileError("the key is damaged: it does not start as an OpenSSH key does")
    (cipher, _, _), rest = _split(content.removeprefix(_MAGIC), 3)
    (public, private), _ = _split(rest[4:], 2)  # The number of keys comes first, and is always one.
    (algorithm, key), _ = _split(public, 2)
    if algorithm != ALGORITHM or len(key) != NodeId.SIZE:
        name = algorithm[:40].decode(errors="replace")
        raise KeyFileError(f"the key is of type {name!r}, and a node needs ssh-ed25519")
    return _Envelope(cipher, NodeId(key), private)


def _split(data: bytes, count: int) -> tuple[list[bytes], bytes]:
    try:
        return split_fields(data, count)
    except InvalidValueError as error:
        raise KeyFileError(f"the key is damaged: {error}") from None


def _armour(content: bytes) -> bytes:
    return armour(_BEGIN, content, _END) + b"\n"


def _unarmour(text: bytes) -> bytes:
    if not text.strip():
        raise KeyFileError("the key file is empty")
    if text.lstrip().startswith(b"ssh-"):
        raise KeyFileError("this is a public key, and the private one is needed")
    match = _ARMOURED.search(text)
    if match is None:
        raise KeyFileError("this is not an OpenSSH private key: its BEGIN or END line is missing")
    try:
        return b64decode(match[1])
    except ValueError:
        raise KeyFileError("the key is damaged: it is not valid base64") from None


def _passphrase_bytes(passphrase: str) -> bytes:
    return passphrase.encode(errors="surrogateescape")


def _encrypt(signer: Signer, passphrase: str) -> bytes:
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    key = Ed25519PrivateKey.from_private_bytes(signer.seed)
    encryption = serialization.BestAvailableEncryption(_passphrase_bytes(passphrase))
    text = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, encryption)
    return _unarmour(text)


def _decrypt(content: bytes, passphrase: str) -> bytes:
    from cryptography.exceptions import InvalidTag, UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from cryptography.hazmat.primitives.serialization import load_ssh_private_key

    try:
        key = load_ssh_private_key(_armour(content), _passphrase_bytes(passphrase))
    except UnsupportedAlgorithm as error:
        raise KeyFileError(f"the key cannot be decrypted: {error}") from None
    except (InvalidTag, ValueError):
        raise PassphraseError("the passphrase is wrong") from None
    return key.private_bytes_raw() if isinstance(key, Ed25519PrivateKey) else b""
