"""`notifications.db`: the refs that others have changed, which `rad inbox` lists."""

import re
from collections.abc import Iterable
from pathlib import Path

from radkit.node.stores import schemas
from radkit.node.stores.database import Database
from radkit.protocol.ids import Oid, RepoId
from radkit.protocol.worker import RefUpdate

# Bookkeeping refs, and the branches of patches, whose news arrives with the patch itself.
_NOT_NEWS = re.compile(r"refs/namespaces/[^/]+/refs/(rad/(id|root|sigrefs)|heads/patches/[0-9a-f]{40})")


class NotificationStore(Database):
    def __init__(self, path: Path) -> None:
        super().__init__(path, schemas.NOTIFICATIONS)

    def record(self, rid: RepoId, updates: Iterable[RefUpdate], now_ms: int) -> None:
        """Mark the refs that a pull changed as unread. Each ref has one notification, for its last change.

        Radicle does this only for repositories in which the node has a namespace of its own.
        """
        rows = [
            (str(rid), update.name, _hex(update.old), _hex(update.new), now_ms, None)
            for update in updates
            if update.changed and not _NOT_NEWS.fullmatch(update.name)
        ]
        if rows:
            with self._transaction():
                self._put(schemas.INBOX, "repo, ref, old, new, timestamp, status", rows)


def _hex(oid: Oid | None) -> str | None:
    return None if oid is None else str(oid)
