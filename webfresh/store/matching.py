"""Finds each job's row in a database, and brings the rows up to date with the job list."""

import contextlib
import os
import sqlite3
import time
from collections import Counter
from collections.abc import Collection, Sequence

import msgspec

from webfresh.model.job import Job
from webfresh.store import identity
from webfresh.store.database import Database
from webfresh.store.identity import Identity
from webfresh.store.records import Record
from webfresh.util.text import fingerprint

KEPT_DELETED = 30 * 86400  # seconds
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
        forget_deleted(database)
        table = _Table(database, set(relative.values()))
        records = table.records(jobs, wanted)
        orphans = table.orphans(records)
        table.update(connection, records, wanted, orphans)
    return records, orphans


def forget_deleted(database: Database) -> None:
    """The jobs whose time is up."""
    moment = time.time() - KEPT_DELETED
    if database.query("SELECT 1 FROM jobs WHERE deleted < ? LIMIT 1", moment):  # to ask takes no write lock
        database.query("DELETE FROM jobs WHERE deleted < ?", moment)


def relocate(record: Record, job: Job, neighbours: Sequence[Record]) -> None:
    """Give a row to the job that an edit of its URL has made. `neighbours` are the others that have that URL."""
    own = Identity(job.location, job.id, record.source(), next(identity.traits_of([job])))
    with record.database.transaction() as connection:
        old_location = record.job.location
        record = record.reread() or record
        _note_move(record, old_location)
        _rewrite(connection, record, own)
        if neighbours:
            positions = [(each.job.index, each.row) for each in (record, *neighbours)]
            connection.executemany("UPDATE jobs SET position = ? WHERE id = ?", positions)


class _Table:
    """The rows of a database's jobs, as a job list finds them."""

    def __init__(self, database: Database, sources: set[str]) -> None:
        table = database.query(
            "SELECT id, location, given_id, source, traits, absent, fingerprints, state, deleted, position"
            " FROM jobs WHERE parent IS NULL"
        )
        self._database = database
        self._sources = sources
        self._rows = {row[0]: Identity(*row[1:5]) for row in table}
        self._absent = {row[0] for row in table if row[5]}
        self._outdated = {row[0] for row in table if row[6] < _FINGERPRINTS}
        self._states = {row[0]: row[7] for row in table}
        self._deleted = {row[0] for row in table if row[8]}
        self._positions = {row[0]: row[9] for row in table if row[9]}  # in the list, of jobs that share a location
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
        found = identity.match(wanted, current, self._is_current, self._deleted - self._elsewhere)
        if current and None in found:
            left = {row: current[row] for row in current.keys() - set(found) if self._is_current(row)}
            waiting_jobs = {place: own for place, own in enumerate(wanted) if found[place] is None}
            for place, row in identity.match_by_name(waiting_jobs, left):
                found[place] = row
        if self._positions:
            self._order_twins(wanted, found)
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
                if self._rows[row].location != own.location and row not in self._outdated:
                    _note_move(record, self._rows[row].location)
                _rewrite(connection, record, own)
            if row in self._outdated:
                from webfresh.store import format1

                format1.renew_body(record)
        self._note_positions(connection, records)
        gone = [(row,) for row in orphans if row not in self._absent and self._rows[row].source in self._sources]
        connection.executemany("UPDATE jobs SET absent = 1 WHERE id = ?", gone)

    def _order_twins(self, wanted: list[Identity], found: list[int | None]) -> None:
        """Only their order tells apart jobs that are alike in everything, as an edit of one's URL can make them."""
        twins: dict[Identity, list[int]] = {}
        for place, row in enumerate(found):
            if row in self._positions:
                twins.setdefault(wanted[place], []).append(place)
        for places in twins.values():
            rows = sorted((found[place] for place in places), key=self._positions.__getitem__)
            for place, row in zip(places, rows, strict=True):
                found[place] = row

    def _note_positions(self, connection: sqlite3.Connection, records: list[Record]) -> None:
        if self._positions:
            sharing = Counter(each.job.location for each in records if each.row in self._positions)
            moved = [
                (each.job.index, each.row)
                for each in records
                if sharing[each.job.location] > 1 and self._positions.get(each.row) != each.job.index
            ]
            connection.executemany("UPDATE jobs SET position = ? WHERE id = ?", moved)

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


def _rewrite(connection: sqlite3.Connection, record: Record, own: Identity) -> None:
    connection.execute(
        "UPDATE jobs SET location = ?, given_id = ?, source = ?, traits = ?, state = ?, fingerprints = ?,"
        " absent = 0, deleted = NULL WHERE id = ?",
        (*own, record.encoded, _FINGERPRINTS, record.row),
    )


def _note_move(record: Record, old_location: str) -> None:
    """See `Record.state`."""
    if record.encoded:
        state = record.stored_state
        state = msgspec.structs.replace(state, moved_from=state.moved_from or fingerprint(old_location))
        record.encoded = msgspec.msgpack.encode(state)


def _copy(connection: sqlite3.Connection, source: int, target: int | None) -> None:
    for table, columns in _COPIED.items():
        connection.execute(f"INSERT INTO {table} SELECT ?, {columns} FROM {table} WHERE job = ?", (target, source))


def _relative(source: str, database: str) -> str:
    """So that a folder can be moved with its history."""
    if os.path.isabs(source):
        with contextlib.suppress(ValueError):  # on another drive
            return os.path.relpath(source, os.path.dirname(database))
    return source
