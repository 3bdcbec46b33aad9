"""Fixtures for real nodes in this process. Imports wait until a fixture is used."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def _no_real_home(monkeypatch, tmp_path_factory):
    """Whatever a test forgets to name, it never finds the homes of the person who runs it."""
    nowhere = tmp_path_factory.getbasetemp() / "no-home"
    monkeypatch.setenv("RADKIT_HOME", str(nowhere / "radkit"))
    monkeypatch.setenv("RAD_HOME", str(nowhere / "radicle"))
    for name in ("RAD_SOCKET", "RAD_PASSPHRASE", "CREDENTIALS_DIRECTORY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def short_path():
    """A temporary folder for homes. On some systems `tmp_path` is too long to have a socket in it."""
    with tempfile.TemporaryDirectory(prefix="rk-") as folder:
        yield Path(folder)


@pytest.fixture
def make_node(short_path):
    """`make_node(home=None, **options)` starts a `Node`, which stops with the test, before its home goes."""
    from radkit.node.node import Node

    with ExitStack() as nodes:
        yield lambda home=None, **options: nodes.enter_context(Node(home, **options))


@pytest.fixture
def source(tmp_path):
    """A Git repository named `notes`, with one commit, ready to publish."""
    from tests.support.repos import Source

    notes = Source(tmp_path / "notes")
    notes.commit({"README": "hello\n"})
    return notes
