"""`radkit tui`: the inspector."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from radkit.cli.options import home_option, log_option, sources_argument
from radkit.control.paths import expand_user
from radkit.protocol.errors import RadkitError

if TYPE_CHECKING:
    from radkit.analysis.sources import Target
    from radkit.tui.desk import Desk
    from radkit.tui.drawing.look import Look

PAGES = ("overview", "reactor", "markers", "onion", "peers", "workers", "events")
GROWING_SECONDS = 60
START_SECONDS = 30


@click.command()
@sources_argument
@click.option("--scenario", metavar="NAME", help="Run this scenario of the lab, and look at that.")
@click.option("--fixed", is_flag=True, help="Run the scenario on the node that has no leak.")
@click.option("--page", type=click.Choice(PAGES), help="The page to open.  [default: overview]")
@click.option("--at", metavar="WHEN", help="Pause at a time (90s, 1:30), a share (50%) or an event (#1200).")
@click.option(
    "--filter", "text", metavar="FILTER", default="", help="Filter the page's first list, or the pane."
)
@click.option(
    "--json", "pane", metavar="PANE", help="Print this pane as JSON instead, such as fetches or peers."
)
@click.option(
    "--follow/--no-follow",
    default=None,
    help="Keep reading files as they grow.  [default: if one was written in the last minute]",
)
@click.option("--theme", type=click.Choice(["dark", "light"]), help="[default: from $COLORFGBG, else dark]")
@click.option("--no-colour", "--no-color", is_flag=True, help="Use no colour, as with $NO_COLOR.")
@click.option("--ascii", "ascii_only", is_flag=True, help="Draw with ASCII alone.")
@log_option
@home_option
def tui(
    sources: tuple[str, ...],
    scenario: str | None,
    fixed: bool,
    page: str | None,
    at: str | None,
    text: str,
    pane: str | None,
    follow: bool | None,
    log: Path | None,
    home: Path,
    **looks: Any,
) -> None:
    """Inspect a node, live or recorded.

    SOURCE is the home of a running node, a trace file or a log of the reference node; several share one
    timeline. The default is the running radkit node, or else the running reference node, or else an offer to
    start a node or the demo. Press ? for help.
    """
    from radkit.analysis.sources import NoNodeError
    from radkit.tui.desk import Desk

    if scenario and sources:
        raise click.UsageError("name either a SOURCE or a --scenario")
    if fixed and not scenario:
        raise click.UsageError("--fixed needs a --scenario")
    if pane is None and not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise click.UsageError(
            "the inspector needs a terminal; without one, use --json PANE or `radkit doctor`"
        )

    targets: Sequence[Target] = [_simulate(scenario, fixed)] if scenario else sources
    follow = pane is None and (any(map(_is_growing, sources)) if follow is None else follow)
    with ExitStack() as running:
        try:
            desk = Desk.open(*targets, follow=follow, home=home, log=log)
        except NoNodeError:
            if sources or pane is not None:
                raise
            if not (targets := _offer(home, _look(**looks), running)):
                return
            desk = Desk.open(*targets)
        running.enter_context(desk)
        if scenario:
            desk.title = f"the scenario {scenario}{', fixed' if fixed else ''}"
        _set_up(desk, page or ("events" if text else "overview"), at, text, pane)
        if pane is None:
            from radkit.tui.app import Inspector

            Inspector(desk, _look(**looks)).run_or_raise()
        else:
            sys.stdout.buffer.writelines(desk.named_pane(pane).json())


def _simulate(scenario: str, fixed: bool) -> "Target":
    from radkit.analysis.sources import MemorySource
    from radkit.lab.runs import run

    outcome = run(scenario, fixed=fixed)
    return MemorySource(outcome.events, outcome.header)


def _is_growing(source: str) -> bool:
    path = expand_user(source)
    with suppress(OSError):
        return path.is_file() and time.time() - path.stat().st_mtime < GROWING_SECONDS
    return False


def _look(theme: str | None, no_colour: bool, ascii_only: bool) -> "Look":
    from radkit.tui.drawing.look import Look

    usual = Look.of_terminal()
    light = theme == "light" if theme else usual.light
    return Look(light, usual.colour and not no_colour, usual.ascii or ascii_only)


def _offer(home: Path, look: "Look", running: ExitStack) -> Sequence[Path]:
    """Ask what to look at. There is nothing more to do if the answer is empty."""
    from radkit.analysis.reference import STUCK_RECORDING
    from radkit.cli.demo import demo
    from radkit.tui.offer import Offer

    match Offer(str(home), look).run_or_raise():
        case "demo":
            click.get_current_context().invoke(demo)
        case "node":
            running.enter_context(node_of_its_own(home))
            return [home]
        case "recording":
            return [STUCK_RECORDING]
    return []


@contextmanager
def node_of_its_own(home: Path) -> Iterator[None]:
    """Run a node in another process, where drawing cannot cause the lag that it reports."""
    import subprocess
    import tempfile

    from radkit.cli.parameters import wait_until
    from radkit.control.client import Client

    command = [sys.executable, "-P", "-m", "radkit", "node", "--home", str(home)]
    client = Client.for_home(home)
    with (
        tempfile.TemporaryFile("w+", errors="replace") as errors,
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=errors) as node,
    ):
        try:
            wait_until(lambda: client.is_running() or node.poll() is not None, START_SECONDS)
            if not client.is_running():
                errors.seek(0)
                said = errors.read().strip().rpartition("Error: ")[2] or "it does not answer"
                raise RadkitError(f"the node did not start: {said}")
            yield
        finally:
            node.terminate()


def _set_up(desk: "Desk", page: str, at: str | None, text: str, pane: str | None) -> None:
    desk.turn_to(page)
    if at is not None or pane is not None:
        desk.view.history.catch_up()
    if at is not None:
        desk.view.playhead.go_to(at.strip())
    if text:
        (desk.pane if pane is None else desk.named_pane(pane)).set_filter(text)
