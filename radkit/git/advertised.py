"""What a server advertises on one stream: its refs, and the objects that they reach.

Git serves any object whose id a client knows. But a repository may also hold history that was force-pushed
away or that failed validation, and knowing an id should not be enough to get that.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property

from radkit.git.pack.format import COMMIT
from radkit.git.pack.history import Ancestry
from radkit.git.pack.objects import Objects

Refs = Callable[[Sequence[str]], Mapping[str, bytes]]
"""Gives at least the refs whose names start with one of some prefixes, and all refs for no prefixes."""

_NAMESPACE = re.compile(r"refs/namespaces/[^/]+/")


class Advertised:
    def __init__(self, refs: Refs, objects: Objects) -> None:
        self._refs, self._objects = refs, objects
        self._tips: set[bytes] = set()
        """Every value that a ref has been seen to have. A ref may move between a listing and a fetch."""
        self._listed: set[str] = set()

    def listing(self, prefixes: Sequence[str]) -> dict[str, bytes]:
        """The refs whose names start with any of `prefixes`, in order. No prefixes means all refs."""
        refs = self._refs(prefixes)
        names = sorted(refs)
        listing = {}
        for prefix in sorted(set(prefixes)) or [""]:
            for number in range(bisect_left(names, prefix), len(names)):
                if not names[number].startswith(prefix) or names[number] in listing:
                    break
                listing[names[number]] = refs[names[number]]
        self._tips.update(refs.values())
        self._listed.update(listing)
        return listing

    def first_unreachable(self, wants: set[bytes]) -> bytes | None:
        """One of `wants` that no ref reaches, if there is any. The cheap explanations are tried first."""
        if not wants <= self._tips:
            # A pull lists a few nodes' signed refs, and then wants the other refs of just those nodes.
            namespaces = {match[0] for match in map(_NAMESPACE.match, self._listed) if match}
            if namespaces:
                self._tips.update(self._refs(sorted(namespaces)).values())
        if not wants <= self._tips:
            self._tips.update(self._refs(()).values())
        return next((oid for oid in sorted(wants - self._tips) if not self._is_reached(oid)), None)

    def _is_reached(self, oid: bytes) -> bool:
        if oid not in self._objects:
            return False
        if self._objects.kind(oid) == COMMIT:
            return self._history.reaches(oid)
        return oid in self._everything

    @cached_property
    def _history(self) -> Ancestry:
        return Ancestry(self._objects, self._tips)

    @cached_property
    def _everything(self) -> Collection[bytes]:
        return self._objects.reach.select(self._objects, self._tips, ()).objects
