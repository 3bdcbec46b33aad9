"""Folding events into the state that `radkit.trace.state` describes.

`fold` looks up each event's rule in the table of `rules`. The other modules fill that table as they are
imported, each for one part of the state. Read `markers` first: it has the proof of a leak.

The fold never fails and never changes an event, whatever is missing from a trace, and its memory is bounded
however long the trace is.
"""

from collections.abc import Iterable

from radkit.trace.events import Event
from radkit.trace.events.base import Gap
from radkit.trace.events.node import NodeStarted
from radkit.trace.model import fetches, lifetime, links, reactor, repositories, workers
from radkit.trace.model.copying import copy_of, shifted
from radkit.trace.model.rules import RULES, Rules
from radkit.trace.state import Checkpoint, Model, NodeState, Unknown

__all__ = ["copy_of", "fetches", "fold", "links", "reactor", "repositories", "shifted", "workers"]


def fold(events: Iterable[Event], model: Model | None = None, rules: Rules = RULES) -> Model:
    """The state after `events`. A `model` that is given is carried forward in place.

    Fewer `rules` make it quicker, for a reader that wants only a part of the state.
    """
    if model is None:
        model = Model()
    nodes = model.nodes
    for event in events:
        node = nodes.get(event.node)
        kind = type(event)
        if node is None or event.seq != node.seq + 1 or kind is Checkpoint:
            node = _out_of_step(model, event)
            if node is None:
                continue
        else:
            node.seq = event.seq
        node.time = event.time
        if kind in rules:
            rules[kind](node, event)
    return model


def _out_of_step(model: Model, event: Event) -> NodeState | None:
    """Take an event that is not simply its node's next. Returns the node if the event is still to apply."""
    if isinstance(event, Checkpoint):
        lifetime.restore(model, event)
        return None
    if isinstance(event, Unknown) and not event.seq:
        for suspect in model.nodes.values():  # A damaged line may have been any node's.
            lifetime.lose(suspect, 0, event.turn)
    if not event.seq and type(event) not in RULES:
        return None  # It has no place in the sequence: a bulky list, say.
    node = model.nodes.get(event.node)
    if node is None:
        node = model.nodes[event.node] = NodeState(event.node)
    if event.seq:
        if not isinstance(event, Gap | NodeStarted) and event.seq != node.seq + 1:
            # A hole in the numbers is a gap that nobody announced, as in a file that was filtered.
            lifetime.lose(node, max(event.seq - node.seq - 1, 0) if node.seq else 0, event.turn)
        node.seq = event.seq
    return node
