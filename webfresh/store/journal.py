"""Commits outcomes in batches. A job's validators, content and events are never apart."""

import sqlite3
import time
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from webfresh.model.events import Event
from webfresh.model.results import Compared, Observation, Outcome, Unchanged
from webfresh.model.state import NewVersion, State
from webfresh.store import outbox
from webfresh.store.database import Database, freeze
from webfresh.store.records import Record

Addressed = Sequence[tuple[str, Event]]  # each event with the key of a channel that is to get it
MINOR_CHANGES = 5  # kept of each job
_MOST_BYTES = 16_000_000


class _Entry(NamedTuple):
    record: Record
    outcome: Outcome
    seen: Observation | None
    events: Addressed


class Journal:
    def __init__(self, keep: int) -> None:
        self.keep = keep
        self._pending: list[_Entry] = []
        self._outages: list[tuple[Database, int, Addressed]] = []
        self._bytes = 0
        self._since = 0.0
        self.run = 0  # orders the outbox. Unless it is set, each commit counts as a run

    def add(self, record: Record, outcome: Outcome, seen: Observation | None, events: Addressed) -> None:
        if isinstance(seen, Compared):
            seen = msgspec.structs.replace(seen, mirror=None)
            snapshots = (each.snapshot for each in outcome.versions)
            self._bytes += len(seen.raw or b"") + sum(
                8 * len(each.content) + len(each.image or b"") for each in snapshots
            )
        self._since = self._since if self._pending else time.monotonic()
        self._pending.append(_Entry(record, outcome, seen, events))

    def add_outage(self, database: Database, stage: int, events: Addressed) -> None:
        self._outages.append((database, stage, events))

    @property
    def has_events(self) -> bool:
        return bool(self._outages) or any(entry.events for entry in self._pending)

    def is_due(self, interval: float) -> bool:
        is_old = bool(self._pending) and time.monotonic() - self._since >= interval
        return is_old or self._bytes > _MOST_BYTES or bool(self._outages)

    def commit(self) -> list[Record]:
        """Returns the records that are done with. After an error, the call can be repeated."""
        while self._outages:
            database, stage, events = self._outages[0]
            with database.transaction() as connection:
                connection.execute("UPDATE about SET outage = ?", (stage,))
                for channel, event in events:
                    outbox.add(database, channel, self._run_in(database), event)
            del self._outages[0]
        written = {}
        for database in {entry.record.database for entry in self._pending}:
            with database.transaction() as connection:
                run = self._run_in(database)
                for place, entry in enumerate(self._pending):
                    if entry.record.database is database:
                        written[place] = self._write(connection, entry, run)
        done, self._pending, self._bytes = self._pending, [], 0
        for place, entry in enumerate(done):
            entry.record.encoded = written[place]
        return [entry.record for entry in done]

    def _run_in(self, database: Database) -> int:
        """After what other processes have added meanwhile, so that each job's events stay in order."""
        if self.run and outbox.last_run(database) > self.run:
            self.run = outbox.next_run([database])
        return self.run or outbox.next_run([database])

    def _write(self, connection: sqlite3.Connection, entry: _Entry, run: int) -> bytes | None:
        """Returns the record's state. If another process has checked the job meanwhile, its result stands,
        unless that found no new version and this did.
        """
        record, outcome, seen, events = entry
        row, now, encoded = record.row, outcome.state.checked, msgspec.msgpack.encode(outcome.state)
        claim = "UPDATE jobs SET state = ?, unchecked = 0 WHERE id = ? AND state IS ?"
        if not connection.execute(claim, (encoded, row, record.encoded)).rowcount:
            theirs = record.reread()
            if not (outcome.versions and theirs and theirs.state.digest == record.state.digest):
                return record.encoded
            connection.execute(claim, (encoded, row, theirs.encoded))
        if isinstance(seen, Compared):
            connection.execute("REPLACE INTO bodies VALUES (?, ?, ?, ?)", (row, seen.memory, seen.raw, seen.aside))
            if seen.listing:
                connection.execute("REPLACE INTO listings VALUES (?, ?)", (row, freeze(seen.listing)))
            if seen.minor:
                _add_minor_change(connection, row, now, freeze(seen.minor))
        if isinstance(seen, Compared | Unchanged) and seen.info.page:
            connection.execute("REPLACE INTO renderings VALUES (?, ?)", (row, freeze(seen.info.page)))
        number = None
        for version in outcome.versions:
            number = add_version(connection, row, now, version)
        if number and self.keep and number > self.keep:
            _trim(connection, record, self.keep)
        for channel, event in events:
            outbox.add(record.database, channel, run, event, row, number if event.kind == "changed" else None)
        return encoded


def add_version(connection: sqlite3.Connection, row: int | None, when: float, version: NewVersion) -> int:
    (number,) = connection.execute("SELECT coalesce(max(number), 0) + 1 FROM versions WHERE job = ?", (row,)).fetchone()
    kind, snapshot, change = version.kind, version.snapshot, version.change
    connection.execute(
        "INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            row,
            number,
            when,
            kind,
            snapshot.digest,
            snapshot.value,
            change and freeze(change),
            snapshot.content,
            snapshot.image,
        ),
    )
    if change:
        is_unread = kind != "imported" and not version.held
        connection.execute(
            "INSERT INTO timeline VALUES (?, ?, ?, ?, ?, ?)",
            (row, number, when, is_unread, change.summary, version.held),
        )
    return int(number)


def add_history(
    record: Record, versions: Sequence[tuple[float, NewVersion]], state: State, raw: bytes | None = None
) -> None:
    """Give a job that has no history one from elsewhere."""
    with record.database.transaction() as connection:
        for when, version in versions:
            add_version(connection, record.row, when, version)
        record.encoded = msgspec.msgpack.encode(state)
        connection.execute("UPDATE jobs SET state = ? WHERE id = ?", (record.encoded, record.row))
        if raw is not None:
            connection.execute("REPLACE INTO bodies (job, raw) VALUES (?, ?)", (record.row, raw))


def surplus(record: Record, keep: int) -> list[int]:
    """The numbers of the versions beyond the newest so many. A job keeps those that it compares with."""
    rows = record.database.query(
        "SELECT number FROM versions WHERE job = ? ORDER BY number DESC LIMIT -1 OFFSET ?",
        record.row, max(keep, record.job.comparison.compared_versions),
    )  # fmt: skip
    return [number for (number,) in reversed(rows)]


def _trim(connection: sqlite3.Connection, record: Record, keep: int) -> None:
    """A digest needs the version before a job's first pending change, and to know of edits to the filters since."""
    if numbers := surplus(record, keep):
        connection.execute(
            "DELETE FROM versions WHERE job = :job AND number <= :last AND NOT EXISTS (SELECT 1 FROM"
            " (SELECT min(version) AS pending FROM outbox WHERE job = :job)"
            " WHERE number + 1 = pending OR (kind = 'refiltered' AND number > pending))",
            {"job": record.row, "last": numbers[-1]},
        )


def _add_minor_change(connection: sqlite3.Connection, row: int | None, when: float, change: bytes) -> None:
    connection.execute("INSERT INTO minor_changes VALUES (?, ?, ?)", (row, when, change))
    connection.execute(
        "DELETE FROM minor_changes WHERE rowid IN"
        " (SELECT rowid FROM minor_changes WHERE job = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
        (row, MINOR_CHANGES),
    )
