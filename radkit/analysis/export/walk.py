"""One pass over a trace, which yields the chosen events and each fetch once its story is complete.

The filter chooses events. A fetch is chosen as a whole, if any of its events is. One that lasts through the
time range without any event there, as a leaked marker does, is judged by the event that set its marker.
"""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from radkit.analysis.filter import Selection
from radkit.trace.events import Event, fetcher, reactor, wire
from radkit.trace.events.node import NodeStarted
from radkit.trace.file import Header
from radkit.trace.model import fold
from radkit.trace.model.markers import judge_markers_in_hand
from radkit.trace.model.rules import RULES, Rules
from radkit.trace.state import Checkpoint, Fetch, Model, NodeState
from radkit.trace.words import Names

_PORTION = 4096
_TURNING_POINTS = frozenset(
    {fetcher.MarkerSet, fetcher.MarkerCleared, fetcher.FetchQueued, fetcher.FetchDequeued}
    | {NodeStarted, Checkpoint}
)
"""The events at which fetches come and go."""

_TRAFFIC = (reactor.TurnBegan, reactor.Reacted, reactor.Acted, wire.FrameReceived, wire.FrameSent)
_RULES: Rules = {kind: rule for kind, rule in RULES.items() if kind not in _TRAFFIC}
"""Most of the model's work is in counting turns and bytes, which no export uses."""
_RULES[reactor.TurnEnded] = judge_markers_in_hand


class Story(Struct):
    """A fetch, kept from its first event to its outcome, though the model may forget it sooner."""

    node: str
    fetch: Fetch
    chosen: bool = False
    """Whether the filter has kept one of its events."""


class Load(Struct, gc=False):
    """How many markers and queued fetches a node has from this time on."""

    node: str
    time: int
    active: int
    queued: int


class Portion(Struct):
    """A few thousand events, with the stories that are complete by then."""

    events: list[Event] = []
    stories: list[Story] = []
    loads: list[Load] = []
    unfiltered: Sequence[Event] = ()
    """All of its events up to the end of the range."""


class Walk:
    def __init__(self, batches: Iterable[Sequence[Event]], header: Header, selection: Selection) -> None:
        self.header = header
        self.model = Model()
        self.names = Names(selection.foreseen or self.model)
        self._batches = batches
        self._selection = selection
        self._stories: dict[tuple[str, int], Story] = {}
        self._over: list[Story] = []
        """Their ids may be used again, so they have left `_stories`."""
        self._ripe = 0
        """A fetch's outcome follows its end, so one is handed out only a portion after it ended."""

    @property
    def start(self) -> int:
        return max(self._selection.since or 0, 0)

    @property
    def end(self) -> int:
        """Where the recording or the range ends. Until the last portion, as far as it has come."""
        return max(self.model.time, self.start)

    def __iter__(self) -> Iterator[Portion]:
        for batch in self._batches:
            events = list(batch)  # A file's batch is decoded each time that it is looked at.
            for start in range(0, len(events), _PORTION):
                yield self._portion(events[start : start + _PORTION])
        yield Portion(stories=self._chosen([*self._over, *self._stories.values()]))

    def wants_any(self, events: Iterable[Event]) -> bool:
        return not self._selection.filter or any(map(self._selection.filter, events))

    def _portion(self, events: Sequence[Event]) -> Portion:
        ended = [key for key, story in self._stories.items() if self._is_ripe(story)]
        self._over += map(self._stories.pop, ended)
        portion = Portion(self._selection.pick(events), self._chosen(self._over))
        self._over = []
        self._ripe = self.model.time
        portion.unfiltered = self._selection.up_to_end(events)
        self._fold(portion.unfiltered, portion.loads)
        if self._selection.filter:
            for event in portion.events:
                if event.fetch and (story := self._stories.get((event.node, event.fetch))):
                    story.chosen = True
        return portion

    def _is_ripe(self, story: Story) -> bool:
        ended_at = story.fetch.ended_at
        return ended_at is not None and (bool(story.fetch.outcome) or ended_at < self._ripe)

    def _fold(self, events: Sequence[Event], loads: list[Load]) -> None:
        """Stop at each turning point, since the model forgets the fetches that are over."""
        done = 0
        for index in [index for index, event in enumerate(events) if type(event) in _TURNING_POINTS]:
            fold(events[done : index + 1], self.model, _RULES)
            done = index + 1
            event = events[index]
            self._turn(event)
            if event.time >= self.start and (node := self.model.nodes.get(event.node)):
                loads.append(Load(node.id, event.time, len(node.active), len(node.queued)))
        fold(events[done:], self.model, _RULES)

    def _turn(self, event: Event) -> None:
        if isinstance(event, NodeStarted):
            self._over += map(self._stories.pop, [key for key in self._stories if key[0] == event.node])
        elif isinstance(event, Checkpoint):
            for node_id in event.model.nodes:
                self._rejoin(self.model.nodes[node_id])
        elif (node := self.model.nodes.get(event.node)) and (fetch := node.fetch(event.fetch)):
            self._follow(node, fetch)

    def _follow(self, node: NodeState, fetch: Fetch) -> None:
        self._stories.setdefault((node.id, fetch.id), Story(node.id, fetch)).fetch = fetch

    def _rejoin(self, node: NodeState) -> None:
        """A checkpoint replaces the model's rows, and may bring fetches from before the trace began."""
        for story in self._stories.values():
            if story.node == node.id:
                story.fetch = node.fetch(story.fetch.id) or story.fetch
        for fetch in node.unfinished():
            self._follow(node, fetch)

    def _chosen(self, stories: list[Story]) -> list[Story]:
        """In the order of their ends, so that one marker is gone before the next is drawn in its place."""
        chosen = [story for story in stories if self._is_chosen(story)]
        return sorted(chosen, key=lambda story: (story.fetch.ended_at is None, story.fetch.ended_at or 0))

    def _is_chosen(self, story: Story) -> bool:
        fetch, wanted = story.fetch, self._selection.filter
        if fetch.ended_at is not None and fetch.ended_at < self.start:
            return False
        if story.chosen or not wanted:
            return True
        began = fetcher.MarkerSet(node=story.node, rid=fetch.rid, peer=fetch.peer, fetch=fetch.id)
        began.time, began.seq = fetch.started_at or fetch.queued_at or 0, fetch.seq
        return wanted(began)
