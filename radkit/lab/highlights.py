"""A run in a screenful: its faults, its sessions and its markers, without the traffic between them."""

from collections.abc import Iterator

from radkit.lab.runs import Outcome
from radkit.trace.events import Event
from radkit.trace.events.base import FaultInjected
from radkit.trace.events.fetcher import (
    FetchNotFound,
    FetchQueued,
    MarkerCleared,
    MarkerMoved,
    MarkerSet,
    WaiterAnswered,
)
from radkit.trace.events.service import FetchFailed, FetchSkipped, ServiceDeclined, SessionChanged
from radkit.trace.words import Names, counted

_SHOWN = (
    FaultInjected,
    FetchFailed,
    FetchNotFound,
    FetchQueued,
    MarkerCleared,
    MarkerMoved,
    MarkerSet,
    ServiceDeclined,
    WaiterAnswered,
)


def highlights(outcome: Outcome) -> Iterator[str]:
    """A heading, and then a line for each event that matters."""
    simulation = outcome.simulation
    names, width = Names(simulation.model), max(map(len, simulation.nodes), default=0)
    events = counted(len(outcome.events), "event")
    yield f"On {simulation.variant.name}, with seed {simulation.random_seed} ({events} in all):"
    for event in filter(_matters, outcome.events):
        yield f"{event.time / 1e9:8.3f}  {names.alias(event.node):<{width}}  {names.say(event)}"


def _matters(event: Event) -> bool:
    if isinstance(event, SessionChanged):
        return event.state in ("connected", "disconnected")
    return event.trigger == "queue" if isinstance(event, FetchSkipped) else isinstance(event, _SHOWN)
