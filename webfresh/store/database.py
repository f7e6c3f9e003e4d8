"""Opens a history database, brings it up to today's format, and refuses what is not one."""

import contextlib
import os
import sqlite3
import threading
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Literal, TypeVar

import msgspec

from webfresh.errors import DatabaseError
from webfresh.store import locks
from webfresh.store.migrations import APPLICATION_ID, FORMAT, migrate
from webfresh.util.text import pack, unpack, zstd

Kept = TypeVar("Kept")
# "read" never waits or creates. "exclusive" holds the run lock. "shared" writes beside other processes.
Access = Literal["read", "exclusive", "shared"]
_CHECKED_UP_TO = 32_000_000  # a larger file would take too long to scan at each run
_LONGEST_LOG = 4_000_000  # bytes of write-ahead log that may wait for a checkpoint


def freeze(value: object) -> bytes:
    return pack(msgspec.msgpack.encode(value))


class Database:
    """One connection, which any thread may use."""

    def __init__(self, path: str, access: Access, stop: threading.Event | None = None) -> None:
        self.path = path
        self._log = f"{os.path.realpath(path)}-wal"
        self.is_writable = access != "read"
        self.is_copy = False  # of a database that is of an older format, or does not exist
        self.owner = 0  # the number of this process's lock
        self.sent: set[int] = set()  # rows of the outbox that are delivered, and not yet deleted
        self._checkpointed: tuple[int, int] | None = None  # others' commits and its own, at the last checkpoint
        self.mutex = threading.RLock()
        with contextlib.ExitStack() as stack, self.errors():
            if self.is_writable:
                self._open_to_write(stack, access, stop or threading.Event())
            else:
                self._open_to_read(stack)
            self._resources = stack.pop_all()

    def close(self) -> None:
        with self.mutex:
            if self.is_writable and _size(self._log):  # SQLite does this only as the last connection closes
                self.checkpoint()
            self._resources.close()

    @property
    def writer(self) -> str:
        """Differs between processes that write at once, and comes again in later runs."""
        return f"{self.path}{self.owner or ''}"

    @cached_property
    def token(self) -> str:
        """Sets this history apart from any other, wherever its file is moved."""
        token: str = self.value("SELECT token FROM about")
        return token

    def query(self, sql: str, *values: object) -> list[Any]:
        try:
            with self.mutex:
                return self._connection.execute(sql, values).fetchall()
        except sqlite3.Error as error:
            raise self._explain(error) from None

    def value(self, sql: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        for row in self.query(sql, *values):
            return row[0]
        return None

    @contextlib.contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """One that is begun inside another is part of that."""
        with self.mutex, self.errors():
            if self._connection.in_transaction:
                yield self._connection
                return
            with self._connection:
                self._connection.execute("BEGIN IMMEDIATE")
                yield self._connection
            if self.is_writable and _size(self._log) > _LONGEST_LOG:
                self.checkpoint()

    def checkpoint(self) -> None:
        """Copy the log into the database file, which is then complete by itself. If it cannot, the log stays.

        Before 3.51.3, SQLite can lose a commit that another process makes as a checkpoint begins. So its own
        checkpoints are off, and these run on a second connection while the first holds the write lock.
        """
        with self.mutex, contextlib.suppress(sqlite3.Error, DatabaseError):
            commits = (self._data_version(), self._connection.total_changes)
            if commits == self._checkpointed or _inode(self.path) != self._inode:
                return
            with contextlib.closing(locks.connect(self.path, "mode=rw")) as second, self._connection:
                self._connection.execute("BEGIN IMMEDIATE")
                _, logged, copied = second.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
            if 0 <= logged == copied:  # else a reader still needs the file as it was
                self._checkpointed = commits

    @contextlib.contextmanager
    def without_view(self) -> Iterator[None]:
        """A reader's steady view keeps the log from being emptied. After this, it sees what was committed meanwhile."""
        self.query("COMMIT")
        try:
            yield
        finally:
            self.query("BEGIN")

    def copy_to(self, path: str) -> None:
        """All that is committed, into an empty file."""
        with self.errors(), contextlib.closing(self._reader()) as source:
            source.execute("SELECT 1 FROM about")  # else a failure to open it would be put down to the copy
            try:
                with contextlib.closing(locks.connect(path, "mode=rw")) as target:
                    target.execute("PRAGMA journal_mode = OFF")
                    source.backup(target)
            except sqlite3.Error as error:
                raise DatabaseError(f"cannot write the backup: {error}") from None

    def thaw(self, data: bytes, kind: type[Kept]) -> Kept:
        with self.errors():
            return msgspec.msgpack.decode(unpack(data), type=kind)

    def size(self) -> int:
        return _size(self.path) + _size(self._log)

    def takes_a_write(self) -> bool:
        """Tries one that changes nothing. SQLite would skip an UPDATE to the same value, but not this."""
        try:
            with self.transaction() as connection:
                connection.execute(f"PRAGMA user_version = {FORMAT}")
        except DatabaseError:
            return False
        self._checkpointed = None  # it counts as no change
        return True

    def be_impatient(self) -> None:
        """For a process that has other things to do while the database is busy."""
        self.query("PRAGMA busy_timeout = 3000")

    def edition(self) -> int:
        """Changes when another process commits. Raises if the file is no longer where it was."""
        if _inode(self.path) != self._inode:
            with contextlib.suppress(DatabaseError):  # else the log would stay behind, for whatever takes its place
                self.query("PRAGMA wal_checkpoint(TRUNCATE)")
            self.expect(self.path)
            raise DatabaseError(f"the database {self.path} has been replaced")
        return self._data_version()

    @contextlib.contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except (msgspec.DecodeError, zstd.ZstdError) as error:
            raise self.damaged(error) from None
        except (sqlite3.Error, OSError) as error:
            raise self._explain(error) from None

    @staticmethod
    def expect(path: str) -> None:
        if not os.path.exists(path):
            raise DatabaseError(f"the database {path} is missing; put it back, or start webfresh again for a new one")

    def damaged(self, how: object) -> DatabaseError:
        return DatabaseError(
            f"{self.path} is damaged ({how}); restore it from a backup, or move it away to start afresh"
        )

    def _data_version(self) -> int:
        return int(self.value("PRAGMA data_version"))

    def _open_to_write(self, stack: contextlib.ExitStack, access: Access, stop: threading.Event) -> None:
        if os.path.exists(self.path) and not _can_write(self.path):
            raise DatabaseError(f"cannot use the database {self.path}: it or its folder is read-only")
        for companion in (f"{self.path}-wal", f"{self.path}-shm"):  # they keep the mode that the database once had
            if os.path.exists(companion) and not os.access(companion, os.W_OK):
                os.chmod(companion, 0o600)
        version = self._format(scan=True)  # before a lock file appears beside what is not ours
        with contextlib.ExitStack() as briefly:
            if access == "exclusive":
                stack.callback(locks.run_lock(self.path, stop).close)
            else:
                if version != FORMAT:
                    briefly.callback(locks.run_lock(self.path, stop).close)
                self.owner, lock = locks.any_lock(self.path)
                stack.callback(lock.close)
            locks.create_private(self.path)
            self._connection = stack.enter_context(contextlib.closing(locks.connect(self.path, "mode=rw")))
            self._inode = _inode(self.path)
            self._connection.executescript(
                "PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;"
                f" PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = {_LONGEST_LOG};"
            )
            if version != FORMAT:
                self._upgrade()

    def _open_to_read(self, stack: contextlib.ExitStack) -> None:
        version = self._format(scan=False)
        if version == FORMAT:
            self._connection = stack.enter_context(contextlib.closing(self._reader()))
        else:  # it is upgraded in a temporary copy
            self.is_copy = True
            self._connection = stack.enter_context(contextlib.closing(locks.connect("", "mode=rwc")))
            if version:
                with contextlib.closing(self._reader()) as original:
                    original.backup(self._connection)
            self._upgrade()
        self._connection.executescript("PRAGMA query_only = ON; BEGIN;")  # one steady view

    def _reader(self) -> sqlite3.Connection:
        # Where SQLite cannot write, it would fail to make its log, or leave one that nobody can write.
        if not _can_write(self.path) and not os.path.exists(f"{self.path}-wal"):
            return locks.connect(self.path, "immutable=1")
        return locks.connect(self.path, "mode=ro")

    def _upgrade(self) -> None:
        if not self.value("PRAGMA user_version"):
            # No journal for the switch, since a kill would leave one that a reader cannot roll back.
            self._connection.executescript("PRAGMA journal_mode = OFF; PRAGMA journal_mode = WAL;")
        with self.transaction() as connection:
            migrate(connection, connection.execute("PRAGMA user_version").fetchone()[0])

    def _format(self, *, scan: bool) -> int:
        """0 if there is nothing yet. Raises if there is something else."""
        size = _size(self.path)
        if not size:
            return 0
        with contextlib.closing(self._reader()) as connection:
            application, version, tables = connection.execute(
                "SELECT *, (SELECT group_concat(name) FROM sqlite_master)"
                " FROM pragma_application_id, pragma_user_version"
            ).fetchone()
            if not application and not tables:
                return 0
            if application != APPLICATION_ID:
                hint = "choose another with --database"
                if {"webchanges", "CacheEntry"} & set((tables or "").split(",")):
                    hint = "read it with --import-history"
                raise DatabaseError(f"{self.path} is not a webfresh database; {hint}")
            if version > FORMAT:
                raise DatabaseError(
                    f"{self.path} is from a newer webfresh (format {version}, not {FORMAT}); upgrade to use it"
                )
            if scan and size <= _CHECKED_UP_TO:
                (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
                if verdict != "ok":
                    raise self.damaged(verdict.rpartition("\n")[2])
        return int(version)

    def _explain(self, error: Exception) -> DatabaseError:
        code = getattr(error, "sqlite_errorname", "")
        if code == "SQLITE_NOTADB":
            return DatabaseError(
                f"{self.path} is not a webfresh database, or is damaged; choose another with --database"
            )
        if code.startswith("SQLITE_CORRUPT"):
            return self.damaged(error)
        return DatabaseError(f"cannot use the database {self.path}: {getattr(error, 'strerror', None) or error}")


def _can_write(path: str) -> bool:
    return os.access(path, os.W_OK) and os.access(os.path.dirname(os.path.realpath(path)), os.W_OK)


def _size(path: str) -> int:
    try:
        return os.path.getsize(path)
    except OSError:
        return 0


def _inode(path: str) -> int | None:
    try:
        return os.stat(path).st_ino
    except OSError:
        return None
