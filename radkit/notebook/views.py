"""The views. Each takes one or more subjects: a `Node`, a home, a trace file, a log of the reference, a
`Trace`, a `Simulation` or its `Outcome`. With none it is the node that `radkit doctor` would look at.

`node` picks one of several nodes, by its alias, by its id or as a `Node`. By default that is the one which
has fetched the most.
"""

from collections.abc import Callable, Sequence
from functools import partial

from radkit.analysis.lookup import find_node
from radkit.analysis.views.sequence import beat_of
from radkit.notebook.drawings.fetcher import draw_fetcher
from radkit.notebook.drawings.fields import draw_latest_message, frame_fields
from radkit.notebook.drawings.markers import draw_markers
from radkit.notebook.drawings.onion import draw_onion
from radkit.notebook.drawings.peers import draw_peers
from radkit.notebook.drawings.sequence import draw_sequence
from radkit.notebook.drawings.turns import draw_turns
from radkit.notebook.figure import Figure, Panel, Subject, trace_of
from radkit.notebook.picture import Picture
from radkit.protocol.errors import InvalidValueError
from radkit.protocol.wire.frames import Frame
from radkit.protocol.wire.messages import Message
from radkit.trace.events import Event
from radkit.trace.words import Names

MOST_ROWS = 500

_OF_FETCHES = ("marker.", "fetcher.", "observer.unheld", "lab.", "service.fetch-failed", "worker.stage")
_OF_LINKS = (
    "service.session",
    "service.declined",
    "reactor.turn-ended",
    "wire.opened",
    "wire.established",
    "wire.clos",
    "lab.",
)


def turns(*subjects: Subject, node: object = None, last: int = 8) -> Figure:
    """The last turns of a reactor: what woke it, its reactions and commands, and then its actions."""
    return _of_one_node(subjects, node, partial(draw_turns, count=_rows(last)), ("reactor.turn-ended",))


def markers(*subjects: Subject, last: int = 12) -> Figure:
    """The last fetches on a timeline, with who held each marker when. A leaked one is always among them."""
    panel = Panel(partial(draw_markers, count=_rows(last)), partial(_is_among, _OF_FETCHES))
    return Figure(subjects, trace_of(subjects), panel)


def fetcher(*subjects: Subject, node: object = None) -> Figure:
    """The fetcher's state: the markers, each peer's queue, and the callers that wait."""
    return _of_one_node(subjects, node, draw_fetcher, _OF_FETCHES)


def onion(*subjects: Subject, node: object = None, fetch: int | None = None) -> Figure:
    """The way of one fetch through the layers. By default it is a leaked one, or else the latest."""
    return _of_one_node(subjects, node, partial(draw_onion, fetch_id=fetch), _OF_FETCHES)


def peers(*subjects: Subject, node: object = None) -> Figure:
    """What the service believes about each peer, beside what the wire knows."""
    return _of_one_node(subjects, node, draw_peers, _OF_LINKS)


def sequence(*subjects: Subject, last: int = 40, gossip: bool = True, layers: bool = True) -> Figure:
    """A sequence diagram. Each node has a lifeline for each layer, if `layers` is true and there is room."""

    def matters(event: Event) -> bool:
        beat = beat_of(event, Names())
        return beat is not None and (gossip or beat.topic != "gossip")

    draw = partial(draw_sequence, count=_rows(last), gossip=gossip, layers=layers)
    return Figure(subjects, trace_of(subjects), Panel(draw, matters))


def frames(*subjects: Subject | bytes | Frame | Message) -> Figure | Picture:
    """What each byte means: of frames, encoded or not, of a message, or of a trace's latest message."""
    traced = [one for one in subjects if not isinstance(one, bytes | Frame | Message)]
    encodable = [one for one in subjects if isinstance(one, bytes | Frame | Message)]
    if encodable and traced:
        raise InvalidValueError("frames() shows either bytes or a trace, not both")
    if encodable:
        return frame_fields(encodable)
    return Figure(traced, trace_of(traced), Panel(draw_latest_message, partial(_is_among, ("wire.message",))))


def _of_one_node(
    subjects: Sequence[Subject], node: object, draw: Callable[..., None], prefixes: tuple[str, ...]
) -> Figure:
    trace = trace_of(subjects)
    nid = None if node is None else find_node(trace.model, str(getattr(node, "nid", node))).id

    def matters(event: Event) -> bool:
        return nid in (None, event.node) and _is_among(prefixes, event)

    return Figure(subjects, trace, Panel(partial(draw, nid=nid), matters))


def _is_among(prefixes: tuple[str, ...], event: Event) -> bool:
    return event.name.startswith(prefixes)


def _rows(last: int) -> int:
    if not 1 <= last <= MOST_ROWS:
        raise InvalidValueError(
            f"`last` must be from 1 to {MOST_ROWS}, not {last}: slice the trace to see more"
        )
    return last
