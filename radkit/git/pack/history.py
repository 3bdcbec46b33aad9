"""The commits that some tips descend from, explored no further than a question needs."""

from collections.abc import Iterable
from heapq import heappop, heappush
from typing import TYPE_CHECKING

from radkit.git.pack.format import COMMIT, TAG, MissingObjectError
from radkit.git.pack.limits import LargeObjectError
from radkit.git.pack.links import commit_time, tag_link

if TYPE_CHECKING:
    from radkit.git.pack.reader import Reader

_STEPS_AMONG_EQUALS = 8


class Ancestry:
    """A search from `tips` towards the root, newest commit first. Tips that are absent lead nowhere."""

    def __init__(self, reader: "Reader", tips: Iterable[bytes]) -> None:
        self.reached = set(tips)
        """The tips, and what they have so far been seen to reach through tags and parents."""
        self._reader = reader
        self._unread = list(self.reached)
        self._frontier: list[tuple[int, bytes]] = []
        """Minus the time, and the id, of each commit whose parents have not been followed."""

    @property
    def is_finished(self) -> bool:
        """Whether `reached` has stopped growing."""
        return not self._unread and not self._frontier

    def step(self) -> bool:
        """Follow the parents of one commit. False if there was nothing left to do."""
        if self._unread:
            self._read()
            return True
        if not self._frontier:
            return False
        _, commit = heappop(self._frontier)
        self._reach(self._reader.parents(commit))
        return True

    def reaches(self, oid: bytes) -> bool:
        """The exact answer, which for "no" costs the whole history."""
        while oid not in self.reached and self.step():
            pass
        return oid in self.reached

    def probably_reaches(self, commit: bytes, time: int) -> bool:
        """Search only among commits that are newer than `time`, and a few that are just as old.

        "Yes" is certain. "No" is wrong if a clock was, which must cost the caller nothing but work.
        """
        equals = 0
        while commit not in self.reached:
            self._read()
            if not self._frontier:
                break
            newest = -self._frontier[0][0]
            equals += newest == time
            if newest < time or equals > _STEPS_AMONG_EQUALS:
                break
            self.step()
        return commit in self.reached

    def _reach(self, oids: Iterable[bytes]) -> None:
        for oid in oids:
            if oid not in self.reached:
                self.reached.add(oid)
                self._unread.append(oid)

    def _read(self) -> None:
        while self._unread:
            oid = self._unread.pop()
            try:
                kind, data = self._reader.read(oid)
            except (MissingObjectError, LargeObjectError):
                continue
            if kind == COMMIT:
                heappush(self._frontier, (-commit_time(data), oid))
            elif kind == TAG:
                self._reach([tag_link(oid, data)[0]])
