"""`radkit init` and `radkit config`: making a home, and reading its settings."""

import os
from collections.abc import Iterator
from pathlib import Path

import click
import msgspec

from radkit.cli.options import Parsed, home_option, json_option
from radkit.cli.output import print_json, print_line, print_table, print_warnings
from radkit.control.paths import suggest
from radkit.node.home import Home
from radkit.node.options import DEFAULT_ALIAS
from radkit.protocol.address import Address
from radkit.protocol.config import DEFAULT_LISTEN, parse_socket_address
from radkit.protocol.names import check_alias


@click.command()
@click.option(
    "--alias",
    type=Parsed("NAME", check_alias),
    default=DEFAULT_ALIAS,
    show_default=True,
    help="What other nodes call this one.",
)
@click.option("--join", is_flag=True, help="Join Radicle's public network. Otherwise the node dials nobody.")
@click.option(
    "--listen",
    type=Parsed("ADDR", parse_socket_address),
    multiple=True,
    help=f"Where to listen; may be repeated.  [default: {DEFAULT_LISTEN[0]}]",
)
@home_option
def init(alias: str, join: bool, listen: tuple[Address, ...], home: Path) -> None:
    """Make a home, with a new key.

    The key is locked with $RAD_PASSPHRASE if that is set.
    """
    passphrase = os.environ.get("RAD_PASSPHRASE") or None
    made = Home.create(home, alias, join=join, listen=listen or DEFAULT_LISTEN, passphrase=passphrase)
    print_table(
        [
            ("Home", made.path),
            ("Alias", alias),
            ("Node id", made.load_node_id()),
            ("Network", "Radicle's public network" if join else "none: it dials only whom you name"),
        ]
    )
    click.echo()
    print_line(f"Start it with {suggest('node', home)}.")


@click.command()
@json_option
@home_option
def config(as_json: bool, home: Path) -> None:
    """Check config.json and print it, with defaults filled in.

    This starts nothing and changes nothing.
    """
    loaded = Home(home).load_config()
    print_warnings(loaded.warnings)
    if as_json:
        print_json(loaded.to_json())
    else:
        print_table(list(_settings(loaded.to_json())))


def _settings(value: object, path: str = "") -> Iterator[tuple[str, str]]:
    """Each setting under its dotted name."""
    if isinstance(value, dict) and value:
        for key, item in value.items():
            yield from _settings(item, f"{path}.{key}" if path else key)
    else:
        yield path, msgspec.json.encode(value).decode()
