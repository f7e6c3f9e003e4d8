"""Commits outcomes in batches. A job's validators, content and events are never apart."""

import sqlite3
import time
from typing import NamedTuple

import msgspec

from webfresh.model.events import Event
from webfresh.model.results import Compared, Observation, Outcome, Unchanged
from webfresh.model.state import NewVersion
from webfresh.store.archive import Record, freeze
from webfresh.store.database import Database

_INTERVAL = 0.5
_MOST_BYTES = 16_000_000


class _Entry(NamedTuple):
    record: Record
    outcome: Outcome
    seen: Observation | None
    entries: list[tuple[str, Event]]  # each event with a channel that is pending it


class Journal:
    def __init__(self, databases: list[Database], keep: int) -> None:
        self._keep = keep
        self._pending: list[_Entry] = []
        self._bytes = 0
        self._due = time.monotonic() + _INTERVAL
        # Runs are numbered by the clock, but in order even if it is set back.
        pending = [database.query("SELECT max(run) FROM outbox")[0][0] or 0 for database in databases]
        self._run = max([time.time_ns(), *pending]) + 1

    def add(self, record: Record, outcome: Outcome, seen: Observation | None, entries: list[tuple[str, Event]]) -> None:
        if isinstance(seen, Compared):
            seen = msgspec.structs.replace(seen, mirror=None)
            self._bytes += len(seen.raw or b"") + sum(8 * len(each.snapshot.content) for each in outcome.versions)
        self._pending.append(_Entry(record, outcome, seen, entries))

    def commit_if_due(self) -> None:
        if self._bytes > _MOST_BYTES or time.monotonic() >= self._due:
            self.commit()

    def commit(self) -> None:
        pending, self._pending, self._bytes = self._pending, [], 0
        self._due = time.monotonic() + _INTERVAL
        for database in {entry.record.database for entry in pending}:
            with database.transaction() as connection:
                for entry in pending:
                    if entry.record.database is database:
                        self._write(connection, *entry)

    def _write(
        self,
        connection: sqlite3.Connection,
        record: Record,
        outcome: Outcome,
        seen: Observation | None,
        entries: list[tuple[str, Event]],
    ) -> None:
        row = record.row
        record.encoded = msgspec.msgpack.encode(outcome.state)
        connection.execute("UPDATE jobs SET state = ? WHERE id = ?", (record.encoded, row))
        if isinstance(seen, Compared):
            connection.execute("REPLACE INTO bodies VALUES (?, ?, ?)", (row, seen.memory, seen.raw))
        if isinstance(seen, Compared | Unchanged) and seen.info.page:
            connection.execute("REPLACE INTO pages VALUES (?, ?)", (row, freeze(seen.info.page)))
        for version in outcome.versions:
            number = add_version(connection, row, outcome.state.checked, version)
            if self._keep and number > (keep := max(self._keep, record.job.comparison.compared_versions)):
                connection.execute("DELETE FROM versions WHERE job = ? AND number <= ?", (row, number - keep))
        for channel, event in entries:
            connection.execute(
                "INSERT INTO outbox (channel, run, position, event) VALUES (?, ?, ?, ?)",
                (channel, self._run, record.job.index, freeze(event)),
            )


def add_version(connection: sqlite3.Connection, row: int | None, when: float, version: NewVersion) -> int:
    number: int = connection.execute(
        "SELECT coalesce(max(number), 0) + 1 FROM versions WHERE job = ?", (row,)
    ).fetchone()[0]
    snapshot = version.snapshot
    connection.execute(
        "INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (
            row,
            number,
            when,
            version.kind,
            snapshot.digest,
            snapshot.value,
            version.change and freeze(version.change),
            snapshot.content,
        ),
    )
    return number
