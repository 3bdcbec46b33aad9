import pytest

from tests.support.packs import Bare
from tests.support.repos import Peer


@pytest.fixture(scope="module", autouse=True)
def no_waiting_for_the_disk():
    """Flushing takes most of these tests' time, and only a power cut could tell the difference."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("os.fsync", lambda descriptor: None)
        yield


@pytest.fixture
def source(tmp_path):
    return Bare(tmp_path / "source")


@pytest.fixture
def target(tmp_path):
    return Bare(tmp_path / "target")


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
