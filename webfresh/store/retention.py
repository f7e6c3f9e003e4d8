"""Keeps a job's history within `max_snapshots`, and within its size budget. Figures outlast their versions."""

import contextlib
import sqlite3
from collections.abc import Callable, Sequence

import msgspec

from webfresh.errors import DatabaseError
from webfresh.model.changes import Change
from webfresh.store import versions
from webfresh.store.database import freeze
from webfresh.store.records import Record

ROW_SIZE = 250  # bytes for the small columns of a row, and its indexes
_FIGURE_TEXT = 1000  # characters kept of a figure's text
# Of the budget. A history that is found to be larger than the first is thinned to the second.
_FULL = 0.9
_THINNED = 0.75

_Sized = list[tuple[int, int]]  # numbers or ids, each with the bytes that it would free


def surplus(record: Record, keep: int) -> list[int]:
    """The numbers of the versions beyond the newest so many. A job keeps those that it compares with."""
    rows = record.database.query(
        "SELECT number FROM versions WHERE job = ? ORDER BY number DESC LIMIT -1 OFFSET ?",
        record.row, max(keep, record.job.comparison.compared_versions),
    )  # fmt: skip
    return [number for (number,) in reversed(rows)]


def trim(connection: sqlite3.Connection, record: Record, keep: int) -> None:
    """Keep so many versions, and as many minor changes."""
    numbers = surplus(record, keep)
    if numbers:
        needed = _needed_for_digests(record)
        remove(connection, record, [number for number in numbers if number not in needed])
    connection.execute(
        "DELETE FROM minor_changes WHERE id IN"
        " (SELECT id FROM minor_changes WHERE job = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
        (record.row, keep),
    )


def remove(connection: sqlite3.Connection, record: Record, numbers: Sequence[int]) -> None:
    """Remove old versions. If the job has figures, theirs stay for the chart, and so do the gaps between."""
    if record.has_figures():
        for number in numbers:
            version = record.version(number)
            if version:
                connection.execute(
                    "REPLACE INTO figures VALUES (?, ?, ?, ?, ?, ?)",
                    (record.row, number, version.time, version.kind, version.value, version.text[:_FIGURE_TEXT]),
                )
    delete(connection, record, numbers)


def delete(connection: sqlite3.Connection, record: Record, numbers: Sequence[int]) -> None:
    connection.executemany("DELETE FROM versions WHERE job = ? AND number = ?", [(record.row, n) for n in numbers])
    versions.drop_unused_bases(connection, record.row)


def fit(connection: sqlite3.Connection, record: Record, added: int, budget: int) -> bool:
    """Count what has been added, and thin a history that has outgrown its budget. Returns whether anything went.

    `jobs.size` counts all that is written, so it runs ahead of the true size, which is slow to add up.
    """
    query = "UPDATE jobs SET size = size + ?1 WHERE id = ?2 AND size + ?1 <= ?3"
    if connection.execute(query, (added + ROW_SIZE, record.row, budget)).rowcount:
        return False
    size = before = _size(connection, record)
    if size > _FULL * budget:
        for candidates, drop in _STAGES:
            while size > _THINNED * budget:
                chosen = _enough(candidates(record), size - _THINNED * budget)
                if not chosen:
                    break
                drop(connection, record, chosen)
                size = _size(connection, record)
    connection.execute("UPDATE jobs SET size = ? WHERE id = ?", (size, record.row))
    return size < before


def _size(connection: sqlite3.Connection, record: Record) -> int:
    (size,) = connection.execute(
        """SELECT (SELECT total(?2 + length(content) + coalesce(length(change), 0) + coalesce(length(image), 0)
            + coalesce(length(original), 0)) FROM versions WHERE job = ?1)
        + (SELECT total(length(data)) FROM bases WHERE job = ?1)
        + (SELECT total(?2 + length(change)) FROM minor_changes WHERE job = ?1)
        + (SELECT total(size) FROM edits WHERE job = ?1)""",
        (record.row, ROW_SIZE),
    ).fetchone()
    return int(size)


def _enough(candidates: _Sized, excess: float) -> list[int]:
    chosen = []
    for key, size in candidates:
        if excess <= 0:
            break
        chosen.append(key)
        excess -= size
    return chosen


def _needed_for_digests(record: Record) -> set[int]:
    """The version before the job's first pending change, and the new baselines since."""
    rows = record.database.query(
        "SELECT number FROM versions, (SELECT min(version) AS pending FROM outbox WHERE job = ?1) WHERE job = ?1"
        " AND number >= pending - 1 AND (number < pending OR kind IN ('new', 'refiltered'))",
        record.row,
    )
    return {number for (number,) in rows}


def _older_versions(record: Record, size: str) -> _Sized:
    """In an order that leaves the rest spread over time: dense of late, ever sparser towards the first."""
    rows = record.database.query(f"SELECT number, {size} FROM versions WHERE job = ? ORDER BY number", record.row)
    if not rows:
        return []
    newest = rows[-1][0]
    needed = _needed_for_digests(record)

    def expendability(row: tuple[int, int]) -> float:
        place = row[0] - 1
        if not place:
            return 0
        roundness = place & -place  # the greatest power of two that divides it
        return float((newest - row[0]) / roundness)

    older = rows[: -record.job.comparison.compared_versions]
    return sorted((row for row in older if row[1] and row[0] not in needed), key=expendability, reverse=True)


def _originals(record: Record) -> _Sized:
    # One that is the same as its text takes no room. A picture's change has three more.
    return _older_versions(record, "coalesce(length(original) - 1, 0) + coalesce(length(image) * 4, 0)")


def _drop_originals(connection: sqlite3.Connection, record: Record, numbers: Sequence[int]) -> None:
    for number in numbers:
        key = (record.row, number)
        query = "SELECT change FROM versions WHERE job = ? AND number = ? AND image IS NOT NULL AND change IS NOT NULL"
        for (packed,) in connection.execute(query, key).fetchall():
            with contextlib.suppress(DatabaseError):
                change = msgspec.structs.replace(record.database.thaw(packed, Change), picture=None)
                connection.execute(
                    "UPDATE versions SET change = ? WHERE job = ? AND number = ?", (freeze(change), *key)
                )
        connection.execute("UPDATE versions SET original = NULL, image = NULL WHERE job = ? AND number = ?", key)
    versions.drop_unused_bases(connection, record.row)


def _minor_changes(record: Record) -> _Sized:
    query = "SELECT id, ? + length(change) FROM minor_changes WHERE job = ? ORDER BY id"
    return record.database.query(query, ROW_SIZE, record.row)


def _drop_minor_changes(connection: sqlite3.Connection, record: Record, ids: Sequence[int]) -> None:
    connection.executemany("DELETE FROM minor_changes WHERE id = ?", [(each,) for each in ids])


def _texts(record: Record) -> _Sized:
    return _older_versions(record, f"{ROW_SIZE} + 2 * length(content) + coalesce(length(change), 0)")


_STAGES: list[tuple[Callable[[Record], _Sized], Callable[[sqlite3.Connection, Record, Sequence[int]], None]]] = [
    (_originals, _drop_originals),
    (_minor_changes, _drop_minor_changes),
    (_texts, remove),
]
