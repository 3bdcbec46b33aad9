"""`radkit status` and `radkit stop`."""

from pathlib import Path

import click

from radkit.cli.options import SECONDS, home_option, json_option
from radkit.cli.parameters import attach, wait_until
from radkit.control.client import Client
from radkit.control.errors import ControlTimeoutError

EXIT_NOT_RUNNING = 3
"""What init scripts and `systemctl status` use."""


@click.command()
@click.option(
    "--wait", type=SECONDS, metavar="SECONDS", help="Give a node that is starting this long to answer."
)
@json_option
@home_option
def status(wait: float | None, as_json: bool, home: Path) -> None:
    """Say whether the node is running, and what it is doing.

    The exit status is 0 if it is running and 3 if it is not.
    """
    from radkit.cli.output import print_json, print_table  # It loads the event types, which `stop` is spared.

    if wait:
        wait_until(Client.for_home(home).is_running, wait)
    now = attach(home).status()
    if as_json:
        print_json(now)
    else:
        rows: list[tuple[str, object]] = [
            ("Node", f"running ({now.implementation})" if now.running else "not running"),
            ("Alias", now.alias),
            ("Node id", now.nid),
            ("Home", now.home),
            ("Repositories", now.repositories),
        ]
        if now.running:
            rows += [("Address", f"{now.nid}@{address}") for address in now.listening]
            rows.append(("Peers", f"{now.peers} connected"))
            rows.append(("Fetches", f"{now.active_fetches} active, {now.queued_fetches} queued"))
        print_table(rows)
    if not now.running:
        raise click.exceptions.Exit(EXIT_NOT_RUNNING)


@click.command()
@click.option(
    "--timeout", type=SECONDS, metavar="SECONDS", default=30, show_default=True, help="How long to wait."
)
@home_option
def stop(timeout: float, home: Path) -> None:
    """Stop the node, and wait until it has."""
    client = Client.for_home(home, timeout)
    if not client.is_running():
        click.echo(f"No node is running in {home}.")
        return
    client.shutdown()
    if not wait_until(lambda: not client.is_running(), timeout):
        raise ControlTimeoutError(f"the node was asked to stop, but is still running after {timeout:g} s")
    click.echo("Stopped.")
