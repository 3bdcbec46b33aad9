"""Every field of one row, with ids in full and messages decoded."""

from typing import Any

import msgspec

from radkit.analysis.views.messages import describe_message
from radkit.analysis.views.rows import Entry
from radkit.trace.events import Event
from radkit.trace.state import Checkpoint
from radkit.trace.words import NAME_LIMIT, duration, harmless
from radkit.tui import signs
from radkit.tui.drawing.layout import ENDLESS
from radkit.tui.drawing.text import Line, labelled, wrap
from radkit.tui.panes.pane import Companion

_STAMPS = ("event", "seq", "time", "node", "thread", "turn", "cause")
"""Every event has these, so they come after what is special about it."""
_LONGEST_VALUE = 2_000


class Details(Companion):
    title = "Details"

    def data_of(self, entry: Entry) -> list[Any]:
        return [entry.data()]

    def wanted_height(self, width: int) -> int:
        return ENDLESS  # A pane that changed its size with each row would shake the list beside it.

    def heading(self) -> tuple[Line, Line]:
        title, note = super().heading()
        entry = self.selected()
        return [(harmless(entry.row.name), "")] if entry and isinstance(entry.row, Event) else title, note

    def lines_of(self, entry: Entry, width: int) -> list[Line]:
        if not isinstance(event := entry.row, Event):
            return self._fields(entry.data(), width)
        # A checkpoint holds the whole state, which is what the other pages are for.
        fields = msgspec.to_builtins(event) if type(event) is not Checkpoint else {"seq": event.seq}
        message = describe_message(event)
        own = {name: value for name, value in fields.items() if name not in (*_STAMPS, "data")}
        stamps = {name: fields[name] for name in _STAMPS[1:] if name in fields}
        meaning = (type(event).__doc__ or "").strip().partition("\n\n")[0]
        return [
            *wrap(self.view.say(event), width),
            *self._fields(message, width, "accent"),
            *self._fields(own | stamps, width),
            [],
            *wrap((" ".join(meaning.split()), "dim"), width),
        ]

    def _fields(self, fields: dict[str, Any], width: int, style: str = "dim") -> list[Line]:
        shown = {name: value for name, value in fields.items() if value not in ("", None, [], ())}
        margin = min(max(map(len, shown), default=0) + 2, width // 3 + 1)
        rows = (
            labelled(name, self._value(name, value), width, margin, style) for name, value in shown.items()
        )
        return [line for row in rows for line in row]

    def _value(self, name: str, value: Any) -> Line:
        if isinstance(value, int) and (name == "time" or name.endswith("_at")):
            return [(signs.instant(value, 9), "")]
        if isinstance(value, int) and name.endswith("_ns"):
            return [(f"{value:,}", ""), (f" ({duration(value)})", "dim")]
        text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
        if known := self.view.shown.names_by_id.get(text):
            return [
                (f"{harmless(known, NAME_LIMIT)} ", "violet" if text.startswith("rad:") else "teal"),
                (harmless(text), ""),
            ]
        return [(harmless(text, _LONGEST_VALUE), "")]
