"""The reference's twelve events, derived from the bus."""

from collections.abc import Iterator

from radkit.control import events as reference
from radkit.control.replies import RefsAt, RefUpdate
from radkit.trace.events import Event, service, worker

SOURCES = (
    service.SessionChanged,
    service.NodeLearned,
    service.InventoryListed,
    service.RefsListed,
    service.Announced,
    service.RouteAdded,
    service.FetchListed,
    service.RefsSynced,
    worker.Progressed,
    worker.TaskFinished,
)
"""The types that `derive` makes something of."""


def derive(event: Event) -> Iterator[reference.NodeEvent]:
    """What a subscriber hears of one event of the bus."""
    match event:
        case service.SessionChanged(state="connected"):
            yield reference.PeerConnected(event.peer)
        case service.SessionChanged(state="disconnected" | "removed"):
            yield reference.PeerDisconnected(event.peer, event.reason)
        case service.NodeLearned():
            yield reference.NodeAnnounced(
                event.peer, event.alias, event.timestamp, event.features, event.addresses
            )
        case service.InventoryListed():
            yield reference.InventoryAnnounced(event.peer, event.inventory, event.timestamp)
            yield from (reference.SeedDiscovered(rid, event.peer) for rid in event.added)
            yield from (reference.SeedDropped(rid, event.peer) for rid in event.removed)
        case service.RefsListed():
            refs = tuple(RefsAt(*entry) for entry in event.refs)
            yield reference.RefsAnnounced(event.peer, event.rid, refs, event.timestamp)
        case service.Announced(kind="refs"):
            for entry in event.refs:
                yield reference.LocalRefsAnnounced(event.rid, RefsAt(*entry), event.timestamp)
        case service.RouteAdded():
            yield reference.SeedDiscovered(event.rid, event.peer)
        case service.FetchListed():
            yield from _fetched(event)
        case service.RefsSynced():
            yield reference.RefsSynced(event.peer, event.rid, event.at)
        case worker.Progressed(fetch=0) if event.rid:  # Only our own fetches have an id.
            yield from _uploading(event)
        case worker.TaskFinished(role="serve") if event.rid:
            yield _uploaded(event)


def _fetched(event: service.FetchListed) -> Iterator[reference.NodeEvent]:
    yield reference.RefsFetched(event.peer, event.rid, tuple(RefUpdate.of(*ref) for ref in event.updates))
    for name, _, target in event.canonical:
        if target:
            yield reference.CanonicalRefUpdated(event.rid, name, target)


def _uploading(event: worker.Progressed) -> Iterator[reference.NodeEvent]:
    if event.total:
        counting = {"counting": {"processed": event.objects, "total": event.total}}
        yield reference.UploadPack(write=reference.Upload(event.rid, event.peer, progress=counting))
    yield reference.UploadPack(pack_progress=reference.Upload(event.rid, event.peer, transmitted=event.size))


def _uploaded(event: worker.TaskFinished) -> reference.NodeEvent:
    if event.outcome == "success":
        return reference.UploadPack(done=reference.Upload(event.rid, event.peer, status="exit status: 0"))
    return reference.UploadPack(error=reference.Upload(event.rid, event.peer, err=event.reason))
