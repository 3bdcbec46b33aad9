"""radkit as a user gets it: built into a wheel, and installed in a virtual environment of its own.

The environment borrows its dependencies from the one that runs the tests, so nothing is downloaded. Only
radkit comes from the wheel: a folder that is named in a `.pth` file does not have its own `.pth` files read,
and so the editable install stays out of sight.
"""

import atexit
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from functools import cache
from pathlib import Path
from typing import NamedTuple

PROJECT = Path(__file__).parents[2]


class Installed(NamedTuple):
    wheel: Path
    prefix: Path
    python: Path
    radkit: Path
    """The command. Run it outside the project's folder."""


@cache
def installed():
    """Built on first use, and removed when the tests end."""
    folder = Path(tempfile.mkdtemp(prefix="radkit-wheel-")).resolve()
    atexit.register(shutil.rmtree, folder)
    _run("hatchling", "build", "--target", "wheel", "--directory", folder)
    (wheel,) = folder.glob("*.whl")

    prefix = folder / "venv"
    python = prefix / "bin" / "python"
    venv.create(prefix, symlinks=True)
    _run("pip", "--python", python, "install", "--no-index", "--no-deps", wheel)
    packages = Path(sysconfig.get_path("purelib", "venv", vars={"base": prefix}))
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return Installed(wheel, prefix, python, prefix / "bin" / "radkit")


def _run(module, *arguments):
    command = [sys.executable, "-m", module, *arguments]
    done = subprocess.run(command, cwd=PROJECT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
