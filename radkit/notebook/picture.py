"""`Picture`: the one surface that every view draws on, and the only code that writes SVG.

All text passes through `Picture.text`, which escapes it. A picture brings its own background and both
palettes, so it is legible on any page, and follows the page's theme where the browser passes that on.
"""

from collections.abc import Iterable, Iterator
from html import escape
from os import PathLike
from pathlib import Path
from typing import Literal, Self
from unicodedata import east_asian_width

from radkit.trace.words import harmless

WIDTH = 820
MARGIN = 18
LEFT, RIGHT = MARGIN, WIDTH - MARGIN
FONT_SIZE = 12.5
LINE = 18
CHIP_HEIGHT = 19
CHIP_PADDING = 7
LONGEST_TEXT = 2000

Tone = Literal["paper", "rule", "ink", "grey", "blue", "teal", "violet", "amber", "green", "red"]
Face = Literal["plain", "bold", "mono", "title"]
Anchor = Literal["start", "middle", "end"]
Fill = Literal["wash", "tint", "solid", "dashed"]

PALETTE: dict[Tone, tuple[str, str]] = {
    "paper": ("#fcfcfd", "#181b21"),
    "rule": ("#d9dde3", "#373d47"),
    "ink": ("#1d232b", "#e6eaf0"),
    "grey": ("#606a76", "#9aa4b2"),
    "blue": ("#1660c9", "#74aefb"),
    "teal": ("#08737c", "#4ccbd0"),
    "violet": ("#7443cf", "#bb9bfa"),
    "amber": ("#945a00", "#e8b04b"),
    "green": ("#1a7436", "#62cb7c"),
    "red": ("#c42033", "#ff8585"),
}
"""On a light page, and on a dark one."""

_STYLE = (
    f"text{{font:{FONT_SIZE}px Helvetica,Arial,sans-serif;fill:currentColor;white-space:pre}}"
    '.bold,.title{font-weight:700}.title{font-size:14px}.mono{font:12px Menlo,"Liberation Mono",monospace}'
    "rect,circle,polygon{fill:currentColor}path{fill:none;stroke:currentColor}"
    ".wash{fill-opacity:.12}.tint{fill-opacity:.13;stroke:currentColor;stroke-opacity:.5}"
    ".dashed{fill:none;stroke:currentColor;stroke-dasharray:4 3}.thick{stroke-width:1.6}"
    + "".join(f".{tone}{{color:{light}}}" for tone, (light, _) in PALETTE.items())
    + "@media(prefers-color-scheme:dark){"
    + "".join(f".{tone}{{color:{dark}}}" for tone, (_, dark) in PALETTE.items())
    + "}"
)
_ANCHOR_SHARE = {"start": 0.0, "middle": 0.5, "end": 1.0}


def width_of(text: str, face: Face = "plain") -> float:
    """About how wide a text is, since only the browser can measure it."""
    scale = {"plain": 1.0, "mono": 1.0, "bold": 1.07, "title": 1.2}[face]
    return sum(_ems(character, face) for character in text) * FONT_SIZE * scale


def _ems(character: str, face: Face) -> float:
    if not character.isascii() and east_asian_width(character) in "WF":
        return 1.1
    if face == "mono":
        return 0.58
    if character in " .,:;!|'()[]/-·fijlrtI":
        return 0.3
    return 0.92 if character in "mwMW@%…→" else 0.7 if character.isupper() else 0.55


def fitted(text: str, room: float, face: Face = "plain") -> str:
    """`text`, harmless and cut to the room that there is."""
    text = harmless(text, LONGEST_TEXT)
    if width_of(text, face) <= room:
        return text
    left = room - width_of("…", face)
    for count, character in enumerate(text):
        if (left := left - width_of(character, face)) < 0:
            return text[:count] + "…" if count else ""
    return text


def wrapped(text: str, room: float, face: Face = "plain") -> Iterator[str]:
    line = ""
    for word in harmless(text, LONGEST_TEXT).split(" "):
        if line and width_of(f"{line} {word}", face) > room:
            yield line
            line = word
        else:
            line = f"{line} {word}" if line else word
    yield line


class Picture:
    """It grows downwards: `y` is where the next thing goes. A text or a chip is centred on its `y`."""

    def __init__(self) -> None:
        self.y = 6.0
        self._shapes: list[str] = []
        self._words: dict[int, list[str]] = {}

    def down(self, distance: float) -> float:
        """Take a row of this height, and return its middle."""
        self.y += distance
        return self.y - distance / 2

    def heading(self, title: str, aside: str = "", tone: Tone = "ink") -> None:
        if self._shapes:
            y = self.down(16)
            self.line(0, y + 4, WIDTH, y + 4)
        y = self.down(36)
        used = self.text(LEFT, y, title, tone, "title", room=RIGHT - LEFT - min(width_of(aside) + 20, 250))
        self.text(RIGHT, y, aside, "grey", anchor="end", room=RIGHT - LEFT - used - 16)

    def paragraph(self, text: str, tone: Tone = "ink", face: Face = "plain", x: float = LEFT) -> None:
        for line in wrapped(text, RIGHT - x, face):
            self.text(x, self.down(LINE), line, tone, face, room=RIGHT - x)

    def text(
        self,
        x: float,
        y: float,
        text: str,
        tone: Tone = "ink",
        face: Face = "plain",
        *,
        anchor: Anchor = "start",
        room: float = RIGHT - LEFT,
    ) -> float:
        """Write one line, and return its width."""
        if text := fitted(text, room, face):
            style = tone if face == "plain" else f"{tone} {face}"
            align = "" if anchor == "start" else f' text-anchor="{anchor}"'
            content = escape(text, quote=False)
            self._shapes.append(
                f'<text x="{x:.0f}" y="{y + 4.4:.0f}" class="{style}"{align}>{content}</text>'
            )
            self._words.setdefault(round(y / 6), []).append(text)
        return width_of(text, face)

    def box(
        self,
        x: float,
        y: float,
        width: float,
        height: float,
        tone: Tone,
        fill: Fill = "tint",
        radius: int = 4,
    ) -> None:
        size = f'width="{max(width, 1):.0f}" height="{height:.0f}" rx="{radius}"'
        self._shapes.append(f'<rect x="{x:.0f}" y="{y:.0f}" {size} class="{tone} {fill}"/>')

    def chip(
        self,
        x: float,
        y: float,
        text: str,
        tone: Tone,
        fill: Fill = "tint",
        *,
        anchor: Anchor = "start",
        room: float = RIGHT - LEFT,
    ) -> float:
        """A label in a box that hides what is behind it and stays on the page. Returns its width."""
        text = fitted(text, room - 2 * CHIP_PADDING)
        width = width_of(text) + 2 * CHIP_PADDING
        x = max(LEFT, min(x - width * _ANCHOR_SHARE[anchor], RIGHT - width))
        if fill != "solid":
            self.box(x, y - CHIP_HEIGHT / 2, width, CHIP_HEIGHT, "paper", "solid")
        self.box(x, y - CHIP_HEIGHT / 2, width, CHIP_HEIGHT, tone, fill)
        self.text(x + width / 2, y, text, "paper" if fill == "solid" else tone, anchor="middle")
        return width

    def legend(self, entries: Iterable[tuple[str, Tone]], x: float = LEFT) -> None:
        y = self.down(24)
        for words, tone in entries:
            self.box(x, y - 5, 10, 10, tone, "solid", radius=2)
            x += self.text(x + 15, y, words, "grey") + 32

    def line(self, x1: float, y1: float, x2: float, y2: float, tone: Tone = "rule", style: str = "") -> None:
        """`style` is `dashed` or `thick`."""
        classes = f"{tone} {style}".strip()
        self._shapes.append(f'<path d="M{x1:.0f} {y1:.0f}L{x2:.0f} {y2:.0f}" class="{classes}"/>')

    def arrow(self, x1: float, x2: float, y: float, tone: Tone) -> None:
        base = x2 - 8 if x2 > x1 else x2 + 8
        self.line(x1, y, base, y, tone, "thick")
        corners = f"{x2:.0f},{y:.0f} {base:.0f},{y - 4:.0f} {base:.0f},{y + 4:.0f}"
        self._shapes.append(f'<polygon points="{corners}" class="{tone}"/>')

    def cross(self, x: float, y: float, tone: Tone) -> None:
        self.line(x - 4, y - 4, x + 4, y + 4, tone, "thick")
        self.line(x - 4, y + 4, x + 4, y - 4, tone, "thick")

    def dot(self, x: float, y: float, tone: Tone, fill: Fill = "solid", radius: int = 4) -> None:
        self._shapes.append(f'<circle cx="{x:.0f}" cy="{y:.0f}" r="{radius}" class="{tone} {fill}"/>')

    def pieces(self) -> list[str]:
        """The SVG, an element at a time."""
        height = round(self.y) + 12
        size = f'width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}"'
        sheet = f'x=".5" y=".5" width="{WIDTH - 1}" height="{height - 1}" rx="8"'
        return [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} role="img">',
            f"<style>{_STYLE}</style>",
            f'<rect {sheet} class="paper"/>',
            f'<rect {sheet} class="rule" style="fill:none;stroke:currentColor"/>',
            *self._shapes,
            "</svg>",
        ]

    @property
    def svg(self) -> str:
        return "".join(self.pieces())

    def save(self, path: str | PathLike[str]) -> Self:
        Path(path).write_text(self.svg, encoding="utf-8")
        return self

    def bundle(self) -> dict[str, str]:
        return {"image/svg+xml": self.svg, "text/plain": str(self)}

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return self.bundle()

    def __str__(self) -> str:
        """Its words, row by row, for where no picture can be shown."""
        return "\n".join("  ".join(words) for _, words in sorted(self._words.items()))

    __repr__ = __str__
