"""Whichever objects are picked out of however many packs, Git can read the pack that is made of them."""

import random

import pytest

from radkit.git.pack.writer import PackWriter, Selection
from tests.support.packs import Bare, edits


@pytest.fixture(scope="module")
def layered(tmp_path_factory):
    """Overlapping packs with both kinds of delta, one of them once thin, and loose objects."""
    origin, layered = Bare(tmp_path_factory.mktemp("origin")), Bare(tmp_path_factory.mktemp("layered"))
    origin.commit(*edits(150))
    fresh = ["--no-reuse-delta"]
    for pack in [
        origin.pack("main~100", options=fresh),
        origin.pack("main~50", options=[*fresh, "--delta-base-offset"]),
        origin.pack("main~3", "^main~50", options=[*fresh, "--delta-base-offset", "--thin"]),
    ]:
        layered.git("index-pack", "--stdin", "--fix-thin", feed=pack)
    layered.git("unpack-objects", feed=origin.pack("main", "^main~3"))
    return layered


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.9, 0.99, 1])
@pytest.mark.parametrize("by_offset", [True, False])
def test_any_selection_makes_a_pack_of_just_that(layered, target, share, by_offset):
    generator = random.Random(share)
    chosen = {oid for oid in sorted(layered.stored()) if generator.random() < share}
    writer = PackWriter(layered.objects, Selection(chosen), by_offset=by_offset)
    target.git("index-pack", "--stdin", feed=b"".join(writer.chunks()))
    assert target.stored() == chosen
    assert writer.written == len(chosen)
