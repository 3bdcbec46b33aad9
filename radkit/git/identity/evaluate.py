"""Counting the votes: which revision of the identity document is current.

Every node must reach the same answer from the same changes, so this follows the reference in everything,
its oddities included. A revision's *voters* are the delegates of its parent. It is adopted when its parent
is current and a majority of them accept it.

An action can go wrong in two ways. An *ignored* one has no effect (the method returns). An *invalid* one
takes its change, and every change built on that, out of the history (the method raises).
"""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from radkit.git.errors import IdentityError
from radkit.git.identity.change import Accept, Action, Change, Edit, Propose, Redact, Reject
from radkit.git.identity.document import Document, embedded_blob
from radkit.git.identity.graph import ChangeGraph
from radkit.git.pack.reader import Reader
from radkit.protocol.errors import InvalidValueError
from radkit.protocol.ids import NodeId, Oid, RepoId, from_multibase
from radkit.protocol.signing import verify
from radkit.protocol.worker import FetchError

State = Literal["active", "accepted", "rejected", "redacted"]


class Revision(Struct, eq=False):
    """A document that has been proposed, and how the vote on it stands. It is *active* until that ends."""

    id: Oid
    author: NodeId
    objects: Reader
    blob: Oid
    delegates: tuple[NodeId, ...]
    """Those of its document, who vote on its children."""
    parent: "Revision | None"
    state: State
    votes: dict[NodeId, bool] = {}
    """True for a vote to accept."""
    children: list["Revision"] = []
    backed: dict[NodeId, "Revision"] = {}
    """The child that each voter accepted last."""

    @property
    def document(self) -> Document:
        """Read anew each time: a few bytes of deltas can spell more documents than would fit in memory."""
        return Document.decode(self.objects.blob(self.blob))

    @property
    def majority(self) -> int:
        """How many of its delegates it takes to replace this revision."""
        return len(self.delegates) // 2 + 1

    def count(self, vote: bool) -> int:
        return sum(cast == vote for cast in self.votes.values())

    def is_backed_by(self, voter: NodeId) -> bool:
        """Whether `voter` accepts one of this revision's successors that is still open. One is the limit."""
        child = self.backed.get(voter)
        return child is not None and child.state == "active" and child.votes[voter]

    def close(self, state: State) -> None:
        """End the vote on this revision, and on all that were proposed on top of it."""
        waiting = [self]
        while waiting:
            revision = waiting.pop()
            if revision.state == "active":
                revision.state = state
                waiting += revision.children


class Identity:
    """The outcome of one history."""

    def __init__(self, objects: Reader, rid: RepoId, root: Oid, tips: Iterable[Oid]) -> None:
        self._objects = objects
        self._graph = ChangeGraph(objects, tips)
        self.root = root
        self.current = self._first_revision(rid)
        self.revisions = {root: self.current}
        self.dropped: dict[Oid, str] = {}
        """The invalid changes, and why."""
        for change, has_concurrent in self._graph.replay(root):
            self._apply(change, has_concurrent)

    def tips(self) -> list[Oid]:
        """The parents for a new change."""
        return self._graph.tips()

    def _first_revision(self, rid: RepoId) -> Revision:
        change = self._graph.changes.get(self.root)
        if change is None:
            raise IdentityError(f"the identity's first commit, {self.root}, is unreadable or was left behind")
        try:
            match change.actions(self._objects):
                case [Propose(parent=parent) as action] if not isinstance(parent, str):
                    blob = embedded_blob(self._objects, change.id)
                case _:
                    raise IdentityError("it does not hold exactly one revision without a parent")
            if RepoId(blob) != rid or Oid.parse(action.blob) != blob:
                raise IdentityError(f"its document is not the one that {rid} is named after")
            document = Document.at(self._objects, change.id)
            if change.author != document.delegates[0]:
                raise IdentityError("it is not signed by the founder")
            _check_signature(change.author, blob, action.signature)
        except (IdentityError, InvalidValueError, FetchError) as error:
            raise IdentityError(f"the identity's first commit, {self.root}, is invalid: {error}") from None
        votes = {change.author: True}
        return Revision(
            change.id, change.author, self._objects, blob, document.delegates, None, "accepted", votes
        )

    def _apply(self, change: Change, has_concurrent: bool) -> None:
        try:
            for action in change.actions(self._objects):
                self._act(change, action, has_concurrent)
        except (IdentityError, InvalidValueError, FetchError) as error:
            self.dropped[change.id] = str(error)
            self._graph.drop(change.id)

    def _act(self, change: Change, action: Action, has_concurrent: bool) -> None:
        match action:
            case Propose():
                self._propose(change, action)
            case Accept():
                self._accept(change.author, self._revision(action.revision), action.signature)
            case Reject():
                self._reject(change.author, self._revision(action.revision))
            case Redact():
                revision = self._revision(action.revision)
                _check_author(change.author, revision)
                revision.close("redacted")
            case Edit():
                _check_edit(change.author, self._revision(action.revision), has_concurrent)

    def _propose(self, change: Change, action: Propose) -> None:
        if not isinstance(action.parent, str) or change.id in self.revisions:
            raise IdentityError("a revision needs a parent, and a commit of its own")
        parent, blob = self._revision(action.parent), Oid.parse(action.blob)
        _check_voter(change.author, parent)
        document = Document.decode(self._objects.blob(blob))
        if document.same_as(parent.document):
            raise IdentityError("it changes nothing in the document")
        _check_signature(change.author, blob, action.signature)

        state: State = "redacted" if parent.state == "redacted" else "rejected"
        if parent.state == "active" or parent is self.current:
            state = "active"
        revision = Revision(change.id, change.author, self._objects, blob, document.delegates, parent, state)
        if not parent.is_backed_by(change.author):
            _vote(change.author, revision, True)
        self.revisions[change.id] = revision
        parent.children.append(revision)
        self._adopt(revision)

    def _accept(self, voter: NodeId, revision: Revision, signature: str) -> None:
        if revision.state != "active" or revision.parent is None:
            return
        _check_voter(voter, revision.parent)
        if revision.parent.is_backed_by(voter):
            return
        _check_signature(voter, revision.blob, signature)
        _vote(voter, revision, True)
        self._adopt(revision)

    def _reject(self, voter: NodeId, revision: Revision) -> None:
        if revision.state != "active" or revision.parent is None:
            return
        _check_voter(voter, revision.parent)
        _vote(voter, revision, False)
        if revision.count(False) > len(revision.parent.delegates) - revision.parent.majority:
            revision.close("rejected")

    def _adopt(self, candidate: Revision) -> None:
        """Make `candidate` current if it has the votes, and then each successor that was waiting for it."""
        candidates = [candidate]
        while winner := next(filter(self._has_won, candidates), None):
            winner.state = "accepted"
            for rival in self.current.children:
                rival.close("rejected")
            self.current = winner
            candidates = winner.children

    def _has_won(self, revision: Revision) -> bool:
        is_open = revision.state == "active" and revision.parent is self.current
        return is_open and revision.count(True) >= self.current.majority

    def _revision(self, name: str) -> Revision:
        if revision := self.revisions.get(Oid.parse(name)):
            return revision
        raise IdentityError(f"it names the unknown revision {name}")


def _vote(voter: NodeId, revision: Revision, vote: bool) -> None:
    # As in the reference, a second vote is invalid and yet replaces the first.
    repeated = voter in revision.votes
    revision.votes[voter] = vote
    if vote and revision.parent:
        revision.parent.backed[voter] = revision
    if repeated:
        raise IdentityError(f"{voter} has already voted on revision {revision.id}")


def _check_edit(nid: NodeId, revision: Revision, has_concurrent: bool) -> None:
    """Titles do not matter here, but whether the edit is valid does. It may have raced with the closing."""
    if revision.state == "active":
        _check_author(nid, revision)
    elif not has_concurrent:
        raise IdentityError(f"it edits revision {revision.id}, which is already {revision.state}")


def _check_voter(nid: NodeId, parent: Revision) -> None:
    if nid not in parent.delegates:
        raise IdentityError(f"{nid} is not a delegate in revision {parent.id}")


def _check_author(nid: NodeId, revision: Revision) -> None:
    if nid != revision.author:
        raise IdentityError(f"{nid} is not the author of revision {revision.id}")


def _check_signature(signer: NodeId, blob: Oid, signature: str) -> None:
    if not verify(signer, blob, from_multibase(signature)):
        raise IdentityError(f"{signer} did not sign the document {blob}")
