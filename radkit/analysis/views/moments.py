"""Moments of a trace: the state at one point, with the events that led up to it.

A moment has only the latest events, so that one of a huge trace costs no more than one of a small trace.
"""

from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from radkit.analysis.checks import Scene
from radkit.analysis.history import History
from radkit.analysis.trace import Trace
from radkit.trace.events import Event
from radkit.trace.model import fold
from radkit.trace.state import Model, NodeState
from radkit.trace.words import Names

RECENT_EVENTS = 10_000
REPLAY_SPAN = 50_000
"""How far back a replay goes, counting the events that a filter hides."""


class Moment(Struct):
    events: Sequence[Event]
    """The latest that the trace shows, oldest first."""
    history: History
    positions: Sequence[int]
    """Where each of the `events` is in the `history`."""
    model: Model
    now: int
    since: int
    """When the trace, or this slice of it, begins. 0 for a whole one."""
    names: Names
    """As they are known at the end of the recording."""
    node_ids: list[str]
    """The nodes that the trace shows, in the order in which they appear."""
    busiest: str
    """The one of them that has fetched the most."""

    def node(self, nid: str | None = None) -> NodeState:
        """A node by its id, or else the `busiest`. One that has not yet started has a blank state."""
        nid = nid or self.busiest
        return self.model.nodes.get(nid) or NodeState(nid)

    def scene(self, nid: str | None = None) -> Scene:
        return Scene(self.node(nid), self.names, self.now)


def last_moment(trace: Trace) -> Moment:
    history, span = trace.history, trace.span
    model = history.model if span.stop == history.end else history.model_at(span.stop - 1)
    events = list(trace[-RECENT_EVENTS:])
    since = history[span.start].time if span and span.start > history.start else 0
    seen = {event.node for event in events}
    nodes = [node for node in model.nodes.values() if node.id in seen] or list(model.nodes.values())
    busiest = max(nodes, key=lambda node: len(node.active) + len(node.ended), default=NodeState(""))
    positions, node_ids = trace.positions[-RECENT_EVENTS:], [node.id for node in nodes]
    return Moment(events, history, positions, model, model.time, since, trace.names, node_ids, busiest.id)


def tail_of(history: History) -> Trace:
    """The end of a history, as a trace that outlasts its source."""
    start = max(history.end - REPLAY_SPAN, history.start)
    return Trace([*history.summary_before(start), *history.events(start)], history.source.header)


def replay(trace: Trace, matters: Callable[[Event], bool], most: int) -> Iterator[Moment]:
    """The moments after the events that matter, evenly thinned to `most`.

    They share one model, which moves on: use each before asking for the next.
    """
    history, last = trace.history, last_moment(trace)
    positions, horizon = last.positions, trace.span.stop - REPLAY_SPAN
    stops = [i for i, event in enumerate(last.events) if positions[i] >= horizon and matters(event)]
    if not stops:
        return
    if len(stops) > most:
        stops = [stops[step * len(stops) // most] for step in range(most)]

    folded = positions[stops[0]]
    model = history.model_at(folded - 1)
    for index in stops:
        fold(history.events(folded, positions[index] + 1), model)
        folded = positions[index] + 1
        yield replace(last, events=last.events[: index + 1], model=model, now=model.time)
