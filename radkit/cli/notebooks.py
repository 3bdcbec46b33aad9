"""`radkit notebooks`."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

import click

from radkit.cli.output import print_line
from radkit.protocol.errors import RadkitError
from radkit.trace.words import counted


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default="radkit-notebooks")
@click.option("--copy-only", is_flag=True, help="Do not start JupyterLab.")
@click.option("--no-browser", is_flag=True, help="Only print JupyterLab's address.")
@click.option("--port", type=click.IntRange(0, 65535), metavar="PORT", help="JupyterLab's.  [default: 8888]")
@click.option("--allow-root", is_flag=True, help="Let JupyterLab run as root, as in a container.")
def notebooks(folder: Path, copy_only: bool, no_browser: bool, port: int | None, allow_root: bool) -> None:
    """Copy the walkthroughs to a folder and open JupyterLab.

    FOLDER is ./radkit-notebooks by default. A notebook that is already there is kept, with your work in it;
    delete it to get a fresh one. JupyterLab listens on loopback, and runs until you press Ctrl-C twice.
    """
    from radkit.notebook import copies

    missing = [name for name in ("jupyterlab", "anywidget") if find_spec(name) is None]
    if missing and not copy_only:
        raise RadkitError(
            f"this needs {' and '.join(missing)}: in radkit's folder, run `pip install '.[notebooks]'`. "
            "--copy-only works without."
        )
    originals, fresh = copies.originals(), copies.copy_to(folder)
    kept = f", and kept {len(originals) - len(fresh)} that were there" if len(fresh) < len(originals) else ""
    print_line(f"Copied {counted(len(fresh), 'notebook')} to {folder}{kept}.")
    if not missing:
        copies.trust(copies.untouched(folder))
    if copy_only:
        return

    options = [f"--LabApp.default_url=/lab/tree/{originals[0].name}"] if len(fresh) == len(originals) else []
    options += ["--no-browser"] if no_browser else []
    options += ["--allow-root"] if allow_root else []
    options += [] if port is None else [f"--port={port}"]
    os.chdir(folder)
    os.execv(sys.executable, [sys.executable, "-P", "-m", "jupyterlab", "--ServerApp.ip=127.0.0.1", *options])
