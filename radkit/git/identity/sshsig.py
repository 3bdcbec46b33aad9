"""The envelope in a change's `gpgsig` header, which carries its author's key and signature.

It has the layout of an SSH signature, but what is signed is simply the raw id of the commit's tree.
"""

import binascii

from radkit.git.errors import IdentityError
from radkit.protocol.ids import NodeId
from radkit.protocol.signing import SIGNATURE_SIZE

_BEGIN, _END = b"-----BEGIN SSH SIGNATURE-----", b"-----END SSH SIGNATURE-----"
_MAGIC = b"SSHSIG\0\0\0\1"
_ALGORITHM = b"ssh-ed25519"
_COLUMNS = 70


def encode(author: NodeId, signature: bytes) -> bytes:
    fields = _join(_join(_ALGORITHM, author), b"radicle", b"", b"sha256", _join(_ALGORITHM, signature))
    text = binascii.b2a_base64(_MAGIC + fields, newline=False)
    lines = [text[start : start + _COLUMNS] for start in range(0, len(text), _COLUMNS)]
    return b"\n".join([_BEGIN, *lines, _END])


def decode(armoured: bytes) -> tuple[NodeId, bytes]:
    """The author and the signature, which is yet to be verified."""
    text = armoured.strip()
    try:
        raw = binascii.a2b_base64(text[len(_BEGIN) : -len(_END)].replace(b"\n", b""), strict_mode=True)
        key, _, _, _, signed = _split(raw[len(_MAGIC) :])
        (key_algorithm, author), (signature_algorithm, signature) = _split(key), _split(signed)
    except ValueError:
        raise IdentityError("its signature is malformed") from None
    if not (text.startswith(_BEGIN) and text.endswith(_END) and raw.startswith(_MAGIC)):
        raise IdentityError("its signature is not an SSH signature")
    sizes = (len(author), len(signature))
    if {key_algorithm, signature_algorithm} != {_ALGORITHM} or sizes != (NodeId.SIZE, SIGNATURE_SIZE):
        raise IdentityError("its signature is not Ed25519")
    return NodeId(author), signature


def _join(*fields: bytes) -> bytes:
    return b"".join(len(field).to_bytes(4) + field for field in fields)


def _split(raw: bytes) -> list[bytes]:
    fields, start = [], 0
    while start < len(raw):
        end = start + 4 + int.from_bytes(raw[start : start + 4])
        if end > len(raw):
            raise ValueError("a field is cut short")
        fields.append(raw[start + 4 : end])
        start = end
    return fields
