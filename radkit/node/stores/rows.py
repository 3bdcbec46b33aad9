"""The service's records as rows of `node.db`, in both directions."""

from collections.abc import Iterator
from functools import cache
from typing import get_args

from radkit.node.stores.database import Row
from radkit.protocol.address import Address
from radkit.protocol.errors import InvalidValueError
from radkit.protocol.ids import NodeId, Oid, RepoId
from radkit.protocol.names import check_agent, check_alias
from radkit.protocol.service.records import (
    AddressSource,
    KnownAddress,
    KnownIp,
    KnownNode,
    SyncedAt,
)
from radkit.protocol.settings import choose
from radkit.protocol.signing import SIGNATURE_SIZE
from radkit.protocol.wire.messages import Announcement, Message

NODE_COLUMNS = "id, alias, timestamp, version, features, agent, penalty, banned"
ADDRESS_COLUMNS = "node, type, value, source, timestamp, last_attempt, last_success, banned"
IP_COLUMNS = "ip, node, last_attempt, banned"
SYNC_COLUMNS = "repo, node, head, timestamp"

_ANNOUNCEMENTS = {shape.kind: shape for shape in get_args(Message) if issubclass(shape, Announcement)}


def storable(text: str) -> Address | None:
    """The address that `text` would be read back as, if any."""
    try:
        return Address.parse(text)
    except InvalidValueError:
        return None


def node_row(node: KnownNode) -> Row:
    features = int.from_bytes(node.features.to_bytes(8), signed=True)  # SQLite has no unsigned integers.
    identity = (str(node.nid), node.alias, node.timestamp, node.version, features, node.agent)
    return (*identity, node.penalty, node.banned)


def address_rows(node: KnownNode) -> Iterator[Row]:
    for known in node.addresses:
        # The wire lets any text pass for a DNS name, but only a real address can be read back.
        if (address := storable(str(known.address))) is not None:
            history = (known.source, known.timestamp, known.last_attempt, known.last_success, known.banned)
            yield (str(node.nid), address.kind, str(address), *history)


class RowReader:
    """Makes records of rows. Each id is decoded once, and its object shared by all the rows that have it."""

    def __init__(self) -> None:
        self._nid = cache(NodeId.parse)
        self._rid = cache(RepoId.parse)
        self._nid_of_blob = cache(lambda blob: self._nid(blob.decode()))
        self._rid_of_blob = cache(lambda blob: self._rid(blob.decode()))

    def node(
        self,
        nid: str,
        alias: str,
        timestamp: int,
        version: int,
        features: int,
        agent: str,
        penalty: int,
        banned: int,
    ) -> KnownNode:
        announced = (check_alias(alias), timestamp, version, features % 2**64, check_agent(agent))
        return KnownNode(self._nid(nid), *announced, penalty, bool(banned))

    def address(
        self,
        nid: str,
        kind: str,
        value: str,
        source: str,
        timestamp: int,
        last_attempt: int | None,
        last_success: int | None,
        banned: int,
    ) -> tuple[NodeId, KnownAddress]:
        history = (choose(source, get_args(AddressSource)), timestamp, last_attempt, last_success)
        return self._nid(nid), KnownAddress(Address.parse(value), *history, bool(banned))

    def ip(self, ip: str, nid: str, last_attempt: int, banned: int) -> tuple[str, KnownIp]:
        return ip, KnownIp(self._nid(nid), last_attempt, bool(banned))

    def route(self, rid: bytes, nid: bytes, timestamp: int) -> tuple[RepoId, NodeId, int]:
        return self._rid_of_blob(rid), self._nid_of_blob(nid), int(timestamp)

    def announcement(self, nid: str, kind: str, signature: bytes, body: bytes) -> Announcement:
        if len(signature) != SIGNATURE_SIZE:
            raise InvalidValueError(f"the signature has {len(signature)} bytes")
        shape: type[Announcement] = _ANNOUNCEMENTS[choose(kind, tuple(_ANNOUNCEMENTS))]
        return shape.from_body(self._nid(nid), signature, body)

    def synced(self, rid: str, nid: str, head: str, timestamp: int) -> tuple[RepoId, NodeId, SyncedAt]:
        return self._rid(rid), self._nid(nid), SyncedAt(Oid.parse(head), timestamp)
