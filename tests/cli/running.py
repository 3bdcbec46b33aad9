"""Running `radkit` as a user types it."""

import sys

from click.testing import CliRunner

from radkit.cli import main

RADKIT = [sys.executable, "-m", "radkit"]
"""For a test that needs a process of its own."""


def run(*arguments, status=0):
    """In this process. An exception that the command lets out is raised, and so is another exit status."""
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result
