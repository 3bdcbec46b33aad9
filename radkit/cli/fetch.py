"""`radkit fetch` and `radkit clone`, and their progress bar."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
from msgspec.structs import replace

from radkit.cli.options import SECONDS, home_option, json_option
from radkit.cli.output import print_json, print_line, print_table
from radkit.cli.parameters import PEER, RID, attach, passphrase
from radkit.control.paths import suggest
from radkit.node.operations import Operations, Peer
from radkit.node.progress import OnProgress, Progress
from radkit.protocol.address import PeerAddress
from radkit.protocol.config import Peers
from radkit.protocol.errors import RadkitError
from radkit.protocol.ids import RepoId
from radkit.protocol.worker import Fetched
from radkit.trace.words import amount, counted

_MOST_REFS_SHOWN = 20

_from_option = click.option(
    "--from", "source", type=PEER, help="The node to fetch from.  [default: the first that has it]"
)
_timeout_option = click.option(
    "--timeout", type=SECONDS, metavar="SECONDS", help="Give up after this much silence from the peer."
)


@click.command()
@click.argument("rid", type=RID)
@click.argument("peer", type=PEER, metavar="[PEER]", required=False)
@_from_option
@_timeout_option
@json_option
@home_option
def fetch(
    rid: RepoId, peer: Peer | None, source: Peer | None, timeout: float | None, as_json: bool, home: Path
) -> None:
    """Fetch a seeded repository into storage now.

    PEER is the same as --from. With NID@ADDR this connects first, and works even if no node is running.
    """
    if peer and source:
        raise click.UsageError("name the peer once: as PEER or with --from")
    peer = peer or source
    with _node_for(home, peer) as node:
        if not node.policies().is_seeded(rid):
            seed_it = suggest(f"seed {rid}", home)
            raise RadkitError(f"{rid} is not seeded: run {seed_it} first, or use `radkit clone`")
        with _progress_bar() as progress:
            fetched = node.fetch(rid, peer, seed=False, timeout=timeout, progress=progress)
    changed = [update for update in fetched.updates if update.changed]
    if as_json:
        print_json({"rid": rid, "name": fetched.repo.name, "clone": fetched.clone, "updated": changed})
        return
    print_line(f"{fetched.repo.name} ({rid}): {_outcome(fetched, len(changed))}")
    shown = changed[:_MOST_REFS_SHOWN]
    print_table([(f"  {str(ref.new or 'deleted')[:7]}", ref.name) for ref in shown])
    if len(changed) > len(shown):
        click.echo(f"  and {len(changed) - len(shown)} more")


def _outcome(fetched: Fetched, changed: int) -> str:
    if fetched.clone:
        return f"fetched, with {counted(changed, 'ref')}"
    return f"{counted(changed, 'ref')} changed" if changed else "up to date"


@click.command()
@click.argument("rid", type=RID)
@click.argument("directory", type=click.Path(file_okay=False, path_type=Path), required=False)
@_from_option
@_timeout_option
@home_option
def clone(
    rid: RepoId, directory: Path | None, source: Peer | None, timeout: float | None, home: Path
) -> None:
    """Seed and fetch a repository, and make a working copy.

    DIRECTORY is by default the repository's name. With --from NID@ADDR this connects first, and works even if
    no node is running.
    """
    with _node_for(home, source) as node, _progress_bar() as progress:
        copy = node.clone(rid, directory, source, timeout=timeout, progress=progress)
    print_line(f"Cloned {rid} into {copy.path} ({copy.branch} at {str(copy.head)[:7]}).")


@contextmanager
def _node_for(home: Path, peer: Peer | None) -> Iterator[Operations]:
    """The running node. Failing that, one for this command alone, if it has been told whom to dial."""
    attached = attach(home)
    if attached.is_running() or not isinstance(peer, PeerAddress):
        yield attached
        return
    from radkit.node.node import Node

    alone = replace(attached.config.node, listen=(), connect=(), peers=Peers("static"))
    config = replace(attached.config, node=alone, preferred_seeds=())
    with Node(home, config=config, passphrase=passphrase) as node:
        yield node


@contextmanager
def _progress_bar() -> Iterator[OnProgress | None]:
    """A bar on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.SpinnerColumn(),
        bars.TextColumn("{task.description:<10}", markup=False),
        bars.BarColumn(bar_width=24),
        bars.TextColumn("{task.fields[counts]}", markup=False),
    )
    with bars.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(Progress().stage, total=None, counts="")

        def show(now: Progress) -> None:
            counts = f"{now.objects:,}/{now.total:,} objects, {amount(now.size)}" if now.total else ""
            is_new_stage = now.stage != bar.tasks[0].description
            bar.update(
                task, description=now.stage, completed=now.objects, total=now.total or None, counts=counts
            )
            if is_new_stage:
                bar.refresh()

        yield show
