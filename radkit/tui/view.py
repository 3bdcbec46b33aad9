"""What every pane looks through: the moment that is on screen, and the names for what it holds."""

import re
from functools import cached_property
from typing import Any

import msgspec
from msgspec import Struct

from radkit.analysis.checks import Finding, Scene, findings
from radkit.analysis.filter import parse_duration
from radkit.analysis.history import History
from radkit.analysis.history.playhead import Playhead
from radkit.analysis.sources import Source
from radkit.analysis.views.messages import describe_message
from radkit.protocol.errors import InvalidValueError
from radkit.trace.events import Event
from radkit.trace.state import Model, NodeState
from radkit.trace.words import Names, short_node, short_repo
from radkit.tui.drawing.grid import WIDEST_COLUMN
from radkit.tui.drawing.text import Line, fit, size_of
from radkit.tui.signs import LEVELS

TALL = 34
"""From this many lines on, panes have boxes and pages show more."""
WIDE = 130
"""From this many columns on, panes stand side by side and names come with their ids."""

PLACES = "a time (1:02.5 or 90s), a step (+5s, -200ms), a share (50%) or an event's number (#1200)"
_CLOCK = re.compile(r"(?:([0-9]{1,6}):)?([0-9]{1,6}):([0-9]{1,2}(?:\.[0-9]{1,9})?)")
_SHARE = re.compile(r"([0-9]{1,3}(?:\.[0-9]+)?) ?%")
_COUNT = re.compile(r"#([0-9][0-9,]{0,24})")


class Entry(Struct):
    """A row of some pane, and the node that it is about."""

    node: str
    row: Any
    position: int | None = None
    """Where it is in the history, if it is an event or a turn."""

    def data(self) -> dict[str, Any]:
        """The row's fields. Those of an event include its message, decoded."""
        fields: dict[str, Any] = msgspec.to_builtins(self.row)
        if not isinstance(self.row, Event):
            return {"node": self.node, **fields}
        return fields | {"message": message} if (message := describe_message(self.row)) else fields


class Moment:
    """What is worked out once for each state of the playhead, and shared by all panes."""

    def __init__(self, playhead: Playhead, only: str) -> None:
        self.model: Model = playhead.model
        self.now = playhead.now
        self.position = playhead.position
        # Names that were learnt later help just as much when looking back.
        self.names = Names(playhead.capture.model)
        nodes = [node for node in self.model.nodes.values() if only in ("", node.id)]
        self.scenes = [Scene(node, self.names, self.now) for node in nodes]

    @cached_property
    def findings(self) -> list[Finding]:
        shown = {scene.node.id for scene in self.scenes}
        return [found for found in findings(self.model, self.now, healed=True) if found.node in shown]

    @cached_property
    def names_by_id(self) -> dict[str, str]:
        return self.names.by_id()


class View:
    def __init__(self, capture: History) -> None:
        self.capture = capture
        """Every event that has been taken in, wherever the playhead is."""
        self.playhead = Playhead(capture)
        self.only = ""
        """The one node to show, if not all."""
        self.wide = self.tall = False
        self._moment: Moment | None = None
        self._place: object = None

    @property
    def history(self) -> History:
        """What the playhead moves in. It differs from the capture only during a long pause."""
        return self.playhead.history

    @property
    def source(self) -> Source:
        return self.capture.source

    @property
    def nodes(self) -> dict[str, NodeState]:
        """Every node that has been heard from, in its latest state."""
        return self.capture.model.nodes

    @property
    def moment(self) -> Moment:
        """It is worked out again when the playhead has moved, or after `renew`."""
        playhead = self.playhead
        place = self.only, playhead.state, playhead.state == "following" or (playhead.position, playhead.now)
        if self._moment is None or place != self._place:
            self._moment, self._place = Moment(playhead, self.only), place
        return self._moment

    def renew(self) -> None:
        """Call this when events have come, or when a running node's clock has moved on."""
        self._moment = None

    def go_to(self, place: str) -> None:
        """Pause at one of the `PLACES`."""
        if found := _SHARE.fullmatch(place):
            self.playhead.seek_share(min(float(found[1]) / 100, 1.0))
        elif found := _COUNT.fullmatch(place):
            self.playhead.seek(int(found[1].replace(",", "")) - 1)
        else:
            self.playhead.seek_time(_time_of(place, self.playhead.now))

    def position_of(self, entry: Entry) -> int | None:
        """Where the event is that best explains a row."""
        if entry.position is not None:
            return entry.position if entry.position >= self.history.start else None
        return self.history.position_of(entry.node, entry.row.seq, before=self.moment.position + 1)

    def shows(self, nid: str) -> bool:
        return self.only in ("", nid)

    @property
    def several(self) -> bool:
        """Whether rows have to say which node they are about."""
        return not self.only and len(self.nodes) > 1

    @property
    def from_outside(self) -> bool:
        """Whether all that is shown was seen of reference nodes, which tell much less."""
        return bool(self.scenes) and all(scene.node.watched_through for scene in self.scenes)

    @property
    def scenes(self) -> list[Scene]:
        """One for each node that is shown."""
        return self.moment.scenes

    def scene_of(self, entry: Entry) -> Scene | None:
        return next((scene for scene in self.scenes if scene.node.id == entry.node), None)

    def peer(self, nid: str, brief: bool = False) -> Line:
        """An alias and a short id. `brief` leaves the id out of a narrow screen."""
        return self._named(self.moment.names.alias(nid), short_node(nid), "teal", brief)

    def repo(self, rid: str, brief: bool = False) -> Line:
        return self._named(self.moment.names.title(rid), short_repo(rid), "violet", brief)

    def say(self, event: Event) -> Line:
        return [(self.moment.names.say(event), LEVELS[event.level])]

    def _named(self, name: str, short_id: str, style: str, brief: bool) -> Line:
        if name == short_id or (brief and not self.wide):
            return [(name, style)]
        # A peer chooses its own alias, and must not be able to push its id out of sight.
        room = WIDEST_COLUMN - len(short_id) - 1
        return [*fit([(name, style)], min(size_of(name), room)), (f" {short_id}", "dim")]


def _time_of(text: str, now: int) -> int:
    if found := _CLOCK.fullmatch(text):
        return parse_duration(f"{found[1] or 0}h{found[2]}m{found[3]}s")
    try:
        if text.startswith(("+", "-")):
            return now + parse_duration(text[1:]) * (1 if text[0] == "+" else -1)
        return parse_duration(text)
    except InvalidValueError:
        raise InvalidValueError(f"{text[:40]!r} is not {PLACES}") from None
