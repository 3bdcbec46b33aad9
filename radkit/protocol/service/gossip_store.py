"""The gossip store: the newest announcement of each kind from each node, kept to be replayed."""

from collections.abc import Iterable
from operator import attrgetter

from radkit.protocol.ids import NodeId, RepoId
from radkit.protocol.service.ledger import Ledger
from radkit.protocol.service.records import GossipKey
from radkit.protocol.wire.messages import Announcement, InventoryAnnouncement, RefsAnnouncement

MAX_STORED_BYTES = 256 << 20
"""Anyone can make keys and sign with them, so the store has a limit, and takes no more beyond it."""
_OVERHEAD_BYTES = 512
_BYTES_PER_ID = 100


def key_of(announcement: Announcement) -> GossipKey:
    rid = announcement.rid if isinstance(announcement, RefsAnnouncement) else None
    return announcement.announcer, announcement.kind, rid


def _weight(announcement: Announcement | None) -> int:
    """Roughly the memory that an announcement takes once it is decoded, with the routes that it brings."""
    match announcement:
        case None:
            return 0
        case InventoryAnnouncement():
            ids = len(announcement.inventory)
        case RefsAnnouncement():
            ids = 2 * len(announcement.refs)
        case _:
            ids = 0
    return _OVERHEAD_BYTES + len(announcement.body) + ids * _BYTES_PER_ID


class GossipStore:
    def __init__(self, stored: Iterable[Announcement], ledger: Ledger) -> None:
        self._entries = {key_of(announcement): announcement for announcement in stored}
        self._bytes = sum(map(_weight, self._entries.values()))
        self._ledger = ledger

    def get(self, key: GossipKey) -> Announcement | None:
        return self._entries.get(key)

    def refs(self, announcer: NodeId, rid: RepoId) -> RefsAnnouncement | None:
        announcement = self._entries.get((announcer, RefsAnnouncement.kind, rid))
        return announcement if isinstance(announcement, RefsAnnouncement) else None

    def has_room_for(self, announcement: Announcement, replacing: Announcement | None) -> bool:
        return self._bytes < MAX_STORED_BYTES or _weight(announcement) <= _weight(replacing)

    def put(self, announcement: Announcement) -> None:
        key = key_of(announcement)
        self._bytes += _weight(announcement) - _weight(self._entries.get(key))
        self._entries[key] = self._ledger.edit().announcements[key] = announcement

    def discard(self, key: GossipKey) -> None:
        if announcement := self._entries.pop(key, None):
            self._bytes -= _weight(announcement)
            self._ledger.edit().announcements[key] = None

    def between(self, since: int, until: int) -> list[Announcement]:
        """Oldest first."""
        inside = (entry for entry in self._entries.values() if since <= entry.timestamp < until)
        return sorted(inside, key=attrgetter("timestamp"))
