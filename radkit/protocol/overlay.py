"""Host names of the overlay networks, Tor and I2P, which spell out a key instead of naming a DNS record."""

import re
from base64 import b32decode, b32encode
from hashlib import sha3_256

from radkit.protocol.errors import InvalidValueError

ONION_SUFFIX = ".onion"
I2P_SUFFIXES = (".i2p", ".i2p.alt")
ONION_SIZE = 35

_ONION_VERSION = b"\x03"
_I2P_BASE32_NAME = re.compile(r"(.*)\.b32\.i2p(?:\.alt)?", re.DOTALL)


def onion_host(raw: bytes) -> str:
    """The name of a version 3 onion service, from its key, checksum and version."""
    host = _to_base32(raw) + ONION_SUFFIX
    key = raw[:32]
    checksum = sha3_256(b".onion checksum" + key + _ONION_VERSION).digest()[:2]
    if raw != key + checksum + _ONION_VERSION:
        raise InvalidValueError(f"{host} is not a version 3 onion address: its checksum is wrong")
    return host


def onion_bytes(host: str) -> bytes:
    """The key, checksum and version that an onion name spells."""
    raw = _from_base32(host.removesuffix(ONION_SUFFIX))
    if len(raw) != ONION_SIZE:
        raise InvalidValueError(f"{host[:80]!r} is not a version 3 onion address (56 letters and digits)")
    return raw


def i2p_host(host: str) -> str:
    """The one spelling of an I2P name that may be signed."""
    if not host.endswith(I2P_SUFFIXES):
        raise InvalidValueError(f"{host[:80]!r} is not an I2P name: it must end in .i2p or .i2p.alt")
    match = _I2P_BASE32_NAME.fullmatch(host)
    if match is None:
        return host
    digits = match[1]
    raw = _from_base32(digits)
    if not raw or not (len(digits) == 52 or len(digits) >= 56):
        raise InvalidValueError(f"{host[:80]!r} is not an I2P name (52, or 56 and more, base32 digits)")
    return _to_base32(raw) + host.removeprefix(digits)


def _to_base32(raw: bytes) -> str:
    return b32encode(raw).decode().rstrip("=").lower()


def _from_base32(digits: str) -> bytes:
    """The bytes that `digits` spell, or none at all if they are not base32."""
    try:
        return b32decode(digits + "=" * (-len(digits) % 8), casefold=True)
    except ValueError:
        return b""
