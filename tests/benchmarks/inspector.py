"""Driving the inspector.

`radkit tui` runs as a black box on a pseudo-terminal of 160x50. A key counts as answered once the words that
only it can bring have been written to that terminal.
"""

import copy
import fcntl
import os
import pty
import select
import struct
import subprocess
import sys
import termios
import threading
import time
from contextlib import contextmanager
from itertools import cycle

from tests.support.story import busy

EVENTS_PER_SECOND = 50_000
KEYS = (
    ("2", "Is the loop healthy"),
    ("3", "Each fetch, why"),
    ("4", "One fetch hop"),
    ("w", "Causes, from"),
    ("5", "Is a peer really"),
    ("6", "What each thread"),
    ("7", "Everything that"),
    ("k", "PAUSED"),
    ("?", "Questions"),
    ("7", "what happened"),
    ("e", "events "),
    ("1", "What is wrong"),
)


class Terminal:
    def __init__(self, *arguments):
        self._near, far = pty.openpty()
        fcntl.ioctl(far, termios.TIOCSWINSZ, struct.pack("HHHH", 50, 160, 0, 0))
        environment = {**os.environ, "TERM": "xterm-256color", "COLUMNS": "160", "LINES": "50"}
        command = [sys.executable, "-m", "radkit", "tui", *map(str, arguments)]
        self.process = subprocess.Popen(command, stdin=far, stdout=far, stderr=far, env=environment)
        os.close(far)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._near)

    def wait_for(self, words, seconds=30):
        """Whether the words came in time. With `None` it only keeps the terminal from filling up."""
        deadline, seen = time.monotonic() + seconds, b""
        while select.select([self._near], [], [], max(deadline - time.monotonic(), 0))[0]:
            seen = seen[-100:] + os.read(self._near, 1 << 16)
            if words and words.encode() in seen:
                return True
        return False

    def press(self, keys):
        os.write(self._near, keys.encode())

    def time_to(self, words, keys=""):
        began = time.perf_counter()
        self.press(keys)
        if not self.wait_for(words):
            raise TimeoutError(f"the keys {keys!r} did not bring {words!r}")
        return time.perf_counter() - began

    def time_keys(self, seconds):
        times, deadline = [], time.monotonic() + seconds
        while time.monotonic() < deadline:
            for key, words in KEYS:
                self.wait_for(None, 0.137)  # This is in step with nothing that the inspector does.
                times.append(self.time_to(words, key))
        return times


@contextmanager
def flooding(node):
    """Put the events of fetch after fetch on a node's bus."""
    pattern, tracer, done = cycle(busy(300).events[1:]), node.bus.tracer("reactor"), threading.Event()

    def emit():
        began, count = time.monotonic(), 0
        while not done.wait(0.005):
            for _ in range(int((time.monotonic() - began) * EVENTS_PER_SECOND) - count):
                event = copy.copy(next(pattern))
                tracer.cause = event.cause and node.bus.seq + 1 - (event.seq - event.cause)
                tracer.emit(event)
                count += 1

    thread = threading.Thread(target=emit)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
