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
    "bodies": "memory, raw, aside",
    "versions": "number, time, kind, digest, value, change, content, image",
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
    with database.transaction() if database.is_writable else contextlib.nullcontext() as connection:
        table = _Table(database, set(relative.values()))
        records, renewed = table.records(jobs, wanted)
        unclaimed = sorted(table.rows.keys() - {record.row for record in records} - table.elsewhere)
        if connection:
            table.update(connection, records, wanted, unclaimed)
            for record in renewed:
                from webfresh.store import format1

                format1.renew_body(record)
    return records, {row: table.rows[row].location for row in unclaimed}


class _Table:
    def __init__(self, database: Database, sources: set[str]) -> None:
        table = database.query(
            "SELECT id, location, given_id, source, traits, absent, fingerprints, state FROM jobs WHERE parent IS NULL"
        )
        self._database, self._sources = database, sources
        self.rows = {row[0]: Identity(*row[1:5]) for row in table}
        self._absent = {row[0] for row in table if row[5]}
        self._outdated = {row[0] for row in table if row[6] < _FINGERPRINTS}
        self._states = {row[0]: row[7] for row in table}
        # Another job file that still exists goes on using its rows, so a job gets a copy of one.
        others = {
            source for source in {row.source for row in self.rows.values()} - sources
            if os.path.isfile(os.path.join(os.path.dirname(database.path), source))
        }  # fmt: skip
        self.elsewhere = {row for row, own in self.rows.items() if own.source in others} if others else set()

    def records(self, jobs: Sequence[Job], wanted: list[Identity]) -> tuple[list[Record], list[Record]]:
        """One for each job, and those of them whose row is from format 1."""
        current = (
            {row: own for row, own in self.rows.items() if row not in self._outdated} if self._outdated else self.rows
        )
        found = identity.match(wanted, current, self._is_current)
        records = [
            Record(job, self._database, row, own.traits, self._states.get(row))
            for job, own, row in zip(jobs, wanted, found, strict=True)
        ]
        if not self._outdated:
            return records, []
        from webfresh.store import format1

        # A job's own old row goes before a copy of another file's.
        waiting = [
            (record, format1.identity(record.job, own))
            for record, own in zip(records, wanted, strict=True)
            if record.row is None or record.row in self.elsewhere
        ]
        outdated = {row: self.rows[row] for row in sorted(self._outdated)}
        renewed = []
        for (record, former), row in zip(
            waiting, identity.match([former for _, former in waiting], outdated, self._is_current), strict=True
        ):
            if row is not None and format1.is_same_job(record.job, former, self.rows[row]):
                record.row, record.encoded = row, self._states[row]
                format1.renew_state(record, former)
                renewed.append(record)
        return records, renewed

    def update(
        self, connection: sqlite3.Connection, records: list[Record], wanted: list[Identity], unclaimed: list[int]
    ) -> None:
        for record, own in zip(records, wanted, strict=True):
            row = record.row
            if row is None or row in self.elsewhere:
                record.row = insert(connection, own, record.encoded)
                for table, columns in _COPIED.items() if row is not None else ():
                    connection.execute(
                        f"INSERT INTO {table} SELECT ?, {columns} FROM {table} WHERE job = ?", (record.row, row)
                    )
            elif self.rows[row] != own or row in self._absent or row in self._outdated:
                connection.execute(
                    "UPDATE jobs SET location = ?, given_id = ?, source = ?, traits = ?, state = ?, fingerprints = ?,"
                    " absent = 0 WHERE id = ?",
                    (*own, record.encoded, _FINGERPRINTS, row),
                )
        gone = [(row,) for row in unclaimed if row not in self._absent and self.rows[row].source in self._sources]
        connection.executemany("UPDATE jobs SET absent = 1 WHERE id = ?", gone)

    def _is_current(self, row: int) -> bool:
        return row not in self._absent and row not in self.elsewhere


def insert(connection: sqlite3.Connection, own: Identity, state: bytes | None, parent: int | None = None) -> int | None:
    """A row's number is never given again, since pending alerts, links and feeds may still name it."""
    connection.execute("UPDATE about SET last_row = last_row + 1")
    return connection.execute(
        "INSERT INTO jobs (id, location, given_id, source, traits, state, fingerprints, parent)"
        " SELECT last_row, ?, ?, ?, ?, ?, ?, ? FROM about",
        (*own, state, _FINGERPRINTS, parent),
    ).lastrowid


def _relative(source: str, database: str) -> str:
    """So that a folder can be moved with its history."""
    with contextlib.suppress(ValueError):  # on another drive
        return os.path.relpath(source, os.path.dirname(database)) if os.path.isabs(source) else source
    return source
