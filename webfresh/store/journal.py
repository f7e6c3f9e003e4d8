"""Commits outcomes in batches. A job's validators, content and events are never apart."""

import sqlite3
import time
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from webfresh.model.changes import Event
from webfresh.model.results import Compared, Observation, Outcome, Unchanged
from webfresh.model.settings import Retention
from webfresh.model.state import NewVersion, Origin, State
from webfresh.store import outbox, retention, versions
from webfresh.store.database import Database, freeze
from webfresh.store.records import Record
from webfresh.store.versions import SAME, Served

Addressed = Sequence[tuple[str, Event]]  # each event with the key of a channel that is to get it
_MOST_BYTES = 16_000_000  # that may wait for a commit


class _Entry(NamedTuple):
    record: Record
    outcome: Outcome
    seen: Observation | None
    events: Addressed


class Journal:
    """The outcomes that wait for a commit."""

    def __init__(self, limits: Retention) -> None:
        self.limits = limits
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
        if not self._pending:
            self._since = time.monotonic()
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
        done = self._pending
        self._pending = []
        self._bytes = 0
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
        encoded = msgspec.msgpack.encode(outcome.state)
        claim = "UPDATE jobs SET state = ?, unchecked = 0 WHERE id = ? AND state IS ?"
        if not connection.execute(claim, (encoded, record.row, record.encoded)).rowcount:
            theirs = record.reread()
            if not (outcome.versions and theirs and _baseline(theirs.state) == _baseline(record.state)):
                return record.encoded
            connection.execute(claim, (encoded, record.row, theirs.encoded))
        number = None
        if isinstance(seen, Compared):
            number = _write_content(connection, record, outcome, seen)
            is_thinned = (number or seen.minor) and _keep_within(connection, record, self.limits, seen, number)
            if is_thinned and not outcome.state.thinned:  # the next check tells of it
                encoded = msgspec.msgpack.encode(msgspec.structs.replace(outcome.state, thinned="untold"))
                connection.execute("UPDATE jobs SET state = ? WHERE id = ?", (encoded, record.row))
        if isinstance(seen, Compared | Unchanged) and seen.info.page:
            connection.execute("REPLACE INTO renderings VALUES (?, ?)", (record.row, freeze(seen.info.page)))
        for channel, event in events:
            version = number if event.kind == "changed" else None
            outbox.add(record.database, channel, run, event, record.row, version)
        return encoded


def _baseline(state: State) -> tuple[str, float, str]:
    """With the time of its change, since a page may have changed and changed back."""
    return state.digest, state.changed, state.moved_from


def _write_content(connection: sqlite3.Connection, record: Record, outcome: Outcome, seen: Compared) -> int | None:
    """Returns the number of the newest version, if one was added."""
    row = record.row
    now = outcome.state.checked
    number = None
    raw = seen.raw
    if outcome.versions:
        *earlier, newest = outcome.versions
        for version in earlier:  # the last body, filtered anew
            last = record.stored()
            versions.add(connection, row, now, version, _served(record, last.state.origin, None, last.raw))
        served = _served(record, seen.origin, seen.info.http_status, raw)
        number = versions.add(connection, row, now, newest, served)
        if served.original and not newest.snapshot.image:
            raw = SAME
    connection.execute("REPLACE INTO bodies VALUES (?, ?, ?, ?, ?)", (row, seen.memory, raw, seen.aside, seen.told))
    if seen.listing:
        connection.execute("REPLACE INTO listings VALUES (?, ?)", (row, freeze(seen.listing)))
    if seen.minor:
        query = "INSERT INTO minor_changes (job, time, change) VALUES (?, ?, ?)"
        connection.execute(query, (row, now, freeze(seen.minor)))
    return number


def _served(record: Record, origin: Origin, status: int | None, raw: bytes | None) -> Served:
    if record.job.streams:  # the mirror is its one copy
        raw = None
    return Served(origin.url or None, status, origin.content_type or None, bytes.fromhex(origin.digest), raw)


def _keep_within(
    connection: sqlite3.Connection, record: Record, limits: Retention, seen: Compared, number: int | None
) -> bool:
    """Returns whether the job's history had to be thinned for its size."""
    if limits.max_snapshots and (seen.minor or (number or 0) > limits.max_snapshots):
        retention.trim(connection, record, limits.max_snapshots)
    added = len(seen.raw or b"")
    for snapshot in filter(None, (seen.snapshot, seen.refiltered)):
        added += len(snapshot.content) + len(snapshot.image or b"")
    for change in filter(None, (seen.change, seen.minor)):
        added += len(msgspec.msgpack.encode(change))
    return retention.fit(connection, record, added, limits.max_job_size)


def add_history(
    record: Record, history: Sequence[tuple[float, NewVersion]], state: State, raw: bytes | None = None
) -> None:
    """Give a job that has no history one from elsewhere."""
    with record.database.transaction() as connection:
        for when, version in history:
            versions.add(connection, record.row, when, version, Served())
        record.encoded = msgspec.msgpack.encode(state)
        connection.execute("UPDATE jobs SET state = ? WHERE id = ?", (record.encoded, record.row))
        if raw is not None:
            connection.execute("REPLACE INTO bodies (job, raw) VALUES (?, ?)", (record.row, raw))
