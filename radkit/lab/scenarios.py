"""The named scenarios.

A scenario is a generator. It acts on the simulation, and yields what to wait for before it goes on: a number
of seconds, the name of an event, or a condition. In all of them `laptop` fetches `notes` from `seed`.
"""

from collections.abc import Callable, Iterator
from functools import partial

from msgspec import Struct

from radkit.lab.errors import look_up
from radkit.lab.simulator.simulation import Simulation
from radkit.lab.simulator.world import Until
from radkit.lab.variants import VariantLike

Waits = Iterator[Until]
Script = Callable[[Simulation], Waits]

MID_PACK = "worker.progress"


class Scenario(Struct, frozen=True):
    name: str
    script: Script
    variant: VariantLike = "fixed"
    """The code that it is meant to be run on."""
    summary: str = ""


ScenarioLike = str | Scenario | Script
"""Whatever `as_scenario` takes."""

SCENARIOS: dict[str, Scenario] = {}


def as_scenario(wanted: ScenarioLike, variant: str = "fixed") -> Scenario:
    if isinstance(wanted, str):
        return look_up(SCENARIOS, wanted, "scenario")
    if isinstance(wanted, Scenario):
        return wanted
    function = wanted.func if isinstance(wanted, partial) else wanted
    summary = (function.__doc__ or "").partition("\n")[0]
    return Scenario(function.__name__.replace("_", "-"), wanted, variant, summary)


def _scenario(variant: str = "fixed") -> Callable[[Script], Script]:
    def register(script: Script) -> Script:
        scenario = as_scenario(script, variant)
        SCENARIOS[scenario.name] = scenario
        return script

    return register


def two_nodes(sim: Simulation) -> Waits:
    """The laptop keeps a connection to the seed, and does not yet seed what that has."""
    sim.node("seed")
    sim.node("laptop", connect=["seed"])
    sim.publish("seed", "notes")
    yield 0.1


def turn_the_direction_stale(sim: Simulation) -> Waits:
    """Leaves the laptop on an outbound connection. With the stale direction, its session says inbound."""
    sim.reset("laptop", "seed")
    yield 0.1
    sim.dial("seed", "laptop")  # Before the laptop's own retry, which is four seconds away.
    yield 0.1
    sim.reset("laptop", "seed")
    yield "wire.established"  # The laptop has redialled.
    yield 0.1


def ask_for_notes(sim: Simulation) -> None:
    sim.seed("laptop", "notes")
    sim.fetch("laptop", "seed", "notes")


@_scenario()
def clean_fetch(sim: Simulation) -> Waits:
    """A clone on request, then a pull on an announcement. Nothing goes wrong."""
    yield from two_nodes(sim)
    ask_for_notes(sim)
    yield 0.2
    sim.publish("seed", "notes")
    yield 0.2


@_scenario("early-exits")
def disconnect(sim: Simulation) -> Waits:
    """A reset in mid-pack. The result is dropped, but cancel has cleared the marker."""
    yield from two_nodes(sim)
    ask_for_notes(sim)
    yield MID_PACK
    sim.reset("laptop", "seed")
    yield 0.1


@_scenario("leak-1")
def leak_1(sim: Simulation) -> Waits:
    """A reset goes unnoticed, and the next Io.Fetch is dropped with its marker."""
    yield from two_nodes(sim)
    yield from turn_the_direction_stale(sim)
    sim.reset("laptop", "seed")
    yield 0.1
    ask_for_notes(sim)
    yield 0.1
    sim.fetch("laptop", "seed", "notes")
    yield 1


@_scenario("leak-2")
def leak_2(sim: Simulation) -> Waits:
    """A reset in mid-pack goes unnoticed, and the worker's result is dropped with its marker."""
    yield from two_nodes(sim)
    yield from turn_the_direction_stale(sim)
    ask_for_notes(sim)
    yield MID_PACK
    sim.reset("laptop", "seed")
    yield 0.1
    sim.fetch("laptop", "seed", "notes")
    yield 1


@_scenario("stale-direction")
def stale_direction(sim: Simulation) -> Waits:
    """A reset goes unnoticed, so a peer that has gone counts as connected."""
    yield from two_nodes(sim)
    yield from turn_the_direction_stale(sim)
    sim.reset("laptop", "seed")
    yield 1


@_scenario("drop-task")
def full_channel(sim: Simulation) -> Waits:
    """The task channel is full, and the Io.Fetch is dropped with its marker."""
    yield from two_nodes(sim)
    sim.fill_channel("laptop")
    ask_for_notes(sim)
    yield 0.1
    sim.empty_channel("laptop")
    yield 0.1


@_scenario("forget-waiters")
def stranded_waiter(sim: Simulation) -> Waits:
    """A fetch is unseeded while it is queued, and its caller is never answered."""
    yield from two_nodes(sim)
    sim.publish("seed", "site")
    ask_for_notes(sim)
    sim.seed("laptop", "site")
    sim.fetch("laptop", "seed", "site")
    yield "fetcher.queued"
    sim.unseed("laptop", "site")
    yield 0.2


@_scenario("match-by-peer")
def late_result(sim: Simulation) -> Waits:
    """A slow worker's result outlives its connection, and ends the next fetch."""
    yield from two_nodes(sim)
    ask_for_notes(sim)
    yield MID_PACK
    sim.hold_workers("laptop")
    sim.reset("laptop", "seed")
    yield "marker.set"  # The laptop has redialled, and is trying again.
    sim.fetch("laptop", "seed", "notes")
    yield 0.1
    sim.release_workers("laptop")
    yield 0.2


@_scenario()
def merged_requests(sim: Simulation) -> Waits:
    """An announcement is merged into a queued fetch, whose caller still gets its answer."""
    yield from two_nodes(sim)
    sim.publish("seed", "site")
    sim.hold_workers("laptop")
    ask_for_notes(sim)
    sim.seed("laptop", "site")
    sim.fetch("laptop", "seed", "site")
    yield 0.1
    sim.publish("seed", "site")
    yield 0.1
    sim.release_workers("laptop")
    yield 0.3


@_scenario()
def crossed_dials(sim: Simulation) -> Waits:
    """Both nodes dial at once, and agree on which connection to keep."""
    yield from two_nodes(sim)
    sim.cross_dials("laptop", "seed")
    yield 0.2
    ask_for_notes(sim)
    yield 0.2


@_scenario()
def stall(sim: Simulation) -> Waits:
    """The link stalls in mid-pack. The fetch is slow and then times out, but nothing leaks."""
    yield from two_nodes(sim)
    ask_for_notes(sim)
    yield MID_PACK
    sim.stall("laptop", "seed")
    yield "service.fetch-failed"


@_scenario()
def restart(sim: Simulation) -> Waits:
    """The seed is killed in mid-pack and comes back. The laptop redials and fetches again."""
    yield from two_nodes(sim)
    ask_for_notes(sim)
    yield MID_PACK
    sim.restart("seed")
    yield 0.1
