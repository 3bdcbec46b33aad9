"""The `radkit` command: parse, call, print.

A command's module is imported only when that command runs, so `radkit node` never pays for the inspector.
"""

import os
import sys
from importlib import import_module
from typing import Any

import click

from radkit.protocol.errors import RadkitError
from radkit.version import __version__

EXIT_INTERRUPTED = 130
EXIT_BROKEN_PIPE = 141

SECTIONS = {
    "Learn": {
        "demo": "demo",
        "notebooks": "notebooks",
        "lab": "lab",
    },
    "Inspect": {
        "tui": "tui",
        "doctor": "doctor",
        "explain": "explain",
        "trace": "trace",
    },
    "Run a node": {
        "init": "home",
        "config": "home",
        "node": "node",
        "status": "status",
        "stop": "status",
    },
    "Peers": {
        "peers": "peers",
        "connect": "peers",
        "disconnect": "peers",
        "follow": "peers",
        "unfollow": "peers",
        "block": "peers",
    },
    "Repositories": {
        "repos": "repos",
        "publish": "repos",
        "seed": "repos",
        "unseed": "repos",
        "fetch": "fetch",
        "clone": "fetch",
    },
}
"""Under each heading of the help, the commands and the modules of this package that define them."""

_MODULES = {name: module for commands in SECTIONS.values() for name, module in commands.items()}


class _Radkit(click.Group):
    """Loads commands on demand, and turns expected failures into one line and an exit status."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        command: click.Command = getattr(import_module(f"{__name__}.{_MODULES[cmd_name]}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, names in SECTIONS.items():
            commands = {name: command for name in names if (command := self.get_command(ctx, name))}
            with formatter.section(heading):
                formatter.write_dl(
                    [(f"{name:<10}", command.get_short_help_str(66)) for name, command in commands.items()]
                )

    def invoke(self, ctx: click.Context) -> Any:
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()  # A reader that has left shows here, where it can still be handled.
        except BrokenPipeError:
            # Python flushes once more as it exits, and would complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(EXIT_BROKEN_PIPE)
        except KeyboardInterrupt:
            click.echo(err=True)
            ctx.exit(EXIT_INTERRUPTED)
        except (RadkitError, OSError) as error:
            from radkit.cli.common import describe_error

            raise click.ClickException(describe_error(error)) from error
        return result


@click.group("radkit", cls=_Radkit, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="%(prog)s %(version)s", prog_name="radkit")
def main() -> None:
    """A real Radicle node that explains itself.

    Start with `radkit demo`. Every command has a --help of its own.
    """
