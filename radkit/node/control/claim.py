"""Making sure that a home has one node, and opening its control socket."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from radkit.control.paths import LONGEST_SOCKET_PATH, check_length
from radkit.node.home import Home, HomeError
from radkit.protocol.errors import RadkitError

_BACKLOG = 512


@contextmanager
def claim(home: Home) -> Iterator[None]:
    """Keep other nodes out of `home` for the length of the block.

    The home's lock keeps two radkit nodes apart. The reference takes no lock, so it is known by its socket.
    """
    with home.lock():
        if _has_listener(home.socket_path):
            raise HomeError(f"a node is already running in {home.path}")
        yield


@contextmanager
def listen(path: Path) -> Iterator[socket.socket]:
    """A socket that only its owner can reach. The home must be claimed: a file that is there is stale."""
    check_length(path)
    if path.is_socket():
        path.unlink()
    elif path.exists():
        raise RadkitError(
            f"{path} is in the way of the control socket: it is no socket, so move it elsewhere"
        )
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(str(path))
        except OSError as error:
            raise RadkitError(f"cannot make the control socket {path}: {error.strerror}") from error
        try:
            path.chmod(0o600)  # Nobody can connect before `listen`, so there is no moment of wider access.
            listener.listen(_BACKLOG)
            yield listener
        finally:
            path.unlink(missing_ok=True)


def _has_listener(path: Path) -> bool:
    if not path.is_socket() or len(os.fsencode(path)) > LONGEST_SOCKET_PATH:
        return False
    from radkit.control.client import Client

    return Client(path).is_running()
