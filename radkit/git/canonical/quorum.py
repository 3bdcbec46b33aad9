"""The quorum: the one object that enough of a rule's nodes agree on."""

from collections import Counter, deque
from collections.abc import Iterable
from functools import cache
from itertools import combinations

from radkit.git.pack.format import COMMIT, TAG
from radkit.git.pack.reader import Reader
from radkit.protocol.errors import RadkitError
from radkit.protocol.ids import Oid


class NoQuorumError(RadkitError):
    """The nodes do not agree, so the canonical ref stays as it is."""


def find_quorum(objects: Reader, votes: Iterable[Oid], threshold: int) -> Oid:
    """The winner among `votes`, each of which is what one node has under the ref's name."""
    counts = Counter(votes)
    kinds = {oid: objects.kind(oid) for oid in counts}
    commits = {oid: count for oid, count in counts.items() if kinds[oid] == COMMIT}
    tags = [oid for oid, count in counts.items() if kinds[oid] == TAG and count >= threshold]
    try:
        commit = _newest_supported(objects, commits, threshold)
    except NoQuorumError:
        if len(tags) == 1:
            return tags[0]
        if tags:
            raise NoQuorumError(f"{len(tags)} different tags have enough votes") from None
        raise
    if len(tags) == 1:
        raise NoQuorumError(f"both commit {commit} and tag {tags[0]} have enough votes")
    return commit


def _newest_supported(objects: Reader, tips: dict[Oid, int], threshold: int) -> Oid:
    """A node supports its own tip, and every other tip that its own is built on."""
    is_ancestor = cache(objects.is_ancestor)
    for one, other in combinations(tips, 2):
        if not _are_related(objects, one, other):
            raise NoQuorumError(f"{one} and {other} have no history in common")
    supported = [
        tip
        for tip in tips
        if sum(votes for other, votes in tips.items() if is_ancestor(tip, other)) >= threshold
    ]
    if not supported:
        raise NoQuorumError(f"nothing has the {threshold} votes that are needed")
    for tip in supported:
        if all(is_ancestor(other, tip) for other in supported):
            return tip
    raise NoQuorumError(f"{' and '.join(map(str, sorted(supported)))} have enough votes, but have diverged")


def _are_related(objects: Reader, one: Oid, other: Oid) -> bool:
    """Walk back from both commits in step, until the walks meet."""
    reached_from = {one: one, other: other}
    waiting = deque(reached_from)
    while waiting:
        commit = waiting.popleft()
        for parent in objects.parents(commit):
            if parent not in reached_from:
                reached_from[parent] = reached_from[commit]
                waiting.append(parent)
            elif reached_from[parent] != reached_from[commit]:
                return True
    return False
