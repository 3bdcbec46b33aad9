"""What the inspector shows when no node is running: the ways to get something to look at."""

from radkit.tui.canvas import CanvasApp
from radkit.tui.drawing.look import Look
from radkit.tui.drawing.text import Line, filled, fit, indented, styled, wrap

_WIDTH = 68


class Offer(CanvasApp[str]):
    """Ends with `demo`, `node`, `recording`, or `None` to quit."""

    def __init__(self, home: str, look: Look) -> None:
        super().__init__()
        self._look, self._cursor = look, 0
        self._choices = (
            ("d", "demo", "Watch the demo", "A few real nodes on loopback sync a repository."),
            ("n", "node", "Start a node", f"In {home}, until you quit."),
            (
                "j",
                "recording",
                "Open a jammed node's log",
                "A recording of the reference node with a leaked marker.",
            ),
            ("q", None, "Quit", "A trace, a log or a home can be named: radkit tui SOURCE"),
        )

    def draw(self, width: int, height: int) -> tuple[list[Line], Look]:
        inner = max(min(width - 2, _WIDTH), 8)
        lines: list[Line] = [[("radkit", "accent strong"), ("  No node is running.", "strong")], []]
        for index, (key, _, title, words) in enumerate(self._choices):
            item = [[(f" {key} ", "badge accent"), (f" {title}", "strong")]]
            item += indented(wrap((words, "dim"), inner - 4), "    ")
            lines += [styled(fit(line, inner), "cursor") for line in item] if index == self._cursor else item
            lines.append([])
        above: list[Line] = [[]] * ((height - len(lines)) // 2)
        return filled(above + indented(lines, " " * ((width - inner) // 2)), width, height), self._look

    def press(self, key: str) -> None:
        self._cursor = (self._cursor + {"up": -1, "down": 1, "tab": 1}.get(key, 0)) % len(self._choices)
        key = {"enter": self._choices[self._cursor][0], "escape": "q"}.get(key, key)
        for choice_key, answer, _, _ in self._choices:
            if key == choice_key:
                self.exit(answer)
