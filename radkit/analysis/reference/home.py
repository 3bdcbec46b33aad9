"""What a reference node's home knows and its socket does not tell: names and policies.

Everything is opened for reading only, and is a nicety: a file that is missing, locked or of another schema
just leaves the ids unnamed.
"""

import sqlite3
import time
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec

from radkit.analysis.reference.observed.emitter import OBSERVER, Emitter
from radkit.trace.events import Event, service


class HomeFacts:
    """Tells what the files know of the peers and repositories in a stream of events."""

    def __init__(self, home: Path, emitter: Emitter) -> None:
        self._home = home
        self._emitter = emitter
        nodes = _rows(home / "node" / "node.db", "SELECT id, alias, timestamp FROM nodes")
        self._untold_aliases = {nid: (alias, timestamp) for nid, alias, timestamp in nodes or ()}
        self._untold_repositories = {f"rad:{path.name}" for path in (home / "storage").glob("z*")}
        self._told_repositories: set[str] = set()
        self._policies: set[tuple[str, str, str]] = set()
        self._policies_stamp: list[int] = []

    def introduce(self, events: Iterable[Event]) -> None:
        """Name each peer and repository when it first appears."""
        for event in events:
            if known := self._untold_aliases.pop(event.peer, None):
                self._emitter.emit(service.NodeLearned(*known, peer=event.peer), thread=OBSERVER)
            cloned = isinstance(event, service.FetchSucceeded) and event.rid not in self._told_repositories
            if cloned or event.rid in self._untold_repositories:
                self._tell_repository(event.rid)

    def list_storage(self, seconds: float) -> None:
        """Name the remaining repositories, as many as there is time for. A large seed has thousands."""
        deadline = time.monotonic() + seconds
        while self._untold_repositories and time.monotonic() < deadline:
            self._tell_repository(self._untold_repositories.pop())

    def update_policies(self) -> None:
        """`rad` changes these under the running node, which then logs nothing."""
        database = self._home / "node" / "policies.db"
        stamp = [_modified_ns(database), _modified_ns(Path(f"{database}-wal"))]
        if stamp == self._policies_stamp:
            return
        query = "SELECT id, policy, scope FROM seeding UNION ALL SELECT id, policy, '' FROM following"
        if (rows := _rows(database, query)) is None:
            return  # The next poll tries again.
        policies = set(rows)
        gone = [(id_, "none", scope) for id_, _, scope in self._policies - policies]
        for id_, policy, scope in sorted(gone) + sorted(policies - self._policies):
            if id_.startswith("rad:"):
                self._emitter.emit(service.SeedingChanged(policy, scope, rid=id_), thread=OBSERVER)
            else:
                self._emitter.emit(service.FollowingChanged(policy, peer=id_), thread=OBSERVER)
        self._policies, self._policies_stamp = policies, stamp

    def _tell_repository(self, rid: str) -> None:
        self._untold_repositories.discard(rid)
        if known := _repository(self._home, rid):
            self._told_repositories.add(rid)
            self._emitter.emit(known, thread=OBSERVER)


def _modified_ns(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except OSError:  # SQLite removes its write-ahead log whenever the last connection closes.
        return 0


def _rows(database: Path, query: str) -> list[Any] | None:
    """`None` if the database cannot be read."""
    try:
        uri = f"{database.resolve().as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True, timeout=0.2)) as connection:
            return [row for row in connection.execute(query) if None not in row]
    except sqlite3.Error:
        return None


def _repository(home: Path, rid: str) -> service.RepositoryKnown | None:
    """A stored repository under the name that its identity document gives. Nothing is verified."""
    from dulwich.object_store import tree_lookup_path
    from dulwich.objects import Commit
    from dulwich.refs import Ref
    from dulwich.repo import Repo

    try:
        with Repo(home / "storage" / rid.removeprefix("rad:")) as repo:
            commit = repo[repo.refs[Ref(b"refs/rad/id")]]
            if not isinstance(commit, Commit):
                return None
            _, blob = tree_lookup_path(repo.__getitem__, commit.tree, b"embeds/radicle.json")
            document = msgspec.json.decode(repo[blob].as_raw_string())
            namespaces = {name.partition(b"/")[0] for name in repo.refs.keys(Ref(b"refs/namespaces"))}
        title = str(document["payload"].get("xyz.radicle.project", {}).get("name", ""))
        public = document.get("visibility", {}).get("type") != "private"
        return service.RepositoryKnown(title, public, len(namespaces), rid=rid)
    except Exception:  # The node writes here as we read, and dulwich has many ways to say so.
        return None
