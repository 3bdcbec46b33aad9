"""A short, repeatable run over the parsers that `python -m tests.fuzz` tries at length."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fuzz.parsers import PARSERS
from tests.support.damage import damaged


@pytest.mark.parametrize("name", PARSERS)
@settings(derandomize=True, deadline=None)
@given(st.data())
def test_bad_input_gives_only_the_parsers_own_error(name, data):
    parser = PARSERS[name]
    parser.parse(parser.samples[0])  # Or the fuzzer would be starting from nowhere.
    parser.survive(data.draw(damaged(parser.samples)))
