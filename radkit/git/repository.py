"""One stored repository: its objects, its refs, and the only way to change them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from radkit.git import gitconfig, journal, refnames
from radkit.git.errors import IdentityError, StorageError
from radkit.git.flushing import is_blank
from radkit.git.identity.document import Document
from radkit.git.locks import lock_folder
from radkit.git.pack.objects import Objects
from radkit.git.pack.reader import Reader
from radkit.git.refs import Refs, encode_loose
from radkit.git.sigrefs import SignedRefs, Spend, read_sigrefs
from radkit.git.transaction import RefsMovedError, Transaction, pack_namespaces
from radkit.protocol.ids import NodeId, Oid, RepoId
from radkit.protocol.worker import RepoInfo

T = TypeVar("T")

MAX_LOOSE_NAMESPACES = 32
_ATTEMPTS = 5
_LATEST_SECONDS = 1 << 37  # No signature covers a commit's date, so it may lie beyond any calendar.


class Repository:
    """Any thread may read at any time. What is remembered here follows from ids, so it cannot go stale."""

    def __init__(self, path: Path, rid: RepoId) -> None:
        self.path = path
        self.rid = rid
        self.is_draft = False
        """Whether it is still being built, in a folder that nobody else looks at."""
        self.objects = Objects(path / "objects")
        self.refs = Refs(path)
        self._document: tuple[Oid, Document] | None = None
        self._verified: dict[NodeId, SignedRefs] = {}

    def initialise(self, alias: str, nid: NodeId) -> None:
        """Make a folder a bare repository, or put back what a power cut took of a new one's fixed files."""
        core = [("bare", "true"), ("repositoryformatversion", "0"), ("filemode", "true")]
        user = [("name", alias), ("email", f"{alias}@{nid}")]  # `rad` takes its commits' author from here.
        config = gitconfig.section("core", None, core) + gitconfig.section("user", None, user)
        for name, content in ("config", config.encode()), (refnames.HEAD, encode_loose("refs/heads/main")):
            path = self.path / name
            if not path.exists() or is_blank(path.read_bytes()):
                path.write_bytes(content)
        (self.path / "refs").mkdir(exist_ok=True)

    def moved(self, path: Path) -> None:
        self.path = path
        self.objects.moved(path / "objects")
        self.refs = Refs(path)

    def identity(self) -> tuple[Oid, Document]:
        """The current revision, and its document."""
        revision = self.refs.get(refnames.IDENTITY)
        if revision is None:
            raise StorageError(f"{self.rid} has no {refnames.IDENTITY}")
        known = self._document
        if known is None or known[0] != revision:
            try:
                known = self._document = (revision, Document.at(self.objects, revision))
            except IdentityError as error:
                raise StorageError(str(error)) from None
        return known

    def info(self, own: NodeId) -> RepoInfo:
        _, document = self.identity()
        name = project.name if (project := document.project) else ""
        sigrefs = self.refs.in_namespaces(refnames.SIGREFS)
        signed_at = min(self.objects.time(sigrefs[own]), _LATEST_SECONDS) * 1000 if own in sigrefs else 0
        return RepoInfo(self.rid, name, document.public, document.delegates, sigrefs, signed_at)

    def signed_refs(
        self, nid: NodeId, tip: Oid, objects: Reader, spend: Spend = lambda size: None
    ) -> SignedRefs:
        """Verify a chain of signed refs, which may be among `objects` that are still on their way in."""
        known = self._verified.get(nid)
        if known is None or known.at != tip:
            known = self._verified[nid] = read_sigrefs(objects, self.rid, nid, tip, spend)
        return known

    def change(self, plan: Callable[[Transaction], T]) -> T:
        """Let `plan` fill a transaction, and commit it.

        `rad` and Git know nothing of our lock. If they move a ref that the plan rests on, it is made anew.
        """
        with self._locked():
            for _ in range(_ATTEMPTS - 1):
                with suppress(RefsMovedError):
                    return self._attempt(plan)
            return self._attempt(plan)

    def maintain(self) -> bool:
        """Keep packs and ref files from piling up. Tell whether packs were merged."""
        with self._locked():
            if len(self.refs.loose_namespaces()) > MAX_LOOSE_NAMESPACES:
                with suppress(RefsMovedError):
                    pack_namespaces(self.refs)
                    journal.finish(self.refs)
            return self.objects.maintain()

    def prepare_to_serve(self, pulse: Callable[[], None]) -> bool:
        """Work out what a clone is bound to ask for, if that is worth while. Tell whether it was."""
        reach = self.objects.reach
        if not reach.is_worth_preparing(self.objects) or (head := self.refs.get(refnames.HEAD)) is None:
            return False
        reach.select(self.objects, [head], (), pulse)
        reach.save()
        return True

    def recover(self) -> None:
        """See the latest transaction to its end: flush its files, and mend whatever a crash did to it."""
        if journal.is_unfinished(self.refs):
            with lock_folder(self.path):
                journal.finish(self.refs)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Keep out every other writer in radkit, and finish what the last one has left."""
        with lock_folder(self.path):
            journal.finish(self.refs)
            yield

    def _attempt(self, plan: Callable[[Transaction], T]) -> T:
        transaction = Transaction(self.refs)
        result = plan(transaction)
        transaction.commit(in_draft=self.is_draft)
        return result
