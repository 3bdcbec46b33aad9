"""The seven gossip messages. Each is a two-byte type code and then the fields of its `layout`.

An announcement keeps the signed bytes exactly as they came, so it can be stored and relayed unchanged.
Decoding accepts only the one spelling that Radicle would itself produce, because Radicle checks the
signature against its own re-encoding and blames the relay for any difference.
"""

from collections.abc import Iterable
from typing import Any, ClassVar, Self, get_args

from msgspec import Struct
from msgspec.structs import asdict

from radkit.protocol.address import Address
from radkit.protocol.ids import NodeId, Oid, RefsAt, RepoId
from radkit.protocol.names import ANONYMOUS_AGENT, check_agent, check_alias
from radkit.protocol.signing import SIGNATURE_SIZE, Signer, verify
from radkit.protocol.wire import codecs
from radkit.protocol.wire.codecs import KEY, OID, RID, U8, U16, U64, Integer, Layout, Many, Padding, Text
from radkit.protocol.wire.errors import WireError
from radkit.protocol.wire.filter import Filter

PROTOCOL_VERSION = 1
SEED = 1
"""The feature bit of a node that serves repositories. Without it, its other announcements are ignored."""

MAX_MESSAGE = 65_535
MAX_INVENTORY = 2_973
MAX_REFS = 1_024
MAX_ADDRESSES = 16
MAX_PING = MAX_MESSAGE - 6
MAX_PONG = MAX_MESSAGE - 4
TIMESTAMP_MAX = 2**63 - 1
"""Timestamps are milliseconds since 1970."""

_TIMESTAMP = Integer(8, most=TIMESTAMP_MAX)
# Radicle 1.10 exits on an announcement from time zero, so one must never be sent or relayed.
_ANNOUNCED_AT = Integer(8, least=1, most=TIMESTAMP_MAX)
_CODE_SIZE = 2


class _Message(Struct, frozen=True):
    kind: ClassVar[str]
    code: ClassVar[int]
    layout: ClassVar[Layout]

    @classmethod
    def read(cls, data: bytes) -> Self:
        """Decode a message that is known to be of this type. Bytes after its last field are ignored."""
        fields, _ = cls.layout.read(data, _CODE_SIZE)
        return cls(**fields)

    def encode(self) -> bytes:
        return U16.write(self.code) + self.layout.write(asdict(self))


class Announcement(_Message, frozen=True, kw_only=True):
    """A signed statement, which any node may relay. For an announcement, `layout` describes the body."""

    envelope: ClassVar[Layout] = Layout(announcer=KEY, signature=codecs.Fixed(SIGNATURE_SIZE, bytes))

    announcer: NodeId
    signature: bytes
    timestamp: int
    body: bytes
    """The bytes that were signed."""

    @classmethod
    def read(cls, data: bytes) -> Self:
        envelope, start = cls.envelope.read(data, _CODE_SIZE)
        return cls.from_body(body=data[start:], **envelope)

    @classmethod
    def from_body(cls, announcer: NodeId, signature: bytes, body: bytes) -> Self:
        """Put an announcement together from its three parts. The signature is not checked yet."""
        fields, end = cls.layout.read(body, 0)
        return cls(announcer=announcer, signature=signature, body=body[:end], **fields)

    @classmethod
    def _sign(cls, signer: Signer, **fields: Any) -> Self:
        body = cls.layout.write(fields)
        return cls(announcer=signer.nid, signature=signer.sign(body), body=body, **fields)

    def is_authentic(self) -> bool:
        return verify(self.announcer, self.body, self.signature)

    def encode(self) -> bytes:
        return b"".join((U16.write(self.code), self.announcer, self.signature, self.body))


class NodeAnnouncement(Announcement, frozen=True):
    """This node exists, has this name, and can be reached at these addresses."""

    kind = "node"
    code = 2
    layout = Layout(
        version=U8,
        features=U64,
        timestamp=_ANNOUNCED_AT,
        alias=Text(check_alias),
        addresses=Many(codecs.AddressCodec(), MAX_ADDRESSES),
        nonce=U64,
        agent=Text(check_agent),
    )

    version: int
    features: int
    alias: str
    addresses: tuple[Address, ...]
    nonce: int
    """Meant for a proof of work, which no node demands."""
    agent: str

    @classmethod
    def signed(
        cls,
        signer: Signer,
        *,
        timestamp: int,
        alias: str,
        addresses: Iterable[Address] = (),
        agent: str = ANONYMOUS_AGENT,
        features: int = SEED,
        version: int = PROTOCOL_VERSION,
        nonce: int = 1,
    ) -> Self:
        return cls._sign(
            signer,
            version=version,
            features=features,
            timestamp=timestamp,
            alias=alias,
            addresses=tuple(addresses),
            nonce=nonce,
            agent=agent,
        )


class InventoryAnnouncement(Announcement, frozen=True):
    """These are all the public repositories that this node holds and seeds."""

    kind = "inventory"
    code = 4
    layout = Layout(inventory=codecs.ManyRepoIds(MAX_INVENTORY), timestamp=_ANNOUNCED_AT)

    inventory: tuple[RepoId, ...]

    @classmethod
    def signed(cls, signer: Signer, *, timestamp: int, inventory: Iterable[RepoId]) -> Self:
        return cls._sign(signer, inventory=tuple(inventory), timestamp=timestamp)


class RefsAnnouncement(Announcement, frozen=True):
    """In this node's copy of a repository, the signed refs of these namespaces stand at these commits."""

    kind = "refs"
    code = 6
    layout = Layout(rid=RID, refs=Many(codecs.RefsAtCodec(), MAX_REFS), timestamp=_ANNOUNCED_AT)

    rid: RepoId
    refs: tuple[RefsAt, ...]

    @classmethod
    def signed(cls, signer: Signer, *, timestamp: int, rid: RepoId, refs: Iterable[RefsAt]) -> Self:
        return cls._sign(signer, rid=rid, refs=tuple(refs), timestamp=timestamp)


class Subscribe(_Message, frozen=True):
    """Send me refs announcements that match `filter`, and replay what you stored from `since` to `until`."""

    kind = "subscribe"
    code = 8
    layout = Layout(filter=codecs.FilterCodec(), since=_TIMESTAMP, until=_TIMESTAMP)

    filter: Filter
    since: int
    until: int = TIMESTAMP_MAX

    def __post_init__(self) -> None:
        # Radicle 1.10 exits on such a range.
        if self.since > self.until:
            raise WireError(f"the range starts at {self.since}, after its end at {self.until}")


class Ping(_Message, frozen=True):
    """Are you there? Answer with `ponglen` bytes of padding."""

    kind = "ping"
    code = 10
    layout = Layout(ponglen=U16, zeroes=Padding(MAX_PING))

    ponglen: int
    zeroes: int = 0


class Pong(_Message, frozen=True):
    """The answer to a ping."""

    kind = "pong"
    code = 12
    layout = Layout(zeroes=Padding(MAX_PONG))

    zeroes: int


class Info(_Message, frozen=True):
    """I already have your signed refs of `rid`, up to the commit `at`."""

    kind = "info"
    code = 14
    layout = Layout(subtype=Integer(2, least=1, most=1), rid=RID, at=OID)

    rid: RepoId
    at: Oid
    subtype: int = 1
    """The only one there is: "refs already synced"."""


Message = NodeAnnouncement | InventoryAnnouncement | RefsAnnouncement | Subscribe | Ping | Pong | Info

_TYPES: dict[int, type[Message]] = {message.code: message for message in get_args(Message)}


def message_type(data: bytes) -> type[Message]:
    """Which message `data` claims to be."""
    code, _ = U16.read(data, 0)
    if code not in _TYPES:
        raise WireError(f"unknown message type {code}")
    return _TYPES[code]


def signed_parts(data: bytes) -> tuple[NodeId, bytes, bytes] | None:
    """The announcer, the body and the signature, if `data` is an announcement. The body is not decoded."""
    if not issubclass(message_type(data), Announcement):
        return None
    envelope, start = Announcement.envelope.read(data, _CODE_SIZE)
    return envelope["announcer"], data[start:], envelope["signature"]


def decode_message(data: bytes) -> Message:
    """Decode the content of one gossip frame. An announcement's signature is left to `is_authentic`."""
    message = message_type(data)
    try:
        return message.read(data)
    except WireError as error:
        raise WireError(f"bad {message.kind} message: {error}") from None
