"""A desk with a keyboard and a screen, and no terminal."""

from contextlib import ExitStack

import pytest

from tests.tui.seat import AFTERNOON, Seat


@pytest.fixture
def sit():
    """`sit(*targets, size=(80, 24))` opens the inspector, by default on the recorded afternoon."""
    with ExitStack() as seats:
        yield lambda *targets, **options: seats.enter_context(Seat(*(targets or [AFTERNOON]), **options))
