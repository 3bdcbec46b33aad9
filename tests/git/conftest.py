import pytest

from tests.support.repos import Peer


@pytest.fixture
def laptop(tmp_path):
    """The founder, whose storage also plays the server, honest or not."""
    return Peer(tmp_path, "laptop")


@pytest.fixture
def mirror(tmp_path):
    """The node that fetches."""
    return Peer(tmp_path, "mirror")


@pytest.fixture
def a(tmp_path):
    return Peer(tmp_path, "a")


@pytest.fixture
def b(tmp_path):
    return Peer(tmp_path, "b")


@pytest.fixture
def c(tmp_path):
    return Peer(tmp_path, "c")
