"""A program in a terminal of its own, to read its screen and press its keys."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time

_ESCAPES = re.compile(rb"\x1b\[[0-9;?<>=$ ]*[@-~]")


class Terminal:
    def __init__(self, command, *, columns=160, lines=50, cwd=None, environment=None):
        self._near, far = pty.openpty()
        fcntl.ioctl(far, termios.TIOCSWINSZ, struct.pack("HHHH", lines, columns, 0, 0))
        look = {"TERM": "xterm-256color", "COLUMNS": str(columns), "LINES": str(lines)}
        environment = (environment or os.environ) | look
        self.process = subprocess.Popen(command, stdin=far, stdout=far, stderr=far, cwd=cwd, env=environment)
        os.close(far)
        self._written = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._near)

    @property
    def text(self):
        """All that the program has written, without its colours and cursor movements."""
        return _ESCAPES.sub(b"", self._written).decode(errors="replace")

    def press(self, keys):
        os.write(self._near, keys.encode())

    def wait_for(self, words, seconds=60):
        deadline = time.monotonic() + seconds
        while words not in self.text:
            assert self._read(deadline), f"{words!r} did not appear after:\n{self.text[-3000:]}"

    def wait(self, seconds=60):
        """The program's exit status."""
        deadline = time.monotonic() + seconds
        while self._read(deadline):
            pass
        return self.process.wait(max(deadline - time.monotonic(), 0))

    def _read(self, deadline):
        """Whether there was more to read in time."""
        left = deadline - time.monotonic()
        if left <= 0 or not select.select([self._near], [], [], left)[0]:
            return False
        try:
            data = os.read(self._near, 1 << 16)
        except OSError:  # How Linux says that the other side has closed.
            return False
        self._written += data
        return bool(data)
