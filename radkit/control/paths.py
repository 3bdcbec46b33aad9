"""Where homes and their control sockets are."""

import os
import shlex
import sys
from pathlib import Path

from radkit.control.errors import ControlError

LONGEST_SOCKET_PATH = 107 if sys.platform == "linux" else 103
"""In bytes. The kernel keeps a socket's path in a field of fixed size."""


def expand_user(path: str | os.PathLike[str]) -> Path:
    """`~` as a shell reads it: the name of no user is left alone, where `Path.expanduser` would raise."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def default_home() -> Path:
    """radkit's home when none is named: `RADKIT_HOME`, else `~/.radkit`."""
    return expand_user(os.environ.get("RADKIT_HOME") or "~/.radkit")


def radicle_home() -> Path:
    """The home that `rad` and the reference use: `RAD_HOME`, else `~/.radicle`."""
    return expand_user(os.environ.get("RAD_HOME") or "~/.radicle")


def suggest(command: str, home: Path) -> str:
    """A command for the user to type, which names the home unless that goes without saying."""
    is_default = home.absolute() == default_home().absolute()
    return f"`radkit {command}`" if is_default else f"`radkit {command} --home {shlex.quote(str(home))}`"


def socket_path(home: Path) -> Path:
    """The control socket of the node in `home`.

    `RAD_SOCKET` moves it, but only for the home that `rad` uses. Were it to count for every home, a setting
    meant for one node would send radkit's commands for another to the wrong place.
    """
    moved = os.environ.get("RAD_SOCKET")
    if moved and home.resolve() == radicle_home().resolve():
        return Path(moved)
    return home / "node" / "control.sock"


def check_length(socket: Path) -> None:
    """Refuse a path that no socket can have, in better words than the kernel's."""
    size = len(os.fsencode(socket))
    if size > LONGEST_SOCKET_PATH:
        raise ControlError(
            f"the path {socket} is too long for a socket ({size} bytes, and the limit is "
            f"{LONGEST_SOCKET_PATH}): use a home with a shorter path, or a short symbolic link to this one"
        )
