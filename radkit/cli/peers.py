"""The commands about other nodes: sessions with them, and policies for them."""

import time
from pathlib import Path

import click

from radkit.cli.options import SECONDS, Parsed, home_option, json_option
from radkit.cli.output import print_json, print_line, print_table
from radkit.cli.parameters import PEER, PEER_ADDRESS, attach
from radkit.control.paths import suggest
from radkit.node.operations import CONNECT_TIMEOUT, Peer, node_id
from radkit.protocol.address import PeerAddress
from radkit.protocol.names import check_alias
from radkit.protocol.service.commands import SessionInfo
from radkit.trace.words import duration


@click.command()
@click.option("--policies", is_flag=True, help="List the followed and blocked nodes instead.")
@json_option
@home_option
def peers(policies: bool, as_json: bool, home: Path) -> None:
    """List the node's sessions with other nodes."""
    node = attach(home)
    rows: list[dict[str, object]]
    if policies:
        following = sorted(node.policies().following.items())
        rows = [{"nid": nid, "alias": entry.alias, "policy": entry.policy} for nid, entry in following]
    else:
        rows = [_row(session, as_json) for session in node.peers()]
    if as_json:
        print_json(rows)
    elif rows:
        print_table([list(row.values()) for row in rows], [heading.upper() for heading in rows[0]])
    elif policies:
        click.echo("Nobody is followed or blocked.")
    else:
        print_line(f"No peers. Try {suggest('connect NID@ADDR', home)}.")


def _row(session: SessionInfo, as_json: bool) -> dict[str, object]:
    row: dict[str, object] = {
        "nid": session.nid,
        "alias": session.alias,
        "address": str(session.address),
        "link": session.link,
        "state": session.state,
    }
    if as_json:
        return row | {"since": session.since // 1000 or None}
    return row | {"for": _time_since(session.since) if session.since else ""}


def _time_since(milliseconds: int) -> str:
    """In whole seconds, which is all that the control socket gives."""
    seconds = max(int(time.time()) - milliseconds // 1000, 0)
    return f"{seconds} s" if seconds < 60 else duration(seconds * 10**9)


@click.command()
@click.argument("peer", type=PEER_ADDRESS, metavar="NID@ADDR")
@click.option(
    "--persistent", is_flag=True, help="Redial whenever the connection is lost, until the node stops."
)
@click.option(
    "--timeout",
    type=SECONDS,
    metavar="SECONDS",
    default=CONNECT_TIMEOUT,
    show_default=True,
    help="How long to wait for the handshake.",
)
@home_option
def connect(peer: PeerAddress, persistent: bool, timeout: float, home: Path) -> None:
    """Connect to another node.

    `radkit status` on that node prints its address.
    """
    node = attach(home)
    node.connect(peer, persistent=persistent, timeout=timeout)
    # A connection that was already there stays, whatever its address.
    address = next((session.address for session in node.peers() if session.nid == peer.nid), peer.address)
    click.echo(f"Connected to {peer.nid} at {address}.")


@click.command()
@click.argument("peer", type=PEER, metavar="NID")
@home_option
def disconnect(peer: Peer, home: Path) -> None:
    """Close the connection to a node.

    A persistent peer is redialled. To keep one away, block it.
    """
    closed = attach(home).disconnect(peer)
    click.echo(f"Disconnected from {node_id(peer)}." if closed else f"{node_id(peer)} was not connected.")


@click.command()
@click.argument("peer", type=PEER, metavar="NID")
@click.option("--alias", type=Parsed("NAME", check_alias), help="Your own name for the node.")
@home_option
def follow(peer: Peer, alias: str | None, home: Path) -> None:
    """Copy a node's work where the scope is `followed`."""
    changed = attach(home).follow(peer, alias)
    click.echo(f"Following {node_id(peer)}." if changed else f"Already following {node_id(peer)}.")


@click.command()
@click.argument("peer", type=PEER, metavar="NID")
@home_option
def unfollow(peer: Peer, home: Path) -> None:
    """Stop following a node, or stop blocking it."""
    changed = attach(home).unfollow(peer)
    click.echo(f"{node_id(peer)} {'is now' if changed else 'was already'} neither followed nor blocked.")


@click.command()
@click.argument("peer", type=PEER, metavar="NID")
@home_option
def block(peer: Peer, home: Path) -> None:
    """Refuse a node's connections and its work.

    `radkit unfollow` lifts the block.
    """
    changed = attach(home).block(peer)
    click.echo(f"Blocked {node_id(peer)}." if changed else f"{node_id(peer)} was already blocked.")
