"""The identity document: a repository's delegates, its visibility and its payloads."""

import re
import unicodedata
from typing import Any, Literal, Self

import msgspec
from msgspec import Struct

from radkit.git.errors import IdentityError
from radkit.git.pack.reader import Reader
from radkit.protocol.errors import InvalidValueError
from radkit.protocol.ids import NodeId, Oid
from radkit.protocol.worker import FetchError

PROJECT = "xyz.radicle.project"
CANONICAL_REFS = "xyz.radicle.crefs"
EMBEDS, DOCUMENT_FILE = b"embeds", b"radicle.json"

MAX_DELEGATES = 255
MAX_DOCUMENT_BYTES = 1 << 20
MAX_NESTING = 127  # Where the reference's JSON parser stops.
_LABEL = r"[A-Za-z0-9](?:[A-Za-z0-9-]{0,61}[A-Za-z0-9])?"
_PAYLOAD_NAME = re.compile(rf"(?=.{{,255}}\Z){_LABEL}(?:\.{_LABEL})*")

JSON_ERRORS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
"""What decoding a stranger's JSON can raise."""


class Project(Struct, frozen=True, rename="camel"):
    name: str
    description: str
    default_branch: str


class _Visibility(Struct, frozen=True):
    type: Literal["public", "private"]
    allow: list[str] = []


class _Stored(Struct):
    delegates: list[str]
    threshold: int
    payload: dict[str, Any]
    version: Literal[1] = 1
    visibility: _Visibility = _Visibility("public")


class Document(Struct, frozen=True):
    delegates: tuple[NodeId, ...]
    """The first delegate of the first document is the founder."""
    threshold: int
    """How many delegates must agree on the default branch. It plays no part in votes on the document."""
    payload: dict[str, Any]
    public: bool = True
    allow: frozenset[NodeId] = frozenset()
    """Who may see a private repository, besides its delegates."""

    @classmethod
    def decode(cls, data: bytes) -> Self:
        if len(data) > MAX_DOCUMENT_BYTES:
            raise IdentityError(f"the identity document is larger than {MAX_DOCUMENT_BYTES} bytes")
        try:
            stored = msgspec.json.decode(data, type=_Stored)
            public = stored.visibility.type == "public"
            allow = frozenset(() if public else parse_dids(stored.visibility.allow))
            delegates = parse_dids(stored.delegates)
            check_threshold(stored.threshold, delegates)
            _check_nesting([stored.payload])
        except (*JSON_ERRORS, InvalidValueError) as error:
            raise IdentityError(f"the identity document is malformed: {error}") from None
        for name in stored.payload:
            if not _PAYLOAD_NAME.fullmatch(name):
                raise IdentityError(f"the identity document has a payload with the bad name {name[:80]!r}")
        return cls(delegates, stored.threshold, stored.payload, public, allow)

    @classmethod
    def at(cls, objects: Reader, commit: Oid) -> Self:
        """The document that a revision's commit proposes."""
        try:
            return cls.decode(objects.blob(embedded_blob(objects, commit)))
        except FetchError as error:
            raise IdentityError(f"the identity document of {commit} is unreadable: {error}") from None

    def encode(self) -> bytes:
        return canonical_json(self._fields())

    def same_as(self, other: "Document") -> bool:
        """Equality as JSON has it: to Python, `1`, `1.0` and `true` are all the same."""
        ours, theirs = (msgspec.json.encode(each._fields(), order="sorted") for each in (self, other))
        return ours == theirs

    @property
    def project(self) -> Project | None:
        """The name, description and default branch. A document is valid without them."""
        try:
            return msgspec.convert(self.payload.get(PROJECT), Project)
        except msgspec.ValidationError:
            return None

    def _fields(self) -> dict[str, Any]:
        delegates = [nid.did for nid in self.delegates]
        fields: dict[str, Any] = {
            "delegates": delegates,
            "payload": self.payload,
            "threshold": self.threshold,
        }
        if not self.public:
            fields["visibility"] = {"type": "private"}
            if self.allow:
                fields["visibility"]["allow"] = [nid.did for nid in sorted(self.allow)]
        return fields


def embedded_blob(objects: Reader, commit: Oid) -> Oid:
    """The id of the document in a revision's commit. For the first revision, that is the repository's id."""
    try:
        _, embeds = objects.entries(objects.root(commit))[EMBEDS]
        _, blob = objects.entries(embeds)[DOCUMENT_FILE]
    except KeyError:
        raise IdentityError(f"commit {commit} has no identity document") from None
    except FetchError as error:
        raise IdentityError(f"the identity document of {commit} is unreadable: {error}") from None
    return blob


def parse_dids(dids: list[str]) -> tuple[NodeId, ...]:
    """The nodes that a list names, in order and without repeats."""
    for did in dids:
        if not did.startswith("did:key:"):
            raise InvalidValueError(f"{did[:80]!r} does not start with did:key:")
    return tuple(dict.fromkeys(map(NodeId.parse, dids)))


def check_threshold(threshold: int, voters: tuple[NodeId, ...]) -> None:
    if not 1 <= len(voters) <= MAX_DELEGATES:
        raise InvalidValueError(f"it names {len(voters)} nodes, where 1 to {MAX_DELEGATES} are allowed")
    if not 1 <= threshold <= len(voters):
        raise InvalidValueError(f"its threshold is {threshold}, where 1 to {len(voters)} is possible")


def _check_nesting(value: Any) -> None:
    level = [value]
    for _ in range(MAX_NESTING):
        children = (child for item in level for child in (item.values() if isinstance(item, dict) else item))
        level = [child for child in children if isinstance(child, dict | list)]
        if not level:
            return
    raise InvalidValueError(f"it nests more than {MAX_NESTING} deep")


def canonical_json(value: Any) -> bytes:
    """The one encoding that `rad` would give `value`. It signs that, so any other could get no votes."""
    match value:
        case dict():
            # Keys are sorted as they are written, quotes and all: `"a b"` comes before `"a"`.
            members = {canonical_json(key): canonical_json(item) for key, item in value.items()}
            return b"{%b}" % b",".join(key + b":" + members[key] for key in sorted(members))
        case list():
            return b"[%b]" % b",".join(map(canonical_json, value))
        case str():
            value = unicodedata.normalize("NFC", value)
        case float():
            raise IdentityError(f"an identity document can hold only whole numbers, not {value}")
    return msgspec.json.encode(value)
