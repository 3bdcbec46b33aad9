"""These tests run Radicle's own programs beside radkit. `make interop` builds them and runs this folder."""

import pytest

from tests.support.reference import Network


@pytest.fixture
def network():
    with Network() as network:
        yield network
        for host in network.hosts:  # Pytest shows this only if the test has failed.
            print(f"--- the log of {host} ends:\n{host.log()[-4000:]}")
