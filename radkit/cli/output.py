"""How the commands print. Text may come from a peer, so nothing that a terminal obeys gets through."""

import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence

import click
import msgspec

from radkit.trace.words import complaint, printable


def print_line(text: str) -> None:
    click.echo(printable(text))


def print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        click.echo(f"Warning: {printable(warning)}", err=True)


def print_json(value: object) -> None:
    """Ids, addresses and paths are written as their text."""
    click.echo(msgspec.json.format(msgspec.json.encode(value, enc_hook=str)))


def print_table(rows: Sequence[Sequence[object]], headings: Sequence[str] = ()) -> None:
    """Aligned columns of plain text. Nothing is cut or wrapped, so ids can be copied and piped."""
    from rich.cells import cell_len

    lines = [[printable(str(cell)) for cell in row] for row in ([headings, *rows] if headings else rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        click.secho("  ".join(padded).rstrip(), bold=True if headings and number == 0 else None)


def print_report(lines: Iterable[str], colour: str | None = None) -> None:
    """A heading and its indented details. Only a terminal gets them wrapped, so `grep` sees whole lines."""
    heading, *details = map(printable, lines)
    click.secho(_wrap(heading, ""), fg=colour, bold=True)
    for detail in details:
        click.echo(_wrap(detail, "  "))


def _wrap(text: str, indent: str) -> str:
    if not sys.stdout.isatty():
        return indent + text
    return textwrap.fill(
        text,
        shutil.get_terminal_size().columns,
        initial_indent=indent,
        subsequent_indent="    ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def describe_error(error: Exception) -> str:
    """An expected failure, as the user is told of it. It keeps its lines."""
    return "\n".join(map(printable, complaint(error).split("\n")))
