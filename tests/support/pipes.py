"""Channels for Git conversations that need no node: to real `git`, to a thread, or to a script."""

import os
import select
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress

from radkit.protocol.worker import FetchError


class SocketChannel:
    def __init__(self, connection):
        self.connection = connection
        self.sends = 0

    @property
    def is_readable(self):
        return bool(select.select([self.connection], [], [], 0)[0])

    def receive(self):
        try:
            return self.connection.recv(1 << 18)
        except ConnectionError:
            return b""

    def send(self, data):
        self.sends += 1
        try:
            self.connection.sendall(data)
        except OSError as error:
            raise FetchError("reset", str(error)) from None

    def send_eof(self):
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_WR)


class ScriptedChannel:
    """Delivers `data` in pieces of `step` bytes, whatever is sent, and then ends."""

    is_readable = False

    def __init__(self, data, step=1 << 16):
        self._pieces = (data[at : at + step] for at in range(0, len(data), step))
        self.sent = b""

    def receive(self):
        return next(self._pieces, b"")

    def send(self, data):
        self.sent += data

    def send_eof(self):
        pass


@contextmanager
def served_by(serve):
    """A channel whose other end is given to `serve` on a thread. Its `FetchError` lands in `.errors`."""
    near, far = socket.socketpair()
    channel = SocketChannel(near)
    channel.errors = []

    def run():
        with far:
            try:
                serve(SocketChannel(far))
            except FetchError as error:
                channel.errors.append(error)

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield channel
    finally:
        near.close()
        thread.join()


def served_by_git(repository):
    """A channel to `git upload-pack`, which is how the reference serves."""

    def serve(channel):
        length = int(channel.connection.recv(4, socket.MSG_WAITALL) or b"4", 16)
        channel.connection.recv(length - 4, socket.MSG_WAITALL)
        subprocess.run(
            ["git", "upload-pack", str(repository)],
            stdin=channel.connection,
            stdout=channel.connection,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"GIT_PROTOCOL": "version=2"},
        )

    return served_by(serve)
