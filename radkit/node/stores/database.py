"""One SQLite file: opening and upgrading it, transactions, and rows that may not be what they should.

Other programs write these files too, so a row that cannot be read is skipped and reported in `problems`,
and is left in the file.
"""

import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self, TypeVar

from radkit.node.stores.schemas import Schema, Table
from radkit.protocol.errors import RadkitError

T = TypeVar("T")
Row = Sequence[Any]

BUSY_SECONDS = 6
MAX_PROBLEMS = 100

# Python gives up the GIL for each statement, and getting it back from a busy reactor can take milliseconds.
_ROWS_PER_STATEMENT = 200


class StoreError(RadkitError):
    """A database cannot be opened, read or written. The message names the file."""


class Database:
    """A connection that any thread may use, one at a time. A missing file is made."""

    def __init__(self, path: Path, schema: Schema, synchronous: str = "FULL") -> None:
        self.path = path
        self.problems: list[str] = []
        """The rows that were skipped, in words."""
        self._lock = threading.RLock()
        with self._access():
            self._connection = sqlite3.connect(
                path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
        self._connection.text_factory = lambda text: text.decode(errors="replace")
        try:
            self._set_up(schema, synchronous)
        except StoreError:
            self.close()
            raise

    def close(self) -> None:
        with self._access():
            self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _set_up(self, schema: Schema, synchronous: str) -> None:
        version = self._pragma("user_version")
        if version > schema.version:
            raise StoreError(
                f"{self.path} has schema version {version}, from a newer Radicle. This radkit knows versions"
                f" up to {schema.version}, and leaves the file alone"
            )
        self._pragma(f"journal_mode = {schema.journal_mode}")
        self._pragma(f"synchronous = {synchronous}")
        self._pragma("foreign_keys = ON")
        present = {name for (name,) in self._query("SELECT name FROM sqlite_master")}
        if version < schema.version or any(table.name not in present for table in schema.tables):
            with self._transaction():
                for table in schema.tables:
                    self._complete(table)
                self._upgrade_rows(version)
                self._pragma(f"user_version = {schema.version}")

    def _complete(self, table: Table) -> None:
        """Make a table, or add the columns that an earlier release did not have."""
        present = {column[1] for column in self._query(f'PRAGMA table_info("{table.name}")')}
        missing = [f'"{name}" {kind}' for name, kind in table.columns.items() if name not in present]
        if present:
            for column in missing:
                self._query(f'ALTER TABLE "{table.name}" ADD COLUMN {column}')
            return
        definitions = ", ".join([*missing, f"PRIMARY KEY ({_quoted(table.key)})"])
        self._query(f'CREATE TABLE "{table.name}" ({definitions}) STRICT')
        if table.indexed:
            name = "_".join(("ix", table.name, *table.indexed))
            self._query(f'CREATE INDEX "{name}" ON "{table.name}" ({_quoted(table.indexed)})')

    def _upgrade_rows(self, version: int) -> None:
        """Bring rows that were written under schema `version` up to date."""

    @contextmanager
    def _access(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except sqlite3.Error as error:
                raise StoreError(f"{self.path}: {error}") from error

    @contextmanager
    def _transaction(self, mode: str = "IMMEDIATE") -> Iterator[None]:
        with self._access(), self._connection:
            self._connection.execute(f"BEGIN {mode}")
            yield

    def _query(self, statement: str, parameters: Row = ()) -> list[Any]:
        with self._access():
            return self._connection.execute(statement, parameters).fetchall()

    def _pragma(self, pragma: str) -> Any:
        rows = self._query(f"PRAGMA {pragma}")
        return rows[0][0] if rows else None

    def _read(self, table: Table, columns: str, convert: Callable[..., T]) -> Iterator[T]:
        """`convert(*row)` for each row of which that makes sense."""
        with self._access():
            for row in self._connection.execute(f'SELECT {columns} FROM "{table.name}"'):
                try:
                    yield convert(*row)
                except (RadkitError, AttributeError, TypeError, ValueError) as error:
                    self._report(f"{self.path}: skipped the {table.name} row of {row[0]!r:.70}: {error}")

    def _report(self, problem: str) -> None:
        if len(self.problems) < MAX_PROBLEMS and problem not in self.problems:
            self.problems.append(problem)

    def _put(self, table: Table, columns: str, rows: Iterable[Row]) -> None:
        """Insert rows. Where one's key is there already, only these columns of it change."""
        names = columns.split(", ")
        changes = ", ".join(f'"{name}" = excluded."{name}"' for name in names if name not in table.key)
        placeholders = f"({', '.join('?' * len(names))})"
        remaining = iter(rows)
        while batch := list(islice(remaining, _ROWS_PER_STATEMENT)):
            values = ", ".join([placeholders] * len(batch))
            self._query(
                f'INSERT INTO "{table.name}" ({_quoted(names)}) VALUES {values}'
                f" ON CONFLICT ({_quoted(table.key)}) DO UPDATE SET {changes}",
                list(chain.from_iterable(batch)),
            )

    def _delete(self, table: Table, columns: str, rows: Iterable[Row]) -> None:
        condition = " AND ".join(f'"{name}" = ?' for name in columns.split(", "))
        with self._access():
            self._connection.executemany(f'DELETE FROM "{table.name}" WHERE {condition}', rows)


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)
