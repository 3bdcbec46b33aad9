"""The service's answers in the reference's shapes."""

from radkit.control import replies
from radkit.protocol.ids import RefsAt
from radkit.protocol.service.commands import SeedInfo, SessionInfo
from radkit.protocol.service.records import KnownAddress, SyncedAt
from radkit.protocol.worker import Fetched


def session(info: SessionInfo, with_alias: bool = False) -> replies.Session:
    alias = info.alias if with_alias else None
    return replies.Session(str(info.nid), info.link, str(info.address), _state(info), alias)


def seed(info: SeedInfo) -> replies.Seed:
    sync: replies.Synced | replies.OutOfSync | None = None
    if info.local and info.remote:
        local, remote = _synced_at(info.local), _synced_at(info.remote)
        sync = replies.Synced(remote) if local.oid == remote.oid else replies.OutOfSync(local, remote)
    state = _state(info.session) if info.session else None
    return replies.Seed(str(info.nid), tuple(map(_address, info.addresses)), state, sync)


def fetched(result: Fetched) -> replies.FetchSucceeded:
    updates = (replies.RefUpdate.of(*update.as_text()) for update in result.updates)
    return replies.FetchSucceeded(tuple(updates), tuple(map(str, result.namespaces)), result.clone)


def refs_at(refs: RefsAt) -> replies.RefsAt:
    return replies.RefsAt(str(refs.remote), str(refs.at))


def _state(info: SessionInfo) -> replies.State:
    match info.state:
        case "connected":
            return replies.TimedState(connected=replies.Since(info.since // 1000))
        case "disconnected":
            return replies.TimedState(disconnected=replies.Since(info.since // 1000, info.retry_at // 1000))
        case word:
            return word


def _address(known: KnownAddress) -> replies.SeedAddress:
    success, attempt = (time and time // 1000 for time in (known.last_success, known.last_attempt))
    return replies.SeedAddress(str(known.address), known.source, success, attempt, known.banned)


def _synced_at(at: SyncedAt) -> replies.SyncedAt:
    return replies.SyncedAt(str(at.oid), at.timestamp // 1000)
