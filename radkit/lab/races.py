"""The race map: a reset slid through a fetch, one reactor turn at a time, on several variants.

Every run begins with `turn_the_direction_stale`, which does no harm to code without that flaw.
"""

from collections.abc import Iterable, Iterator
from functools import partial

from msgspec import Struct

from radkit.lab.runs import Outcome, run
from radkit.lab.scenarios import (
    Scenario,
    Script,
    Waits,
    ask_for_notes,
    turn_the_direction_stale,
    two_nodes,
)
from radkit.lab.simulator.simulation import Simulation
from radkit.lab.variants import FIXED, Variant, VariantLike, as_variant
from radkit.trace.events.base import FaultInjected
from radkit.trace.state import Fetch

DEFAULT_VARIANTS = ("fixed", "early-exits", "leak-1", "leak-2")
MOST_POSITIONS = 100


class Position(Struct, frozen=True):
    """The moment after the laptop has taken `turns` turns since it was asked to fetch."""

    turns: int
    holder: str
    """Who has the marker then; empty before it is set and after it is cleared."""
    label: str


class Cell(Struct, frozen=True):
    verdict: str
    """`leaks`, `heals` if the marker was cleared, or `unaffected` if the reset met no marker."""
    detail: str
    """The cause of the leak, or what cleared the marker."""

    def __str__(self) -> str:
        return {"leaks": f"LEAKS ({self.detail})", "heals": f"heals ({self.detail})"}.get(self.verdict, "-")


class Row(Struct, frozen=True):
    variant: Variant
    cells: list[Cell]
    """One for each position."""


class RaceMap(Struct, frozen=True):
    positions: list[Position]
    rows: list[Row]
    seed: int

    def replay(self, variant: VariantLike, position: int) -> Outcome:
        """The run behind one cell."""
        return run(race_at(position), variant=variant, seed=self.seed)

    def table(self) -> list[list[str]]:
        """A heading, and then a line for each position."""
        heading = ["turn", "the link is reset when", *(row.variant.name for row in self.rows)]
        return [
            heading,
            *(
                [str(at.turns), at.label, *(str(row.cells[at.turns]) for row in self.rows)]
                for at in self.positions
            ),
        ]

    def __str__(self) -> str:
        table = self.table()
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in table)


def race_map(variants: Iterable[VariantLike] = DEFAULT_VARIANTS, seed: int = 0) -> RaceMap:
    positions = list(_positions(seed))
    rows = [
        Row(variant, [_cell(variant, position, seed) for position in positions])
        for variant in map(as_variant, variants)
    ]
    return RaceMap(positions, rows, seed)


def race_at(turns: int) -> Scenario:
    return Scenario(f"race-{turns}", partial(_race, turns))


def _race(turns: int, sim: Simulation) -> Waits:
    yield from _fetch_for(turns, sim)
    sim.reset("laptop", "seed")
    yield 0.1


def _fetch_for(turns: int, sim: Simulation) -> Waits:
    yield from two_nodes(sim)
    yield from turn_the_direction_stale(sim)
    ask_for_notes(sim)
    laptop = sim["laptop"].bus
    last_turn = laptop.turn + turns
    yield lambda: laptop.turn >= last_turn


def _first_fetch(sim: Simulation) -> Fetch | None:
    return sim.model.nodes[str(sim["laptop"].nid)].fetch(1)


def _positions(seed: int) -> Iterator[Position]:
    """Follow a fetch that nothing disturbs."""
    for turns in range(MOST_POSITIONS):
        sim = _played(partial(_fetch_for, turns), FIXED, seed)
        fetch = _first_fetch(sim)
        yield Position(turns, fetch.holder if fetch else "", _label(sim, turns, fetch))
        if fetch and fetch.ended_by:
            return


def _label(sim: Simulation, turns: int, fetch: Fetch | None) -> str:
    if fetch is None:
        return "the command waits for the policies" if turns else "the command is on its way"
    if fetch.ended_by:
        return "the marker has been cleared"
    if fetch.holder != "worker":
        return f"the {fetch.holder} holds the marker"
    if fetch.stage == "handshake":
        has_asked = any(task.stream.sent for task in sim["laptop"].workers.running)
        return "the worker awaits the reply" if has_asked else "the worker has just taken the task"
    if fetch.stage == "data":
        return f"the worker has {fetch.objects} of {fetch.total} objects"
    return "the worker validates the pack"


def _cell(variant: Variant, position: Position, seed: int) -> Cell:
    """What has become of the marker once the reset has had its effect, and before anything is retried."""
    sim = _played(race_at(position.turns).script, variant, seed)
    fetch = _first_fetch(sim)
    if fetch and fetch.leak:
        return Cell("leaks", fetch.leak.cause)
    reset = next(event for event in reversed(sim.events) if isinstance(event, FaultInjected))
    if fetch is None or (fetch.ended_at or reset.time) < reset.time:
        return Cell("unaffected", "")
    return Cell("heals", fetch.ended_by)


def _played(script: Script, variant: Variant, seed: int) -> Simulation:
    sim = Simulation(variant, seed)
    sim.play(script(sim))
    return sim
