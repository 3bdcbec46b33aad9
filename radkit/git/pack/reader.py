"""Reading objects by id, whichever pack or file they are in."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TypeVar

from dulwich.errors import ObjectFormatException
from dulwich.objects import Commit

from radkit.git.pack import links
from radkit.git.pack.format import BLOB, COMMIT, TREE, MissingObjectError, Stream, wrong_kind
from radkit.git.pack.history import Ancestry
from radkit.git.pack.limits import MAX_IN_MEMORY, LargeObjectError
from radkit.git.pack.packfile import Pack
from radkit.protocol.ids import Oid

Answer = TypeVar("Answer")


class Reader(ABC):
    """Objects by id. An absent one raises `MissingObjectError`; a damaged one, another `FetchError`."""

    @abstractmethod
    def packs(self) -> Sequence[Pack]:
        """Oldest first. Where an object is in several, the oldest copy is the one that counts."""

    @abstractmethod
    def refresh(self) -> None:
        """Notice packs that have come or gone."""

    @abstractmethod
    def unpacked(self, oid: bytes) -> Stream | None:
        """An object that is in none of the packs."""

    def __contains__(self, oid: bytes) -> bool:
        try:
            return self._look_up(oid, lambda pack, offset: True, lambda stream: True)
        except MissingObjectError:
            return False

    def kind(self, oid: bytes) -> int:
        return self._look_up(oid, Pack.kind_at, lambda stream: stream.kind)

    def read(self, oid: bytes) -> tuple[int, bytes]:
        """An object's kind and content, up to `MAX_IN_MEMORY`. Use `stream` for a file of any size."""
        try:
            return self._look_up(oid, Pack.read_at, _gather)
        except LargeObjectError:
            return _gather(self.stream(oid))  # It may be only its base that is large.

    def stream(self, oid: bytes) -> Stream:
        return self._look_up(oid, Pack.stream_at, lambda stream: stream)

    def content(self, oid: bytes, kind: int) -> bytes:
        """The content of an object that has to be of the given kind."""
        found, data = self.read(oid)
        if found != kind:
            raise wrong_kind(oid, found, kind)
        return data

    def blob(self, oid: bytes) -> bytes:
        return self.content(oid, BLOB)

    def commit(self, oid: bytes) -> Commit:
        """Every field of a commit. This is stricter and slower than `parents`, `root` and `time`."""
        commit = Commit()
        try:
            commit.set_raw_string(self.content(oid, COMMIT))
        except (ObjectFormatException, ValueError, IndexError, AssertionError) as error:
            raise links.malformed("commit", oid) from error
        return commit

    def parents(self, commit: bytes) -> list[Oid]:
        _, parents = links.commit_links(commit, self.content(commit, COMMIT))
        return [Oid(parent) for parent in parents]

    def time(self, commit: bytes) -> int:
        """When a commit claims to have been made, or 0 if the claim makes no sense."""
        return links.commit_time(self.content(commit, COMMIT))

    def root(self, commit: bytes) -> Oid:
        """A commit's tree."""
        tree, _ = links.commit_links(commit, self.content(commit, COMMIT))
        return Oid(tree)

    def entries(self, tree: bytes) -> dict[bytes, tuple[int, Oid]]:
        """The mode and id under each name of a tree."""
        entries = (links.parse_entry(tree, entry) for entry in links.split_tree(self.content(tree, TREE)))
        return {name: (mode, Oid(oid)) for mode, name, oid, _ in entries}

    def is_ancestor(self, ancestor: bytes, descendant: bytes) -> bool:
        """Whether the commit `descendant` is `ancestor`, or comes from it."""
        if ancestor == descendant or ancestor in self.parents(descendant):
            return True
        # Proving "no" takes the whole history, unless the two are the other way round, as they often are.
        ahead, behind = Ancestry(self, [descendant]), Ancestry(self, [ancestor])
        while ahead.step():
            if ancestor in ahead.reached:
                return True
            if behind.step() and descendant in behind.reached:
                return False
        return False

    def _look_up(
        self, oid: bytes, packed: Callable[[Pack, int], Answer], unpacked: Callable[[Stream], Answer]
    ) -> Answer:
        """Git may move an object at any moment, so none is missing until the packs have held still."""
        while True:
            packs = self.packs()
            try:
                for pack in packs:
                    offset = pack.find(oid)
                    if offset is not None:
                        return packed(pack, offset)
            except FileNotFoundError:
                self.refresh()
                if self.packs() == packs:
                    raise
                continue
            if (stream := self.unpacked(oid)) is not None:
                return unpacked(stream)
            self.refresh()
            if self.packs() == packs:
                raise MissingObjectError(oid)


def _gather(stream: Stream) -> tuple[int, bytes]:
    if stream.size > MAX_IN_MEMORY:
        raise LargeObjectError(stream.size)
    return stream.kind, b"".join(stream.chunks)
