"""Answering a peer's fetch. All that a server decides is whether to answer: the client does the judging."""

from collections.abc import Callable, Sequence
from functools import partial

from radkit.git.channel import Channel
from radkit.git.errors import as_fetch_error, describe
from radkit.git.repository import Repository
from radkit.git.server import read_request, upload_pack
from radkit.git.storage import Storage
from radkit.protocol.errors import RadkitError
from radkit.protocol.ids import Oid, RepoId
from radkit.protocol.policy import Policies
from radkit.protocol.worker import FetchError, Served
from radkit.trace.events.worker import ServeRefused, StageBegan
from radkit.trace.tracer import Tracer


def serve(storage: Storage, channel: Channel, policies: Callable[[], Policies], tracer: Tracer) -> Served:
    """Raises only `FetchError`. A refusal sends nothing, so that it tells the peer nothing."""
    try:
        request = read_request(channel)
    except FetchError as error:
        if error.kind in ("corrupt", "limit"):
            tracer.emit(ServeRefused("bad-request"))
        raise
    tracer.emit(StageBegan("request", rid=str(request.rid)))
    with as_fetch_error():
        repository = _admit(storage, request.rid, policies(), tracer)
        upload_pack(request, partial(_list_refs, repository), repository.objects, tracer)
    return Served(request.rid)


def _admit(storage: Storage, rid: RepoId, policies: Policies, tracer: Tracer) -> Repository:
    def refusal(reason: str, error: FetchError) -> FetchError:
        tracer.emit(ServeRefused(reason, rid=str(rid)))
        return error

    if not policies.is_seeded(rid):
        raise refusal("not-seeded", FetchError("not-seeded", f"{rid} is not seeded"))
    repository = storage.open(rid)
    if repository is None:
        raise refusal("absent", FetchError("refused", f"{rid} is not in storage"))
    try:
        _, document = repository.identity()
    except (OSError, RadkitError) as error:
        raise refusal(
            "unreadable", FetchError("storage", f"{rid} is unreadable: {describe(error)}")
        ) from error
    if not document.public:
        raise refusal("private", FetchError("private", f"{rid} is private"))
    return repository


def _list_refs(repository: Repository, prefixes: Sequence[str]) -> dict[str, Oid]:
    """The refs under these prefixes. One that lies under another is passed over, so none is read twice."""
    refs: dict[str, Oid] = {}
    last = None
    for prefix in sorted(prefixes or [""]):
        if last is None or not prefix.startswith(last):
            refs |= repository.refs.starting_with(prefix)
            last = prefix
    # A peer can hold its stream open for as long as it likes, and must not see what is pushed in private.
    if not repository.identity()[1].public:
        raise FetchError("private", f"{repository.rid} has become private")
    return refs
