"""`radkit pull`: `git pull` for those who do not have Radicle's `git-remote-rad`."""

from pathlib import Path

import click

from radkit.cli.options import home_option
from radkit.cli.output import print_line
from radkit.cli.parameters import attach


@click.command()
@click.argument("path", type=click.Path(exists=True, file_okay=False, path_type=Path), default=".")
@home_option
def pull(path: Path, home: Path) -> None:
    """Update a working copy to what the node has stored.

    This fast-forwards the branch that is checked out to the canonical branch in storage, and asks no peer.
    If that would lose any of your work, no file changes, and the new commits are there to merge or rebase
    on, as rad/BRANCH.
    """
    from radkit.git.fastforward import fast_forward

    result = fast_forward(attach(home).storage, path)
    outcome = "has moved to" if result.moved else "is up to date at"
    print_line(f"{result.branch} {outcome} {str(result.head)[:7]}.")
