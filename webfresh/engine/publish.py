"""What is brought up to date after a run: the site, the Atom feed and the heartbeat."""

import contextlib
import os
import time

from webfresh import mirror
from webfresh.config.load import JobList
from webfresh.errors import CheckError
from webfresh.report.times import Clock
from webfresh.store.archive import Archive
from webfresh.util.text import encode


def publish(listed: JobList, archive: Archive, *, beats: bool) -> list[str]:
    """Returns what went wrong."""
    settings, problems = listed.settings, []
    for name, target in (("html", settings.html), ("atom", settings.atom)):
        try:
            if target:
                (_site if name == "html" else _atom)(target, listed, archive)
        except CheckError as error:
            problems.append(f"{name}: {error}")
    if settings.heartbeat_url and beats:
        from webfresh.fetch.http.client import exchange
        from webfresh.fetch.http.tls import Contexts
        from webfresh.fetch.http.transport import Transport

        try:
            with contextlib.closing(Transport(Contexts())) as transport:
                exchange(transport, "GET", settings.heartbeat_url, None, {}, wants_body=False)
        except CheckError as error:
            problems.append(f"heartbeat_url: {error}")
    return problems


def _site(folder: str, listed: JobList, archive: Archive) -> None:
    from webfresh.report.site import Site

    Site(folder, archive, Clock(listed.style.tz), time.time()).update(listed.databases)


def _atom(path: str, listed: JobList, archive: Archive) -> None:
    from webfresh.report import atom

    mirror.write(path, encode(atom.changes_feed(archive, os.path.basename(path), Clock(listed.style.tz))))
