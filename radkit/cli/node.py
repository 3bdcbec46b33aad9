"""`radkit node`: the headless node. Whatever is imported here is paid for at every start."""

import gc
import os
import signal
import sys
from pathlib import Path
from typing import Literal, TextIO, cast

import click
from msgspec.structs import replace

from radkit.cli.options import FILE, Parsed, home_option, version_option
from radkit.cli.parameters import PEER_ADDRESS, credential, passphrase
from radkit.control.paths import check_length
from radkit.node.engine import ListenError
from radkit.node.home import Home
from radkit.node.log import LEVELS
from radkit.node.node import Node
from radkit.node.options import DEFAULT_ALIAS, TRACE_FILE_SIZE, TRACE_FILES, Logging, Recording
from radkit.protocol.address import Address, PeerAddress
from radkit.protocol.config import Config, parse_config, parse_socket_address
from radkit.protocol.sizes import format_size, parse_size
from radkit.trace.events.base import Level


@click.command()
@click.option(
    "--listen",
    type=Parsed("ADDR", parse_socket_address),
    multiple=True,
    help="Listen here instead of where config.json says; may be repeated.",
)
@click.option(
    "--connect", type=PEER_ADDRESS, multiple=True, help="Stay connected to this peer; may be repeated."
)
@click.option("--trace", type=FILE, help="Record the trace in this file, gzipped if it ends in .gz.")
@click.option(
    "--trace-size",
    type=Parsed("SIZE", parse_size),
    default=format_size(TRACE_FILE_SIZE),
    show_default=True,
    help="Begin a new trace file at this size.",
)
@click.option(
    "--trace-files",
    type=click.IntRange(1, 1000),
    metavar="COUNT",
    default=TRACE_FILES,
    show_default=True,
    help="How many trace files to keep.",
)
@click.option(
    "--log-level",
    "--log",
    type=click.Choice(LEVELS, case_sensitive=False),
    help="The least that is logged.  [default: node.log of config.json]",
)
@click.option("--log-format", type=click.Choice(["human", "json"]), help="How to log.  [default: human]")
@click.option(
    "--log-logger",
    type=click.Choice(["radicle", "structured", "systemd"]),
    help="As for radicle-node: structured means JSON, and the others mean human.",
)
@click.option("--config", "config_file", type=FILE, help="Read this file instead of the home's config.json.")
@click.option("--secret", type=FILE, help="Read the key from this file instead of the home's.")
@click.option(
    "--force", is_flag=True, expose_value=False, help="Not needed: a stale socket is always removed."
)
@home_option
@version_option
def node(
    listen: tuple[Address, ...],
    connect: tuple[PeerAddress, ...],
    trace: Path | None,
    trace_size: int,
    trace_files: int,
    log_level: Level | None,
    log_format: Literal["human", "json"] | None,
    log_logger: str | None,
    config_file: Path | None,
    secret: Path | None,
    home: Path,
) -> None:
    """Run the node in the foreground, until it is stopped.

    It makes a home if there is none, and logs to standard output. Ctrl-C, SIGTERM and `radkit stop` all stop
    it cleanly. A locked key is opened with $RAD_PASSPHRASE.
    """
    recording = Recording(trace, trace_size, trace_files) if trace else None
    config = _load_config(Home(home), config_file, secret or credential("dev.radicle.node.secret"))
    level = log_level or cast("Level", config.node.log.lower())
    logging = Logging(
        _standard_output(), level, log_format or ("json" if log_logger == "structured" else "human")
    )
    _run(
        Node(
            home,
            config=config,
            listen=listen or None,
            connect=connect,
            passphrase=passphrase,
            trace=recording,
            log=logging,
        )
    )


def _load_config(home: Home, file: Path | None, secret: Path | None) -> Config:
    named = parse_config(file.read_bytes(), str(file)) if file else None
    if not home.exists():
        check_length(home.socket_path)
        Home.create(home.path, named.node.alias if named else DEFAULT_ALIAS)
        click.echo(f"Made a new home in {home.path}", err=True)
    config = named or home.load_config()
    return replace(config, node=replace(config.node, secret=str(secret))) if secret else config


def _standard_output() -> TextIO:
    """A stream of the log's own: if its thread is stuck on a full pipe, it holds no lock that exit needs."""
    if sys.stdout is None:
        return Path(os.devnull).open("w")
    return open(sys.stdout.fileno(), "w", errors="backslashreplace", closefd=False)


def _run(running: Node) -> None:
    sys.setswitchinterval(0.001)  # A busy worker keeps the reactor waiting for this long at most.
    gc.set_threshold(50_000)  # A clone makes many objects and few cycles. By default, 5% of it is collecting.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, _interrupt)
    try:
        with running:
            gc.freeze()  # What start-up made lives as long as the node, so no collection need look at it.
            running.wait()
    except KeyboardInterrupt:
        pass
    except ListenError as error:
        raise ListenError(f"{error}; choose another address with --listen") from None


def _interrupt(*_: object) -> None:
    """The first signal asks for a clean stop, and a second one does not wait for it."""
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, signal.SIG_DFL)
    raise KeyboardInterrupt
