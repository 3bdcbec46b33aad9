"""What follows from a change to the namespaces: the current identity, and then the canonical refs.

Fetching and publishing both end here, inside their transaction. So there is no moment, on disk, at which
the top-level refs lag behind the namespaces that they are worked out from.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

from radkit.git import refnames
from radkit.git.canonical.rules import Rules
from radkit.git.canonical.update import update_canonical
from radkit.git.errors import IdentityError, RulesError
from radkit.git.identity.document import Document, embedded_blob
from radkit.git.identity.evaluate import Identity
from radkit.git.pack.reader import Reader
from radkit.git.repository import Repository
from radkit.git.transaction import Transaction
from radkit.protocol.ids import NodeId, Oid, RepoId
from radkit.protocol.worker import FetchError, RefUpdate

_MAX_INVALID_TOLD = 3


def set_namespace(
    refs: Transaction, nid: NodeId, stored: Mapping[str, Oid], wanted: Mapping[str, Oid]
) -> list[RefUpdate]:
    """Take `nid`'s namespace from `stored` to `wanted`, and report on every ref, changed or not."""
    stale = stored.keys() - wanted.keys()
    # As in the reference, Radicle's own refs stay even when they are no longer signed.
    kept = {name for name in stale if name.startswith(refnames.RAD)}
    if kept and not refnames.find_clash({*wanted, *kept}):
        stale -= kept
    prefix = refnames.namespace(nid)
    updates = [
        RefUpdate(prefix + name, stored.get(name), wanted.get(name)) for name in (*wanted, *sorted(stale))
    ]
    for update in updates:
        if update.changed:
            refs.move(update.name, update.old, update.new)
    return updates


def settle(
    repository: Repository,
    refs: Transaction,
    warn: Callable[[str], None],
    *,
    everything: bool = False,
    hint: Oid | None = None,
) -> Document:
    """Add the top-level refs to the transaction, and return the document that will then be current.

    Only what the transaction touches is worked out again, unless `everything` is asked for.
    `hint` is a revision that tells a new repository which history is its identity's.
    """
    has_news = any(name.startswith(refnames.IDENTITY_COBS) for _, name in refs.namespace_changes())
    if everything or has_news:
        identity = evaluate_identity(repository.objects, repository.rid, refs, hint)
        if has_news:
            # Anyone can write any number of these, and each can quote any text.
            for change, reason in list(identity.dropped.items())[-_MAX_INVALID_TOLD:]:
                warn(f"the identity change {change} is invalid and does not count: {reason:.300}")
        everything |= refs.set(refnames.IDENTITY, identity.current.id)
        document = identity.current.document
    else:
        _, document = repository.identity()
    try:
        update_canonical(repository.objects, refs, Rules.of(document), warn, everything=everything)
    except RulesError as error:
        warn(f"no canonical ref is set, because {error}")
    return document


def evaluate_identity(objects: Reader, rid: RepoId, refs: Transaction, hint: Oid | None = None) -> Identity:
    """Count the votes in every namespace, a delegate's or not: anyone may be passing one on."""
    failure = IdentityError("no namespace holds the history of the repository's identity")
    for root in _candidate_roots(objects, rid, refs, hint):
        if tips := refs.in_namespaces(refnames.identity_cob(root)):
            try:
                return Identity(objects, rid, root, tips.values())
            except IdentityError as error:
                failure = error
    raise failure


def _candidate_roots(objects: Reader, rid: RepoId, refs: Transaction, hint: Oid | None) -> Iterator[Oid]:
    """Commits that hold the first document, the most credible first.

    There can be several, because anyone can copy the first commit with another date, and so begin a second
    history that lacks the later revisions. The history that we already follow is therefore preferred.
    """

    def descendants() -> Iterator[Oid]:
        yield from filter(None, (refs.get(refnames.IDENTITY), hint))
        for name in (refnames.ROOT, refnames.IDENTITY):
            yield from sorted(set(refs.in_namespaces(name).values()))

    tried = set()
    for commit in descendants():
        with suppress(IdentityError, FetchError):
            root = lineage(objects, commit)[-1]
            if root not in tried and RepoId(embedded_blob(objects, root)) == rid:
                tried.add(root)
                yield root


def lineage(objects: Reader, commit: Oid) -> list[Oid]:
    """`commit`, its first parent, and so on back to the start."""
    commits = [commit]
    while parents := objects.parents(commits[-1]):
        commits.append(parents[0])
    return commits
