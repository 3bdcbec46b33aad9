"""The envelope in a change's `gpgsig` header, which carries its author's key and signature.

It has the layout of an SSH signature, but what is signed is simply the raw id of the commit's tree.
"""

import binascii

from radkit.git.errors import IdentityError
from radkit.protocol.ids import NodeId
from radkit.protocol.signing import SIGNATURE_SIZE
from radkit.protocol.ssh import ALGORITHM, armour, join_fields, split_fields

_BEGIN, _END = b"-----BEGIN SSH SIGNATURE-----", b"-----END SSH SIGNATURE-----"
_MAGIC = b"SSHSIG\0\0\0\1"


def encode(author: NodeId, signature: bytes) -> bytes:
    key, signed = join_fields(ALGORITHM, author), join_fields(ALGORITHM, signature)
    return armour(_BEGIN, _MAGIC + join_fields(key, b"radicle", b"", b"sha256", signed), _END)


def decode(armoured: bytes) -> tuple[NodeId, bytes]:
    """The author and the signature, which is yet to be verified."""
    text = armoured.strip()
    try:
        raw = binascii.a2b_base64(text[len(_BEGIN) : -len(_END)].replace(b"\n", b""), strict_mode=True)
        (key, _, _, _, signed), _ = split_fields(raw[len(_MAGIC) :], 5)
        author, signature = _ed25519(key, NodeId.SIZE), _ed25519(signed, SIGNATURE_SIZE)
    except ValueError as error:
        raise IdentityError(f"its signature is malformed: {error}") from None
    if not (text.startswith(_BEGIN) and text.endswith(_END) and raw.startswith(_MAGIC)):
        raise IdentityError("its signature is not an SSH signature")
    return NodeId(author), signature


def _ed25519(field: bytes, size: int) -> bytes:
    (algorithm, value), _ = split_fields(field, 2)
    if algorithm != ALGORITHM or len(value) != size:
        raise ValueError("it is not Ed25519")
    return value
