"""From the events of the socket's `subscribe` to ours.

A log tells most of the same things, in order and with more detail. So each notice is used only if the log
that is being read, if any, does not have it.
"""

from radkit.analysis.reference.ledger import Ledger
from radkit.control import events as notices
from radkit.trace.events import service, worker


class Notices:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._pen = ledger.pen
        self.uploads: set[tuple[str, str]] = set()
        """The repositories that are being served, and to whom. Each accounts for an open stream."""

    def take(self, notice: notices.NodeEvent) -> None:
        through = self._ledger.through
        self._take_unlogged(notice)
        if "debug-log" not in through:
            self._take_gossip(notice)
        if "log" not in through:
            self._take_outcome(notice)

    def _take_unlogged(self, notice: notices.NodeEvent) -> None:
        match notice:
            case notices.NodeAnnounced(nid, alias, timestamp, features, addresses):
                self._pen.emit(service.NodeLearned(alias, timestamp, features, addresses=addresses, peer=nid))
            case notices.UploadPack() if upload := notice.write or notice.pack_progress:
                self.uploads.add((upload.rid, upload.remote))
            case notices.UploadPack() if upload := notice.done or notice.error:
                self.uploads.discard((upload.rid, upload.remote))
            case notices.PeerDisconnected(nid):
                self.uploads = {upload for upload in self.uploads if upload[1] != nid}

    def _take_gossip(self, notice: notices.NodeEvent) -> None:
        match notice:
            case notices.InventoryAnnounced(nid, inventory, timestamp):
                self._pen.emit(service.InventoryLearned(timestamp, len(inventory), 0, 0, peer=nid))
            case notices.RefsAnnounced(nid, rid, refs, timestamp):
                self._pen.emit(service.RefsLearned(timestamp, len(refs), peer=nid, rid=rid))
            case notices.SeedDiscovered(rid, nid):
                self._pen.emit(service.RouteAdded(peer=nid, rid=rid))
            case notices.RefsSynced(remote, rid, at):
                self._pen.emit(service.RefsSynced(at, peer=remote, rid=rid))

    def _take_outcome(self, notice: notices.NodeEvent) -> None:
        match notice:
            case notices.PeerDisconnected(nid, reason):
                self._ledger.disconnected(nid, reason)
            case notices.RefsFetched():
                self._fetched(notice)

    def _fetched(self, notice: notices.RefsFetched) -> None:
        markers = self._ledger.markers
        fetch = markers.find(notice.rid, notice.remote)
        if fetch:
            markers.clear(fetch, "fetched")
        fetch = fetch or markers.new(notice.rid, notice.remote)
        changes = [update.change for update in notice.updated if not update.skipped]
        clone = bool(changes) and not any(old for _, old, _ in changes)
        markers.tell(fetch, service.FetchSucceeded(clone, len(changes)))
        for name, old, new in changes:
            markers.tell(fetch, worker.RefUpdated(name, old, new))
