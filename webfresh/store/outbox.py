"""The events that are pending for each channel. Each belongs to one process, so that none is sent twice."""

import contextlib
import os
import shutil
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from webfresh.errors import DatabaseError
from webfresh.model.changes import Event
from webfresh.store import locks
from webfresh.store.database import Database, freeze

# Bytes of the disk that it takes to note that alerts were sent: for each channel, and at most.
_ROOM_FOR_A_CHANNEL = 32_000
_MOST_ROOM = 4_000_000
_NOBODY = -1  # owns what has been put off, so that whoever next serves its channel sends all of it, in order


class OutboxEntry(NamedTuple):
    event: Event
    tries: int  # the runs that failed to deliver it, other than by a plain outage
    database: Database
    rows: tuple[int, ...]  # several, once the changes of a digest have been merged
    job: int | None
    version: int | None  # that the event's change led to


class Delivery(NamedTuple):
    """How a channel has fared. Times are None for never."""

    sent: float | None = None
    failed: float | None = None
    error: str | None = None  # of the last failure, which may be older than the last success
    pending: int = 0

    def joined(self, other: "Delivery") -> "Delivery":
        sent = max(self.sent or 0, other.sent or 0) or None
        last_to_fail = max(self, other, key=lambda each: each.failed or 0)
        return Delivery(sent, last_to_fail.failed, last_to_fail.error, self.pending + other.pending)


def next_run(databases: Sequence[Database]) -> int:
    """Runs are numbered by the clock, but in order even if it is set back."""
    return max([time.time_ns(), *map(last_run, databases)]) + 1


def last_run(database: Database) -> int:
    return int(database.value("SELECT run FROM outbox ORDER BY id DESC LIMIT 1") or 0)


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
        query = "SELECT DISTINCT owner FROM outbox WHERE owner NOT IN (?, ?)"
        for (owner,) in database.query(query, database.owner, _NOBODY):
            with database.errors():
                lock = locks.attempt(database.path, owner)
            if lock:
                with contextlib.closing(lock):
                    database.query("UPDATE outbox SET owner = ? WHERE owner = ?", database.owner, owner)


def channels(databases: Sequence[Database]) -> set[str]:
    """The keys of those that have something pending."""
    query = "SELECT DISTINCT channel FROM outbox WHERE owner IN (?, ?)"
    return {key for database in databases for (key,) in database.query(query, database.owner, _NOBODY)}


def pending(databases: Sequence[Database], *keys: str, is_shared: bool = False) -> list[OutboxEntry]:
    """Oldest run first, and in job order within a run.

    `is_shared` is for a channel that other processes send to as well, unlike a terminal.
    """
    for database in databases:
        _hand_over(database, keys, _NOBODY, database.owner)
        if is_shared:
            _give_way(database, keys)
            _require_room(database)
    query = "SELECT run, position, id, tries, event, job, version FROM outbox WHERE owner = ? AND channel = ?"
    rows = [
        ((run, position, row), OutboxEntry(database.thaw(event, Event), tries, database, (row,), job, version))
        for database in databases
        for key in keys
        for run, position, row, tries, event, job, version in database.query(query, database.owner, key)
    ]
    return [entry for _, entry in sorted(rows, key=lambda row: row[0])]


def settle(entries: Sequence[OutboxEntry]) -> None:
    """If this fails, it is made up for before anything more is sent."""
    for entry in entries:
        with entry.database.mutex:
            entry.database.sent.update(entry.rows)
    for database in {entry.database for entry in entries}:
        _delete_sent(database)


def put_off(databases: Sequence[Database], keys: Sequence[str]) -> None:
    for database in databases:
        _hand_over(database, keys, database.owner, _NOBODY)


def count_try(entries: Sequence[OutboxEntry]) -> None:
    for database in {entry.database for entry in entries}:
        with database.transaction() as connection:
            rows = [(row,) for entry in entries if entry.database is database for row in entry.rows]
            connection.executemany("UPDATE outbox SET tries = tries + 1 WHERE id = ?", rows)


def digest_slot(database: Database, channel: str, now: float) -> float:
    """When the channel's last digest was due. For a new channel, the wait starts now."""
    slot = database.value("SELECT slot FROM digests WHERE channel = ?", channel)
    if slot is not None:
        return float(slot)
    note_digest(database, channel, now)
    return now


def note_digest(database: Database, channel: str, slot: float) -> None:
    database.query("REPLACE INTO digests VALUES (?, ?)", channel, slot)


def note_delivery(database: Database, channel: str, now: float, error: str | None = None) -> None:
    """Remember a success, or a failure with its message, which must hold no secret."""
    with database.transaction() as connection:
        connection.execute("INSERT OR IGNORE INTO deliveries (channel) VALUES (?)", (channel,))
        if error is None:
            connection.execute("UPDATE deliveries SET sent = ? WHERE channel = ?", (now, channel))
        else:
            connection.execute("UPDATE deliveries SET failed = ?, error = ? WHERE channel = ?", (now, error, channel))


def deliveries(databases: Sequence[Database]) -> dict[str, Delivery]:
    """By the key of each channel that has been tried, or has something pending for any process."""
    found: dict[str, Delivery] = defaultdict(Delivery)
    for database in databases:
        for key, count in database.query("SELECT channel, count(*) FROM outbox GROUP BY channel"):
            found[key] = found[key].joined(Delivery(pending=count))
        for key, *last in database.query("SELECT channel, sent, failed, error FROM deliveries"):
            found[key] = found[key].joined(Delivery(*last))
    return dict(found)


def _hand_over(database: Database, keys: Sequence[str], giver: int, taker: int) -> None:
    _delete_sent(database)
    for key in keys:
        if database.query("SELECT 1 FROM outbox WHERE owner = ? AND channel = ? LIMIT 1", giver, key):
            database.query("UPDATE outbox SET owner = ? WHERE owner = ? AND channel = ?", taker, giver, key)


def _give_way(database: Database, keys: Sequence[str]) -> None:
    """Put off a job's entries while another process has an earlier one to send, so that its alerts go in order."""
    overtaking = (
        "owner = ?1 AND channel = ?2 AND EXISTS (SELECT 1 FROM outbox AS earlier WHERE earlier.job = outbox.job"
        " AND earlier.channel = ?2 AND earlier.id < outbox.id AND earlier.owner != ?1)"
    )
    for key in keys:
        if database.query(f"SELECT 1 FROM outbox WHERE {overtaking} LIMIT 1", database.owner, key):
            database.query(f"UPDATE outbox SET owner = {_NOBODY} WHERE {overtaking}", database.owner, key)


def _require_room(database: Database) -> None:
    """An alert that is sent, and cannot then be deleted, would be sent again at every run."""
    needed = database.value(
        "SELECT count(DISTINCT channel) * ? + total(length(event)) FROM outbox", _ROOM_FOR_A_CHANNEL
    )
    with database.errors():
        if needed and shutil.disk_usage(os.path.realpath(database.path)).free < min(needed, _MOST_ROOM):
            raise DatabaseError(f"the disk that holds {database.path} is full, so alerts stay pending")


def _delete_sent(database: Database) -> None:
    def delete() -> None:
        with database.transaction() as connection:
            connection.executemany("DELETE FROM outbox WHERE id = ?", [(row,) for row in database.sent])

    with database.mutex:  # a row's number is free again as soon as it is deleted
        if database.sent:
            try:
                delete()
            except DatabaseError:
                database.checkpoint()  # on a full disk, the log's own room can then be used again
                delete()
            database.sent.clear()
