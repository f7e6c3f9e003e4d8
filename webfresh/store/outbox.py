"""The events that each channel is still owed."""

from collections.abc import Sequence
from typing import NamedTuple

from webfresh.model import Event
from webfresh.store.archive import thaw
from webfresh.store.database import Database


class Letter(NamedTuple):
    event: Event
    tries: int  # the runs that failed to deliver it, other than by a plain outage
    database: Database
    row: int


def addressees(databases: Sequence[Database]) -> set[str]:
    return {key for database in databases for (key,) in database.query("SELECT DISTINCT channel FROM outbox")}


def owed(databases: Sequence[Database], *channels: str) -> list[Letter]:
    """Oldest run first, and in job order within a run."""
    query = "SELECT run, position, id, tries, event FROM outbox WHERE channel = ?"
    rows = [
        ((run, position, row), Letter(thaw(database, event, Event), tries, database, row))
        for database in databases
        for channel in channels
        for run, position, row, tries, event in database.query(query, channel)
    ]
    return [letter for _, letter in sorted(rows, key=lambda row: row[0])]


def settle(letters: Sequence[Letter]) -> None:
    _apply("DELETE FROM outbox WHERE id = ?", letters)


def count_try(letters: Sequence[Letter]) -> None:
    _apply("UPDATE outbox SET tries = tries + 1 WHERE id = ?", letters)


def _apply(sql: str, letters: Sequence[Letter]) -> None:
    for database in {letter.database for letter in letters}:
        with database.transaction() as connection:
            connection.executemany(sql, [(letter.row,) for letter in letters if letter.database is database])
