"""Keeping `rad`'s own files current after a fetch, as the reference does: the inbox and the issue cache.

Neither matters to the node, so both are derived from the bus, and a failure is a warning and no more.
"""

import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import starmap

from radkit.git.storage import Storage
from radkit.node.home import Home
from radkit.node.observer import Observer
from radkit.protocol.errors import RadkitError
from radkit.protocol.ids import NodeId, RepoId
from radkit.protocol.worker import RefUpdate
from radkit.trace.bus import Bus
from radkit.trace.events import Event
from radkit.trace.events.node import Problem
from radkit.trace.events.service import FetchListed

CACHE_DEADLINE = 600.0
"""Seconds that `rad` gets to evaluate one repository's issues or patches."""

_GRACE = 2.0
"""Seconds that it still gets once the node is stopping."""

_COB_REF = re.compile(r"refs/namespaces/[^/]+/refs/cobs/xyz\.radicle\.(issue|patch)/")


class Inbox(Observer):
    """Records what others changed in the repositories that this node has a namespace in, for `rad inbox`."""

    def __init__(self, home: Home, nid: NodeId, bus: Bus, storage: Callable[[], Storage]) -> None:
        super().__init__("inbox", bus, [FetchListed])
        self._home = home
        self._own_sigrefs = f"refs/namespaces/{nid}/refs/rad/sigrefs"
        self._storage = storage
        self._tracer = bus.tracer("inbox")

    def handle(self, events: list[Event]) -> None:
        for event in events:
            try:
                if isinstance(event, FetchListed):
                    self._record(event)
            except (RadkitError, OSError) as error:
                self._tracer.emit(Problem("rad inbox", f"no notifications were made: {error}", rid=event.rid))

    def _record(self, event: FetchListed) -> None:
        rid = RepoId.parse(event.rid)
        repository = self._storage().open(rid)
        # Our own namespace can arrive only with a clone, and in a clone nothing is news.
        cloned = any(name == self._own_sigrefs and not old for name, old, _ in event.updates)
        if repository and repository.refs.get(self._own_sigrefs) and not cloned:
            with self._home.open_notifications() as store:
                store.record(rid, starmap(RefUpdate.parse, event.updates), time.time_ns() // 10**6)


class CacheRefresher(Observer):
    """radkit copies issues and patches without evaluating them. Where `rad` is installed, it does that."""

    def __init__(self, home: Home, bus: Bus) -> None:
        super().__init__("cache", bus, [FetchListed])
        self._home = home
        self._tracer = bus.tracer("cache")
        self._give_up_at = float("inf")

    def __exit__(self, *_: object) -> None:
        self._give_up_at = time.monotonic() + _GRACE
        super().__exit__()

    def handle(self, events: list[Event]) -> None:
        stale = {
            (event.rid, match[1])
            for event in events
            if isinstance(event, FetchListed)
            for name, old, new in event.updates
            if old != new and (match := _COB_REF.match(name))
        }
        for rid, kind in sorted(stale):
            if failure := self._refresh(rid, kind):
                command = f"rad {kind} cache --repo {rid}"
                self._tracer.emit(Problem(f"rad {kind} list", f"`{command}` {failure}", rid=rid))

    def _refresh(self, rid: str, kind: str) -> str | None:
        """Run `rad`, and say what went wrong if anything did."""
        import shutil
        import subprocess

        program = shutil.which("rad")
        if program is None:
            return None
        deadline = time.monotonic() + CACHE_DEADLINE
        try:
            process = subprocess.Popen(
                [program, kind, "cache", "--repo", rid],
                env={
                    **os.environ,
                    "RAD_HOME": str(self._home.path),
                    "RAD_SOCKET": str(self._home.socket_path),
                },
                cwd=self._home.path,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # With no terminal it can neither prompt, nor hear our Ctrl-C.
            )
        except OSError as error:
            return f"could not be run: {error.strerror}"
        with process:
            while time.monotonic() < min(deadline, self._give_up_at):
                with suppress(subprocess.TimeoutExpired):
                    return f"failed with status {status}" if (status := process.wait(0.1)) else None
            process.kill()
        return "was stopped before it finished: run it by hand"
