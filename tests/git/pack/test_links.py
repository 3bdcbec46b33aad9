"""Comparing a tree with its last version must never hide an entry that splitting it would show."""

from hypothesis import given, settings
from hypothesis import strategies as st

from radkit.git.pack.links import TreeScanner, split_tree

TREE = b"".join(b"100644 file%02d\0%b" % (number, bytes([number]) * 20) for number in range(20))
CHANGE = st.tuples(st.integers(0, len(TREE) - 1), st.sampled_from(b"\0 1x"))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.lists(CHANGE, max_size=20), max_size=6))
def test_the_scanner_shows_every_entry_at_least_once(versions):
    scanner, tree = TreeScanner(), bytearray(TREE)
    shown, held = set(), set()
    for changes in [[], *versions]:
        for at, byte in changes:
            tree[at] = byte
        shown.update(scanner.scan(bytes(tree), "family"))
        held.update(split_tree(bytes(tree)))
        assert shown == held
