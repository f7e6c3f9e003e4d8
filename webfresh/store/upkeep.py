"""Removes history, on request. Each plan can be shown before it is carried out."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from webfresh.model.state import State
from webfresh.store.archive import Archive
from webfresh.store.journal import surplus
from webfresh.store.records import Record


class Cut(NamedTuple):
    record: Record
    numbers: list[int]
    takes_baseline: bool


def _numbers(record: Record, after: float = 0) -> list[int]:
    rows = record.database.query(
        "SELECT number FROM versions WHERE job = ? AND time > ? ORDER BY number", record.row, after
    )
    return [number for (number,) in rows]


def newest(records: Iterable[Record]) -> list[Cut]:
    return [Cut(record, numbers[-1:], True) for record in records if (numbers := _numbers(record))]


def newer_than(records: Iterable[Record], moment: float) -> list[Cut]:
    return [Cut(record, numbers, True) for record in records if (numbers := _numbers(record, moment))]


def all_but(records: Iterable[Record], keep: int) -> list[Cut]:
    return [Cut(record, numbers, False) for record in records if (numbers := surplus(record, keep))]


def carry_out(archive: Archive, cuts: list[Cut], *, orphans: bool = False) -> None:
    for database in archive.databases:
        with database.transaction() as connection:
            for record, numbers, takes_baseline in cuts:
                if record.database is database:
                    connection.executemany(
                        "DELETE FROM versions WHERE job = ? AND number = ?", [(record.row, each) for each in numbers]
                    )
                    if takes_baseline:
                        _rewind(record)
            if orphans:
                connection.executemany(
                    "DELETE FROM jobs WHERE id = ?", [(row,) for owner, row, _ in archive.orphans if owner is database]
                )
                strays = [(record.row,) for record, _ in archive.stray_pages() if record.database is database]
                connection.executemany("DELETE FROM jobs WHERE parent = ?", strays)
        database.query("VACUUM")


def _rewind(record: Record) -> None:
    """Make the newest version left the baseline, and forget all that described a later one."""
    database = record.database
    rows = database.query(
        "SELECT digest, time, value FROM versions WHERE job = ? ORDER BY number DESC LIMIT 1", record.row
    )
    state = State(rows[0][0], changed=rows[0][1], value=rows[0][2]) if rows else State()
    database.query("UPDATE jobs SET state = ? WHERE id = ?", msgspec.msgpack.encode(state), record.row)
    database.query("DELETE FROM bodies WHERE job = ?", record.row)
    database.query("DELETE FROM minor_changes WHERE job = ? AND time > ?", record.row, state.changed)
    database.query("DELETE FROM renderings WHERE job = ?", record.row)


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
