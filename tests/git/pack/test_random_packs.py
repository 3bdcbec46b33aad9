"""Packs that no Git would write but every Git must read. What is in each is known, and Git checks it too."""

import random
from itertools import accumulate, pairwise

import pytest

from radkit.git.pack.format import BLOB, ID_DELTA, OFFSET_DELTA, object_id
from radkit.git.pack.incoming import Incoming
from radkit.git.pack.limits import MAX_IN_MEMORY
from tests.support.packs import copy, delta, entry, pack_of

SIZES = [0, 1, 30, 30, 900, 900, 5000, 300_000]


def edited(chance, base):
    """Another version of `base`, and the delta that makes it."""
    kept, extra = max(0, len(base) - chance.randrange(20)), chance.randbytes(chance.randint(8, 20))
    copies = b"".join(copy(at, min(1 << 23, kept - at)) for at in range(0, kept, 1 << 23))
    return base[:kept] + extra, delta(len(base), kept + len(extra), copies + bytes([len(extra)]) + extra)


def random_pack(chance, outside, *, twice=False, large=False):
    """A pack, and the files in it. Deltas may draw on `outside`, and come before or after their bases."""
    files = [(bytes(MAX_IN_MEMORY - 10), None, None)] if large else []  # Its versions cross the limit.
    for _ in range(6 if large else chance.choice([3, 40, 150])):
        bases = [*outside, *(data for data, _, _ in files[-chance.choice([1, 5, 200]) :])]
        if bases and chance.random() < 0.8:
            base = chance.choice(bases)
            files.append((*edited(chance, base), base))
        else:
            files.append((chance.randbytes(chance.choice(SIZES)), None, None))
    files = list({file[0]: file for file in files}.values())
    if twice:
        files += [chance.choice([file, (file[0], None, None)]) for file in chance.sample(files, 1)]
    if chance.random() < 0.5:
        chance.shuffle(files)

    entries, offsets, size = [], {}, 0
    for data, instructions, base in files:
        if base is None:
            entries.append(entry(BLOB, data))
        elif base in offsets and chance.random() < 0.6:
            entries.append(entry(OFFSET_DELTA, instructions, size - offsets[base]))
        else:
            entries.append(entry(ID_DELTA, instructions, object_id(BLOB, base)))
        offsets[data] = size
        size += len(entries[-1])
    return pack_of(*entries), list(offsets)


def in_crumbs(chance, pack):
    steps = [chance.choice([1, 7, 40, 500, 1 + len(pack) // 30]) for _ in range(400)]
    cuts = [0, *(cut for cut in accumulate(steps) if cut < len(pack)), len(pack)]
    for start, end in pairwise(cuts):
        yield pack[start:end]
        if chance.random() < 0.5:
            yield b""


@pytest.mark.parametrize("seed", range(24))
def test_every_object_is_stored_and_git_agrees(source, target, monkeypatch, seed):
    chance = random.Random(seed)
    monkeypatch.setattr("radkit.git.pack.indexer._HELD_BYTES", chance.choice([0, 3000, 1 << 25]))
    monkeypatch.setattr("radkit.git.pack.received._RECENT_BYTES", chance.choice([0, 1 << 24]))
    files = [b"loose" * 20]
    for repository in source, target:
        repository.objects.add([(BLOB, files[0])])
    twice = seed % 3 == 1

    with Incoming(target.objects) as incoming:
        for number in range(chance.randint(1, 3)):
            outside = chance.sample(files, chance.randrange(2))
            pack, new = random_pack(chance, outside, twice=twice, large=seed % 24 == number == 0)
            incoming.receive(in_crumbs(chance, pack))
            files += new
            if not twice:  # Git may refuse a pack that has a base twice.
                source.git("index-pack", "--stdin", "--fix-thin", feed=pack)
        incoming.accept()

    target.verify()
    assert target.stored() == {object_id(BLOB, data) for data in files}
    assert twice or target.stored() == source.stored()
    assert all(b"".join(target.objects.stream(object_id(BLOB, data)).chunks) == data for data in files)
