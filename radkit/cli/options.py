"""The options and kinds of argument that several commands take. `radkit node` imports this at every start."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from radkit.control.paths import default_home, expand_user
from radkit.protocol.errors import InvalidValueError
from radkit.version import __version__


class Parsed(click.ParamType):  # type: ignore[type-arg]
    """A parameter that one of radkit's own `parse` functions reads, such as `RepoId.parse`."""

    def __init__(self, name: str, parse: Callable[[str], object]) -> None:
        self.name = name
        self._parse = parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> object:
        try:
            return self._parse(value.strip()) if isinstance(value, str) else value
        except InvalidValueError as error:
            from radkit.cli.output import describe_error

            self.fail(describe_error(error), param, ctx)


class _Seconds(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        seconds: float = super().convert(value, param, ctx)
        if math.isnan(seconds):  # It is outside no range, and no wait for it would end.
            self.fail(f"{value!r} is not a number.", param, ctx)
        return seconds


class _File(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "-":
            self.fail("this needs a file, and cannot use standard input or output.", param, ctx)
        return super().convert(value, param, ctx)


SECONDS = _Seconds(0, 10**6, min_open=True)
FILE = _File(dir_okay=False, path_type=Path)
FILE_OR_DASH = click.Path(dir_okay=False, allow_dash=True, path_type=Path)


def _chosen_home(_context: click.Context, _parameter: click.Parameter, home: str | None) -> Path:
    if home == "":
        raise click.BadParameter("it is empty")  # An unset shell variable must not mean the current folder.
    return default_home() if home is None else expand_user(home)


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

sources_argument = click.argument("sources", nargs=-1, metavar="[SOURCE]...")
"""Gives the command `sources: tuple[str, ...]`: the homes, traces and logs to look at."""

log_option = click.option(
    "--log",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE",
    help="The log of the running reference node, if it is not node/node.log in its home.",
)
"""Gives the command `log: Path | None`."""

version_option = click.version_option(__version__, message="%(prog)s %(version)s", prog_name="radkit")
