"""From the events of the socket's `subscribe` to ours.

A log tells most of the same things, in order and with more detail. So each event is used only if the log
that is being read, if any, does not have it.
"""

from radkit.analysis.reference.observed.node import ObservedNode
from radkit.control import events as theirs
from radkit.trace.events import service, worker


class SocketEvents:
    def __init__(self, observed: ObservedNode) -> None:
        self._observed = observed
        self._emitter = observed.emitter
        self.uploads: set[tuple[str, str]] = set()
        """The repositories that are being served, and to whom. Each accounts for an open stream."""

    def take(self, event: theirs.NodeEvent) -> None:
        self._take_unlogged(event)
        if not self._observed.has_debug_log:
            self._take_gossip(event)
        if "log" not in self._observed.through:
            self._take_outcome(event)

    def _take_unlogged(self, event: theirs.NodeEvent) -> None:
        match event:
            case theirs.NodeAnnounced(nid, alias, timestamp, features, addresses):
                self._emitter.emit(
                    service.NodeLearned(alias, timestamp, features, addresses=addresses, peer=nid)
                )
            case theirs.UploadPack() if upload := event.write or event.pack_progress:
                self.uploads.add((upload.rid, upload.remote))
            case theirs.UploadPack() if upload := event.done or event.error:
                self.uploads.discard((upload.rid, upload.remote))
            case theirs.PeerDisconnected(nid):
                self.uploads = {upload for upload in self.uploads if upload[1] != nid}

    def _take_gossip(self, event: theirs.NodeEvent) -> None:
        match event:
            case theirs.InventoryAnnounced(nid, inventory, timestamp):
                self._emitter.emit(service.InventoryLearned(timestamp, len(inventory), 0, 0, peer=nid))
            case theirs.RefsAnnounced(nid, rid, refs, timestamp):
                self._emitter.emit(service.RefsLearned(timestamp, len(refs), peer=nid, rid=rid))
            case theirs.SeedDiscovered(rid, nid):
                self._emitter.emit(service.RouteAdded(peer=nid, rid=rid))
            case theirs.RefsSynced(remote, rid, at):
                self._emitter.emit(service.RefsSynced(at, peer=remote, rid=rid))

    def _take_outcome(self, event: theirs.NodeEvent) -> None:
        match event:
            case theirs.PeerDisconnected(nid, reason):
                self._observed.disconnected(nid, reason)
            case theirs.RefsFetched():
                self._fetched(event)

    def _fetched(self, event: theirs.RefsFetched) -> None:
        markers = self._observed.markers
        fetch = markers.find(event.rid, event.remote)
        if fetch:
            markers.clear(fetch, "fetched")
        fetch = fetch or markers.new(event.rid, event.remote)
        changes = [update.change for update in event.updated if not update.skipped]
        clone = bool(changes) and not any(old for _, old, _ in changes)
        markers.emit(fetch, service.FetchSucceeded(clone, len(changes)))
        for name, old, new in changes:
            markers.emit(fetch, worker.RefUpdated(name, old, new))
