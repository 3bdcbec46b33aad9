"""Stands in for a person at `radkit tui`: open it in a terminal, see it draw, and quit."""

import sys

from tests.support.terminal import Terminal

if __name__ == "__main__":
    with Terminal([sys.executable, "-m", "radkit", *sys.argv[1:]]) as terminal:
        terminal.wait_for("quit")
        terminal.press("q")
        status = terminal.wait()
        print(terminal.text)
    sys.exit(status)
