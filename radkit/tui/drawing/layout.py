"""Sharing a rectangle among panes, and framing them.

A tall terminal gets boxes. A short one gets only a rule above each pane, which costs half the lines.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from msgspec import Struct

from radkit.tui.drawing.text import Line, filled, fit, width_of

ENDLESS = 10_000
_LEAST_LINES = 2


class Tile(ABC):
    """Whatever fills one frame."""

    weight = 1
    """Its share of the lines. With 0 it gets what it wants before the others get theirs, and no more."""

    @abstractmethod
    def heading(self) -> tuple[Line, Line]:
        """What goes into the frame, at the left and at the right."""

    @abstractmethod
    def wanted_height(self, width: int) -> int: ...

    @abstractmethod
    def draw(self, width: int, height: int, focused: bool) -> list[Line]: ...


class Stack:
    """Parts one above the other."""

    weight = 1

    def __init__(self, *parts: "Part | None", breadth: int = 1) -> None:
        self.parts = [part for part in parts if part is not None]
        self.breadth = breadth
        """Its share of the width, if it stands in a `Beside`."""


class Beside:
    """Parts side by side."""

    def __init__(self, *parts: "Tile | Stack", weight: int = 1) -> None:
        self.parts = [part if isinstance(part, Stack) else Stack(part) for part in parts]
        self.weight = weight


Part = Tile | Stack | Beside


class Place(Struct, frozen=True):
    tile: Tile
    left: int
    top: int
    width: int
    height: int

    def contains(self, x: int, y: int) -> bool:
        return 0 <= x - self.left < self.width and 0 <= y - self.top < self.height


class Layout:
    def __init__(self, part: Part, width: int, height: int, boxed: bool) -> None:
        self._boxed, self._height = boxed, height
        self._rim = 2 if boxed else 1
        self.places = [place for place in self._place(part, 0, 0, width, height) if place.height > self._rim]

    def draw(self, focus: Tile | None) -> list[Line]:
        lines: list[Line] = [[] for _ in range(self._height)]
        reached = [0] * self._height
        for place in sorted(self.places, key=lambda place: place.left):
            for y, line in enumerate(self._framed(place, place.tile is focus), place.top):
                lines[y] += [(" " * (place.left - reached[y]), ""), *line]
                reached[y] = place.left + place.width
        return lines

    def _inner(self, width: int) -> int:
        return width - 2 * self._rim

    def _place(self, part: Part, left: int, top: int, width: int, height: int) -> Iterator[Place]:
        if isinstance(part, Beside):
            for child, share in zip(part.parts, _breadths(part, width), strict=True):
                yield from self._place(child, left, top, share, height)
                left += share + 1
        elif isinstance(part, Stack):
            for inner, share in zip(part.parts, self._heights(part, width, height), strict=True):
                yield from self._place(inner, left, top, width, share)
                top += share
        else:
            yield Place(part, left, top, width, height)

    def _wanted(self, part: Part, width: int) -> int:
        if isinstance(part, Beside):
            return max(map(self._wanted, part.parts, _breadths(part, width)))
        if isinstance(part, Stack):
            return sum(self._wanted(child, width) for child in part.parts)
        return part.wanted_height(self._inner(width)) + self._rim

    def _heights(self, stack: Stack, width: int, height: int) -> list[int]:
        """Deal the lines out one by one, each to whoever needs it most."""
        wanted = [self._wanted(part, width) for part in stack.parts]
        heights = [0] * len(wanted)

        def need(index: int) -> tuple[int, float]:
            weight, has = stack.parts[index].weight, heights[index]
            if has < min(wanted[index], self._rim + _LEAST_LINES):
                return 0, index
            if has < wanted[index]:
                return (2, has / weight) if weight else (1, index)
            return (3, has / weight) if weight else (4, -index)

        for _ in range(height):
            heights[min(range(len(heights)), key=need)] += 1
        return heights

    def _framed(self, place: Place, focused: bool) -> list[Line]:
        width, height = self._inner(place.width), place.height - self._rim
        body = filled(place.tile.draw(width, height, focused), width, height)
        edge = "accent" if focused else "faint"
        rule = _rule(place.tile, place.width - 2, focused, edge)
        if not self._boxed:
            return [[("─", edge), *rule, ("─", edge)], *([(" ", ""), *line, (" ", "")] for line in body)]
        return [
            [("╭", edge), *rule, ("╮", edge)],
            *([("│ ", edge), *line, (" │", edge)] for line in body),
            [("╰" + "─" * (place.width - 2) + "╯", edge)],
        ]


def _breadths(beside: Beside, width: int) -> list[int]:
    room, total = width - len(beside.parts) + 1, sum(part.breadth for part in beside.parts)
    shares = [room * part.breadth // total for part in beside.parts[1:]]
    return [room - sum(shares), *shares]


def _rule(tile: Tile, width: int, focused: bool, edge: str) -> Line:
    title, note = tile.heading()
    left = [(" ", ""), *((text, style or f"strong {'accent' if focused else ''}") for text, style in title)]
    left.append((" ", ""))
    right = [(" ", ""), *note, (" ", "")] if note else []
    if width_of(left) + width_of(right) >= width:
        right = []
    return fit([*left, ("─" * max(width - width_of(left) - width_of(right), 0), edge), *right], width)
