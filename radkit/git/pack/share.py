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


def claim(pack: Pack, unclaimed: dict[bytes, bool]) -> Share | None:
    """Take out of `unclaimed` the objects that `pack` holds; of one that it holds twice, the first copy."""
    try:
        if len(unclaimed) * _DENSE < len(pack):
            starts = sorted(filter(None, map(pack.find, unclaimed)))
            if not starts:
                return None
            source, listing = pack.source(), pack.listing()
            numbers = [listing.number_at(start) for start in starts]
            for number in numbers:
                del unclaimed[listing.ids[number]]
        else:
            ids, offsets = pack.listing()
            listing = Listing(list(ids), offsets)
            if unclaimed.keys().isdisjoint(listing.ids):
                return None
            source = pack.source()
            numbers = [number for number, oid in enumerate(listing.ids) if unclaimed.pop(oid, False)]
    except FileNotFoundError:
        return None  # It has just been repacked. The reader will find its objects in their new place.
    return Share(source, listing, numbers)
