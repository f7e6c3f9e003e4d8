"""What is brought up to date after a run: the site, the Atom feed and the heartbeat."""

import os
import time

from webfresh import mirror
from webfresh.config.load import JobList
from webfresh.errors import CheckError
from webfresh.report.times import Clock
from webfresh.store import timeline
from webfresh.store.archive import Archive
from webfresh.util.text import encode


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
    stamps = timeline.stamps(archive)
    records = [archive.records[job.index] for job in listed.jobs]
    Site(folder, Clock(listed.style.tz), mirror.write).update(
        [
            Watched(
                each.job, archive.id_of(each), archive.standing(each, now), stamps.get(each.job.index), each.versions
            )
            for each in records
        ]
    )


def _atom(path: str, listed: JobList, archive: Archive) -> None:
    from webfresh.report import atom

    latest = sorted(archive.records.values(), key=lambda record: -record.state.changed)[: atom.ENTRIES]
    changes = [
        atom.Item(record.job, archive.id_of(record), version)
        for record in latest
        for version in record.versions(with_text=False, last=atom.ENTRIES)
    ]
    mirror.write(
        path,
        encode(atom.render(changes, f"{archive.databases[0].token} {os.path.basename(path)}", Clock(listed.style.tz))),
    )
