"""The demo in a process of its own, so that drawing it takes no time from its reactors.

The child prints its homes and then its narration, a line of JSON each. It stops when its input closes, which
also happens if the parent is killed.
"""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Self

from radkit.lab.demo.network import DemoNetwork
from radkit.lab.demo.stories import STORIES, Lines
from radkit.lab.errors import LabError, look_up
from radkit.protocol.errors import RadkitError

READING_TIME_S = 3.0
STOP_PATIENCE_S = 20.0


class DemoProcess:
    """`with DemoProcess() as demo:` plays a story at a person's pace, until the block ends."""

    homes: list[Path]

    def __init__(self, scenario: str = "sync", *, fixed: bool = False, pause: float = READING_TIME_S) -> None:
        variant = look_up(STORIES, scenario, "demo").variant
        self._arguments = [scenario, "fixed" if fixed else variant, str(pause)]
        self._latest = "Three nodes have started on loopback."
        self._parts = ExitStack()

    def narration(self) -> str:
        """What is happening now."""
        return self._latest

    def __enter__(self) -> Self:
        with ExitStack() as parts:
            errors = parts.enter_context(TemporaryFile())
            # A session of its own keeps the terminal's signals from it, so that it always gets to tidy up.
            child = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, *self._arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                start_new_session=True,
            )
            parts.enter_context(child)
            if not (child.stdout and (homes := child.stdout.readline())):
                errors.seek(0)
                last_words = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise LabError(f"the demo's nodes did not start: {last_words}")
            self.homes = [Path(home) for home in json.loads(homes)]
            listener = threading.Thread(target=self._listen, args=(child.stdout,), name="demo", daemon=True)
            listener.start()
            parts.callback(listener.join)
            parts.callback(_stop, child)
            self._parts = parts.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._parts.close()

    def _listen(self, lines: IO[bytes]) -> None:
        for line in lines:
            self._latest = json.loads(line)


def _stop(child: subprocess.Popen[bytes]) -> None:
    if child.stdin:
        child.stdin.close()
    try:
        child.wait(STOP_PATIENCE_S)
    except subprocess.TimeoutExpired:
        child.kill()


def _say(value: object) -> None:
    with suppress(BrokenPipeError):
        os.write(sys.stdout.fileno(), json.dumps(value).encode() + b"\n")


def _tell(lines: Lines, pause: float) -> None:
    try:
        for line in lines:
            _say(line)
            time.sleep(pause)
    except (RadkitError, OSError) as error:  # The viewer may have disconnected or unseeded something.
        _say(f"The story stops here, but the nodes run on: {error}")


def _main(scenario: str, variant: str, pause: str) -> None:
    with DemoNetwork(variant) as network:
        _say([str(home) for home in network.homes])
        lines = STORIES[scenario].tell(network, True)
        threading.Thread(target=_tell, args=(lines, float(pause)), name="story", daemon=True).start()
        sys.stdin.buffer.read()


if __name__ == "__main__":
    _main(*sys.argv[1:])
