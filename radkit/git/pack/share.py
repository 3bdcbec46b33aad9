"""Deciding which stored entries go into a new pack."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from radkit.git.pack.files import Source
from radkit.git.pack.format import CHUNK_SIZE
from radkit.git.pack.index import Listing
from radkit.git.pack.packfile import Pack

_DENSE = 16
"""If one entry in this many is wanted, going through them all is quicker than looking for each."""


class Share(NamedTuple):
    """The entries that are taken from one pack, by their numbers in its listing."""

    source: Source
    listing: Listing
    numbers: Sequence[int]

    def heads(self) -> Iterator[tuple[int, bytes]]:
        """Each entry's number and bytes; of a large entry, only the first of them."""
        offsets = self.listing.offsets
        # Read ahead only if the entries that follow are likely to be wanted too.
        is_dense = len(self.numbers) * _DENSE >= len(offsets)
        window, window_at, window_end = b"", 0, 0
        for number in self.numbers:
            start, end = offsets[number], offsets[number + 1]
            if end > window_end:
                window = self.source.read(start, CHUNK_SIZE if is_dense else min(end - start, CHUNK_SIZE))
                window_at, window_end = start, start + len(window)
            yield number, window[start - window_at : end - window_at]


def claim(pack: Pack, unclaimed: set[bytes]) -> Share | None:
    """Take out of `unclaimed` the objects that `pack` holds."""
    try:
        if len(unclaimed) * _DENSE < len(pack):
            starts = sorted(filter(None, map(pack.find, unclaimed)))
            if not starts:
                return None
            listing = pack.listing()
            numbers = [listing.number_at(start) for start in starts]
        else:
            ids, offsets = pack.listing()
            listing = Listing(list(ids), offsets)
            numbers = [number for number, oid in enumerate(listing.ids) if oid in unclaimed]
        if not numbers:
            return None
        source = pack.source()
    except FileNotFoundError:
        return None  # It has just been repacked. The reader will find its objects in their new place.

    before = len(unclaimed)
    unclaimed.difference_update([listing.ids[number] for number in numbers])
    if before - len(unclaimed) < len(numbers):  # Some objects are in this pack twice.
        numbers = sorted({listing.ids[number]: number for number in reversed(numbers)}.values())
    return Share(source, listing, numbers)
