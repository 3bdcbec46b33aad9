"""What the names of styles mean: in the dark, in the light, without colour, and in ASCII.

Colour never carries a meaning alone. Whatever it marks also has a word or a sign.
"""

import os
import sys
from functools import cache

from msgspec import Struct
from rich.cells import cell_len
from rich.style import Style

_COLOURS = {
    #             dark       light
    "paper": ("#14171f", "#fbfbf9"),
    "band": ("#202533", "#e9ebef"),
    "cursor": ("#2a3552", "#d6e3fa"),
    "ink": ("#d5dae6", "#23272f"),
    "dim": ("#8c95ab", "#626a78"),
    "later": ("#646d86", "#9198a5"),
    "faint": ("#485068", "#b3b9c4"),
    "accent": ("#7aa7ff", "#1d5bd0"),
    "good": ("#7fd68f", "#17742f"),
    "warn": ("#eec170", "#915c00"),
    "bad": ("#ff7b86", "#c21f30"),
    "teal": ("#62d0d6", "#08707c"),
    "violet": ("#c39bff", "#7a3dcc"),
}
_BACKGROUNDS = ("paper", "band", "cursor")
_WITHOUT_COLOUR = {
    "cursor": "reverse",
    "badge": "reverse",
    "strong": "bold",
    "bad": "bold",
    "caret": "reverse",
}
_ASCII = {
    **str.maketrans("─━┄│╭╮╰╯├┤└▌‖", "-=.|++++||`>|"),
    **str.maketrans("●○◉✓✗▲▼▶▸·…µ≠↑↓←→", "*o@+x!v>>.~u#^v<>"),
    **str.maketrans("▁▂▃▄▅▆▇■▓▒░", "_.,-=+*#%+:"),
}


class Look(Struct, frozen=True):
    light: bool = False
    colour: bool = True
    ascii: bool = False

    @classmethod
    def of_terminal(cls) -> "Look":
        """What the environment says about the terminal."""
        return cls(
            light=os.environ.get("COLORFGBG", "").rpartition(";")[2] in ("7", "15"),
            colour=not os.environ.get("NO_COLOR"),
            ascii="utf" not in (sys.stdout.encoding or "utf-8").lower(),
        )

    def colour_of(self, name: str) -> str:
        return _COLOURS[name][self.light]

    def style(self, names: str) -> Style:
        return _style(self, names)

    def spell(self, text: str) -> str:
        """The text as this terminal can show it, in as many columns."""
        if not self.ascii or text.isascii():
            return text
        return "".join(c if c.isascii() else "?" * cell_len(c) for c in text.translate(_ASCII))


@cache
def _style(look: Look, names: str) -> Style:
    words = names.split()
    if not look.colour:
        return Style.parse(" ".join(_WITHOUT_COLOUR[word] for word in words if word in _WITHOUT_COLOUR))
    ink, paper = "ink", "paper"
    for word in words:
        if word in _BACKGROUNDS:
            paper = word
        elif word in _COLOURS:
            ink = word
    if "badge" in words or "caret" in words:
        ink, paper = "paper", ink
    bold = "strong" in words or "badge" in words
    return Style(color=look.colour_of(ink), bgcolor=look.colour_of(paper), bold=bold or None)
