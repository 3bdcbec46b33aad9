import pytest

from tests.support.packs import Bare


@pytest.fixture
def source(tmp_path):
    return Bare(tmp_path / "source")


@pytest.fixture
def target(tmp_path):
    return Bare(tmp_path / "target")
