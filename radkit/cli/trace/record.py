"""`radkit trace record`."""

import math
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from radkit.cli.options import FILE_OR_DASH, Parsed
from radkit.cli.trace.options import StatusReporter, excerpt_options, open_excerpt, refuse_to_replace_a_source
from radkit.trace.words import counted

if TYPE_CHECKING:
    from radkit.analysis.history.excerpt import Excerpt
    from radkit.trace.file import TraceWriter

_GRACE_NS = 250 * 10**6
"""What happened just before the signal to stop is still on its way from the node."""


def _duration(text: str) -> int:
    from radkit.analysis.filter import parse_duration

    return parse_duration(text)


@click.command()
@excerpt_options
@click.option(
    "-o",
    "--output",
    required=True,
    type=FILE_OR_DASH,
    help="The trace file; gzipped if its name ends in .gz.",
)
@click.option(
    "--duration", type=Parsed("duration", _duration), help="Stop after this long, such as 30s or 0."
)
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
def record(output: Path, duration: int | None, force: bool, **choice: Any) -> None:
    """Save events as a trace file.

    A running node is recorded from its recent past until Ctrl-C, SIGTERM or the end of --duration, across its
    restarts. From files it makes a slice, one merged trace, or a trace of a reference log.
    """
    from radkit.trace.file import TraceWriter

    refuse_to_replace_a_source(output, choice)
    target = sys.stdout.buffer if str(output) == "-" else output
    if isinstance(target, Path) and target.is_file() and not force:
        raise click.ClickException(f"{output} exists already; choose another name, or add --force")
    with open_excerpt(**choice) as excerpt, TraceWriter(target, excerpt.history.source.header) as writer:
        about = excerpt.history.source.about
        with _stop_requests(about.live) as requests:
            if about.live and duration is None:
                click.echo(f"Recording {about.title}. Ctrl-C stops.", err=True)
            count = _copy(excerpt, writer, duration, requests)
    click.echo(f"Saved {counted(count, 'event')} to {output}", err=True)


def _copy(excerpt: "Excerpt", writer: "TraceWriter", duration: int | None, stop_requests: list[int]) -> int:
    from radkit.trace.file import summary_of
    from radkit.trace.model import fold
    from radkit.trace.state import Checkpoint, Model

    deadline = math.inf if duration is None else time.monotonic_ns() + duration
    selection, status, truth, count = excerpt.selection, StatusReporter(excerpt), Model(), 0
    for events in excerpt.batches(follow=True):
        if selection.filter:
            fold(events, truth)
            events = selection.pick(events)
        if events:
            writer.write(events)
            writer.flush()
        count += sum(type(event) is not Checkpoint for event in events)
        status.report()
        if stop_requests:
            deadline = min(deadline, time.monotonic_ns() + _GRACE_NS)
        if excerpt.following and time.monotonic_ns() >= deadline:
            break
    if truth.nodes:
        writer.write([summary_of(truth)])  # Hiding events must not change what `doctor` finds in the file.
    return count


@contextmanager
def _stop_requests(live: bool) -> Iterator[list[int]]:
    """Collect the signals that end a recording, so that the file is finished between two batches."""
    received: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM) if live else ()
    before = {number: signal.signal(number, lambda caught, _: received.append(caught)) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
