"""Every table, with its workloads."""

from tests.benchmarks.tables import Alone, Growth, Times, Tracing, Versus
from tests.benchmarks.workloads import gossip, interfaces, limits, process, scaling, transfers

_HEADLINE = (
    transfers.pull,
    transfers.clone_small,
    transfers.mirror,
    transfers.clone_real,
    transfers.clone_generated,
    transfers.serve_real,
    transfers.serve_generated,
    gossip.gossip,
    gossip.ping,
    process.start,
    process.memory,
)

TABLES = (
    Versus("headline", "Beside the reference", *_HEADLINE),
    Versus(
        "unprepared",
        "From a server that has just got the repository",
        transfers.unprepared_small,
        transfers.unprepared_real,
        transfers.unprepared_generated,
        transfers.unprepared_serve_real,
        transfers.unprepared_serve_generated,
    ),
    Versus(
        "shapes",
        "Other shapes of repository",
        transfers.clone_namespaces,
        transfers.clone_refs,
        transfers.clone_binaries,
        transfers.clone_deltas,
        transfers.clone_together,
    ),
    Versus("ageing", "After 1,000 small pulls", transfers.aged),
    Tracing("tracing", "The cost of tracing", *_HEADLINE),
    Alone(
        "limits",
        "radkit alone",
        limits.inspector_live,
        limits.inspector_file,
        limits.long_trace,
        limits.notebooks,
        limits.simulator,
        limits.gibibyte,
    ),
    Growth(
        "scaling",
        "Ten times the size",
        scaling.repositories,
        scaling.objects,
        scaling.namespaces,
        scaling.peers,
        scaling.routes,
        scaling.events,
    ),
    Times("commands", "Commands that take no input", interfaces.plain_commands, sides=("radkit",)),
    Times(
        "interfaces",
        "Commands, the Python API and the notebook views",
        interfaces.node_commands,
        interfaces.trace_commands,
        interfaces.api,
        interfaces.views,
        sides=("small", "large"),
    ),
)

DEFAULT = ("headline", "unprepared", "shapes")


def choose(names):
    """Pairs of a table and a workload. A name is `all`, a table's, a workload's, or `table/workload`."""
    everything = [(table, workload) for table in TABLES for workload in table.workloads]
    chosen = set()
    for name in names:
        whole = [
            pair for pair in everything if name in ("all", pair[0].name, f"{pair[0].name}/{pair[1].name}")
        ]
        found = whole or [pair for pair in everything if pair[1].name == name][:1]
        if not found:
            raise LookupError(f"no table or workload is called {name!r}; --list names them")
        chosen.update(found)
    return [pair for pair in everything if pair in chosen]
