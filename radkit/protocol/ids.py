"""The three identifiers: of a node, of a repository and of a Git object.

Each one *is* its raw bytes, so it hashes, orders and goes on the wire as they do. `str()` gives the text
that people read, and `parse` reads it back.
"""

from functools import lru_cache
from typing import NamedTuple, Self

import base58

from radkit.protocol.errors import InvalidValueError

_ED25519_MULTICODEC = b"\xed\x01"
_LONGEST_TEXT = 128  # Decoding base58 is quadratic, so nonsense is turned away by its length first.


def to_multibase(raw: bytes) -> str:
    """`z`, which names the base, and then base58."""
    return "z" + base58.b58encode(raw).decode()


def from_multibase(text: str) -> bytes:
    """The bytes that `text` spells, or none at all if it is not base58 multibase."""
    if not text.startswith("z") or len(text) > _LONGEST_TEXT or not text.isalnum():
        return b""
    try:
        return base58.b58decode(text[1:])
    except ValueError:
        return b""


# Base58 takes microseconds and the same few ids are spelt again and again, so both spellings are cached.
@lru_cache(maxsize=1 << 14)
def _node_text(raw: bytes) -> str:
    return to_multibase(_ED25519_MULTICODEC + raw)


@lru_cache(maxsize=1 << 15)
def _repo_text(raw: bytes) -> str:
    return "rad:" + to_multibase(raw)


class _Id(bytes):
    __slots__ = ()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"


class NodeId(_Id):
    """An Ed25519 public key, written `z6Mk…`."""

    __slots__ = ()
    SIZE = 32

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read a node id, with or without `did:key:` before it."""
        raw = from_multibase(text.removeprefix("did:key:"))
        if len(raw) != len(_ED25519_MULTICODEC) + cls.SIZE or not raw.startswith(_ED25519_MULTICODEC):
            raise InvalidValueError(f"{text[:80]!r} is not a node id (48 characters that start with z6Mk)")
        return cls(raw.removeprefix(_ED25519_MULTICODEC))

    @property
    def did(self) -> str:
        return f"did:key:{self}"

    def __str__(self) -> str:
        return _node_text(self)


class RepoId(_Id):
    """The Git id of a repository's first identity document, written `rad:z…`."""

    __slots__ = ()
    SIZE = 20

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read a repository id, with or without `rad:` or `rad://` before it."""
        raw = from_multibase(text.removeprefix("rad://").removeprefix("rad:"))
        if len(raw) != cls.SIZE:
            raise InvalidValueError(f"{text[:80]!r} is not a repository id (rad:z and about 28 characters)")
        return cls(raw)

    @property
    def bare(self) -> str:
        """The text without `rad:`, as folder names and Git requests have it."""
        return str(self).removeprefix("rad:")

    def __str__(self) -> str:
        return _repo_text(self)


class Oid(_Id):
    """The SHA-1 id of a Git object, written as 40 hex digits."""

    __slots__ = ()
    SIZE = 20

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            raw = bytes.fromhex(text)
        except ValueError:
            raw = b""
        if len(raw) != cls.SIZE or len(text) != 2 * cls.SIZE:
            raise InvalidValueError(f"{text[:80]!r} is not an object id (40 hex digits)")
        return cls(raw)

    def __str__(self) -> str:
        return self.hex()


class RefsAt(NamedTuple):
    """Where one node's signed refs stand: its namespace, and the commit of its `refs/rad/sigrefs`."""

    remote: NodeId
    at: Oid
