"""Looks after the history: backs it up, tidies it, and removes some. A removal can be shown before it is made."""

import contextlib
import os
import sqlite3
import tempfile
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec

from webfresh.errors import ConfigError, DatabaseError
from webfresh.model.state import State
from webfresh.store import matching, retention, search
from webfresh.store.archive import Archive
from webfresh.store.database import Database
from webfresh.store.migrations import APPLICATION_ID
from webfresh.store.records import Record
from webfresh.store.versions import Reader

SHARE = 0.03  # of the time that checks take, which `tidy` may add


class Cut(NamedTuple):
    """The versions that one job is to lose."""

    record: Record
    numbers: list[int]
    takes_baseline: bool


class Unlisted(NamedTuple):
    """The history of a job that has left its list."""

    database: Database
    row: int
    name: str


def _numbers(record: Record, after: float = 0) -> list[int]:
    rows = record.database.query(
        "SELECT number FROM versions WHERE job = ? AND time > ? ORDER BY number", record.row, after
    )
    return [number for (number,) in rows]


def newest(records: Iterable[Record]) -> list[Cut]:
    return _real(Cut(record, _numbers(record)[-1:], True) for record in records)


def newer_than(records: Iterable[Record], moment: float) -> list[Cut]:
    return _real(Cut(record, _numbers(record, moment), True) for record in records)


def all_but(records: Iterable[Record], keep: int) -> list[Cut]:
    return _real(Cut(record, retention.surplus(record, keep), False) for record in records)


def _real(cuts: Iterable[Cut]) -> list[Cut]:
    return [cut for cut in cuts if cut.numbers]


def carry_out(archive: Archive, cuts: list[Cut], *, orphans: bool = False) -> None:
    for database in archive.databases:
        with database.transaction() as connection:
            for record, numbers, takes_baseline in cuts:
                if record.database is not database:
                    continue
                if takes_baseline:
                    retention.delete(connection, record, numbers)
                    _rewind(connection, record)
                else:
                    retention.remove(connection, record, numbers)
            if orphans:
                connection.executemany(
                    "DELETE FROM jobs WHERE id = ?", [(row,) for owner, row, _ in archive.orphans if owner is database]
                )
                strays = [(record.row,) for record, _ in archive.stray_pages() if record.database is database]
                connection.executemany("DELETE FROM jobs WHERE parent = ?", strays)
        database.query("VACUUM")


def _rewind(connection: sqlite3.Connection, record: Record) -> None:
    """Make the newest version left the baseline, and forget all that described a later one."""
    row = record.row
    state = State()
    query = "SELECT number, digest, time, value, content, original FROM versions WHERE job = ? ORDER BY number DESC"
    left = connection.execute(f"{query} LIMIT 1", (row,)).fetchone()
    number = 0
    if left:
        number, digest, time, value, content, original = left
        state = State(digest, changed=time, value=value)
        reader = Reader(record.database, row)
        if original:
            original = reader.whole(original, "original")
        connection.execute(
            "UPDATE versions SET content = ?, original = ? WHERE job = ? AND number = ?",
            (reader.whole(content), original, row, number),
        )
    connection.execute("UPDATE jobs SET state = ? WHERE id = ?", (msgspec.msgpack.encode(state), row))
    connection.execute("DELETE FROM bodies WHERE job = ?", (row,))
    connection.execute("DELETE FROM figures WHERE job = ? AND number > ?", (row, number))
    connection.execute("DELETE FROM minor_changes WHERE job = ? AND time > ?", (row, state.changed))
    connection.execute("DELETE FROM renderings WHERE job = ?", (row,))


def mark_deleted(record: Record, now: float) -> None:
    """Its history stays for a while, in case the job is added again."""
    query = "UPDATE jobs SET absent = 1, deleted = ?, title = ? WHERE id = ?"
    record.database.query(query, now, record.job.name, record.row)


def unlisted(archive: Archive, name: str) -> list[Unlisted]:
    """The jobs that are no longer listed, and had this name, id or location."""
    found = []
    for database, row, location in archive.orphans:
        ((title, given_id),) = database.query("SELECT title, given_id FROM jobs WHERE id = ?", row)
        if name.strip().casefold() in {each.casefold() for each in (title, given_id, location) if each}:
            found.append(Unlisted(database, row, title or location))
    return found


def erase(histories: Sequence[Record | Unlisted]) -> None:
    """With their pages and pending alerts, and so that nothing of them is left in the file."""
    for database in {each.database for each in histories}:
        rows = [(each.row,) for each in histories if each.database is database]
        with database.transaction() as connection:
            query = "DELETE FROM outbox WHERE job IN (SELECT id FROM jobs WHERE id = ?1 OR parent = ?1)"
            connection.executemany(query, rows)
            connection.executemany("DELETE FROM jobs WHERE id = ?", rows)
            search.clear(connection)
        database.query("VACUUM")
        database.query("PRAGMA wal_checkpoint(TRUNCATE)")  # this kind holds the write lock


def tidy(archive: Archive, seconds: float) -> bool:
    """What can wait until no check does. Returns whether there is more of it."""
    is_unfinished = False
    for database in archive.databases:
        with contextlib.suppress(DatabaseError):
            matching.forget_deleted(database)
        is_unfinished |= search.index(database, seconds / len(archive.databases))
    return is_unfinished


def back_up(database: Database, path: str) -> None:
    """The file appears whole or not at all. Only an earlier backup is replaced."""
    target = os.path.realpath(path)
    if not os.path.exists(database.path):
        raise DatabaseError(f"there is no history at {database.path} yet; run webfresh first")
    if target == os.path.realpath(database.path) or os.path.exists(f"{target}-wal"):
        raise ConfigError(f"{path} is a database in use; give another file")
    try:
        if os.path.exists(target) and not _is_replaceable(target):
            raise ConfigError(f"{path} exists, and is not a backup; give another file")
        handle, draft = tempfile.mkstemp(prefix=".webfresh-", dir=os.path.dirname(target))
        os.close(handle)
        try:
            database.copy_to(draft)
            with open(draft, "rb+") as file:
                os.fsync(file.fileno())
            os.replace(draft, target)
        except BaseException:
            os.unlink(draft)
            raise
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None


def has_local_jobs(archive: Archive, database: Database) -> bool:
    """Whether it has the history of a command or a local file, listed or not."""
    query = (
        "SELECT id FROM jobs WHERE parent IS NULL AND location NOT LIKE 'http://%' AND location NOT LIKE 'https://%'"
    )
    records = (archive.listed_at(database, row) for (row,) in database.query(query))
    return not all(record and record.job.is_remote for record in records)  # a URL may begin with a variable


def _is_replaceable(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        header = file.read(72)
    return not header or int.from_bytes(header[68:]) == APPLICATION_ID  # SQLite's header has it there


def backdate(archive: Archive, seconds: float) -> None:
    """Make every change so much older, for the demo."""
    for record in archive.records.values():
        if record.state.changed:
            state = msgspec.structs.replace(record.state, changed=record.state.changed - seconds)
            record.database.query("UPDATE jobs SET state = ? WHERE id = ?", msgspec.msgpack.encode(state), record.row)
        for table in ("versions", "timeline", "minor_changes", "edits"):
            record.database.query(f"UPDATE {table} SET time = time - ? WHERE job = ?", seconds, record.row)
