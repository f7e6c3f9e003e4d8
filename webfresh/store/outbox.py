"""The events that are pending for each channel. Each belongs to one process, so that none is sent twice."""

import contextlib
import time
from collections.abc import Sequence
from typing import NamedTuple

from webfresh.model.events import Event
from webfresh.store import locks
from webfresh.store.database import Database, freeze


class OutboxEntry(NamedTuple):
    event: Event
    tries: int  # the runs that failed to deliver it, other than by a plain outage
    database: Database
    rows: tuple[int, ...]  # several, once the changes of a digest have been merged
    job: int | None
    version: int | None  # that the event's change led to


def next_run(databases: Sequence[Database]) -> int:
    """Runs are numbered by the clock, but in order even if it is set back."""
    newest = (database.query("SELECT run FROM outbox ORDER BY id DESC LIMIT 1") for database in databases)
    return max([time.time_ns(), *(run for rows in newest for (run,) in rows)]) + 1


def add(
    database: Database, channel: str, run: int, event: Event, job: int | None = None, version: int | None = None
) -> None:
    database.query(
        "INSERT INTO outbox (channel, run, position, event, owner, job, version) VALUES (?, ?, ?, ?, ?, ?, ?)",
        channel, run, event.index, freeze(event), database.owner, job, version,
    )  # fmt: skip


def adopt(databases: Sequence[Database]) -> None:
    """Take over the entries of processes that have ended."""
    for database in databases:
        for (owner,) in database.query("SELECT DISTINCT owner FROM outbox WHERE owner != ?", database.owner):
            with database.errors():
                lock = locks.attempt(database.path, owner)
            if lock:
                with contextlib.closing(lock):
                    database.query("UPDATE outbox SET owner = ? WHERE owner = ?", database.owner, owner)


def channels(databases: Sequence[Database]) -> set[str]:
    """The keys of those that have something pending."""
    query = "SELECT DISTINCT channel FROM outbox WHERE owner = ?"
    return {key for database in databases for (key,) in database.query(query, database.owner)}


def pending(databases: Sequence[Database], *keys: str) -> list[OutboxEntry]:
    """Oldest run first, and in job order within a run."""
    query = "SELECT run, position, id, tries, event, job, version FROM outbox WHERE owner = ? AND channel = ?"
    rows = [
        ((run, position, row), OutboxEntry(database.thaw(event, Event), tries, database, (row,), job, version))
        for database in databases
        for key in keys
        for run, position, row, tries, event, job, version in database.query(query, database.owner, key)
    ]
    return [entry for _, entry in sorted(rows, key=lambda row: row[0])]


def settle(entries: Sequence[OutboxEntry]) -> None:
    _apply("DELETE FROM outbox WHERE id = ?", entries)


def count_try(entries: Sequence[OutboxEntry]) -> None:
    _apply("UPDATE outbox SET tries = tries + 1 WHERE id = ?", entries)


def digest_slot(database: Database, channel: str, now: float) -> float:
    """When the channel's last digest was due. For a new channel, the wait starts now."""
    if rows := database.query("SELECT slot FROM digests WHERE channel = ?", channel):
        return float(rows[0][0])
    note_digest(database, channel, now)
    return now


def note_digest(database: Database, channel: str, slot: float) -> None:
    database.query("REPLACE INTO digests VALUES (?, ?)", channel, slot)


def _apply(sql: str, entries: Sequence[OutboxEntry]) -> None:
    for database in {entry.database for entry in entries}:
        with database.transaction() as connection:
            connection.executemany(
                sql, [(row,) for entry in entries if entry.database is database for row in entry.rows]
            )
