"""The changes to all jobs, newest first, from an index."""

import heapq
import itertools
from collections.abc import Callable, Collection, Iterable, Iterator

from webfresh.model.changes import Change
from webfresh.model.results import MinorEntry, TimelineEntry
from webfresh.model.state import MinorChange
from webfresh.store.archive import Archive
from webfresh.store.database import Database
from webfresh.store.records import Record

Sieve = Callable[[Record, str, bool], bool]  # given a change's job, its summary and whether it is unread
_FIRST_PAGE = 60  # rows; most callers want no more
_PAGE = 500


def changes(
    archive: Archive,
    *,
    since: float = 0,
    before: float = float("inf"),
    only: Collection[int] | None = None,
    is_wanted: Sieve | None = None,
) -> Iterator[tuple[Record, TimelineEntry]]:
    """Lazily. `only` holds the indexes of the jobs that are wanted, unless that is all."""
    each = (_changes(archive, database, since, before, only, is_wanted) for database in archive.databases)
    return heapq.merge(*each, key=lambda pair: -pair[1].time)


def minor_changes(
    archive: Archive, *, since: float = 0, before: float = float("inf"), only: Collection[int] | None = None
) -> Iterator[tuple[Record, MinorChange]]:
    """As `changes`."""
    each = (_minor_changes(archive, database, since, before, only) for database in archive.databases)
    return heapq.merge(*each, key=lambda pair: -pair[1].time)


def minor_entries(
    archive: Archive, *, since: float = 0, before: float = float("inf"), only: Collection[int] | None = None
) -> Iterator[tuple[Record, MinorEntry]]:
    """The same, each in one line."""
    from webfresh.compare.diff.summary import summary_of

    for record, minor in minor_changes(archive, since=since, before=before, only=only):
        job = record.job
        yield record, MinorEntry(
            id=archive.id_of(record), index=job.index, name=job.name, location=job.location, time=minor.time,
            summary=summary_of(minor.change), rules=minor.change.rules,
        )  # fmt: skip


def count_minor(database: Database, since: float, before: float) -> dict[int, int]:
    """How many minor changes came in this time, by the row of the listed job that they belong to."""
    query = (
        "SELECT coalesce(parent, job), count(*) FROM minor_changes CROSS JOIN jobs ON jobs.id = job"
        " WHERE time >= ? AND time < ? GROUP BY 1"
    )
    return dict(database.query(query, since, before))


def count(archive: Archive, since: float) -> int:
    query = "SELECT count(*) FROM timeline JOIN jobs ON id = job WHERE time >= ? AND NOT absent"
    return sum(database.value(query, since) for database in archive.databases)


def unread(archive: Archive) -> dict[int, int]:
    """How many changes are unread, by the job's index."""
    counts: dict[int, int] = {}
    query = "SELECT coalesce(parent, job), count(*) FROM timeline JOIN jobs ON id = job WHERE unread GROUP BY 1"
    for database in archive.databases:
        for row, number in database.query(query):
            record = archive.listed_at(database, row)
            if record:
                counts[record.job.index] = number
    return counts


def mark_read(archive: Archive, record: Record | None = None, *, until: float = float("inf")) -> None:
    """One job's changes, with those of its pages, or those of all jobs."""
    query = "UPDATE timeline SET unread = 0 WHERE unread AND time <= ?1"
    if record:
        query += " AND job IN (SELECT id FROM jobs WHERE id = ?2 OR parent = ?2)"
        record.database.query(query, until, record.row)
        return
    for database in archive.databases:
        database.query(query, until)


def last_summaries(records: Iterable[Record]) -> dict[int, str]:
    """By the job's index, its own last change in one line."""
    records = list(records)
    found = {}
    for database in {record.database for record in records}:
        by_row = {record.row: record for record in records if record.database is database and record.row}
        query = f"SELECT job, max(number), summary FROM timeline WHERE job IN ({_listed(by_row)}) GROUP BY job"
        for row, number, summary in database.query(query):
            found[by_row[row].job.index] = summary or _summary(by_row[row], number)
    return found


def times(archive: Archive, since: float) -> Iterator[tuple[Record, float]]:
    """When each change came, and the listed job that it belongs to."""
    query = "SELECT coalesce(parent, job), time FROM timeline CROSS JOIN jobs ON id = job WHERE time >= ?"
    for database in archive.databases:
        for row, time in database.query(query, since):
            record = archive.listed_at(database, row)
            if record:
                yield record, time


def stamps(database: Database, first: int, last: int) -> dict[int, tuple[object, ...]]:
    """For the jobs in this range of rows, something that changes when their history does."""
    found: dict[int, tuple[object, ...]] = {}
    for query in (
        "SELECT job, count(*), max(number) FROM versions WHERE job BETWEEN ? AND ? GROUP BY job",
        "SELECT job, max(time) FROM minor_changes WHERE job BETWEEN ? AND ? GROUP BY job",
        "SELECT parent, count(*), max(time) FROM jobs CROSS JOIN timeline ON job = id"
        " WHERE parent BETWEEN ? AND ? GROUP BY parent",
    ):
        for stamp in database.query(query, first, last):
            found[stamp[0]] = found.get(stamp[0], ()) + stamp
    return found


def paused_hosts(database: Database, now: float) -> list[object]:
    return database.query("SELECT host, until FROM paused_hosts WHERE until > ? ORDER BY host", now)


def _changes(
    archive: Archive,
    database: Database,
    since: float,
    before: float,
    only: Collection[int] | None,
    is_wanted: Sieve | None,
) -> Iterator[tuple[Record, TimelineEntry]]:
    condition = ""
    values = []
    if only is not None and len(only) < _PAGE:  # else the index by time is the shorter way
        records = filter(None, map(archive.records.get, only))
        rows = _listed(record.row for record in records if record.database is database)
        if not rows:
            return
        if len(only) == 1:  # so that one statement, prepared once, serves every job's page
            values.append(rows)
            rows = "?6"
        condition = f" AND job IN (SELECT id FROM jobs WHERE id IN ({rows}) OR parent IN ({rows}))"
    query = (
        "SELECT time, job, number, unread, summary, held FROM timeline"
        f" WHERE time >= ?1 AND (time, job, number) < (?2, ?3, ?4){condition}"
        " ORDER BY time DESC, job DESC, number DESC LIMIT ?5"
    )
    place = (before, 0, 0)
    for size in itertools.chain([_FIRST_PAGE], itertools.repeat(_PAGE)):
        page = database.query(query, since, *place, size, *values)
        for time, row, number, is_unread, stored, held in page:
            record = archive.at(database, row)
            if not record or (only is not None and record.job.index not in only):
                continue
            summary = stored or _summary(record, number)
            if is_wanted and not is_wanted(record, summary, is_unread):
                continue
            job = record.job
            yield record, TimelineEntry(
                id=archive.id_of(record), index=job.index, name=job.name, location=job.location, version=number,
                time=time, summary=summary, held=held or None, unread=bool(is_unread),
            )  # fmt: skip
        if len(page) < size:
            return
        place = page[-1][:3]


def _minor_changes(
    archive: Archive, database: Database, since: float, before: float, only: Collection[int] | None
) -> Iterator[tuple[Record, MinorChange]]:
    query = (
        "SELECT time, id, job FROM minor_changes WHERE time >= ? AND (time, id) < (?, ?)"
        " ORDER BY time DESC, id DESC LIMIT ?"
    )
    place = (before, 0)
    while True:
        page = database.query(query, since, *place, _PAGE)
        for time, key, row in page:
            record = archive.at(database, row)
            if record and (only is None or record.job.index in only):
                for (change,) in database.query("SELECT change FROM minor_changes WHERE id = ?", key):
                    yield record, MinorChange(time, database.thaw(change, Change))
        if len(page) < _PAGE:
            return
        place = page[-1][:2]


def _summary(record: Record, number: int) -> str:
    """For a change that was imported, or stored by format 1. It is worked out once, if it can be stored."""
    from webfresh.compare.diff.summary import summary_of

    version = record.version(number, with_text=False)
    if not (version and version.change):
        return ""
    summary = summary_of(version.change)
    if summary and record.database.is_writable:
        query = "UPDATE timeline SET summary = ? WHERE job = ? AND number = ?"
        record.database.query(query, summary, record.row, number)
    return summary


def _listed(rows: Iterable[int | None]) -> str:
    return ",".join(str(row or 0) for row in rows)
