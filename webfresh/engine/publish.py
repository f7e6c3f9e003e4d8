"""What is brought up to date after a run: the site, the Atom feed and the heartbeat."""

import os
import time

from webfresh import mirror
from webfresh.config.load import JobList
from webfresh.errors import CheckError
from webfresh.report.times import Clock
from webfresh.store.archive import Archive
from webfresh.util.text import encode, fingerprint


def publish(listed: JobList, archive: Archive, *, is_healthy: bool) -> list[str]:
    """Returns what went wrong. The heartbeat is held back unless alerts got through."""
    settings, problems = listed.settings, []
    for name, target in (("html", settings.html), ("atom", settings.atom)):
        try:
            if target:
                (_site if name == "html" else _atom)(target, listed, archive)
        except CheckError as error:
            problems.append(f"{name}: {error}")
    if settings.heartbeat_url and is_healthy:
        from webfresh.fetch.http.client import request

        try:
            request("GET", settings.heartbeat_url)
        except CheckError as error:
            problems.append(f"heartbeat_url: {error}")
    return problems


def _site(folder: str, listed: JobList, archive: Archive) -> None:
    from webfresh.report.site import Site, Watched

    now = time.time()
    spans = {
        (database, row): span
        for database in archive.databases
        for row, *span in database.query("SELECT job, count(*), max(number) FROM versions GROUP BY job")
    }
    site = Site(folder, Clock(listed.style.tz), mirror.write)
    watched = []
    for job in listed.jobs:
        record = archive.records[job.index]
        watched.append(
            Watched(
                job,
                _key(archive, job.index),
                archive.standing(job, now),
                spans.get((record.database, record.row)),
                record.versions,
            )
        )
    site.update(watched)


def _atom(path: str, listed: JobList, archive: Archive) -> None:
    from webfresh.report import atom

    latest = sorted(archive.records.values(), key=lambda record: -record.state.changed)[: atom.ENTRIES]
    changes = [
        atom.Item(record.job, _key(archive, record.job.index), version)
        for record in latest
        for version in record.versions(with_text=False, last=atom.ENTRIES)
    ]
    mirror.write(path, encode(atom.render(changes, f"{archive.databases[0].token} {os.path.basename(path)}")))


def _key(archive: Archive, index: int) -> str:
    """Names a job's page and entries, whatever is edited in the job."""
    record = archive.records[index]
    database = record.database
    copies = [each for each in archive.databases if each.token == database.token]
    return f"{fingerprint(database.token, copies.index(database))[:6]}-{record.row}"
