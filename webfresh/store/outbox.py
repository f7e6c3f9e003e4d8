"""The events that each channel is still pending."""

from collections.abc import Sequence
from typing import NamedTuple

from webfresh.model.events import Event
from webfresh.store.archive import thaw
from webfresh.store.database import Database


class OutboxEntry(NamedTuple):
    event: Event
    tries: int  # the runs that failed to deliver it, other than by a plain outage
    database: Database
    row: int


def addressees(databases: Sequence[Database]) -> set[str]:
    return {key for database in databases for (key,) in database.query("SELECT DISTINCT channel FROM outbox")}


def pending(databases: Sequence[Database], *channels: str) -> list[OutboxEntry]:
    """Oldest run first, and in job order within a run."""
    query = "SELECT run, position, id, tries, event FROM outbox WHERE channel = ?"
    rows = [
        ((run, position, row), OutboxEntry(thaw(database, event, Event), tries, database, row))
        for database in databases
        for channel in channels
        for run, position, row, tries, event in database.query(query, channel)
    ]
    return [entry for _, entry in sorted(rows, key=lambda row: row[0])]


def settle(entries: Sequence[OutboxEntry]) -> None:
    _apply("DELETE FROM outbox WHERE id = ?", entries)


def count_try(entries: Sequence[OutboxEntry]) -> None:
    _apply("UPDATE outbox SET tries = tries + 1 WHERE id = ?", entries)


def _apply(sql: str, entries: Sequence[OutboxEntry]) -> None:
    for database in {entry.database for entry in entries}:
        with database.transaction() as connection:
            connection.executemany(sql, [(entry.row,) for entry in entries if entry.database is database])
