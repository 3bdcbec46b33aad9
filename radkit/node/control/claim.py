"""Making sure that a home has one node, and opening its control socket."""

import fcntl
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from radkit.control.paths import LONGEST_SOCKET_PATH, check_length, socket_path
from radkit.protocol.errors import RadkitError

_BACKLOG = 512


class HomeInUseError(RadkitError):
    """Another node is running in this home."""


@contextmanager
def claim_home(home: Path) -> Iterator[None]:
    """Keep other nodes out of `home` for the length of the block.

    Two radkit nodes are kept apart by a lock, which has no race and dies with its process. The reference
    takes no lock, so it is known by its socket.
    """
    folder = home / "node"
    folder.mkdir(exist_ok=True)
    lock = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise _in_use(home) from None
        if _has_listener(socket_path(home)):
            raise _in_use(home)
        yield
    finally:
        os.close(lock)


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


def _in_use(home: Path) -> HomeInUseError:
    return HomeInUseError(f"a node is already running in {home}: stop it first, or use another home")
