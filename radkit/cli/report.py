"""Printing a finding or an explanation."""

import shutil
import sys
import textwrap
from collections.abc import Sequence

import click

from radkit.cli.common import printable


def print_report(lines: Sequence[str], colour: str | None) -> None:
    """A heading and its indented details. Only a terminal gets them wrapped, so `grep` sees whole lines."""
    heading, *details = map(printable, lines)
    click.secho(_wrap(heading, ""), fg=colour, bold=True)
    for detail in details:
        click.echo(_wrap(detail, "  "))


def _wrap(text: str, indent: str) -> str:
    if not sys.stdout.isatty():
        return indent + text
    width = shutil.get_terminal_size().columns
    return textwrap.fill(
        text,
        width,
        initial_indent=indent,
        subsequent_indent="    ",
        break_long_words=False,
        break_on_hyphens=False,
    )
