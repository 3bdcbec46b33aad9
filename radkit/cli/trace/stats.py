"""`radkit trace stats`."""

from typing import TYPE_CHECKING, Any

import click

from radkit.cli.options import json_option
from radkit.cli.output import print_json, print_table
from radkit.cli.trace.options import excerpt_options, open_excerpt
from radkit.trace.words import Names, duration

if TYPE_CHECKING:
    from radkit.analysis.views.statistics import Spread, Statistics


@click.command()
@excerpt_options
@json_option
def stats(as_json: bool, **choice: Any) -> None:
    """Count events, and time fetches and reactor turns."""
    from radkit.analysis.views.statistics import statistics

    with open_excerpt(**choice) as excerpt:
        figures, names = statistics(excerpt.picked()), excerpt.history.names
    if as_json:
        print_json(figures)
        return
    print_table([row for row in _summary(figures, names) if row[1]])
    if figures.events:
        click.echo()
        width = len(f"{figures.events:,}")
        print_table([(f"{count:>{width},}", name) for name, count in figures.by_event.items()])


def _summary(figures: "Statistics", names: Names) -> list[tuple[str, str]]:
    span = (figures.last_ns or 0) - (figures.first_ns or 0)
    return [
        ("Events", f"{figures.events:,}" + (f" in {duration(span)}" if span else "")),
        ("Lost", f"{figures.lost:,}" if figures.lost else ""),
        ("Nodes", ", ".join(f"{names.node(node)}: {count:,}" for node, count in figures.by_node.items())),
        ("Fetches", _counts(figures.outcomes)),
        ("Not fetched", _counts(figures.skips)),
        ("Markers cleared", _spread(figures.markers)),
        ("Reactor turns", _spread(figures.turns)),
    ]


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def _spread(spread: "Spread | None") -> str:
    if spread is None:
        return ""
    median, p99, longest = map(duration, (spread.median_ns, spread.p99_ns, spread.longest_ns))
    return f"{spread.count:,} (median {median}, 99% within {p99}, longest {longest})"
