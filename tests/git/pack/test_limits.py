"""Bombs are refused by name, and honest packs that are huge or deep cost little memory."""

import os
import tracemalloc
import zlib
from contextlib import contextmanager

import pytest

from radkit.git.pack.format import BLOB, ID_DELTA, OFFSET_DELTA, TREE, entry_header, object_id
from radkit.git.pack.incoming import Incoming
from radkit.git.pack.limits import MAX_BLOB, MAX_DELTA_DEPTH, MAX_IN_MEMORY, MAX_OBJECTS, Budget, Limits
from radkit.git.pack.writer import PackWriter, Selection
from radkit.protocol.worker import FetchError
from tests.support.packs import appending, copy, delta, entry, pack_of

MEBIBYTE = 1 << 20


@contextmanager
def memory_under(limit):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < limit
    finally:
        tracemalloc.stop()


def chain(base, deltas):
    entries = [entry(BLOB, base)]
    for instructions in deltas:
        entries.append(entry(OFFSET_DELTA, instructions, len(entries[-1])))
    return pack_of(*entries)


def pausing(first, late):
    """A pack of these entries, with a pause before each of the `late` ones."""
    pack = pack_of(*first, *late)
    return [pack[: -20 - sum(map(len, late))], *(chunk for each in late for chunk in (b"", each)), pack[-20:]]


def allowing(ratio=1000):
    """Limits under which a pack's deltas get nothing but what its size earns."""
    limits = Limits()
    limits.deltas = Budget("has deltas that yield", gibibytes=0, ratio=ratio)
    return limits


def refusal(target, chunks, limits=None):
    before = target.files()
    with pytest.raises(FetchError) as caught, Incoming(target.objects, limits=limits) as incoming:
        incoming.receive(chunks)
    assert caught.value.kind == "limit"
    assert target.files() == before
    return caught.value.reason


def test_a_pack_that_inflates_to_gigabytes(target):
    deflater = zlib.compressobj()
    first, again = (deflater.compress(bytes(MEBIBYTE)) + deflater.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    start = pack_of(count=1)[:-20] + entry_header(BLOB, 3 << 30) + first
    with memory_under(8 * MEBIBYTE):
        reason = refusal(target, [start, *[again] * 3071])
    assert "inflates to more than the limit of 1 GiB plus 100 times its size" in reason


def test_deltas_that_yield_far_more_than_they_weigh(target):
    pack = chain(bytes(MEBIBYTE), [delta(MEBIBYTE, MEBIBYTE, copy(0, MEBIBYTE))] * 100)
    assert "deltas that yield" in refusal(target, [pack], allowing())


@pytest.mark.parametrize("size", [MEBIBYTE, MAX_IN_MEMORY + 1])
def test_a_borrowed_base_is_paid_for_each_time_it_is_read(target, size):
    (base,) = target.objects.add([(BLOB, bytes(size))])
    pack = pack_of(*(entry(ID_DELTA, delta(size, 2, b"\2%02d" % number), base) for number in range(20)))
    assert "deltas that yield" in refusal(target, [pack], allowing())


def test_a_chain_of_tiny_deltas_is_paid_for_each_time_it_is_followed(target, monkeypatch):
    monkeypatch.setattr("radkit.git.pack.received._RECENT_BYTES", 0)
    entries = [entry(BLOB, b"0000")]
    for number in range(1, 1000):
        entries.append(entry(OFFSET_DELTA, delta(4, 4, b"\4%04d" % number), len(entries[-1])))
    late = [entry(ID_DELTA, delta(4, 1, b"\1x"), object_id(BLOB, b"%04d" % (999 - n))) for n in range(100)]
    assert "deltas that yield" in refusal(target, pausing(entries, late), allowing())


def test_a_slow_link_does_not_get_an_honest_pack_refused(target, monkeypatch):
    """Git writes a chain down to its end, and then the side branches on the way back."""
    monkeypatch.setattr("radkit.git.pack.received._RECENT_BYTES", 0)  # As if the files were large.
    monkeypatch.setattr("radkit.git.pack.indexer._EAGER_BYTES", 8 * MEBIBYTE)
    versions = [os.urandom(100_000)]
    entries = [entry(BLOB, versions[0])]
    for _ in range(50):
        entries.append(entry(OFFSET_DELTA, appending(versions[-1], b"+"), len(entries[-1])))
        versions.append(versions[-1] + b"+")
    late = [entry(ID_DELTA, appending(each, b"-"), object_id(BLOB, each)) for each in reversed(versions)]
    with Incoming(target.objects, limits=allowing(ratio=400)) as incoming:
        incoming.receive(pausing(entries, late))
        assert incoming.is_complete(object_id(BLOB, each + b"-") for each in versions)


@pytest.mark.parametrize(
    ("pack", "words"),
    [
        (pack_of(count=MAX_OBJECTS + 1), f"limit of {MAX_OBJECTS}"),
        (pack_of(entry_header(BLOB, MAX_BLOB + 1)), "limit of 4 GiB"),
        (pack_of(entry_header(TREE, MAX_IN_MEMORY + 1)), "limit of 16 MiB"),
        (chain(b"base", [delta(4, 1 << 40, copy(0, 4))]), "limit of 4 GiB"),
    ],
    ids=["objects", "blob", "tree", "delta"],
)
def test_what_is_declared_too_large_is_refused_unread(target, pack, words):
    assert words in refusal(target, [pack])


def test_trees_full_of_endless_names_are_checked_in_bounded_memory(target):
    blob, name = object_id(BLOB, b""), b"n" * MEBIBYTE
    first = b"100644 000" + name + b"\0" + blob
    entries, ids = [entry(BLOB, b""), entry(TREE, first)], []
    for number in range(1, 200):
        start = b"100644 %03d" % number
        change = delta(len(first), len(first), bytes([len(start)]) + start + copy(10, len(first) - 10))
        entries.append(entry(OFFSET_DELTA, change, len(entries[-1])))
        ids.append(object_id(TREE, start + first[10:]))
    broken = entry(TREE, b"so that the pack has to be walked as well")
    with memory_under(100 * MEBIBYTE), Incoming(target.objects) as incoming:
        incoming.receive([pack_of(*entries, broken)])
        assert incoming.is_complete(reversed(ids))


def test_a_wide_family_of_large_bases_is_resolved_in_bounded_memory(target):
    base = bytes(MEBIBYTE)
    entries, distance = [entry(BLOB, base)], 0
    for number in range(200):
        distance += len(entries[-1])
        entries.append(entry(OFFSET_DELTA, appending(base, b"%03d" % number), distance))
        distance += len(entries[-1])
        entries.append(entry(OFFSET_DELTA, delta(MEBIBYTE + 3, 3, copy(MEBIBYTE, 3)), len(entries[-1])))
    with memory_under(100 * MEBIBYTE), Incoming(target.objects) as incoming:
        incoming.receive([pack_of(*entries)])
        assert incoming.is_complete(object_id(BLOB, b"%03d" % number) for number in range(200))


def test_a_chain_may_be_as_deep_as_the_limit_and_no_deeper(target):
    deltas = [delta(5, 5, b"\5%05d" % number) for number in range(MAX_DELTA_DEPTH + 1)]
    assert f"limit of {MAX_DELTA_DEPTH}" in refusal(target, [chain(b"start", deltas)])
    target.receive(chain(b"start", deltas[:-1]), [])
    assert target.objects.blob(object_id(BLOB, b"09999")) == b"09999"


def test_large_files_and_deltas_between_them_never_sit_in_memory(source, target):
    first = os.urandom(MEBIBYTE) + bytes(MAX_IN_MEMORY)
    second, third, small = first + b"2", first + b"23", first[:100]
    pack = chain(
        first, [appending(first, b"2"), appending(second, b"3"), delta(len(third), 100, copy(0, 100))]
    )
    ids = [object_id(BLOB, data) for data in (first, second, third, small)]

    with memory_under(8 * MEBIBYTE):
        source.receive(pack, ids)
        with Incoming(target.objects) as incoming:
            incoming.receive(PackWriter(source.objects, Selection([ids[2]])).chunks())  # Without its base.
            incoming.accept()
        assert source.objects.blob(ids[3]) == small
    assert target.git("cat-file", "blob", ids[2].hex()) == third
    assert b"".join(source.objects.stream(ids[1]).chunks) == second
    with pytest.raises(FetchError, match="limit of 16 MiB"):
        source.objects.blob(ids[0])


def test_a_branching_family_of_large_files_costs_little_more_than_its_results(target):
    versions = [os.urandom(20_000) + bytes(MAX_IN_MEMORY)]
    entries = [entry(BLOB, versions[0])]
    for number in range(1, 16):  # Three deltas on the first version, and a chain of four on each of those.
        base = versions[max(number - 3, 0)]
        entries.append(entry(ID_DELTA, appending(base, b"%d" % number), object_id(BLOB, base)))
        versions.append(base + b"%d" % number)
    pack = pack_of(*entries)
    ratio = 18 * MAX_IN_MEMORY // len(pack)
    with Incoming(target.objects, limits=allowing(ratio=ratio)) as incoming:
        incoming.receive([pack])
        assert incoming.is_complete(object_id(BLOB, version) for version in versions)


@pytest.mark.parametrize("sizes", [[MEBIBYTE] * 12, [MAX_IN_MEMORY - 50, MAX_IN_MEMORY + 50] * 4])
def test_versions_of_a_large_file_that_fit_in_memory_serve_as_bases_too(target, sizes):
    versions = [os.urandom(20_000) + bytes(MAX_IN_MEMORY)]
    target.objects.add([(BLOB, versions[0])])
    entries = []
    for number, size in enumerate(sizes):
        base, half = versions[-1], (size - 1) // 2
        instructions = copy(0, half) + copy(0, size - 1 - half) + bytes([1, number])
        entries.append(entry(ID_DELTA, delta(len(base), size, instructions), object_id(BLOB, base)))
        versions.append(base[:half] + base[: size - 1 - half] + bytes([number]))
    pack = pack_of(*entries)
    ratio = 2 * sum(map(len, versions)) // len(pack)
    with Incoming(target.objects, limits=allowing(ratio=ratio)) as incoming:
        incoming.receive([pack])
        assert incoming.is_complete(object_id(BLOB, version) for version in versions)


def test_a_chain_is_followed_once_however_many_bases_wait_beside_it(target):
    first = os.urandom(20_000) + bytes(MAX_IN_MEMORY)
    size, entries = MAX_IN_MEMORY - 100, [entry(BLOB, first)]
    for branch, length in enumerate([2, 2, 2, 9]):
        base = first
        for number in range(length):
            instructions = delta(len(base), size + 2, copy(0, size) + bytes([2, branch, number]))
            entries.append(entry(ID_DELTA, instructions, object_id(BLOB, base)))
            base = first[:size] + bytes([branch, number])
    pack = pack_of(*entries)
    with Incoming(target.objects, limits=allowing(ratio=24 * MAX_IN_MEMORY // len(pack))) as incoming:
        incoming.receive([pack])
        assert incoming.is_complete([object_id(BLOB, base)])
