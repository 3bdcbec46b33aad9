"""These tests run Radicle's own programs beside radkit. `make interop` builds them and runs this folder."""

import pytest

from tests.support.reference import Network


@pytest.fixture
def network():
    with Network() as network:
        yield network


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Show with a failure how each node's log ends."""
    report = yield
    if report.failed and (network := (item.funcargs or {}).get("network")):
        report.sections += [(f"log of {host}", host.log()[-4000:]) for host in network.hosts]
    return report
