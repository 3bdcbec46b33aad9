"""How every `radkit trace` command is told which events it is about."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from radkit.cli.options import Parsed, home_option, log_option, sources_argument
from radkit.control.paths import expand_user

if TYPE_CHECKING:
    from radkit.analysis.history.excerpt import Excerpt
    from radkit.analysis.history.when import When

_Command = TypeVar("_Command", bound=Callable[..., None])


def _when(text: str) -> "When":
    from radkit.analysis.history.when import When

    return When.parse(text)


_WHEN = Parsed("time", _when)
_OPTIONS = (
    sources_argument,
    click.option(
        "--filter", "text", default="", metavar="FILTER", help="Such as 'peer=seed and level>=info'."
    ),
    click.option("--since", type=_WHEN, help="2.5s from the start, -30s from the end, or a date and time."),
    click.option("--until", type=_WHEN, help="The end of the range, in the same forms."),
    home_option,
    log_option,
)


def excerpt_options(command: _Command) -> _Command:
    """Gives the command the keyword arguments of `open_excerpt`."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def open_excerpt(
    sources: tuple[str, ...],
    text: str,
    since: "When | None",
    until: "When | None",
    home: Path,
    log: Path | None,
    follow: bool = False,
) -> "Excerpt":
    from radkit.analysis.history.excerpt import Excerpt
    from radkit.analysis.sources import open_source

    return Excerpt(open_source(*sources, follow=follow, home=home, log=log), text, since, until)


def refuse_to_replace_a_source(output: Path, choice: dict[str, Any]) -> None:
    sources = map(expand_user, filter(None, [*choice["sources"], choice["log"]]))
    if output.exists() and any(source.exists() and output.samefile(source) for source in sources):
        raise click.BadParameter(f"{output} is a source, and would be lost", param_hint="--output")


class StatusReporter:
    """Says on stderr when a node that is being followed goes, and when it is back."""

    def __init__(self, excerpt: "Excerpt") -> None:
        self._source = excerpt.history.source
        self._status = ""

    def report(self) -> None:
        if self._source.status != self._status:
            self._status = self._source.status
            click.echo(f"({self._status or 'back in touch'})", err=True)
