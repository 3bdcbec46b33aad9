"""What a simulated worker does in place of Git: a short conversation over a real stream.

    fetcher   the repository's id
    server    a line that says how far each namespace has come, then a pack in parts

Each side is a generator. It yields where a thread would block: for some time, or until its stream has input.
"""

from collections.abc import Generator

from radkit.lab.simulator.disk import Copy, SimulatedDisk, commit_id
from radkit.lab.simulator.timeline import MILLISECOND
from radkit.node.stream import Stream
from radkit.protocol.ids import NodeId, RepoId
from radkit.protocol.worker import Fetched, FetchError, FetchRequest, RefUpdate, Served
from radkit.trace.events.worker import Progressed, RefUpdated, ServeRefused, StageBegan

PACK_PARTS = 2
PART_SIZE = 4096
PART_OBJECTS = 12
PART_INTERVAL_NS = 20 * MILLISECOND
VALIDATION_NS = 10 * MILLISECOND

INPUT = None
Wait = int | None
"""Nanoseconds, or `INPUT`."""


def serve(disk: SimulatedDisk, stream: Stream) -> Generator[Wait, None, Served]:
    tracer = stream.tracer
    tracer.step(StageBegan("request"))
    yield INPUT
    rid = RepoId(stream.receive())
    if not rid:
        raise FetchError("reset", "the peer closed the stream")
    copy = disk.copies.get(rid)
    if copy is None or not disk.policies.is_seeded(rid):
        why = "absent" if disk.policies.is_seeded(rid) else "not-seeded"
        tracer.step(ServeRefused(why, rid=str(rid)))
        raise FetchError("refused", f"{rid} is not served: {why}")

    tracer.step(StageBegan("pack", rid=str(rid)))
    stream.send(_advertise(copy) + bytes(PART_SIZE))
    for _ in range(PACK_PARTS - 1):
        yield PART_INTERVAL_NS
        stream.send(bytes(PART_SIZE))
    return Served(rid)


def fetch(
    disk: SimulatedDisk, own: NodeId, stream: Stream, request: FetchRequest
) -> Generator[Wait, None, Fetched]:
    tracer = stream.tracer
    tracer.step(StageBegan("handshake"))
    stream.send(request.rid)
    yield INPUT
    advertisement, _, pack = stream.receive().partition(b"\n")
    if not advertisement:
        raise FetchError("refused", "the peer closed the stream without a word")

    tracer.step(StageBegan("data"))
    while True:
        parts = len(pack) // PART_SIZE
        tracer.emit(Progressed(len(pack), parts * PART_OBJECTS, PACK_PARTS * PART_OBJECTS))
        if parts == PACK_PARTS:
            break
        yield INPUT
        if not (part := stream.receive()):
            raise FetchError("reset", "the stream ended in mid-pack")
        pack += part

    # From here on the stream is not needed, so a fetch can succeed although its connection has gone.
    tracer.step(StageBegan("validate"))
    yield VALIDATION_NS
    tracer.step(StageBegan("apply"))
    return _apply(disk, own, stream, request, _read_advertisement(advertisement))


def _apply(disk: SimulatedDisk, own: NodeId, stream: Stream, request: FetchRequest, theirs: Copy) -> Fetched:
    rid, is_clone = request.rid, request.rid not in disk.copies
    ours = disk.copies.setdefault(rid, Copy(theirs.name))
    asked = theirs.versions.keys() if is_clone or request.refs is None else dict(request.refs).keys()
    accepted = tuple(nid for nid in theirs.versions if nid in asked and (is_clone or nid != own))
    updates = []
    for nid in accepted:
        before, after = ours.versions.get(nid, 0), theirs.versions[nid]
        if after > before:  # Signed refs never move backwards.
            ours.versions[nid] = after
            old, new = commit_id(rid, nid, before) if before else None, commit_id(rid, nid, after)
            updates.append(RefUpdate(f"refs/namespaces/{nid}/refs/rad/sigrefs", old, new))
            stream.tracer.emit(RefUpdated(*updates[-1].as_text()))
    return Fetched(ours.describe(), is_clone, accepted, tuple(updates))


def _advertise(copy: Copy) -> bytes:
    namespaces = (f"{nid.hex()}={version}" for nid, version in copy.versions.items())
    return " ".join([copy.name.encode().hex(), *namespaces]).encode() + b"\n"


def _read_advertisement(line: bytes) -> Copy:
    name, *namespaces = line.decode().split()
    pairs = (namespace.split("=") for namespace in namespaces)
    return Copy(bytes.fromhex(name).decode(), {NodeId.fromhex(nid): int(version) for nid, version in pairs})
