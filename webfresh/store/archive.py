"""The history of a job list: a `Record` for each job, in one database or several."""

import threading
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from webfresh import schedule
from webfresh.model.job import Job
from webfresh.model.state import Standing
from webfresh.store import matching, pages
from webfresh.store.database import Access, Database
from webfresh.store.records import Record
from webfresh.util.text import fingerprint
from webfresh.util.urls import host_of


class Archive:
    """The open history of a job list. `databases` gives the path for each source of jobs."""

    def __init__(
        self, jobs: Sequence[Job], databases: Mapping[str, str], access: Access, stop: threading.Event | None = None
    ) -> None:
        self._access = access
        self._stop = stop
        self._open: dict[str, Database] = {}
        try:
            self.attach(jobs, databases)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> "Archive":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for database in self._open.values():
            database.close()

    def attach(self, jobs: Sequence[Job], databases: Mapping[str, str]) -> None:
        """Take an edited job list. Records that were handed out before stay usable."""
        paths = sorted(set(databases.values()))  # in one order, so that two runs cannot deadlock
        records: list[Record] = []
        orphans: list[tuple[Database, int, str]] = []
        for path in paths:
            if path not in self._open:
                self._open[path] = Database(path, self._access, self._stop)
            sources = {source for source, each in databases.items() if each == path}
            found, gone = matching.attach([job for job in jobs if job.source in sources], sources, self._open[path])
            records += found
            orphans += [(self._open[path], row, location) for row, location in gone.items()]
        self.databases = [self._open[path] for path in paths]
        self.records = {record.job.index: record for record in records}
        self.orphans = orphans  # rows whose job is gone, with its location
        self._indexes: dict[Database, dict[int | None, int]] = {}
        self._read_pauses()

    def id_of(self, record: Record) -> str:
        """Names a job, whatever is edited in it and wherever its folder is moved."""
        return f"{self._prefix(record.database)}-{record.row}"

    def find(self, id: str) -> Record | None:
        prefix, _, row = id.rpartition("-")
        if not (row.isascii() and row.isdecimal() and len(row) < 18):
            return None
        for database in self.databases:
            if self._prefix(database) == prefix:
                return self.at(database, int(row))
        return None

    def at(self, database: Database, row: int | None) -> Record | None:
        """The record of the job that has this row: a listed one, or a page of one."""
        record = self.listed_at(database, row)
        if record:
            return record
        for parent_row, *page in database.query(f"SELECT parent, {pages.COLUMNS} FROM jobs WHERE id = ?", row):
            parent = self.listed_at(database, parent_row or 0)
            if parent and parent.job.each:
                return pages.record(parent, *page)
        return None

    def stray_pages(self) -> list[tuple[Record, int]]:
        """The jobs that no longer have `each`, with the number of pages that are stored under them."""
        query = "SELECT parent, count(*) FROM jobs WHERE parent IS NOT NULL GROUP BY parent"
        counts = [(self.listed_at(each, row), count) for each in self.databases for row, count in each.query(query)]
        return [(record, count) for record, count in counts if record and not record.job.each]

    def listed_at(self, database: Database, row: int | None) -> Record | None:
        indexes = self._indexes  # `attach` may replace both, from another thread
        records = self.records
        if database not in indexes:
            indexes[database] = {each.row: index for index, each in records.items() if each.database is database}
        return records.get(indexes[database].get(row, 0))

    def refresh(self, record: Record | None = None) -> bool:
        """Take in what others have committed, for one job or all. False if a job's row has been removed.

        A check that is under way keeps the record that it began with.
        """
        if record:
            return self._refresh(record.database, "WHERE id = ?", record.row) == 1
        found = sum(self._refresh(database, "") for database in self.databases)
        self._read_pauses()
        return found == len(self.records)

    def host_pause(self, host: str) -> float:
        if not self._pauses:
            return 0
        return self._pauses.get(fingerprint(host), 0)

    def pause_host(self, record: Record, host: str, until: float) -> None:
        name = fingerprint(host)  # a host may come from a secret
        self._pauses[name] = until
        with record.database.transaction() as connection:
            connection.execute("DELETE FROM paused_hosts WHERE until < ?", (until - 2 * schedule.DAY,))
            connection.execute("REPLACE INTO paused_hosts VALUES (?, ?)", (name, until))

    def standing(self, record: Record, now: float) -> Standing:
        pause = 0.0
        if self._pauses:
            pause = self.host_pause(host_of(record.job.url))
        return schedule.standing(record.job, record.state, pause, now)

    def last_run(self) -> float:
        return float(max((each.value("SELECT last_run FROM about") for each in self.databases), default=0))

    def note_run(self, now: float) -> None:
        for database in self.databases:
            database.query("UPDATE about SET last_run = ?", now)

    def outage(self) -> int:
        """How far the report of a network outage has come; 0 if there is none."""
        if not self.databases:
            return 0
        return int(self.databases[0].value("SELECT outage FROM about"))

    def _refresh(self, database: Database, condition: str, *values: object) -> int:
        """Returns how many of the rows belong to listed jobs."""
        found = 0
        for row, encoded in database.query(f"SELECT id, state FROM jobs {condition}", *values):
            known = self.listed_at(database, row)
            if known:
                found += 1
                if known.encoded != encoded:
                    self.records[known.job.index] = replace(known, encoded=encoded)
        return found

    def _prefix(self, database: Database) -> str:
        copies = [each for each in self.databases if each.token == database.token]
        place = copies.index(database) if database in copies else 0
        return fingerprint(database.token, place)[:6]

    def _read_pauses(self) -> None:
        rows = (row for each in self.databases for row in each.query("SELECT host, until FROM paused_hosts"))
        self._pauses: dict[str, float] = dict(sorted(rows, key=lambda row: row[1]))
