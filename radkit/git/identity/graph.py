"""An identity's history as a graph, and the one order in which every node applies its changes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from radkit.git.errors import IdentityError
from radkit.git.identity.change import Change, read_change
from radkit.git.pack.reader import Reader
from radkit.protocol.ids import Oid


class ChangeGraph:
    def __init__(self, objects: Reader, tips: Iterable[Oid]) -> None:
        """Load every readable change that `tips` lead to."""
        self.changes: dict[Oid, Change] = {}
        self._children: defaultdict[Oid, set[Oid]] = defaultdict(set)

        def load(oid: Oid) -> Iterable[Oid]:
            with suppress(IdentityError):
                self.changes[oid] = read_change(objects, oid)
            for parent in self._parents(oid):
                self._children[parent].add(oid)
            return self._parents(oid)

        reachable(tips, load)

    def replay(self, root: Oid) -> Iterator[tuple[Change, bool]]:
        """The changes after `root`, less those that the caller drops, and whether each has a concurrent one.

        A concurrent change is neither before nor after this one. There is none if this one is built on all
        the tips of the past, and nothing else is ready to come next. Tracking both spares a search.
        """
        order = self._in_order(root)
        future = {change.id for change in order}
        past = self.changes.keys() - future
        past_tips = {oid for oid in past if past.isdisjoint(self._children[oid])}
        awaited = {change.id: future.intersection(change.parents) for change in order}
        ready = {oid for oid in future if not awaited[oid]}
        for change in order:
            if change.id not in self.changes:
                continue
            ready.remove(change.id)
            yield change, bool(ready) or not past_tips.issubset(change.parents)
            if change.id in self.changes:
                past_tips.difference_update(change.parents)
                past_tips.add(change.id)
                for child in self._remaining_children(change.id):
                    awaited[child].remove(change.id)
                    if not awaited[child]:
                        ready.add(child)

    def drop(self, oid: Oid) -> None:
        """Remove a change and all that was built on it."""
        for dropped in reachable([oid], self._remaining_children):
            del self.changes[dropped]

    def tips(self) -> list[Oid]:
        return sorted(oid for oid in self.changes if not self._remaining_children(oid))

    def _in_order(self, root: Oid) -> list[Change]:
        """The changes after `root`, parents before children.

        At a fork the older branch comes first and whole, except just under the root, where the highest id
        does. There is no reason for that, but any other order can elect another document.
        """
        finished: list[Change] = []
        seen = set()
        path = [(root, iter(sorted(self._children[root])))]
        while path:
            oid, children = path[-1]
            child = next(children, None)
            if child is None:
                finished.append(self.changes[oid])
                path.pop()
            elif child not in seen:
                seen.add(child)
                newest_first = sorted(self._children[child], key=self._age, reverse=True)
                path.append((child, iter(newest_first)))
        return finished[-2::-1]  # The root finishes last.

    def _parents(self, oid: Oid) -> tuple[Oid, ...]:
        return self.changes[oid].parents if oid in self.changes else ()

    def _remaining_children(self, oid: Oid) -> list[Oid]:
        return [child for child in self._children[oid] if child in self.changes]

    def _age(self, oid: Oid) -> tuple[int, Oid]:
        return self.changes[oid].time, oid


def reachable(starts: Iterable[Oid], neighbours: Callable[[Oid], Iterable[Oid]]) -> set[Oid]:
    """`starts` and all that they lead to. `neighbours` is asked once about each."""
    found = set(starts)
    waiting = list(found)
    while waiting:
        for neighbour in neighbours(waiting.pop()):
            if neighbour not in found:
                found.add(neighbour)
                waiting.append(neighbour)
    return found
