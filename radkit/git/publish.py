"""Publishing a local Git repository: what `rad init` does the first time, and `git push rad` after that.

What is published cannot be taken back, so only what was asked for is: by default, one branch.
"""

import unicodedata
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from radkit.git import refnames
from radkit.git.errors import StorageError, WorkingCopyError, describe
from radkit.git.identity.author import Author
from radkit.git.identity.document import PROJECT, Document, Project
from radkit.git.pack.format import BLOB, COMMIT, object_id
from radkit.git.repository import Repository
from radkit.git.settle import evaluate_identity, settle
from radkit.git.signing import sign_namespace
from radkit.git.storage import Storage
from radkit.git.transaction import Transaction
from radkit.git.workingcopy import WorkingCopy
from radkit.protocol.ids import Oid, RefsAt, RepoId
from radkit.protocol.worker import FetchError, RefUpdate, RepoInfo

MAX_FIELD_BYTES = 255

_Details = dict[str, str]
"""What the user has said of the project's name, description and default branch, under the document's keys."""


class Published(Struct, frozen=True):
    repo: RepoInfo
    """The repository as it now stands."""
    created: bool
    sigrefs: RefsAt
    """Our signed refs, which are what to announce."""
    refs: dict[str, Oid]
    """The branches and tags that were published, whether or not they had moved."""
    updates: tuple[RefUpdate, ...]
    """The refs that changed in storage. There are none if everything had been published before."""
    warnings: tuple[str, ...] = ()

    @property
    def rid(self) -> RepoId:
        return self.repo.rid


def publish(
    storage: Storage,
    source: Path,
    *,
    name: str | None = None,
    description: str = "",
    default_branch: str | None = None,
    rid: RepoId | None = None,
    refs: Sequence[str] = (),
    force: bool = False,
) -> Published:
    """Publish the branches and tags named in `refs`, or else the branch that is checked out.

    They go to `rid`, or to the repository that the `rad` remote names. If there is neither, a repository is
    founded, which also takes the default branch. For one that exists, a new `name`, `description` or
    `default_branch` is proposed to its delegates. Only `force` discards what was published before.
    """
    try:
        with WorkingCopy(source) as copy:
            if copy.is_shallow:
                raise WorkingCopyError(f"{copy.path} is a shallow clone; run `git fetch --unshallow` first")
            linked = copy.rid()
            fields = {"name": name, "description": description, "defaultBranch": default_branch}
            details = {key: unicodedata.normalize("NFC", value) for key, value in fields.items() if value}
            publisher = _Publisher(storage, copy, force)
            if rid := rid or linked:
                published = publisher.update(rid, details, refs)
            else:
                _check_is_whole(copy, source)
                published = publisher.create(details, refs)
        if linked in (None, published.rid):
            copy.link(published.rid, storage.signer.nid, refnames.branches(published.refs))
    except OSError as error:
        raise StorageError(f"could not publish {source}: {describe(error)}") from error
    return published


class _Publisher:
    def __init__(self, storage: Storage, copy: WorkingCopy, force: bool) -> None:
        self._storage = storage
        self._copy = copy
        self._force = force
        self._signer = storage.signer
        self._author = Author(storage.signer, storage.alias)

    def create(self, details: _Details, names: Sequence[str]) -> Published:
        branch = details.get("defaultBranch") or self._copy.current_branch()
        project = {
            "name": self._copy.path.name.removesuffix(".git"),
            "description": "",
            "defaultBranch": branch,
        }
        project |= details
        _check_project(project)
        tips = self._resolve([refnames.BRANCHES + branch, *names])
        document = Document((self._signer.nid,), 1, {PROJECT: project})
        rid = RepoId(object_id(BLOB, document.encode()))
        if repository := self._storage.open(rid):
            return self._rejoin(repository, tips)

        with self._storage.draft(rid) as draft:
            root = self._author.propose(draft.objects, document, "Initial revision")
            founding = dict.fromkeys((refnames.ROOT, refnames.IDENTITY, refnames.identity_cob(root)), root)
            published = self._push(draft, tips, {}, founding)
            self._storage.admit(draft)
        return published

    def update(self, rid: RepoId, details: _Details, names: Sequence[str]) -> Published:
        repository = self._storage.open(rid)
        if repository is None:
            raise WorkingCopyError(
                f"{self._copy.path} belongs to {rid}, which is not in this node's storage. Fetch that first, "
                "or run `git remote remove rad` to found a new repository"
            )
        if branch := details.get("defaultBranch"):
            names = [refnames.BRANCHES + branch, *names]
        tips = self._resolve(names or [refnames.BRANCHES + self._copy.current_branch()])
        return self._push(repository, tips, details)

    def _rejoin(self, repository: Repository, tips: dict[str, Oid]) -> Published:
        """The same document is the same repository. Carry on with it, if it is also the same project."""
        head = repository.refs.get(refnames.HEAD)
        if head is None or head not in self._copy.objects:
            raise WorkingCopyError(
                f"{repository.rid} was founded with the same details, and has other commits. Give this "
                "project another name or description"
            )
        return self._push(repository, tips, {})

    def _push(
        self,
        repository: Repository,
        tips: dict[str, Oid],
        details: _Details,
        founding: dict[str, Oid] | None = None,
    ) -> Published:
        """Store `tips` in our namespace and sign it. `founding` holds a new repository's identity refs."""
        nid = self._signer.nid
        self._copy_objects(repository, tips)
        warnings: list[str] = []

        def plan(refs: Transaction) -> tuple[Oid, list[RefUpdate]]:
            warnings.clear()
            self._check_nothing_is_lost(repository, refs, tips)
            identity = founding or self._identity_refs(repository, refs, details, warnings)
            at = sign_namespace(repository, refs, self._signer, tips | identity)
            settle(repository, refs, warnings.append)
            return at, refs.updates()

        at, updates = repository.change(plan)
        repository.recover()  # The next to open it may be `rad`, which would not know to read our journal.
        if self._copy.uses_lfs:
            warnings.append("files in Git LFS are published as their pointers, without their content")
        return Published(
            repository.info(nid), bool(founding), RefsAt(nid, at), tips, tuple(updates), tuple(warnings)
        )

    def _copy_objects(self, repository: Repository, tips: dict[str, Oid]) -> None:
        stored = [*repository.refs.of(self._signer.nid).values(), repository.refs.get(refnames.HEAD)]
        haves = [oid for oid in dict.fromkeys(stored) if oid and oid in self._copy.objects]
        try:
            with self._copy.explaining_gaps():
                repository.objects.copy_from(self._copy.objects, list(tips.values()), haves)
        except FetchError as error:
            raise WorkingCopyError(f"{self._copy.path} is incomplete or damaged: {error}") from error

    def _check_nothing_is_lost(self, repository: Repository, refs: Transaction, tips: dict[str, Oid]) -> None:
        objects = repository.objects
        for name, new in tips.items():
            old = refs.get(refnames.namespace(self._signer.nid) + name)
            if self._force or old is None or old == new:
                continue
            is_branch = name.startswith(refnames.BRANCHES) and objects.kind(old) == COMMIT
            if not (is_branch and objects.is_ancestor(old, new)):
                raise WorkingCopyError(
                    f"{name} was published to {repository.rid} at {old}, and {new} does not build on that. "
                    "Publish with --force to replace it"
                )

    def _identity_refs(
        self, repository: Repository, refs: Transaction, details: _Details, warnings: list[str]
    ) -> dict[str, Oid]:
        """What our namespace must say of the identity: its root, and a revision if `details` need one."""
        home = refnames.namespace(self._signer.nid)
        if not details and refs.get(home + refnames.ROOT):
            return {}
        identity = evaluate_identity(repository.objects, repository.rid, refs)
        current = identity.current
        changes = {refnames.ROOT: identity.root}
        revised = _revise(current.document, details)
        if revised.same_as(current.document):
            return changes
        if self._signer.nid not in current.delegates:
            raise WorkingCopyError(f"only a delegate can change the name or description of {repository.rid}")
        if current.is_backed_by(self._signer.nid):
            warnings.append("the identity is unchanged: a revision that you back is still waiting for votes")
            return changes
        revision = self._author.propose(
            repository.objects, revised, "Update project", current.id, identity.tips()
        )
        if current.majority > 1:
            warnings.append(f"revision {revision} of the identity needs the votes of other delegates")
        return changes | {refnames.identity_cob(identity.root): revision, refnames.IDENTITY: revision}

    def _resolve(self, names: Sequence[str]) -> dict[str, Oid]:
        """The full name and the tip of each branch or tag."""
        tips: dict[str, Oid] = {}
        for name in names:
            is_full = name.startswith((refnames.BRANCHES, refnames.TAGS))
            spellings = [name] if is_full else [refnames.BRANCHES + name, refnames.TAGS + name]
            if not refnames.is_valid(spellings[0]):
                raise WorkingCopyError(f"{name!r} is not a valid name for a branch or tag")
            found = {full: tip for full in spellings if (tip := self._copy.refs.get(full))}
            if len(found) > 1:
                raise WorkingCopyError(f"{name!r} is both a branch and a tag; say {' or '.join(found)}")
            if not found and not self._copy.refs.starting_with(refnames.BRANCHES):
                raise WorkingCopyError(f"{self._copy.path} has no commits yet")
            if not found:
                raise WorkingCopyError(f"{self._copy.path} has no {' or '.join(spellings)}")
            tips |= found
        return tips


def _check_is_whole(copy: WorkingCopy, source: Path) -> None:
    """A folder without a `.git` may lie in a repository that its owner has forgotten, such as their home."""
    if not source.samefile(copy.path):
        raise WorkingCopyError(
            f"{source.resolve()} is only a part of the Git repository {copy.path}. To publish all of that, "
            "name it; to publish only this folder, run `git init` in it and commit"
        )


def _revise(document: Document, details: _Details) -> Document:
    if not details:
        return document
    project = (document.payload[PROJECT] if document.project else {}) | details
    _check_project(project)
    return msgspec.structs.replace(document, payload=document.payload | {PROJECT: project})


def _check_project(fields: dict[str, str]) -> None:
    try:
        project = msgspec.convert(fields, Project)
        texts = {"name": project.name, "description": project.description}
        sizes = {label: len(unicodedata.normalize("NFC", text).encode()) for label, text in texts.items()}
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        raise WorkingCopyError(f"the project's details are not valid: {error}") from None
    name = unicodedata.normalize("NFC", project.name)
    if not name or not all(letter.isalnum() or letter in "-_." for letter in name):
        raise WorkingCopyError(
            f"{name!r} cannot be a repository's name: give a --name of letters, digits, '-', '_' and '.'"
        )
    for label, size in sizes.items():
        if size > MAX_FIELD_BYTES:
            raise WorkingCopyError(
                f"the {label} has {size} bytes, where at most {MAX_FIELD_BYTES} are allowed"
            )
    if not unicodedata.is_normalized("NFC", project.default_branch):  # The document would name another.
        raise WorkingCopyError(f"the default branch {project.default_branch!r} must be in Unicode form NFC")
