"""The address book: the nodes that we have heard of, how to reach them, and how they have behaved."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from radkit.protocol.address import Address, PeerAddress
from radkit.protocol.ids import NodeId
from radkit.protocol.service.clock import MINUTE
from radkit.protocol.service.ledger import Ledger
from radkit.protocol.service.records import AddressSource, KnownAddress, KnownIp, KnownNode
from radkit.protocol.wire.messages import PROTOCOL_VERSION, NodeAnnouncement

SHUN_PENALTY = 32
"""From here on we do not dial a node of our own accord."""
BAN_PENALTY = 64
MAX_ADDRESSES_KEPT = 64
MAX_NODES_KEPT = 100_000
REST_AFTER_FAILURE_MS = 10 * MINUTE
REST_AFTER_SUCCESS_MS = MINUTE
"""A dial to the wrong node id looks like a success for a moment, so even a good address gets a rest."""


class AddressBook:
    def __init__(self, nodes: dict[NodeId, KnownNode], ips: dict[str, KnownIp], ledger: Ledger) -> None:
        self.nodes = nodes
        self._ips = ips
        self._ledger = ledger

    def alias(self, nid: NodeId) -> str:
        return node.alias if (node := self.nodes.get(nid)) else ""

    def learn(self, announcement: NodeAnnouncement, addresses: Iterable[Address]) -> None:
        nid = announcement.announcer
        known = self.nodes.get(nid) or KnownNode(nid, announcement.alias, announcement.timestamp)
        described = replace(
            known,
            alias=announcement.alias,
            timestamp=announcement.timestamp,
            version=announcement.version,
            features=announcement.features,
            agent=announcement.agent,
        )
        self._put(_with_addresses(described, addresses, "peer", announcement.timestamp))

    def bootstrap(self, seed: PeerAddress) -> None:
        known = self.nodes.get(seed.nid) or KnownNode(seed.nid, seed.address.host[:32], timestamp=0)
        self._put(_with_addresses(known, [seed.address], "bootstrap", 0))

    def attempted(self, peer: PeerAddress, now: int) -> None:
        self._amend_address(peer, last_attempt=now)

    def reached(self, peer: PeerAddress, now: int) -> None:
        self._amend_address(peer, last_success=now)

    def seen_at(self, nid: NodeId, ip: str, now: int) -> None:
        if nid in self.nodes and not self.is_banned_ip(ip):
            self._ips[ip] = self._ledger.edit().ips[ip] = KnownIp(nid, now)

    def penalise(self, nid: NodeId, points: int) -> None:
        """At `BAN_PENALTY` the node, its addresses and the IPs that it came from are banned."""
        node = self.nodes.get(nid)
        if node is None or not points:
            return
        node = replace(node, penalty=node.penalty + points)
        if node.penalty >= BAN_PENALTY and not node.banned:
            addresses = tuple(replace(known, banned=True) for known in node.addresses)
            node = replace(node, banned=True, addresses=addresses)
            for ip, known_ip in self._ips.items():
                if known_ip.nid == nid:
                    self._ips[ip] = self._ledger.edit().ips[ip] = replace(known_ip, banned=True)
        self._put(node)

    def forgive(self, nid: NodeId) -> None:
        if (node := self.nodes.get(nid)) and node.penalty:
            self._put(replace(node, penalty=node.penalty // 2))

    def is_banned_ip(self, ip: str) -> bool:
        return ip in self._ips and self._ips[ip].banned

    def is_reputable(self, nid: NodeId) -> bool:
        node = self.nodes.get(nid)
        return node is not None and not node.banned and node.penalty < SHUN_PENALTY

    def candidates(self, now: int) -> Iterator[tuple[int, PeerAddress]]:
        """The addresses that are worth a dial now, each with its node's penalty."""
        for node in self.nodes.values():
            if node.version == PROTOCOL_VERSION and self.is_reputable(node.nid):
                for known in node.addresses:
                    if not known.banned and _is_rested(known, now):
                        yield node.penalty, PeerAddress(node.nid, known.address)

    def prune(self, keep: Callable[[NodeId], bool]) -> list[NodeId]:
        """Shrink towards `MAX_NODES_KEPT`, longest silent first, and return who went.

        Only hearsay goes: a node that we have reached or banned stays.
        """
        hearsay = (
            (node.timestamp, nid)
            for nid, node in self.nodes.items()
            if not (keep(nid) or node.banned or any(known.last_success for known in node.addresses))
        )
        surplus = [nid for _, nid in heapq.nsmallest(len(self.nodes) - MAX_NODES_KEPT, hearsay)]
        for nid in surplus:
            del self.nodes[nid]
            self._ledger.edit().nodes[nid] = None
        self._ips = {ip: known for ip, known in self._ips.items() if known.nid in self.nodes}
        return surplus

    def _amend_address(self, peer: PeerAddress, **times: Any) -> None:
        if node := self.nodes.get(peer.nid):
            addresses = tuple(
                replace(known, **times) if known.address == peer.address else known
                for known in node.addresses
            )
            if addresses != node.addresses:
                self._put(replace(node, addresses=addresses))

    def _put(self, node: KnownNode) -> None:
        self.nodes[node.nid] = self._ledger.edit().nodes[node.nid] = node


def _with_addresses(node: KnownNode, new: Iterable[Address], source: AddressSource, when: int) -> KnownNode:
    known = {entry.address: entry for entry in node.addresses}
    for address in new:
        entry = known.pop(address, None) or KnownAddress(address, source, when)
        known[address] = replace(entry, timestamp=when)
    return replace(node, addresses=tuple(known.values())[-MAX_ADDRESSES_KEPT:])


def _is_rested(known: KnownAddress, now: int) -> bool:
    if known.last_attempt is None:
        return True
    worked = (known.last_success or 0) >= known.last_attempt
    return abs(now - known.last_attempt) >= (REST_AFTER_SUCCESS_MS if worked else REST_AFTER_FAILURE_MS)
