"""Opens a history database, refuses what is not one, and keeps two runs apart."""

import contextlib
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from functools import cached_property
from typing import Any
from urllib.parse import quote

from webfresh.errors import BusyError, DatabaseError

APPLICATION_ID = int.from_bytes(b"WFsh")
FORMAT = 1
LOCK_WAIT = 60
_CHECKED_UP_TO = 32_000_000  # a larger file would take too long to scan at each run

# Small columns stand before large ones, so that SQLite reads them without the overflow pages.
# The switch to WAL has no journal, since a kill would leave one that a read-only look cannot roll back.
_SCHEMA = f"""
PRAGMA journal_mode = OFF;
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY,
    location TEXT NOT NULL,
    given_id TEXT NOT NULL,
    source TEXT NOT NULL,
    traits TEXT NOT NULL,
    absent INTEGER NOT NULL DEFAULT 0,
    state BLOB
);
CREATE TABLE bodies (job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, memory BLOB, raw BLOB);
CREATE TABLE pages (job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, page BLOB NOT NULL);
CREATE TABLE versions (
    job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    number INTEGER NOT NULL,
    time REAL NOT NULL,
    kind TEXT NOT NULL,
    digest TEXT NOT NULL,
    value REAL,
    change BLOB,
    content BLOB NOT NULL,
    UNIQUE (job, number)
);
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY,
    channel TEXT NOT NULL,
    run INTEGER NOT NULL,
    position INTEGER NOT NULL,
    tries INTEGER NOT NULL DEFAULT 0,
    event BLOB NOT NULL
);
CREATE TABLE paused_hosts (host TEXT PRIMARY KEY, until REAL NOT NULL);
CREATE TABLE about (token TEXT NOT NULL);
INSERT INTO about VALUES (lower(hex(randomblob(8))));
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Database:
    """With `write`, this holds the run lock until it is closed. Without, it never waits or creates."""

    def __init__(self, path: str, *, write: bool, stop: threading.Event | None = None) -> None:
        self.path = path
        with contextlib.ExitStack() as stack, self.errors():
            self._is_ours(scan=False)  # before a lock file appears beside what is not ours
            if write:
                stack.callback(self._lock(stop or threading.Event()).close)
            exists = self._is_ours(scan=write)
            if write:
                _create_private(path)
            self._connection = stack.enter_context(
                contextlib.closing(connect(path, "rw") if write or exists else connect("", "memory"))
            )
            self._connection.executescript("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;")
            if not exists:
                self._connection.executescript(_SCHEMA)
            if not write:
                self._connection.executescript("PRAGMA query_only = ON; BEGIN;")  # one steady view
            self.close = stack.pop_all().close

    @cached_property
    def token(self) -> str:
        """Sets this history apart from any other, wherever its file is moved."""
        token: str = self.query("SELECT token FROM about")[0][0]
        return token

    def query(self, sql: str, *values: object) -> list[Any]:
        try:
            return self._connection.execute(sql, values).fetchall()
        except sqlite3.Error as error:
            raise self._explain(error) from None

    @contextlib.contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self.errors(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield self._connection

    @contextlib.contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise self._explain(error) from None

    def damaged(self, how: object) -> DatabaseError:
        return DatabaseError(
            f"{self.path} is damaged ({how}); restore it from a backup, or move it away to start afresh"
        )

    def _explain(self, error: Exception) -> DatabaseError:
        code = getattr(error, "sqlite_errorname", "")
        if code == "SQLITE_NOTADB":
            return DatabaseError(
                f"{self.path} is not a webfresh database, or is damaged; choose another with --database"
            )
        if code.startswith("SQLITE_CORRUPT"):
            return self.damaged(error)
        return DatabaseError(f"cannot use the database {self.path}: {getattr(error, 'strerror', None) or error}")

    def _is_ours(self, *, scan: bool) -> bool:
        """False if there is nothing yet. Raises if there is something else."""
        if not os.path.exists(self.path) or not (size := os.path.getsize(self.path)):
            return False
        with contextlib.closing(connect(self.path, "ro")) as connection:
            application, version, tables = connection.execute(
                "SELECT *, (SELECT group_concat(name) FROM sqlite_master)"
                " FROM pragma_application_id, pragma_user_version"
            ).fetchone()
            if not application and not tables:
                return False
            if application != APPLICATION_ID:
                is_peers = {"webchanges", "CacheEntry"} & set((tables or "").split(","))
                hint = "read it with --import-history" if is_peers else "choose another with --database"
                raise DatabaseError(f"{self.path} is not a webfresh database; {hint}")
            if version != FORMAT:
                raise DatabaseError(
                    f"{self.path} is from a newer webfresh (format {version}, not {FORMAT}); upgrade to use it"
                )
            if (
                scan
                and size <= _CHECKED_UP_TO
                and (verdict := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok"
            ):
                raise self.damaged(verdict.rpartition("\n")[2])
        return True

    def _lock(self, stop: threading.Event) -> sqlite3.Connection:
        """SQLite's own lock on an empty file: it works on every system, and dies with its process."""
        path = os.path.realpath(self.path) + ".lock"
        _create_private(path)
        lock = connect(path, "rw", timeout=0)
        end = time.monotonic() + LOCK_WAIT
        while True:
            try:
                lock.executescript("PRAGMA journal_mode = OFF; BEGIN IMMEDIATE;")
                return lock
            except sqlite3.OperationalError as error:
                if error.sqlite_errorname != "SQLITE_BUSY":
                    raise
            if stop.wait(0.02) or time.monotonic() > end:
                lock.close()
                raise BusyError(f"another run is still using {self.path}")


def connect(path: str, mode: str, timeout: float = 30) -> sqlite3.Connection:
    uri = f"file:{quote(os.fsencode(path.replace(os.sep, '/')))}?mode={mode}"
    return sqlite3.connect(uri, uri=True, timeout=timeout, isolation_level=None, check_same_thread=False)


def _create_private(path: str) -> None:
    # Never opened if it exists: to close any handle on a file drops this process's locks on it.
    if not os.path.exists(path):
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        with contextlib.suppress(FileExistsError):
            os.close(os.open(os.path.realpath(path), os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
