"""The tables that Radicle 1.10 expects in a home's four databases.

Ids are stored as text, and times as milliseconds since 1970.
"""

from msgspec import Struct


class Table(Struct, frozen=True):
    name: str
    key: tuple[str, ...]
    columns: dict[str, str]
    """Each column's SQL definition."""
    indexed: tuple[str, ...] = ()


class Schema(Struct, frozen=True):
    version: int
    """The file's `user_version`."""
    tables: tuple[Table, ...]
    journal_mode: str = "DELETE"


_TEXT = "TEXT NOT NULL"
_INTEGER = "INTEGER NOT NULL"
_BLOB = "BLOB NOT NULL"
_FLAG = "INTEGER DEFAULT 0"
_NODE_IF_ANY = "TEXT REFERENCES nodes (id) ON DELETE CASCADE"
_NODE = f"{_NODE_IF_ANY} NOT NULL"
_POLICY = "TEXT DEFAULT 'allow'"

SEEDING = Table("seeding", ("id",), {"id": _TEXT, "scope": "TEXT DEFAULT 'followed'", "policy": _POLICY})
FOLLOWING = Table("following", ("id",), {"id": _TEXT, "alias": "TEXT DEFAULT ''", "policy": _POLICY})
POLICIES = Schema(0, (SEEDING, FOLLOWING))

NODES = Table(
    "nodes",
    ("id",),
    {
        "id": _TEXT,
        "features": _INTEGER,
        "alias": _TEXT,
        "pow": "INTEGER DEFAULT 0",
        "timestamp": _INTEGER,
        "banned": _FLAG,
        "penalty": f"{_INTEGER} DEFAULT 0",
        "version": f"{_INTEGER} DEFAULT 1",
        "agent": f"{_TEXT} DEFAULT '/radicle/'",
    },
)
ADDRESSES = Table(
    "addresses",
    ("node", "type", "value"),
    {
        "node": _NODE,
        "type": _TEXT,
        "value": _TEXT,
        "source": _TEXT,
        "timestamp": _INTEGER,
        "last_attempt": "INTEGER",
        "last_success": "INTEGER",
        "banned": _FLAG,
    },
)
IPS = Table("ips", ("ip",), {"ip": _TEXT, "node": _NODE_IF_ANY, "last_attempt": _INTEGER, "banned": _FLAG})
ROUTING = Table("routing", ("repo", "node"), {"repo": _TEXT, "node": _NODE, "timestamp": _INTEGER})
ANNOUNCEMENTS = Table(
    "announcements",
    ("node", "repo", "type"),
    {
        "node": _TEXT,
        "repo": _TEXT,  # Empty, except for refs.
        "type": _TEXT,
        "message": _BLOB,  # The signed body.
        "signature": _BLOB,
        "timestamp": _INTEGER,
        "relay": "INTEGER DEFAULT -1",  # Radicle's queue for relaying; -1 is "not waiting".
    },
)
SYNC_STATUS = Table(
    "repo-sync-status", ("repo", "node"), {"repo": _TEXT, "node": _NODE, "head": _TEXT, "timestamp": _INTEGER}
)
REFS = Table(
    "refs",
    ("repo", "namespace", "ref"),
    {"repo": _TEXT, "namespace": _TEXT, "ref": _TEXT, "oid": _TEXT, "timestamp": _INTEGER},
)
NODE = Schema(9, (NODES, ADDRESSES, IPS, ROUTING, ANNOUNCEMENTS, SYNC_STATUS, REFS), journal_mode="WAL")

INBOX = Table(
    "repository-notifications",
    ("repo", "ref"),
    {"repo": _TEXT, "ref": _TEXT, "status": "INTEGER", "old": "TEXT", "new": "TEXT", "timestamp": _INTEGER},
)
_INTERESTS = Table(
    "repository-notification-interests",
    ("repo", "glob", "interest"),
    {"repo": _TEXT, "glob": _TEXT, "interest": _TEXT},
)
NOTIFICATIONS = Schema(0, (INBOX, _INTERESTS))

_ISSUES = Table("issues", ("id",), {"id": _TEXT, "repo": _TEXT, "issue": _TEXT}, indexed=("repo", "id"))
_PATCHES = Table("patches", ("id",), {"id": _TEXT, "repo": _TEXT, "patch": _TEXT}, indexed=("repo", "id"))
CACHE = Schema(3, (_ISSUES, _PATCHES))
"""radkit makes this file, because `rad` needs it, and never opens it again."""
