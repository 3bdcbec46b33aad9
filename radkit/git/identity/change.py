"""One commit of an identity's history, and the actions in it.

A commit that cannot be read is simply no part of the history. One that can be read but is badly signed,
or holds an action that we do not know, is part of it until its turn comes, and is dropped then.
"""

import re
import stat

import msgspec
from msgspec import Struct

from radkit.git.errors import IdentityError
from radkit.git.identity import sshsig
from radkit.git.identity.document import JSON_ERRORS
from radkit.git.pack.reader import Reader
from radkit.protocol.errors import InvalidValueError
from radkit.protocol.ids import NodeId, Oid
from radkit.protocol.signing import verify
from radkit.protocol.worker import FetchError

TYPE_NAME = "xyz.radicle.id"
MANIFEST = b"manifest"
MAX_ACTION_BYTES = 16 << 20
"""For all the actions of one change together."""
_ACTION_FILE = re.compile(rb"[+-]?\d{1,3}")
_ACTION_NUMBERS = range(-128, 128)
_TRAILER = re.compile(r"([\w-]+): (.*)")


class Propose(Struct, tag="revision", omit_defaults=True):
    """Put forward a new document, and vote for it. The revision's id is this commit's."""

    title: str
    blob: str
    signature: str
    """The author's, over the raw id of the document's blob."""
    parent: str | msgspec.UnsetType | None = msgspec.UNSET
    description: str = ""


class Accept(Struct, tag="revision.accept"):
    revision: str
    signature: str


class Reject(Struct, tag="revision.reject"):
    revision: str


class Redact(Struct, tag="revision.redact"):
    revision: str


class Edit(Struct, tag="RevisionEdit", omit_defaults=True):
    revision: str
    title: str
    description: str = ""


Action = Propose | Accept | Reject | Redact | Edit
_ACTION_DECODER = msgspec.json.Decoder(Action)


class _Manifest(Struct):
    type_name: str = msgspec.field(default="", name="typeName")
    typename: str = ""
    version: int = 1


class Change(Struct, frozen=True):
    id: Oid
    parents: tuple[Oid, ...]
    time: int
    """Like the parents, this is not signed. It only breaks ties between concurrent changes."""
    author: NodeId
    tree: Oid
    signature: bytes
    contents: tuple[Oid, ...]
    """The blobs of its actions. A whole history is in memory at once, so they are read only in turn."""

    def actions(self, objects: Reader) -> list[Action]:
        """What the author did, once it is certain that it was the author."""
        if not verify(self.author, self.tree, self.signature):
            raise IdentityError("its signature does not hold")
        actions, size = [], 0
        for blob in self.contents:
            content = objects.blob(blob)
            if (size := size + len(content)) > MAX_ACTION_BYTES:
                raise IdentityError(f"its actions pass the limit of {MAX_ACTION_BYTES >> 20} MiB")
            try:
                actions.append(_ACTION_DECODER.decode(content))
            except JSON_ERRORS as error:
                raise IdentityError(f"it holds an action that is not known: {error}") from None
        return actions


def read_change(objects: Reader, oid: Oid) -> Change:
    try:
        commit, tree = objects.commit(oid), objects.root(oid)
        if commit.commit_time is None:
            raise IdentityError("it has no date")
        author, signature = sshsig.decode(commit.gpgsig or b"")
        elsewhere = _named_by_trailers((commit.message or b"").decode())
        parents = tuple(parent for parent in objects.parents(oid) if parent not in elsewhere)
        return Change(oid, parents, commit.commit_time, author, tree, signature, _contents(objects, tree))
    except (FetchError, InvalidValueError, *JSON_ERRORS) as error:
        raise IdentityError(f"it is unreadable: {error}") from None


def _contents(objects: Reader, tree: Oid) -> tuple[Oid, ...]:
    files = {name: oid for name, (mode, oid) in objects.entries(tree).items() if _is_blob(mode)}
    if MANIFEST not in files:
        raise IdentityError("it has no manifest")
    manifest = msgspec.json.decode(objects.blob(files[MANIFEST]), type=_Manifest)
    if not (manifest.type_name or manifest.typename) or manifest.version < 1:
        raise IdentityError("its manifest has no type or a bad version")
    numbered = {int(name): oid for name, oid in files.items() if _ACTION_FILE.fullmatch(name)}
    contents = tuple(numbered[number] for number in sorted(numbered) if number in _ACTION_NUMBERS)
    if not contents or not all(blob in objects for blob in contents):
        raise IdentityError("it holds no action, or one that is missing")
    return contents


def _is_blob(mode: int) -> bool:
    return stat.S_ISREG(mode) or stat.S_ISLNK(mode)


def _named_by_trailers(message: str) -> set[Oid]:
    """Commits that are parents only so that they travel along. They belong to other histories."""
    _, gap, last_paragraph = message.rstrip("\n").rpartition("\n\n")
    lines = [_TRAILER.fullmatch(line) for line in last_paragraph.splitlines()]
    trailers = [(line[1], Oid.parse(line[2])) for line in lines if line] if gap and all(lines) else []
    if sum(token == "Rad-Resource" for token, _ in trailers) > 1:
        raise IdentityError("it names several resources")
    return {oid for token, oid in trailers if token in ("Rad-Resource", "Rad-Related")}
