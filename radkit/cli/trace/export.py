"""`radkit trace export`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, cast

import click

from radkit.cli.options import FILE_OR_DASH
from radkit.cli.trace.options import excerpt_options, open_excerpt, refuse_to_replace_a_source

_SUFFIXES = {
    ".pftrace": "perfetto",
    ".perfetto-trace": "perfetto",
    ".otlp.json": "otlp",
    ".json": "chrome",
    ".mmd": "mermaid",
}


@click.command()
@excerpt_options
@click.option(
    "--format",
    "format_name",
    type=click.Choice(list(dict.fromkeys(_SUFFIXES.values()))),
    help="[default: by the output's ending: .pftrace, .json, .otlp.json or .mmd]",
)
@click.option(
    "-o",
    "--output",
    default="-",
    type=FILE_OR_DASH,
    help="The file to write; gzipped if its name ends in .gz.  [default: standard output]",
)
def export(format_name: str | None, output: Path, **choice: Any) -> None:
    """Write events for Perfetto, Chrome, OpenTelemetry or Mermaid.

    A Mermaid diagram shows one fetch: a leaked one if there is any, else one that went wrong, else the last.
    Choose another with a filter such as `fetch=7`.
    """
    from radkit.analysis.export import export as write

    format_name = format_name or _format_of(output)
    if format_name == "perfetto" and str(output) == "-" and sys.stdout.isatty():
        raise click.UsageError("Perfetto's format is binary: name a file with -o, such as trace.pftrace")
    refuse_to_replace_a_source(output, choice)
    with open_excerpt(**choice) as excerpt, _writing(output) as file:
        write(
            excerpt.batches(),
            file,
            format_name,
            header=excerpt.history.source.header,
            selection=excerpt.selection,
        )


def _format_of(output: Path) -> str:
    name = output.name.lower().removesuffix(".gz")
    for suffix, format_name in _SUFFIXES.items():
        if name.endswith(suffix):
            return format_name
    raise click.UsageError("say which format with --format perfetto, chrome, otlp or mermaid")


@contextmanager
def _writing(output: Path) -> Iterator[BinaryIO]:
    """An export that fails leaves no half of a file, and the file that was there before as it was."""
    import gzip

    from radkit.trace.file import replacing

    if str(output) == "-":
        yield sys.stdout.buffer
        return
    opener = partial(gzip.open, compresslevel=1) if output.suffix == ".gz" else open
    with replacing(output) as draft, opener(draft, "wb") as file:
        yield cast(BinaryIO, file)
