"""The `radkit` command: parse, call, print.

A command's module is imported only when that command runs, so `radkit node` never pays for the inspector.
`SECTIONS` below says which module has which command. They share `options`, `output` and, if they work on a
home, `parameters`.
"""

import gc
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any

from radkit.protocol.errors import RadkitError


@contextmanager
def _importing() -> Iterator[None]:
    """Importing makes many objects and no garbage, so the collector is spared them, now and later."""
    gc.disable()
    try:
        yield
        gc.freeze()
    finally:
        gc.enable()


with _importing():
    import click

    from radkit.cli.options import version_option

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
        "pull": "pull",
    },
}
"""Under each heading of the help, the commands and the modules of this package that define them."""

_SPELT_OTHERWISE = {
    "auth": "init",
    "help": "--help",
    "ls": "repos",
    "push": "publish",
    "run": "node",
    "start": "node",
    "sync": "fetch",
    "version": "--version",
}
"""What people try first, mostly from `rad` and `git`, and what it is called here."""

_MODULES = {name: module for commands in SECTIONS.values() for name, module in commands.items()}


def _import(module: str) -> ModuleType:
    if module not in sys.modules:
        with _importing():
            import_module(module)
    return sys.modules[module]


class _Commands(Mapping[str, click.Command]):
    """The commands by name. Looking one up imports it."""

    def __getitem__(self, name: str) -> click.Command:
        command: click.Command = getattr(_import(f"{__name__}.{_MODULES[name]}"), name)
        return command

    def __iter__(self) -> Iterator[str]:
        return iter(_MODULES)

    def __len__(self) -> int:
        return len(_MODULES)


class _Radkit(click.Group):
    """Lists the commands under headings, and turns expected failures into one line and an exit status."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, names in SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl(
                    [(f"{name:<10}", self.commands[name].get_short_help_str(66)) for name in names]
                )

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        first = args[0].partition("=")[0] if args and not ctx.resilient_parsing else ""
        if first == "--home":
            ctx.fail("--home comes after the command, as in `radkit status --home DIR`.")
        if first in _SPELT_OTHERWISE:
            ctx.fail(f"No such command {first!r}. Did you mean `radkit {_SPELT_OTHERWISE[first]}`?")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            result = super().invoke(ctx)
            if sys.stdout:
                sys.stdout.flush()  # A reader that has left shows here, where it can still be handled.
        except BrokenPipeError:
            # Python flushes once more as it exits, and would complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(EXIT_BROKEN_PIPE)
        except KeyboardInterrupt:
            click.echo(err=True)
            ctx.exit(EXIT_INTERRUPTED)
        except click.UsageError as error:
            # `radkit doctor seed` takes a home like that, so people try `radkit stop seed` too.
            takes_home = error.ctx and any(one.name == "home" for one in error.ctx.command.params)
            if takes_home and error.message.startswith("Got unexpected extra argument"):
                raise click.UsageError(
                    f"{error.message}. To name a home, use --home DIR.", error.ctx
                ) from None
            raise
        except (RadkitError, OSError) as error:
            from radkit.cli.output import describe_error

            raise click.ClickException(describe_error(error)) from error
        return result


@click.group(
    "radkit", cls=_Radkit, commands=_Commands(), context_settings={"help_option_names": ["-h", "--help"]}
)
@version_option
def main() -> None:
    """A real Radicle node that explains itself.

    Start with `radkit demo`. Every command has a --help of its own.
    """
