"""Finds each job's row in a database, and brings the rows up to date with the job list."""

import contextlib
import os
import sqlite3
from collections.abc import Collection, Sequence

from webfresh.model.job import Job
from webfresh.store import identity
from webfresh.store.database import Database
from webfresh.store.identity import Identity
from webfresh.store.records import Record

_FINGERPRINTS = 2  # the format that today's were brought in with
_COPIED = {
    "bodies": "memory, raw, aside, told",
    "versions": "number, time, kind, digest, value, change, content, image,"
    " url, status, content_type, sha256, original",
    "bases": "number, name, last, count, size, data",
    "figures": "number, time, kind, value, text",
    "listings": "listing",
    "timeline": "number, time, 0, summary, held",
}


def attach(jobs: Sequence[Job], sources: Collection[str], database: Database) -> tuple[list[Record], dict[int, str]]:
    """A record for each job of these job files, and the location of each row whose job is gone."""
    relative = {source: _relative(source, database.path) for source in sources}
    wanted = [
        Identity(job.location, job.id, relative[job.source], traits)
        for job, traits in zip(jobs, identity.traits_of(jobs), strict=True)
    ]
    if not database.is_writable:
        table = _Table(database, set(relative.values()))
        records = table.records(jobs, wanted)
        return records, table.orphans(records)
    with database.transaction() as connection:
        table = _Table(database, set(relative.values()))
        records = table.records(jobs, wanted)
        orphans = table.orphans(records)
        table.update(connection, records, wanted, orphans)
    return records, orphans


class _Table:
    """The rows of a database's jobs, as a job list finds them."""

    def __init__(self, database: Database, sources: set[str]) -> None:
        table = database.query(
            "SELECT id, location, given_id, source, traits, absent, fingerprints, state FROM jobs WHERE parent IS NULL"
        )
        self._database = database
        self._sources = sources
        self._rows = {row[0]: Identity(*row[1:5]) for row in table}
        self._absent = {row[0] for row in table if row[5]}
        self._outdated = {row[0] for row in table if row[6] < _FINGERPRINTS}
        self._states = {row[0]: row[7] for row in table}
        # Another job file that still exists goes on using its rows, so a job gets a copy of one.
        others = {
            source for source in {row.source for row in self._rows.values()} - sources
            if os.path.isfile(os.path.join(os.path.dirname(database.path), source))
        }  # fmt: skip
        self._elsewhere = {row for row, own in self._rows.items() if own.source in others}

    def records(self, jobs: Sequence[Job], wanted: list[Identity]) -> list[Record]:
        current = self._rows
        if self._outdated:
            current = {row: own for row, own in self._rows.items() if row not in self._outdated}
        found = identity.match(wanted, current, self._is_current)
        records = [
            Record(job, self._database, row, own.traits, self._states.get(row))
            for job, own, row in zip(jobs, wanted, found, strict=True)
        ]
        if self._outdated:
            from webfresh.store import format1

            # A job's own old row goes before a copy of another file's.
            waiting = [
                (record, own)
                for record, own in zip(records, wanted, strict=True)
                if record.row is None or record.row in self._elsewhere
            ]
            format1.adopt(waiting, {row: self._rows[row] for row in sorted(self._outdated)}, self._is_current)
        return records

    def orphans(self, records: list[Record]) -> dict[int, str]:
        unclaimed = self._rows.keys() - {record.row for record in records} - self._elsewhere
        return {row: self._rows[row].location for row in sorted(unclaimed)}

    def update(
        self, connection: sqlite3.Connection, records: list[Record], wanted: list[Identity], orphans: Collection[int]
    ) -> None:
        for record, own in zip(records, wanted, strict=True):
            row = record.row
            if row is None or row in self._elsewhere:
                record.row = insert(connection, own, record.encoded)
                if row is not None:
                    _copy(connection, row, record.row)
            elif self._rows[row] != own or row in self._absent or row in self._outdated:
                connection.execute(
                    "UPDATE jobs SET location = ?, given_id = ?, source = ?, traits = ?, state = ?, fingerprints = ?,"
                    " absent = 0 WHERE id = ?",
                    (*own, record.encoded, _FINGERPRINTS, row),
                )
            if row in self._outdated:
                from webfresh.store import format1

                format1.renew_body(record)
        gone = [(row,) for row in orphans if row not in self._absent and self._rows[row].source in self._sources]
        connection.executemany("UPDATE jobs SET absent = 1 WHERE id = ?", gone)

    def _is_current(self, row: int) -> bool:
        return row not in self._absent and row not in self._elsewhere


def insert(connection: sqlite3.Connection, own: Identity, state: bytes | None, parent: int | None = None) -> int | None:
    """A row's number is never given again, since pending alerts, links and feeds may still name it."""
    connection.execute("UPDATE about SET last_row = last_row + 1")
    return connection.execute(
        "INSERT INTO jobs (id, location, given_id, source, traits, state, fingerprints, parent)"
        " SELECT last_row, ?, ?, ?, ?, ?, ?, ? FROM about",
        (*own, state, _FINGERPRINTS, parent),
    ).lastrowid


def _copy(connection: sqlite3.Connection, source: int, target: int | None) -> None:
    for table, columns in _COPIED.items():
        connection.execute(f"INSERT INTO {table} SELECT ?, {columns} FROM {table} WHERE job = ?", (target, source))


def _relative(source: str, database: str) -> str:
    """So that a folder can be moved with its history."""
    if os.path.isabs(source):
        with contextlib.suppress(ValueError):  # on another drive
            return os.path.relpath(source, os.path.dirname(database))
    return source
