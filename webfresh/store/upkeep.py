"""Removes history, on request. Each plan can be shown before it is carried out."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from webfresh.model.state import State
from webfresh.store import retention
from webfresh.store.archive import Archive
from webfresh.store.records import Record
from webfresh.store.versions import Reader


class Cut(NamedTuple):
    """The versions that one job is to lose."""

    record: Record
    numbers: list[int]
    takes_baseline: bool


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


def relocate(record: Record, location: str) -> None:
    with record.database.transaction() as connection:
        connection.execute("UPDATE jobs SET location = ? WHERE id = ?", (location, record.row))


def forget(record: Record) -> None:
    """All of a job's history."""
    record.database.query("DELETE FROM jobs WHERE id = ?", record.row)


def backdate(archive: Archive, seconds: float) -> None:
    """Make every change so much older, for the demo."""
    for record in archive.records.values():
        if record.state.changed:
            state = msgspec.structs.replace(record.state, changed=record.state.changed - seconds)
            record.database.query("UPDATE jobs SET state = ? WHERE id = ?", msgspec.msgpack.encode(state), record.row)
        for table in ("versions", "timeline", "minor_changes"):
            record.database.query(f"UPDATE {table} SET time = time - ? WHERE job = ?", seconds, record.row)
