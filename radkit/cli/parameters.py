"""The ids and addresses that the everyday commands take, and how they reach a node."""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from radkit.cli.options import Parsed
from radkit.protocol.address import PeerAddress
from radkit.protocol.ids import NodeId, RepoId

if TYPE_CHECKING:
    from radkit.node.attached import AttachedNode


def _parse_peer(text: str) -> PeerAddress | NodeId:
    return PeerAddress.parse(text) if "@" in text else NodeId.parse(text)


RID = Parsed("RID", RepoId.parse)
PEER = Parsed("NID[@ADDR]", _parse_peer)
PEER_ADDRESS = Parsed("NID@ADDR", PeerAddress.parse)


def attach(home: Path) -> "AttachedNode":
    from radkit.node.attached import AttachedNode

    return AttachedNode(home, passphrase)


def wait_until(is_so: Callable[[], bool], seconds: float) -> bool:
    """Poll, for a node that is starting or stopping. Returns whether it came about in time."""
    deadline = time.monotonic() + seconds
    while not is_so():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def passphrase() -> str | None:
    """For a key that is locked: `RAD_PASSPHRASE`, else systemd's credential, else what the user types."""
    if given := os.environ.get("RAD_PASSPHRASE"):
        return given
    if file := credential("dev.radicle.node.passphrase"):
        return file.read_text(encoding="utf-8-sig", errors="surrogateescape").removesuffix("\n")
    if sys.stdin and sys.stdin.isatty():
        return str(click.prompt("Passphrase", hide_input=True, err=True))
    return None


def credential(name: str) -> Path | None:
    """A file that systemd has passed to this service."""
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    return file if folder and (file := Path(folder, name)).is_file() else None
