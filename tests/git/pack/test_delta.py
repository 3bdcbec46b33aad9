"""The two ways of applying a delta agree with each other, and with the way of making one."""

from hypothesis import given, settings
from hypothesis import strategies as st

from radkit.git.pack.delta import patch, patch_large
from radkit.git.pack.diff import make_delta
from radkit.git.pack.files import spill
from radkit.protocol.worker import FetchError
from tests.support.packs import copy, delta

LINES = st.sampled_from(
    [b"\n", b"}\n", b"a line that is long enough\n", b"another that is long enough", b"\0"]
)
TEXTS = st.lists(LINES | st.binary(max_size=200), max_size=30).map(b"".join)
INSTRUCTIONS = st.one_of(
    st.builds(copy, st.integers(0, 9), st.integers(1, 9)),
    st.binary(min_size=1, max_size=3).map(lambda data: bytes([len(data)]) + data),
    st.binary(min_size=1, max_size=3),
)


def streamed(base, instructions):
    _, pieces = patch_large(spill(None, [base]), spill(None, [instructions]))
    return b"".join(pieces)


def outcome(apply, *arguments):
    try:
        return apply(*arguments)
    except FetchError as error:
        return error.kind


@settings(derandomize=True, max_examples=300, deadline=None)
@given(TEXTS, TEXTS)
def test_a_delta_that_we_make_gives_its_result(base, result):
    made = make_delta(base, result)
    assert patch(base, made) == streamed(base, made) == result


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(INSTRUCTIONS, max_size=4).map(b"".join))
def test_both_ways_accept_and_refuse_the_same_deltas(instructions):
    for size in range(20):
        arguments = b"12345678", delta(8, size, instructions)
        assert outcome(patch, *arguments) == outcome(streamed, *arguments)
