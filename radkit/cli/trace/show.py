"""`radkit trace show`."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

import click
import msgspec

from radkit.cli.options import json_option
from radkit.cli.output import print_json, print_table
from radkit.cli.trace.options import StatusReporter, excerpt_options, open_excerpt
from radkit.trace.events import Event
from radkit.trace.words import Names, amount, duration

if TYPE_CHECKING:
    from radkit.analysis.history.excerpt import Excerpt

_PANES = ("findings", "peers", "streams", "fetches", "queue", "waiters", "workers", "repositories", "reactor")
_STYLES: dict[str, dict[str, Any]] = {
    "trace": {"dim": True},
    "warn": {"fg": "yellow"},
    "error": {"fg": "red"},
}

Batches = Iterable[Sequence[Event]]


@click.command()
@excerpt_options
@click.option("-f", "--follow", is_flag=True, help="Keep printing as events come, until interrupted.")
@click.option("--head", type=click.IntRange(1), metavar="N", help="Stop after the first N events.")
@click.option("--tail", type=click.IntRange(1), metavar="N", help="Print only the last N events.")
@click.option("--pane", type=click.Choice(_PANES), help="Print this table of the inspector, not events.")
@json_option
def show(
    follow: bool, head: int | None, tail: int | None, pane: str | None, as_json: bool, **choice: Any
) -> None:
    """Print events in words, or as JSON Lines.

    With --pane it prints a table as it stood at --until, or at the end. The filter is then over that table's
    fields, as in `--pane fetches --filter 'age>5s'`.
    """
    if pane and (follow or head or tail or choice["since"]):
        raise click.UsageError("--pane shows one moment, so it takes no --since, --follow, --head or --tail")
    if tail and (follow or head):
        raise click.UsageError(
            "--tail takes no --head or --follow; to follow from near the end, use --since=-10s"
        )
    if pane:
        text, choice["text"] = choice["text"], ""
        with open_excerpt(**choice) as excerpt:
            _print_pane(excerpt, pane, text, as_json)
        return
    with open_excerpt(**choice, follow=follow) as excerpt:
        batches: Batches = excerpt.picked(follow)
        if tail:
            batches = [deque(chain.from_iterable(batches), maxlen=min(tail, sys.maxsize))]
        if not _print_events(excerpt, _first(batches, head) if head else batches, as_json):
            click.echo("No events match.", err=True)


def _first(batches: Batches, count: int) -> Iterator[Sequence[Event]]:
    for events in batches:
        yield events[:count]
        count -= len(events)
        if count <= 0:
            return


def _print_events(excerpt: "Excerpt", batches: Batches, as_json: bool) -> int:
    from radkit.trace.file import encode

    names, status, count = excerpt.history.names, StatusReporter(excerpt), 0
    several, coloured = len(excerpt.history.model.nodes) > 1, sys.stdout.isatty()
    for events in batches:
        status.report()
        count += len(events)
        if as_json:
            click.echo(encode(events), nl=False)
        else:
            click.echo("".join(_line(event, names, several, coloured) for event in events), nl=False)
    return count


def _line(event: Event, names: Names, several: bool, coloured: bool) -> str:
    node = f"{names.alias(event.node):<10} " if several else ""
    line = f"{event.time / 1e9:11.6f} {node}{event.seq:>6} {event.name:<21} {names.say(event)}"
    return (click.style(line, **_STYLES[event.level]) if coloured and event.level in _STYLES else line) + "\n"


def _print_pane(excerpt: "Excerpt", pane: str, text: str, as_json: bool) -> None:
    from radkit.analysis.views.panes import PANES, pane_rows

    rows, names = pane_rows(pane, *excerpt.state(), text), excerpt.history.names
    if as_json:
        print_json([{"node": node} | msgspec.structs.asdict(row) for node, row in rows])
        return
    columns = PANES[pane].columns.split()
    table = [[names.alias(node), *(_cell(row, name, names) for name in columns)] for node, row in rows]
    headings = ["NODE", *(name.removesuffix("_ns").replace("_", " ").upper() for name in columns)]
    first = 0 if len(excerpt.history.model.nodes) > 1 else 1
    print_table([line[first:] for line in table], headings[first:])


def _cell(row: object, column: str, names: Names) -> str:
    value = getattr(row, column)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.2f}"
    words: dict[str, Callable[[Any], str]]
    words = {"peer": names.node, "rid": names.repo, "age_ns": duration}
    words |= dict.fromkeys(("size", "received", "sent"), amount)
    return words.get(column, str)(value) if value != "" else "-"
