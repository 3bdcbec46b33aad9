"""Signed refs: the list by which a node vouches for everything in its namespace.

`refs/rad/sigrefs` is a chain of commits, each holding a list and a signature over it. The commits
themselves are not signed, so anyone can put an old list on top of the chain. Two entries in the list guard
against that, and give it its *feature level*:

- `refs/rad/root` ties the list to one repository;
- `refs/rad/sigrefs-parent` ties it to one place in the chain.
"""

from collections.abc import Callable, Mapping

from msgspec import Struct

from radkit.git import refnames
from radkit.git.errors import IdentityError, SigrefsError
from radkit.git.identity.document import embedded_blob
from radkit.git.pack.reader import Reader
from radkit.protocol.errors import InvalidValueError
from radkit.protocol.ids import NodeId, Oid, RepoId
from radkit.protocol.signing import verify
from radkit.protocol.worker import FEATURE_LEVELS, FeatureLevel, FetchError

PARENT_ENTRY = "refs/rad/sigrefs-parent"
REFS_FILE, SIGNATURE_FILE = b"refs", b"signature"
_ZERO = bytes(Oid.SIZE)

Spend = Callable[[int], None]
"""Is told the size of each list before it is parsed, and may raise `SigrefsError` to end the work."""


class SignedRefs(Struct, frozen=True):
    """What a chain says, once it has been verified."""

    at: Oid
    refs: dict[str, Oid]
    level: FeatureLevel


class DowngradeError(SigrefsError):
    """The tip protects against less than an earlier commit did, as it would if an old list were replayed."""

    def __init__(self, level: FeatureLevel, earlier: FeatureLevel) -> None:
        super().__init__(f"its signed refs were downgraded from feature level {earlier!r} to {level!r}")
        self.earlier = earlier


class _Link(Struct, frozen=True):
    """One verified commit of a chain."""

    refs: dict[str, Oid]
    signature: bytes
    parent: Oid | None
    level: FeatureLevel


def read_sigrefs(
    objects: Reader, rid: RepoId, nid: NodeId, tip: Oid, spend: Spend = lambda size: None
) -> SignedRefs:
    """Verify the chain that ends at `tip`, as far back as is needed to be sure of it."""
    link = _read_link(objects, rid, nid, tip, spend)
    # A first commit has no place to be replayed from, so its root entry is all the protection there can be.
    if link.level == "parent" or (link.level == "root" and link.parent is None):
        return SignedRefs(tip, link.refs, "parent")

    level, highest = link.level, link.level
    first_use: dict[bytes, tuple[int, Oid]] = {}  # For each signature, the oldest commit and its depth.
    oid, depth = tip, 0
    while True:
        highest = max(highest, link.level, key=FEATURE_LEVELS.index)
        if link.level == level:
            first_use[link.signature] = (depth, oid)
        if link.parent is None:
            break
        oid, depth = link.parent, depth + 1
        link = _read_link(objects, rid, nid, oid, spend)
    if highest != level:
        raise DowngradeError(level, highest)
    # A list that has appeared before may be a replay, so the newest one that had not is what counts.
    _, newest = min(first_use.values())
    return SignedRefs(tip, _read_link(objects, rid, nid, newest, spend).refs, level)


def reaches(level: FeatureLevel, minimum: FeatureLevel) -> bool:
    return FEATURE_LEVELS.index(level) >= FEATURE_LEVELS.index(minimum)


def encode_list(refs: Mapping[str, Oid]) -> bytes:
    return "".join([f"{refs[name].hex()} {name}\n" for name in sorted(refs)]).encode()


def decode_list(data: bytes) -> dict[str, Oid]:
    refs = {}
    try:
        for line in data.decode().removesuffix("\n").split("\n") if data else ():
            text, _, name = line.removesuffix("\r").partition(" ")
            if (oid := Oid.parse(text)) != _ZERO and name != refnames.SIGREFS:
                refs[name] = oid
    except (UnicodeDecodeError, InvalidValueError) as error:
        raise SigrefsError(f"the list is malformed: {error}") from None
    return refs


def check_names(refs: Mapping[str, Oid]) -> None:
    """A signature says who made a list, not that it is harmless: these names are about to become paths."""
    for name in refs:
        if not refnames.is_valid(name) or name.startswith(refnames.NAMESPACES):
            raise SigrefsError(f"the list has the forbidden ref name {name[:200]!r}")
    if clash := refnames.find_clash({*refs, refnames.SIGREFS}):
        raise SigrefsError(f"the list has {clash!r} both as a ref and as a folder of refs")


def _read_link(objects: Reader, rid: RepoId, nid: NodeId, oid: Oid, spend: Spend) -> _Link:
    try:
        parents, files = objects.parents(oid), objects.entries(objects.root(oid))
        if len(parents) > 1 or not files.keys() >= {REFS_FILE, SIGNATURE_FILE}:
            raise SigrefsError("it is not a commit of signed refs")
        content = objects.blob(files[REFS_FILE][1])
        spend(len(content))
        refs = decode_list(content)
        signature = objects.blob(files[SIGNATURE_FILE][1])
        if not verify(nid, encode_list(refs), signature):
            raise SigrefsError("the signature does not hold")
        parent = parents[0] if parents else None
        level = _level(objects, rid, refs, parent)
        refs.pop(PARENT_ENTRY, None)
        check_names(refs)
    except (SigrefsError, IdentityError, FetchError) as error:
        raise SigrefsError(f"its signed refs at {oid} are invalid: {error}") from None
    return _Link(refs, signature, parent, level)


def _level(objects: Reader, rid: RepoId, refs: Mapping[str, Oid], parent: Oid | None) -> FeatureLevel:
    root, signed_parent = refs.get(refnames.ROOT), refs.get(PARENT_ENTRY)
    if root is None:
        if signed_parent:
            raise SigrefsError("the list names a parent but no root")
        return "none"
    if root not in objects or RepoId(embedded_blob(objects, root)) != rid:
        raise SigrefsError(f"the list belongs to another repository: {root} is not the root of this one")
    if signed_parent is None:
        return "root"
    if signed_parent != parent:
        raise SigrefsError(f"the list was replayed: it was signed to follow {signed_parent}")
    return "parent"
