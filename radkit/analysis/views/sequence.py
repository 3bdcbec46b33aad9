"""Events as a sequence diagram has them: something passes from one party to another, or happens at one.

A party is a layer of a node. What crosses the network is shown once: as it is sent or, if the sender is not
in the trace, as it arrives. Each row, an arrow or a note, is called a *beat*.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from msgspec import Struct

from radkit.analysis.views.moments import Moment
from radkit.trace.events import Event, fetcher, service, wire, worker
from radkit.trace.events.base import FaultInjected, Gap
from radkit.trace.words import Names, amount, harmless

LAYERS = SERVICE, WIRE, WORKER = "Service", "Wire", "Worker"

Topic = Literal["gossip", "git", "link", "marker", "stage", "detail", "success", "refusal", "bug", "fault"]

_GATHERED: tuple[Topic, ...] = ("gossip", "git", "stage")
"""A run of these between the same parties is one beat."""
_HAND_OVERS = {
    "outbox": (SERVICE, WIRE, "Io.Fetch"),
    "worker": (WIRE, WORKER, "Task"),
    "result": (WORKER, WIRE, "TaskResult"),
}


class Party(NamedTuple):
    node: str
    layer: str


class Beat(Struct):
    """One row of the diagram. Without a `target` it is a note, and a `fault` concerns everybody."""

    topic: Topic
    words: list[str]
    source: Party
    target: Party | None = None
    time: int = 0
    size: int = 0

    @property
    def is_internal(self) -> bool:
        """Whether it is only about how a node does its job."""
        if self.target is None:
            return self.topic in ("stage", "detail", "link")
        return self.target.node == self.source.node and self.topic not in ("success", "refusal")

    @property
    def text(self) -> str:
        parts = [word if count == 1 else f"{count} × {word}" for word, count in Counter(self.words).items()]  # noqa: RUF001
        return ", ".join(parts) + (f" · {amount(self.size)}" if self.size else "")


def latest_beats(moment: Moment, count: int, gossip: bool = True, layers: bool = True) -> list[Beat]:
    """The last `count` beats, oldest first, with or without the gossip and the work of the layers."""
    beats: list[Beat] = []
    for beat in _backwards(moment):
        if (beat.topic == "gossip" and not gossip) or (beat.is_internal and not layers):
            continue
        if beats and _belong_together(beat, later := beats[-1]):
            later.words.insert(0, *beat.words)
            later.time, later.size = beat.time, later.size + beat.size
        elif len(beats) < count:
            beats.append(beat)
        else:
            break
    return beats[::-1]


def beat_of(event: Event, names: Names) -> Beat | None:
    """`None` for the many events that a diagram leaves out."""
    beat = _between_nodes(event) or _between_layers(event) or _note(event, names)
    if beat:
        beat.time, beat.words = event.time, [harmless(word) for word in beat.words]
    return beat


def _backwards(moment: Moment) -> Iterator[Beat]:
    leaks = {
        (node.id, fetch.leak.seq, fetch.leak.turn): fetch
        for node in moment.model.nodes.values()
        for fetch in (*node.active.values(), *node.healed)
        if fetch.leak
    }
    for event in reversed(moment.events):
        if fetch := leaks.pop((event.node, event.seq, event.turn), None):
            words = f"dropped: nothing holds the marker of {moment.names.title(fetch.rid)}"
            yield Beat("bug", [words], Party(event.node, WIRE), time=event.time)
        if isinstance(event, wire.MessageReceived | wire.FrameReceived) and event.peer in moment.node_ids:
            continue
        if beat := beat_of(event, moment.names):
            yield beat


def _belong_together(one: Beat, other: Beat) -> bool:
    same = (one.topic, one.source, one.target) == (other.topic, other.source, other.target)
    return same and one.topic in _GATHERED


def _between_nodes(event: Event) -> Beat | None:
    if not event.peer:
        return None
    here, there = Party(event.node, WIRE), Party(event.peer, WIRE)
    match event:
        case wire.ConnectionOpened(link="outbound"):
            return Beat("link", ["dial"], here, there)
        case wire.MessageSent():
            return Beat("gossip", [event.kind], here, there)
        case wire.MessageReceived():
            return Beat("gossip", [event.kind], there, here)
        case wire.FrameSent():
            return Beat("git", [event.kind], here, there, size=event.size)
        case wire.FrameReceived():
            return Beat("git", [event.kind], there, here, size=event.size)
    return None


def _between_layers(event: Event) -> Beat | None:
    def arrow(topic: Topic, source: str, target: str, words: str) -> Beat:
        return Beat(topic, [words], Party(event.node, source), Party(event.node, target))

    match event:
        case fetcher.MarkerMoved() if event.to in _HAND_OVERS:
            return arrow("marker", *_HAND_OVERS[event.to])
        case fetcher.MarkerCleared():
            return arrow("success", WIRE, SERVICE, f"{event.by}: marker cleared")
        case worker.TaskStarted(role="serve"):
            return arrow("detail", WIRE, WORKER, "Task: serve")
        case service.SessionChanged(state="connected"):
            return arrow("link", WIRE, SERVICE, f"session: {event.link}")
        case service.SessionChanged(state="disconnected" | "removed"):
            return arrow("link", WIRE, SERVICE, "disconnected")
        case service.ServiceDeclined(what="disconnect"):
            return arrow("refusal", WIRE, SERVICE, "disconnect ignored")
    return None


def _note(event: Event, names: Names) -> Beat | None:
    def note(topic: Topic, layer: str, words: str = "") -> Beat:
        return Beat(topic, [words or names.say(event)], Party(event.node, layer))

    match event:
        case FaultInjected():
            return note("fault", WIRE, event.detail)
        case Gap():
            return note("fault", WIRE)
        case fetcher.MarkerSet():
            return note("marker", SERVICE, f"marker set: {names.title(event.rid)}")
        case fetcher.FetchQueued():
            return note("refusal", SERVICE, f"{names.title(event.rid)} queued: {event.reason}")
        case fetcher.FetchJoined():
            return note("refusal", SERVICE, f"already fetching {names.title(event.rid)}")
        case fetcher.WaiterAnswered() | fetcher.FetchNotFound() | service.CommandReceived():
            return note("detail", SERVICE)
        case service.FetchSkipped():
            return note("refusal", SERVICE, f"not fetching {names.title(event.rid)}: {event.reason}")
        case service.FetchFailed():
            return note("refusal", SERVICE, f"fetch failed: {event.kind}")
        case service.ServiceDeclined() | fetcher.FetchRefused():
            return note("refusal", SERVICE)
        case service.AnnouncementIgnored():
            return note("gossip", SERVICE, f"{event.kind} ignored: {event.reason}")
        case wire.ConnectionEstablished():
            return note("link", WIRE, f"connection {event.conn}: {event.link}")
        case wire.TeardownBegan():
            return note("link", WIRE, f"connection {event.conn} ends: {event.kind}")
        case worker.StageBegan():
            return note("stage", WORKER, event.stage)
        case worker.ServeRefused():
            return note("refusal", WORKER, f"refused: {event.reason}")
    return None
