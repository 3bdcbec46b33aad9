"""What every pane looks through: the moment that is on screen, and the names for what it holds."""

from functools import cached_property

from radkit.analysis.checks import Finding, Scene, findings_in, scenes_of
from radkit.analysis.history import History
from radkit.analysis.history.playhead import Playhead
from radkit.analysis.sources import Source
from radkit.analysis.views.rows import Entry
from radkit.trace.events import Event
from radkit.trace.state import NodeState
from radkit.trace.words import Names, short_node, short_repo
from radkit.tui.drawing.grid import WIDEST_COLUMN
from radkit.tui.drawing.text import Line, fit, size_of
from radkit.tui.signs import LEVELS

TALL = 34
"""From this many lines on, panes have boxes and pages show more."""
WIDE = 130
"""From this many columns on, panes stand side by side and names come with their ids."""


class Shown:
    """The state at the playhead. It is worked out once, and shared by all panes."""

    def __init__(self, playhead: Playhead, only: str) -> None:
        self.now = playhead.now
        self.position = playhead.position
        # Names that were learnt later help just as much when looking back.
        self.names = Names(playhead.capture.model)
        scenes = scenes_of(playhead.model, self.now, self.names)
        self.scenes = [scene for scene in scenes if only in ("", scene.node.id)]

    @cached_property
    def findings(self) -> list[Finding]:
        return findings_in(self.scenes, healed=True)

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
        self._shown: Shown | None = None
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
    def shown(self) -> Shown:
        """It is worked out again when the playhead has moved, or after `renew`."""
        playhead = self.playhead
        place = self.only, playhead.state, playhead.state == "following" or (playhead.position, playhead.now)
        if self._shown is None or place != self._place:
            self._shown, self._place = Shown(playhead, self.only), place
        return self._shown

    def renew(self) -> None:
        """Call this when events have come, or when a running node's clock has moved on."""
        self._shown = None

    def position_of(self, entry: Entry) -> int | None:
        """Where the event is that best explains a row."""
        if entry.position is not None:
            return entry.position if entry.position >= self.history.start else None
        return self.history.position_of(entry.node, entry.row.seq, before=self.shown.position + 1)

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
        return self.shown.scenes

    def scene_of(self, entry: Entry) -> Scene | None:
        return next((scene for scene in self.scenes if scene.node.id == entry.node), None)

    def peer(self, nid: str, brief: bool = False) -> Line:
        """An alias and a short id. `brief` leaves the id out of a narrow screen."""
        return self._named(self.shown.names.alias(nid), short_node(nid), "teal", brief)

    def repo(self, rid: str, brief: bool = False) -> Line:
        return self._named(self.shown.names.title(rid), short_repo(rid), "violet", brief)

    def say(self, event: Event) -> Line:
        return [(self.shown.names.say(event), LEVELS[event.level])]

    def _named(self, name: str, short_id: str, style: str, brief: bool) -> Line:
        if name == short_id or (brief and not self.wide):
            return [(name, style)]
        # A peer chooses its own alias, and must not be able to push its id out of sight.
        room = WIDEST_COLUMN - len(short_id) - 1
        return [*fit([(name, style)], min(size_of(name), room)), (f" {short_id}", "dim")]
