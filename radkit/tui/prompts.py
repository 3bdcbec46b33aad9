"""Asking the user: for a line of text, for a filter, or for a choice from a list."""

import re
from collections.abc import Callable, Sequence
from os.path import commonprefix

from msgspec import Struct

from radkit.analysis.filter import FilterError, Kind
from radkit.protocol.errors import RadkitError
from radkit.trace.words import complaint
from radkit.tui.drawing.editor import Editor
from radkit.tui.drawing.text import Line, indented, spread, styled, wrap
from radkit.tui.panes.listings import Listing

_CHOICES_SHOWN = 10
_LAST_WORD = re.compile(r"(?:(\w+)!?[=~](?:[^\s,]*,)*)?([\w.-]*)$")


class Prompt:
    """A line at the foot of the screen. An answer that raises an error keeps it open, to be corrected."""

    def __init__(self, label: str, hint: str, accept: Callable[[str], None], text: str = "") -> None:
        self.label, self.hint, self.editor = label, hint, Editor(text)
        self.problem = ""
        self._accept = accept

    def press(self, key: str) -> bool:
        """Returns whether the prompt is done with."""
        if key == "escape":
            self.cancel()
            return True
        if key == "enter":
            try:
                self.accept()
            except (RadkitError, OSError) as error:
                self.problem = trouble(error)
                return False
            return True
        self.edit(key)
        return False

    def accept(self) -> None:
        self._accept(self.editor.text.strip())

    def cancel(self) -> None:
        """Undo whatever typing has changed."""

    def edit(self, key: str) -> None:
        self.editor.press(key)
        self.changed()

    def paste(self, text: str) -> None:
        self.editor.insert(text.strip())
        self.changed()

    def changed(self) -> None:
        self.problem = ""

    def above(self, width: int, height: int) -> list[Line]:
        """What goes over the line that is typed in."""
        return wrap((self.problem, "bad") if self.problem else (self.hint, "dim"), width)[: height // 2]

    def draw(self, width: int, height: int) -> list[Line]:
        label: Line = [(f" {self.label} ", "badge accent"), (" ", "")]
        typed = self.editor.draw(width - len(self.label) - 3)
        return [*indented(self.above(width - 2, height), " "), label + typed]


def trouble(error: Exception) -> str:
    """An expected failure, in one line."""
    return error.summary if isinstance(error, FilterError) else complaint(error)


class FilterPrompt(Prompt):
    """Filters a pane as the user types. Tab completes the names of fields, and their values where known."""

    def __init__(self, pane: Listing) -> None:
        hint = f"Words or fields, as in: {pane.example}. " if pane.example else ""
        super().__init__("filter", hint + "Tab lists and completes.", pane.set_filter, pane.filter_text)
        self._pane, self._before = pane, pane.filter_text
        self._column = 0

    def cancel(self) -> None:
        self._pane.set_filter(self._before)

    def edit(self, key: str) -> None:
        if key == "tab":
            self._complete()
        super().edit(key)

    def changed(self) -> None:
        try:
            self._pane.set_filter(self.editor.text)
        except FilterError as error:
            self._column = error.column  # It is only half typed, most likely. Enter will say what is wrong.
        self.problem = ""

    def above(self, width: int, height: int) -> list[Line]:
        lines = super().above(width, height)
        margin = len(self.label) + 1 + self._column
        return [*lines, [(" " * margin + "▼", "bad")]] if self.problem and margin < width else lines

    def _complete(self) -> None:
        found = _LAST_WORD.search(self.editor.text[: self.editor.caret])
        name, start = found.groups() if found else (None, "")
        fields = self._pane.schema().fields
        words: Sequence[str] = list(fields)
        if name in fields:
            known = self._pane.view.shown.names_by_id
            wants_repository = name in ("rid", "repo")
            names = [word for id_, word in known.items() if id_.startswith("rad:") == wants_repository]
            words = names if fields[name].kind is Kind.ID else fields[name].choices
        fitting = sorted(word for word in words if word.startswith(start))
        self.editor.insert(commonprefix(fitting)[len(start) :])  # noqa: RUF071 - These are not paths.
        self.hint = " ".join(fitting) or "Nothing starts like that."


class Choice(Struct):
    label: str
    run: Callable[[], None]
    keys: str = ""


class Picker(Prompt):
    """A list that typing narrows. With `other`, text that matches nothing is an answer of its own."""

    def __init__(
        self,
        label: str,
        choices: Sequence[Choice],
        other: Callable[[str], None] | None = None,
        hint: str = "",
    ) -> None:
        super().__init__(label, hint or "Nothing matches.", other or _refuse)
        self._choices = self._fitting = choices
        self._cursor = 0

    def accept(self) -> None:
        if self._fitting:
            self._fitting[self._cursor].run()
        else:
            super().accept()

    def edit(self, key: str) -> None:
        if move := {"up": -1, "ctrl+p": -1, "down": 1, "ctrl+n": 1, "tab": 1}.get(key):
            self._cursor = (self._cursor + move) % max(len(self._fitting), 1)
        else:
            super().edit(key)

    def changed(self) -> None:
        super().changed()
        typed = self.editor.text.strip().casefold()
        fitting = [c for c in self._choices if all(word in c.label.casefold() for word in typed.split())]
        self._fitting = sorted(fitting, key=lambda choice: not choice.label.casefold().startswith(typed))
        self._cursor = 0

    def above(self, width: int, height: int) -> list[Line]:
        if self.problem or not self._fitting:
            return super().above(width, height)
        room = max(min(_CHOICES_SHOWN, height - 2), 1)
        first = max(self._cursor - room + 1, 0)
        count = f" {self._cursor + 1} of {len(self._fitting)} "
        lines: list[Line] = [[("─" * (width - len(count)), "accent"), (count, "dim")]]
        for index, choice in enumerate(self._fitting[first : first + room], first):
            line = spread([(" ", ""), (choice.label, "")], [(f"{choice.keys} ", "accent")], width)
            lines.append(styled(line, "cursor strong") if index == self._cursor else line)
        return lines


def _refuse(text: str) -> None:
    raise RadkitError(f"Nothing matches {text!r}.")
