"""`radkit pull`: `git pull` for those who do not have Radicle's `git-remote-rad`."""

import shutil
import subprocess
from pathlib import Path

import click

from radkit.cli.common import home_option
from radkit.cli.parameters import attach
from radkit.protocol.errors import RadkitError


@click.command()
@click.argument("path", type=click.Path(exists=True, file_okay=False, path_type=Path), default=".")
@home_option
def pull(path: Path, home: Path) -> None:
    """Update a working copy to what the node has stored.

    This runs `git pull --ff-only` on the canonical branches in storage, and asks no peer. If it cannot
    fast-forward, the new commits are there to merge or rebase on, as rad/BRANCH.
    """
    from radkit.git.workingcopy import REMOTE, WorkingCopy

    node, copy = attach(home), WorkingCopy(path)
    rid = copy.rid()
    if rid is None:
        raise RadkitError(f"{copy.path} has no remote {REMOTE!r}; `radkit clone` and `radkit publish` add it")
    stored = node.storage.open(rid)
    if stored is None:
        raise RadkitError(f"{rid} is not stored in {node.home.path}; is that the right home?")
    if shutil.which("git") is None:
        raise RadkitError("`radkit pull` needs git, which is not on the PATH")

    # For this one run, the remote's address stands for the folder in storage.
    redirect = f"url.{stored.path.resolve().as_uri()}.insteadOf=rad://{rid.bare}"
    if subprocess.run(["git", "-C", copy.path, "-c", redirect, "pull", "--ff-only", REMOTE]).returncode:
        raise RadkitError("git could not update the working copy, for the reason above")
