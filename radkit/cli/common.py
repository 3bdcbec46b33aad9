"""Options and ways of printing that the commands share."""

import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click
import msgspec

from radkit.control.paths import default_home
from radkit.protocol.errors import InvalidValueError


def _chosen_home(_context: click.Context, _parameter: click.Parameter, home: str | None) -> Path:
    if home == "":
        raise click.BadParameter("it is empty")  # An unset shell variable must not mean the current folder.
    return default_home() if home is None else Path(home).expanduser()


home_option = click.option(
    "--home",
    type=click.Path(file_okay=False),
    metavar="DIR",
    callback=_chosen_home,
    help="The node's home.  [default: $RADKIT_HOME, else ~/.radkit]",
)
"""Gives the command `home: Path`."""

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
"""Gives the command `as_json: bool`."""


class Parsed(click.ParamType):  # type: ignore[type-arg]
    """A parameter that one of radkit's own `parse` functions reads, such as `RepoId.parse`."""

    def __init__(self, name: str, parse: Callable[[str], object]) -> None:
        self.name = name
        self._parse = parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> object:
        try:
            return self._parse(value.strip()) if isinstance(value, str) else value
        except InvalidValueError as error:
            self.fail(printable(str(error)), param, ctx)


def suggest(command: str, home: Path) -> str:
    """A command for the user to type, which names the home unless that goes without saying."""
    option = "" if home == default_home() else f" --home {shlex.quote(str(home))}"
    return printable(f"`radkit {command}{option}`")


def printable(text: str) -> str:
    """`text` with nothing in it that a terminal would obey."""
    return "".join(character if character.isprintable() else "\ufffd" for character in text)


def describe_error(error: Exception) -> str:
    """An expected failure, as the user is told of it."""
    text = str(error)
    if isinstance(error, OSError) and error.strerror:
        text = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return "\n".join(printable(line) for line in text.split("\n"))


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
