"""The history of a job list: a `Record` for each job, in one database or several."""

import contextlib
import os
import sqlite3
import threading
import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from webfresh import schedule
from webfresh.model.browser import RenderRecord
from webfresh.model.changes import Change
from webfresh.model.job import Job
from webfresh.model.state import Standing, State, Stored, Version
from webfresh.store import identity
from webfresh.store.database import Database
from webfresh.store.identity import Identity, Traits
from webfresh.util.text import fingerprint, pack, unpack, zstd
from webfresh.util.urls import host_of

Kept = TypeVar("Kept")
_decode_state = msgspec.msgpack.Decoder(State).decode
_NEW = State()


def freeze(value: object) -> bytes:
    return pack(msgspec.msgpack.encode(value))


def thaw(database: Database, data: bytes, kind: type[Kept]) -> Kept:
    try:
        return msgspec.msgpack.decode(unpack(data), type=kind)
    except (msgspec.DecodeError, zstd.ZstdError) as error:
        raise database.damaged(error) from None


class Record(Struct, gc=False):
    """A job and its row. The state stays encoded, since a list may be very long."""

    job: Job
    database: Database
    row: int | None
    traits: str
    encoded: bytes | None = None

    @property
    def recipe(self) -> str:
        return Traits(*self.traits.split(",")).recipe

    @property
    def request(self) -> str:
        return Traits(*self.traits.split(",")).request

    @property
    def state(self) -> State:
        try:
            return _decode_state(self.encoded) if self.encoded else _NEW
        except msgspec.DecodeError as error:
            raise self.database.damaged(error) from None

    def stored(self, state: State) -> Stored:
        if not state.digest:
            return Stored(state)
        (baseline, raw, memory), *_ = self.database.query(
            "SELECT content, raw, memory FROM versions LEFT JOIN bodies USING (job)"
            " WHERE job = ? ORDER BY number DESC LIMIT 1",
            self.row,
        ) or [(None, None, None)]
        recent: tuple[str, ...] = ()
        if (count := self.job.comparison.compared_versions) > 1:
            rows = self.database.query(
                "SELECT digest FROM versions WHERE job = ? ORDER BY number DESC LIMIT ?", self.row, count
            )
            recent = tuple(digest for (digest,) in rows)
        return Stored(state, baseline, raw, memory, recent)

    def page(self) -> RenderRecord | None:
        rows = self.database.query("SELECT page FROM pages WHERE job = ?", self.row)
        return thaw(self.database, rows[0][0], RenderRecord) if rows else None

    def versions(self, *, with_text: bool = True, last: int = -1) -> list[Version]:
        """Oldest first."""
        rows = self.database.query(
            f"SELECT number, time, kind, value, change, {'content' if with_text else 'NULL'} FROM versions"
            " WHERE job = ? ORDER BY number DESC LIMIT ?",
            self.row,
            last,
        )
        try:
            return [
                Version(
                    number,
                    time,
                    kind,
                    unpack(text).decode() if text else "",
                    value,
                    change and thaw(self.database, change, Change),
                )
                for number, time, kind, value, change, text in reversed(rows)
            ]
        except zstd.ZstdError as error:
            raise self.database.damaged(error) from None


class Archive:
    """`databases` gives the path for each source of jobs."""

    def __init__(
        self, jobs: Sequence[Job], databases: Mapping[str, str], *, write: bool, stop: threading.Event | None = None
    ) -> None:
        self.records: dict[int, Record] = {}  # by the job's index
        self.databases: list[Database] = []
        self.orphans: list[tuple[Database, int, str]] = []  # rows whose job is gone, with its location
        with contextlib.ExitStack() as stack:
            for path in sorted(set(databases.values())):  # in one order, so that two runs cannot deadlock
                database = stack.enter_context(contextlib.closing(Database(path, write=write, stop=stop)))
                self.databases.append(database)
                sources = {source: _relative(source, path) for source, each in databases.items() if each == path}
                self._attach([job for job in jobs if job.source in sources], database, sources, write)
            self._pauses: dict[str, float] = dict(
                sorted(
                    (row for each in self.databases for row in each.query("SELECT * FROM paused_hosts")),
                    key=lambda row: row[1],
                )
            )
            self.close = stack.pop_all().close

    def __enter__(self) -> "Archive":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def host_pause(self, host: str) -> float:
        return self._pauses.get(fingerprint(host), 0) if self._pauses else 0

    def pause_host(self, record: Record, host: str, until: float) -> None:
        name = fingerprint(host)  # a host may come from a secret
        self._pauses[name] = until
        with record.database.transaction() as connection:
            connection.execute("DELETE FROM paused_hosts WHERE until < ?", (until - 2 * schedule.DAY,))
            connection.execute("REPLACE INTO paused_hosts VALUES (?, ?)", (name, until))

    def standing(self, job: Job, now: float) -> Standing:
        return schedule.standing(job, self.records[job.index].state, self.host_pause(host_of(job.url)), now)

    def _attach(self, jobs: list[Job], database: Database, sources: dict[str, str], write: bool) -> None:
        table = database.query("SELECT id, location, given_id, source, traits, absent, state FROM jobs")
        rows = {row[0]: Identity(*row[1:5]) for row in table}
        absent, states = {row[0] for row in table if row[5]}, {row[0]: row[6] for row in table}
        del table
        # Another job file that still exists goes on using its rows, so a job gets a copy of one.
        elsewhere = {
            source for source in {row.source for row in rows.values()} - set(sources.values())
            if os.path.isfile(os.path.join(os.path.dirname(database.path), source))
        }  # fmt: skip
        wanted = [Identity(job.location, job.id, sources[job.source], _traits(job)) for job in jobs]
        found = identity.match(wanted, rows, lambda row: row not in absent and rows[row].source not in elsewhere)
        unclaimed = [row for row in rows.keys() - set(found) if rows[row].source not in elsewhere]
        self.orphans += [(database, row, rows[row].location) for row in sorted(unclaimed)]
        records = [
            Record(job, database, row, own.traits, states.get(row))
            for job, own, row in zip(jobs, wanted, found, strict=True)
        ]
        self.records |= {record.job.index: record for record in records}
        if not write:
            return
        with database.transaction() as connection:
            for record, own in zip(records, wanted, strict=True):
                if record.row is None or rows[record.row].source in elsewhere:
                    record.row = _insert(connection, own, record)
                elif rows[record.row] != own or record.row in absent:
                    connection.execute(
                        "UPDATE jobs SET location = ?, given_id = ?, source = ?, traits = ?, absent = 0 WHERE id = ?",
                        (*own, record.row),
                    )
            listed = set(sources.values())
            gone: Iterable[Any] = ((row,) for row in unclaimed if row not in absent and rows[row].source in listed)
            connection.executemany("UPDATE jobs SET absent = 1 WHERE id = ?", gone)


def _insert(connection: sqlite3.Connection, own: Identity, record: Record) -> int | None:
    row = connection.execute(
        "INSERT INTO jobs (location, given_id, source, traits, state) VALUES (?, ?, ?, ?, ?)", (*own, record.encoded)
    ).lastrowid
    if record.row is not None:
        for table, columns in (
            ("bodies", "memory, raw"),
            ("versions", "number, time, kind, digest, value, change, content"),
        ):
            connection.execute(f"INSERT INTO {table} SELECT ?, {columns} FROM {table} WHERE job = ?", (row, record.row))
    return row


def _traits(job: Job) -> str:
    name = "" if job.name == job.location else job.name
    condition = job.alerts.alert_if
    rest = ascii((job.tags, job.alerts.notify, condition)) if job.tags or job.alerts.notify or condition else ""
    short = [
        f"{zlib.crc32(ascii(text).encode()):x}" if text else ""
        for text in (name, os.path.basename(job.file or ""), rest)
    ]
    return ",".join(Traits(job.filter_fingerprint(), short[0], job.request_fingerprint(), *short[1:]))


def _relative(source: str, database: str) -> str:
    """So that a folder can be moved with its history."""
    with contextlib.suppress(ValueError):  # on another drive
        return os.path.relpath(source, os.path.dirname(database)) if os.path.isabs(source) else source
    return source
