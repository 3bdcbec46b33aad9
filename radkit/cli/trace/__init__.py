"""`radkit trace`, with a module for each of its commands."""

import click

from radkit.cli.trace.export import export
from radkit.cli.trace.record import record
from radkit.cli.trace.show import show
from radkit.cli.trace.stats import stats


@click.group(commands=[record, show, stats, export])
def trace() -> None:
    """Record, print, count and export events.

    Each command takes any SOURCE: the home of a running node, a trace file, or a log of the reference node.
    Several are merged. The default is the running radkit node, or else the running reference node.
    """
