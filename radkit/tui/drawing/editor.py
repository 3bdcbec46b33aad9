"""One line that is being typed, with the keys of a shell."""

from radkit.tui.drawing.text import Line, size_of

LONGEST_TEXT = 2_000


class Editor:
    def __init__(self, text: str = "") -> None:
        self.text = text
        self.caret = len(text)

    def insert(self, text: str) -> None:
        """Pasted line breaks and tabs become spaces; other control characters are dropped."""
        text = "".join(" " if c.isspace() else c for c in text if c.isspace() or c.isprintable())
        self._replace(self.caret, self.caret, text[: LONGEST_TEXT - len(self.text)])

    def press(self, key: str) -> None:
        caret, end = self.caret, len(self.text)
        moves = {"left": caret - 1, "right": caret + 1, "home": 0, "ctrl+a": 0, "end": end, "ctrl+e": end}
        deletions = {
            "backspace": (max(caret - 1, 0), caret),
            "delete": (caret, caret + 1),
            "ctrl+w": (self.text[:caret].rstrip().rfind(" ") + 1, caret),
            "ctrl+u": (0, caret),
            "ctrl+k": (caret, end),
        }
        if key in moves:
            self.caret = min(max(moves[key], 0), end)
        elif key in deletions:
            self._replace(*deletions[key], "")
        elif key == "space" or len(key) == 1:
            self.insert(" " if key == "space" else key)

    def draw(self, width: int) -> Line:
        before, under = self.text[: self.caret][-width:], self.text[self.caret : self.caret + 1]
        while before and size_of(before) >= width - 1:
            before = before[1:]
        return [(before, ""), (under or " ", "caret"), (self.text[self.caret + 1 :], "")]

    def _replace(self, start: int, end: int, text: str) -> None:
        self.text = self.text[:start] + text + self.text[end:]
        self.caret = start + len(text)
