"""The quorum: the one object that enough of a rule's nodes agree on."""

from collections import Counter
from collections.abc import Iterable
from heapq import heappop, heappush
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
    built_on = _tips_above(objects, frozenset(tips))
    meetings = set(built_on.values())
    if frozenset(tips) not in meetings:
        for pair in combinations(sorted(tips), 2):
            if not any(meeting.issuperset(pair) for meeting in meetings):
                raise NoQuorumError(f"{pair[0]} and {pair[1]} have no history in common")

    supported = sorted(tip for tip in tips if sum(tips[above] for above in built_on[tip]) >= threshold)
    if not supported:
        raise NoQuorumError(f"nothing has the {threshold} votes that are needed")
    for tip in supported:
        if all(tip in built_on[other] for other in supported):
            return tip
    raise NoQuorumError(f"{' and '.join(map(str, supported))} have enough votes, but have diverged")


def _tips_above(objects: Reader, tips: frozenset[Oid]) -> dict[Oid, frozenset[Oid]]:
    """For each commit down to the history that all `tips` share, the tips that are or descend from it.

    Going newest first makes the walk short. Its answer does not depend on the dates, which anyone can set.
    """
    above = {tip: frozenset([tip]) for tip in tips}
    unshared = set(tips) if len(tips) > 1 else set()  # Those in the queue that some tip has yet to reach.
    queue = sorted((-objects.time(tip), tip) for tip in unshared)
    while unshared:
        _, commit = heappop(queue)
        unshared.discard(commit)
        for parent in objects.parents(commit):
            known = above.get(parent, frozenset())
            if not known >= above[commit]:
                above[parent] = known | above[commit] if known else above[commit]
                heappush(queue, (-objects.time(parent), parent))
                if above[parent] == tips:
                    unshared.discard(parent)
                else:
                    unshared.add(parent)
    return above
