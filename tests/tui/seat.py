"""Using the inspector as a person does: keys in, a screen of text out."""

import time
from pathlib import Path

from radkit.analysis.reference import STUCK_RECORDING
from radkit.tui.commands import press
from radkit.tui.desk import Desk
from radkit.tui.drawing.render import as_text
from radkit.tui.screen import Screen

AFTERNOON = Path(__file__).parent / "recordings" / "afternoon.jsonl.gz"
"""Three real nodes; `tests/tui/record.py` tells the story. The key `n` chooses `laptop` alone."""
JAMMED = STUCK_RECORDING / "node.log"
SMALL, LARGE = (80, 24), (160, 50)


class Seat:
    def __init__(self, *targets, size=SMALL, follow=False):
        self.desk, self.size = Desk.open(*targets, follow=follow), size
        self.desk.view.history.catch_up()
        self.playhead = self.desk.view.playhead

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.desk.__exit__(*exception)

    def draw(self):
        """What is shown once every search has ended."""
        Screen(self.desk, *self.size)
        while self.desk.in_a_hurry:
            self.desk.take_in(0)
        return Screen(self.desk, *self.size)

    @property
    def screen(self):
        return as_text(self.draw().lines, self.desk.look)

    @property
    def prose(self):
        """The screen with its wrapping undone."""
        return " ".join(self.screen.replace("│", " ").split())

    def line_with(self, *words):
        lines = [line for line in self.screen.splitlines() if all(word in line for word in words)]
        assert lines, f"no line has {words}:\n{self.screen}"
        return lines[0]

    def press(self, keys):
        for key in keys.split():
            self.draw()
            press(self.desk, key)
        return self

    def click(self, x, y):
        self.draw().click(x, y)
        return self

    def scroll(self, x, y, lines):
        self.draw().scroll(x, y, lines)
        return self

    def answer(self, key, text):
        """Open a prompt, if a key is given, and type a whole answer in the place of what it suggests."""
        self.press(f"{key} ctrl+u")
        for character in text:
            press(self.desk, "space" if character == " " else character)
        return self.press("enter")

    def watch_for(self, words, timeout=30):
        """Let a live source run until the screen has some words."""
        deadline = time.monotonic() + timeout
        while words not in self.prose:
            assert time.monotonic() < deadline, f"{words!r} never came:\n{self.screen}"
            self.playhead.capture.pull(wait=0.05)
            self.desk.take_in(0)
            self.desk.view.renew()
        return self
