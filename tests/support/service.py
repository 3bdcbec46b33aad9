"""A service on a table: the test plays the wire, the disk and the clock."""

import json
import random
from itertools import count

from msgspec.structs import replace

from radkit.protocol.address import Address, PeerAddress
from radkit.protocol.config import parse_config
from radkit.protocol.ids import Oid, RefsAt, RepoId
from radkit.protocol.policy import Policies, Seeding
from radkit.protocol.service import io
from radkit.protocol.service.context import Context
from radkit.protocol.service.service import Service
from radkit.protocol.service.session import DisconnectReason
from radkit.protocol.signing import Signer
from radkit.protocol.wire.filter import Filter
from radkit.protocol.wire.messages import InventoryAnnouncement, NodeAnnouncement, RefsAnnouncement, Subscribe
from radkit.protocol.worker import Fetched, RefUpdate, RepoInfo
from radkit.trace.bus import Bus

EPOCH = 1_800_000_000_000
ME, A, B, C = (Signer(bytes([n]) * 32) for n in range(1, 5))
X, Y, Z = (RepoId(letter * 20) for letter in (b"X", b"Y", b"Z"))
LOCAL = Address("127.0.0.1", 9000)
PUBLIC = Address("100.64.0.1", 8776)


def strangers(count):
    return [Signer(b"s" + number.to_bytes(31)) for number in range(count)]


def oid(number):
    return Oid(bytes([number]) * 20)


def repo(rid, public=True, **tips):
    """`repo(X, A=1)` is X with A, its delegate, at commit 1."""
    signers = {"ME": ME, "A": A, "B": B, "C": C}
    return RepoInfo(rid, "name", public, (A.nid,), {signers[name].nid: oid(at) for name, at in tips.items()})


class Table:
    def __init__(self, stored=(), seeded=(), scope="all", memory=None, wall=EPOCH, **settings):
        node = {"alias": "me", "network": "test", "peers": {"type": "static"}, **settings}
        config = parse_config(json.dumps({"node": node}, default=str))
        self.bus = Bus(size=None)
        self.stored = {info.rid: info for info in stored}
        self.policies = Policies(config.node.seeding_policy, dict.fromkeys(seeded, Seeding("allow", scope)))
        self.context = Context(
            ME,
            config,
            randomness=random.Random(0),
            tracer=self.bus.tracer("test"),
            policies=self.policies,
            memory=memory,
        )
        self.service = Service(self.context, stored)
        self.now, self.wall = 0, wall
        self.revised = set()
        self.sent, self.dials, self.fetches, self.hangups, self.saves = [], [], [], [], []
        self._conns, self._peers, self._wakeups = count(1), {}, []
        self.service.tick(self.now, self.wall)
        self.service.start()
        self.settle()

    def settle(self):
        for request in self.service.outbox.drain():
            match request:
                case io.Write(conn, messages):
                    self.sent += [(self._peers[conn], message) for message in messages]
                case io.Connect(peer):
                    self.dials.append(peer)
                    self.service.attempted(peer.nid, self._new_conn(peer.nid))
                case io.Disconnect(conn, reason):
                    self.hangups.append((self._peers[conn], reason.kind))
                    self.service.disconnected(self._peers[conn], conn, "inbound", reason)
                case io.Fetch(_, fetch):
                    self.fetches.append(fetch)
                case io.Wakeup(delay_ms):
                    self._wakeups.append(self.now + delay_ms)
                case io.Disk(asked):
                    answer = self._disk(asked)
                    self.service.disk_answered(request, answer, self.policies)

    def _disk(self, request):
        match request:
            case io.ReadRepository(rid):
                return self.stored.get(rid)
            case io.ListRepositories():
                return set(self.stored)
            case io.ListRevised():
                revised, self.revised = self.revised, set()
                return revised
            case io.WriteSeeding(key, value):
                return self._write_policy("seeding", key, value)
            case io.WriteFollowing(key, value):
                return self._write_policy("following", key, value)
            case io.Save(changes):
                self.saves.append(changes)
        return None

    def _write_policy(self, table, key, value):
        before = getattr(self.policies, table)
        after = {key: value for key, value in (before | {key: value}).items() if value}
        self.policies = replace(self.policies, **{table: after})
        return before != after

    def _new_conn(self, nid):
        self._peers[conn := next(self._conns)] = nid
        return conn

    def wait(self, seconds):
        end = self.now + round(seconds * 1000)
        while self.now < end:
            due = min([*self._wakeups, end])
            self._wakeups = [wakeup for wakeup in self._wakeups if wakeup > due]
            self.wall, self.now = self.wall + due - self.now, due
            self.service.tick(self.now, self.wall)
            self.service.wake()
            self.settle()

    def set_wall(self, wall):
        self.wall = wall
        self.service.tick(self.now, self.wall)

    def ask(self, command):
        """The list that the answer will be in."""
        answers = []
        self.service.callers.handle(command, answers.append)
        self.settle()
        return answers

    def connect(self, peer, link="inbound", address=LOCAL, greet=True, since=EPOCH * 2):
        conn = self._new_conn(peer.nid) if link == "inbound" else self.service.sessions[peer.nid].conn
        self.service.connected(peer.nid, conn, link, address)
        if greet:
            self.receive(peer, self.node(peer))
            self.receive(peer, Subscribe(Filter.everything(), since))
        self.settle()
        return conn

    def lose(self, peer, kind="reset"):
        session = self.service.sessions[peer.nid]
        self.service.disconnected(peer.nid, session.conn, session.link, DisconnectReason(kind, kind))
        self.settle()

    def receive(self, peer, message):
        self.service.received(peer.nid, message)
        self.settle()

    def finish(self, result):
        """End the oldest fetch with an error, or with the repository as it then stands."""
        request = self.fetches.pop(0)
        if isinstance(result, RepoInfo):
            clone, self.stored[result.rid] = result.rid not in self.stored, result
            result = Fetched(result, clone, tuple(result.sigrefs), (RefUpdate("ref", None, oid(1)),))
        self.service.fetched(request, result)
        self.settle()

    def node(self, peer, age=0, **fields):
        return NodeAnnouncement.signed(peer, timestamp=self.wall - age, alias="peer", **fields)

    def inventory(self, peer, *rids, age=0):
        return InventoryAnnouncement.signed(peer, timestamp=self.wall - age, inventory=rids)

    def refs(self, peer, rid, at, of=None, age=0):
        entries = [RefsAt((of or peer).nid, oid(at))]
        return RefsAnnouncement.signed(peer, timestamp=self.wall - age, rid=rid, refs=entries)

    def heard(self, peer, kind=object):
        return [message for nid, message in self.sent if nid == peer.nid and isinstance(message, kind)]

    def events(self, name):
        return [event for event in self.bus.since() if event.name == name]

    def reasons(self, name):
        return [event.reason for event in self.events(name)]


def at(peer, address=LOCAL):
    return PeerAddress(peer.nid, address)
