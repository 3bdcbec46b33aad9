"""What `doctor` and `explain` share: naming a source, and printing a report."""

import shutil
import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path

import click

from radkit.cli.common import printable

sources_argument = click.argument("sources", nargs=-1, metavar="[SOURCE]...")
log_option = click.option(
    "--log",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE",
    help="The log of the running reference node, if it is not node/node.log in its home.",
)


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
