"""`radkit demo`."""

import signal
import sys
from pathlib import Path

import click

from radkit.cli.options import FILE
from radkit.cli.output import print_line


@click.command()
@click.option(
    "--scenario",
    type=click.Choice(["sync", "leak-1", "leak-2"]),
    default="sync",
    show_default=True,
    help="Sync a repository, or stage a marker leak on a node that has the bug.",
)
@click.option("--fixed", is_flag=True, help="Play a leak's steps on the node as it ships.")
@click.option("--plain", is_flag=True, help="Narrate in plain text, even in a terminal.")
@click.option("--trace", type=FILE, metavar="FILE", help="Save the trace of all three nodes at the end.")
def demo(scenario: str, fixed: bool, plain: bool, trace: Path | None) -> None:
    """Watch three real nodes sync a repository.

    The nodes run on loopback, in temporary homes that are removed at the end. In a terminal the inspector
    shows them until you quit. Without one, the demo narrates in plain text, and exits 0 once the copies are
    verified.
    """
    if trace:
        trace.touch()  # If it cannot be written, better to hear of that now.
    if plain or not (sys.stdin.isatty() and sys.stdout.isatty()):
        _narrate(scenario, fixed, trace)
    else:
        _show(scenario, fixed, trace)


def _narrate(scenario: str, fixed: bool, trace: Path | None) -> None:
    from radkit.lab.demo.network import DemoNetwork
    from radkit.lab.demo.stories import STORIES

    for ending in (signal.SIGTERM, signal.SIGHUP):  # As Ctrl-C does, these let the homes be removed.
        signal.signal(ending, signal.default_int_handler)
    story = STORIES[scenario]
    with DemoNetwork("fixed" if fixed else story.variant) as network:
        click.echo("Three nodes have started on loopback:")
        for node in network.nodes:
            click.echo(f"  {node.alias:<6}  {node.address}")
        for text in story.tell(network, False):
            for line in text.splitlines():
                print_line(line)
        if trace:
            network.trace().save(trace)


def _show(scenario: str, fixed: bool, trace: Path | None) -> None:
    from radkit.analysis.trace import Trace
    from radkit.lab.demo.process import DemoProcess
    from radkit.tui import inspect

    with DemoProcess(scenario, fixed=fixed) as running:
        inspect(*running.homes, title=f"demo: {scenario}", narration=running.narration)
        if trace:
            Trace.load(*running.homes).save(trace)
