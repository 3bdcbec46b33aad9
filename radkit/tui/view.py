"""The moment that is on screen, and the words for what it holds."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from msgspec import Struct

from radkit.analysis.checks import Finding, Scene, findings
from radkit.analysis.history import History
from radkit.analysis.history.playhead import Playhead
from radkit.trace.events import Event
from radkit.trace.state import Model
from radkit.trace.words import Names, short_node, short_repo
from radkit.tui.drawing.grid import WIDEST_COLUMN
from radkit.tui.drawing.text import Line, fit, size_of
from radkit.tui.signs import LEVELS

TALL = 34
"""From this many lines on, panes have boxes and pages show more."""
WIDE = 130
"""From this many columns on, panes stand side by side and names come with their ids."""


class Entry(Struct):
    """A row of some pane, and the node that it is about."""

    node: str
    row: Any
    position: int | None = None
    """Where it is in the history, if it is an event or a turn."""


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
    def __init__(self, history: History) -> None:
        self.playhead = Playhead(history)
        self.only = ""
        """The one node to show, if not all."""
        self.wide = self.tall = False
        self._moment: Moment | None = None

    @property
    def history(self) -> History:
        return self.playhead.history

    @property
    def moment(self) -> Moment:
        if self._moment is None:
            self._moment = Moment(self.playhead, self.only)
        return self._moment

    def renew(self) -> None:
        """Call this when time has passed or the playhead has moved."""
        self._moment = None

    @property
    def several(self) -> bool:
        """Whether rows have to say which node they are about."""
        return not self.only and len(self.playhead.capture.model.nodes) > 1

    @property
    def from_outside(self) -> bool:
        """Whether all that is shown was seen of reference nodes, which tell much less."""
        return bool(self.moment.scenes) and all(scene.node.watched_through for scene in self.scenes())

    def scenes(self) -> Iterator[Scene]:
        return iter(self.moment.scenes)

    def scene_of(self, entry: Entry) -> Scene | None:
        return next((scene for scene in self.scenes() if scene.node.id == entry.node), None)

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
