"""A pytest plugin: in CI a skipped test is a failure, or nobody would notice that it no longer runs."""

import os

import pytest


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and (skipped := reporter.stats.get("skipped")):
        reporter.write_line(f"\n{len(skipped)} skipped, which counts as failure in CI", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
