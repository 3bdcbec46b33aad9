"""The inspector's figures: `python -m tests.benchmarks.inspector`.

`radkit tui` runs as a black box on a pseudo-terminal of 160x50. A key counts as answered once the words that
only it can bring have been written to that terminal.
"""

import copy
import fcntl
import os
import pty
import select
import statistics
import struct
import subprocess
import sys
import termios
import threading
import time
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

from radkit.node.node import Node
from tests.benchmarks.inputs.traces import trace
from tests.benchmarks.meter import cpu_time, peak_memory
from tests.support.story import busy

EVENTS_PER_SECOND = 50_000
LOAD_SECONDS = 30
IDLE_SECONDS = 10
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
                times.append((self.time_to(words, key), key))
        return sorted(times)


@contextmanager
def flooding(node):
    """Put the events of fetch after fetch on a node's bus, and count them."""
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


def report_keys(what, times):
    median, (high, _), (worst, key) = (
        statistics.median(t for t, _ in times),
        times[-len(times) // 20],
        times[-1],
    )
    print(
        f"{what}: median {median * 1e3:.0f} ms, 95% {high * 1e3:.0f} ms, worst {worst * 1e3:.0f} ms ({key})"
    )


def live():
    with Node() as node, Terminal(node.home.path) as terminal:
        pid = terminal.process.pid
        terminal.time_to("LIVE")
        terminal.wait_for(None, 1)
        before = cpu_time(pid)
        terminal.wait_for(None, IDLE_SECONDS)
        print(f"CPU while the node is idle: {(cpu_time(pid) - before) / IDLE_SECONDS:.1%}")

        with flooding(node):
            terminal.wait_for(None, 1)
            began, before, first, times, peaks = time.monotonic(), cpu_time(pid), node.bus.seq, [], []
            for _ in range(3):
                times += terminal.time_keys(LOAD_SECONDS / 3)
                peaks.append(f"{peak_memory(pid) >> 20} MiB")
            seconds = time.monotonic() - began
            terminal.press("t")  # Another theme has the whole screen drawn again.
            lost = terminal.wait_for("events lost", 1)
        report_keys(f"A key, at {(node.bus.seq - first) / seconds:,.0f} events/s", sorted(times))
        print(
            f"Meanwhile: CPU {(cpu_time(pid) - before) / seconds:.0%}, {'some' if lost else 'no'} events lost"
        )
        print(f"Peak memory after each third of that: {', '.join(peaks)}")


def recorded():
    path = Path(trace(1_000_000))
    firsts = []
    for _ in range(5):
        began = time.perf_counter()
        with Terminal(path, "--no-follow") as terminal:
            terminal.time_to(" END ")
            firsts.append(time.perf_counter() - began)
    print(f"First screen of 1,000,000 events, all read: median {statistics.median(firsts):.2f} s")

    with Terminal(path, "--no-follow", "--page", "events") as terminal:
        terminal.time_to(" END ")
        terminal.time_to("Searching", "/level>=error\r")
        print(f"A filter over all of them: {terminal.time_to('Nothing passes'):.2f} s")
        terminal.time_to("what happened", "\x7f")
        report_keys("A key in that trace", terminal.time_keys(8))
        print(f"Peak memory: {peak_memory(terminal.process.pid) >> 20} MiB")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("live", "recorded"):
        {"live": live, "recorded": recorded}[name]()
