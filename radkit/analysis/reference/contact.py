"""First contact with a running reference node: who it is, its events, and its log if this run writes one."""

import time
from pathlib import Path

from msgspec import Struct

from radkit.analysis.reference.log.file import LogFile
from radkit.analysis.reference.log.lines import parse_lines
from radkit.analysis.reference.log.reader import log_kind
from radkit.control.client import Client
from radkit.control.streams import EventStream

_ECHO_SECONDS = 0.2
"""How long a request may take to show in the log, which can be at the far end of a pipe."""
_ECHO = b"Received command QueryState"


class Contact(Struct):
    """Making one blocks, so it emits nothing and can be done on another thread."""

    node: str
    alias: str
    workers: int
    seeding: dict[str, str]
    listening: list[str]
    events: EventStream
    through: str = "socket"
    log: LogFile | None = None
    replay: bytes = b""
    """The first lines of the log to read."""

    @classmethod
    def make(cls, client: Client, log_path: Path) -> "Contact":
        size = log_path.stat().st_size if log_path.is_file() else None
        active = client.debug().fetching.active
        config = client.config()
        details = config.get("alias", ""), config.get("workers", 0), config.get("seedingPolicy", {})
        contact = cls(client.node_id(), *details, client.listen_addrs(), client.subscribe())
        if size is not None and (echo := _await_echo(log_path, size)):
            contact.through = f"socket+{log_kind(echo)}"
            contact.log = log = LogFile(log_path)
            contact.replay = log.skip_to_recent((marker.rid, marker.nid) for marker in active) + log.read()
        return contact

    @property
    def began_ns(self) -> int:
        first = next(parse_lines(self.replay), None)
        return first.timestamp * 10**6 if first else time.time_ns()

    def close(self) -> None:
        self.events.close()
        if self.log:
            self.log.close()


def _await_echo(path: Path, offset: int) -> bytes:
    """What our own requests added to a log. One that does not grow is an earlier run's, and would mislead."""
    deadline = time.monotonic() + _ECHO_SECONDS
    try:
        with path.open("rb") as file:
            file.seek(offset)
            added = file.read()
            while _ECHO not in added and time.monotonic() < deadline:
                time.sleep(0.01)
                added += file.read()
    except OSError:
        return b""
    return added if _ECHO in added else b""
