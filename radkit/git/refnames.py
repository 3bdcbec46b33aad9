"""The names of Radicle's refs, and which names are fit to be stored.

A ref's name becomes a path, so every name from a peer passes `is_valid` before it nears the disk.
"""

import re
from collections.abc import Collection, Iterator, Mapping

from radkit.protocol.ids import NodeId, Oid

HEAD = "HEAD"
BRANCHES = "refs/heads/"
TAGS = "refs/tags/"
NAMESPACES = "refs/namespaces/"
RAD = "refs/rad/"
IDENTITY = "refs/rad/id"
ROOT = "refs/rad/root"
SIGREFS = "refs/rad/sigrefs"
IDENTITY_COBS = "refs/cobs/xyz.radicle.id/"
RESERVED = (RAD, NAMESPACES)
"""Where no canonical ref can be."""

MAX_NAME_BYTES = 1024
MAX_COMPONENT_BYTES = 250  # With `.lock` after it, a component still fits in a file name.

_FORBIDDEN = re.compile(
    r"""
      [\x00-\x20\x7f~^:?*\[\\\ud800-\udfff]   # Control characters, revision syntax, and what is not UTF-8.
    | \.\. | @\{ | // | /\.
    | \.lock(/|$)
    | [./]$
    """,
    re.VERBOSE,
)


def is_valid(name: str) -> bool:
    """Whether `name` is a full ref name, `refs/<category>/<more>`, that Git and the file system accept."""
    if not name.startswith("refs/") or name.count("/") < 2 or _FORBIDDEN.search(name):
        return False
    raw = name.encode()
    if len(raw) <= MAX_COMPONENT_BYTES:
        return True
    return len(raw) <= MAX_NAME_BYTES and max(map(len, raw.split(b"/"))) <= MAX_COMPONENT_BYTES


def namespace(nid: NodeId) -> str:
    """What goes before the name of each ref that `nid` publishes."""
    return f"{NAMESPACES}{nid}/"


def identity_cob(root: Oid) -> str:
    """The ref in which a node keeps its tip of the identity's history."""
    return f"{IDENTITY_COBS}{root}"


def branches(refs: Mapping[str, Oid]) -> dict[str, Oid]:
    """The branches among `refs`, by their short names."""
    return {name.removeprefix(BRANCHES): oid for name, oid in refs.items() if name.startswith(BRANCHES)}


def folders(name: str) -> Iterator[str]:
    """The folders that hold `name`, innermost first, leaving out `refs` itself."""
    while (name := name.rpartition("/")[0]) not in ("refs", ""):
        yield name


def find_clash(names: Collection[str]) -> str | None:
    """One of `names` that another needs as a folder, as `f/g` needs `f`. Git cannot store both."""
    parents = {name.rpartition("/")[0] for name in names}
    for parent in sorted(parents):
        for folder in (parent, *folders(parent)):
            if folder in names:
                return folder
    return None
