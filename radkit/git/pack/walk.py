"""Finding the objects that some tips reach and that somebody does not have yet.

A server asks this to fill a pack, and a fetcher asks it to see that nothing is missing. In both cases
`haves` are tips whose whole closure is already there. The answer may hold a few objects too many, such as a
file that a revert brought back, but never one too few, and never one that the tips do not reach. Its cost
follows what changed, not the size of the repository.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping

from radkit.git.pack.format import BLOB, COMMIT, TAG, TREE, wrong_kind
from radkit.git.pack.history import Ancestry
from radkit.git.pack.links import (
    SUBMODULE,
    TreeScanner,
    commit_links,
    commit_time,
    parse_entry,
    tag_link,
)
from radkit.git.pack.reader import Reader

_MAX_ENTRIES_WEIGHT = 16 << 20
_ENTRY_WEIGHT = 80
_LONGEST_HINT = 100
"""Names only guide the search, so no more of one than this is kept."""
_ROOT = b""
"""The name under which a commit's own tree goes."""


class Walk:
    """One search. It raises `FetchError` at a commit, tree or tag that is missing, malformed or misnamed.

    `settled` gives the kinds of objects that need no visit, because an earlier search has covered them.
    A fetcher passes what it has `received`. Then blobs are looked for too, instead of only being listed, and
    the haves are not searched for commits that have just arrived. `pulse` is called at each commit and tree.
    """

    def __init__(
        self,
        reader: Reader,
        haves: Ancestry,
        settled: Mapping[bytes, int],
        received: Container[bytes] | None = None,
        pulse: Callable[[], None] = lambda: None,
    ) -> None:
        self.found: dict[bytes, int] = {}
        """The answer: each object's kind, by id."""
        self.edge: set[bytes] = set()
        """The objects at which the search stopped because `haves` reach them."""
        self.met: set[bytes] = set()
        """The objects at which it stopped because they are settled."""
        self.had: set[bytes] = set()
        """Trees and blobs that were seen to lie behind the commits at which it stopped."""
        self.earlier: dict[bytes, bytes] = {}
        """For some of the objects found, one that is had and is probably an earlier version."""
        self._reader, self._haves, self._settled, self._received = reader, haves, settled, received
        self._pulse = pulse
        self._scanner = TreeScanner()
        self._entries: set[bytes] = set()
        """Tree entries that have been dealt with lately. Forgetting them costs only time."""
        self._entries_weight = 0
        self._had_blobs: dict[tuple[bytes, bytes], bytes] = {}
        """By the name of their directory, and their own."""
        self._unopened: defaultdict[bytes, list[bytes]] = defaultdict(list)

    def run(self, tips: Iterable[tuple[bytes, int]]) -> dict[bytes, int]:
        """Search from `tips`, which are ids with their kinds."""
        roots, trees, parents = self._follow_history(list(tips))
        # The search of the haves may since have caught up with commits that looked new.
        for commit in roots.keys() & self._haves.reached:
            del self.found[commit], roots[commit]
            self.edge.add(commit)

        for parent in parents & (self.edge | self.met):
            self._note_had(self._reader.root(parent), _ROOT)
        for tree in [*trees, *roots.values()]:
            self._follow_tree(tree)
        for oid in self.found.keys() & self.had:
            self._expect(oid, self.found.pop(oid))
        return self.found

    def _follow_history(
        self, pending: list[tuple[bytes, int]]
    ) -> tuple[dict[bytes, bytes], list[bytes], set[bytes]]:
        """The tree of each new commit, the trees that tips or tags name, and the new commits' parents."""
        roots, trees, all_parents = {}, [], set()
        while pending:
            oid, kind = pending.pop()
            if kind == TREE:
                trees.append(oid)
            elif not self._is_new(oid, kind) or kind == BLOB:
                continue
            elif kind == TAG:
                pending.append(tag_link(oid, self._reader.content(oid, TAG)))
            else:
                self._pulse()
                data = self._reader.content(oid, COMMIT)
                if self._may_be_had(oid) and self._haves.probably_reaches(oid, commit_time(data)):
                    del self.found[oid]
                    self.edge.add(oid)
                    continue
                roots[oid], parents = commit_links(oid, data)
                for parent in parents:
                    if parent not in all_parents:
                        all_parents.add(parent)
                        pending.append((parent, COMMIT))
        return roots, trees, all_parents

    def _may_be_had(self, commit: bytes) -> bool:
        return not self._haves.is_finished and commit not in (self._received or ())

    def _follow_tree(self, root: bytes) -> None:
        pending = [(root, _ROOT)] if self._is_new(root, TREE) else []
        while pending:
            tree, directory = pending.pop()
            self._pulse()
            if directory in self._unopened:
                self.earlier[tree] = self._unopened[directory][-1]
                self._open_had(directory)
            for name, oid, kind in self._unseen_entries(tree, directory):
                if not self._is_new(oid, kind):
                    continue
                if kind == TREE:
                    pending.append((oid, name))
                elif self._had_blobs and (earlier := self._had_blobs.get((directory, name))):
                    self.earlier[oid] = earlier

    def _unseen_entries(self, tree: bytes, directory: bytes) -> list[tuple[bytes, bytes, int]]:
        """The name, id and kind of each entry, less some that have come up before."""
        if self._entries_weight > _MAX_ENTRIES_WEIGHT:
            self._entries, self._entries_weight = set(), 0
        unseen = []
        for entry in self._scanner.scan(self._reader.content(tree, TREE), directory):
            if entry not in self._entries:
                self._entries.add(entry)
                self._entries_weight += len(entry) + _ENTRY_WEIGHT
                _, name, oid, kind = parse_entry(tree, entry)
                if kind != SUBMODULE:
                    unseen.append((name[:_LONGEST_HINT], oid, kind))
        return unseen

    def _is_new(self, oid: bytes, kind: int) -> bool:
        """Whether an object has yet to be visited, in which case it now counts as found."""
        known = self.found.get(oid)
        if known is None:
            if oid in self._settled:
                known = self._settled[oid]
                self.met.add(oid)
            elif oid in self.had or oid in self._haves.reached:
                known = self._reader.kind(oid)
                if oid not in self.had:
                    self.edge.add(oid)
            else:
                if self._received is not None:
                    self._expect(oid, kind)  # At once, so that made-up ids cannot pile up.
                self.found[oid] = kind
                return True
        if known != kind:
            raise wrong_kind(oid, known, kind)
        return False

    def _expect(self, oid: bytes, kind: int) -> None:
        if (actual := self._reader.kind(oid)) != kind:
            raise wrong_kind(oid, actual, kind)

    def _note_had(self, tree: bytes, name: bytes) -> None:
        self.had.add(tree)
        self._unopened[name].append(tree)

    def _open_had(self, directory: bytes) -> None:
        """Learn what is in the old trees called `directory`, now that a new one of that name has come up.

        Directories that did not change are never opened.
        """
        for tree in self._unopened.pop(directory):
            for name, oid, kind in self._unseen_entries(tree, directory):
                if kind == TREE:
                    self._note_had(oid, name)
                else:
                    self.had.add(oid)
                    self._had_blobs[directory, name] = oid
