"""Gives a job that has just been added its first version, from the body that was fetched to add it."""

import contextlib
import threading
import time

from msgspec.structs import replace

from webfresh.config.load import JobList
from webfresh.engine.engine import Engine
from webfresh.engine.scheduler import Due
from webfresh.engine.terminal import Terminal
from webfresh.errors import CheckError
from webfresh.model.job import Job
from webfresh.model.responses import Fetched
from webfresh.store.archive import Archive


def store(listed: JobList, job: Job, fetched: Fetched) -> None:
    """`job` is one of `listed`, and `fetched` is from its own request. Raises `CheckError` if its filters fail."""
    quiet = replace(listed, settings=replace(listed.settings, display=replace(listed.settings.display, new=False)))
    with Archive(listed.jobs, listed.databases, "shared") as archive:
        record = archive.records[job.index]
        if record.state.digest:  # it was watched before, and the next run compares
            return
        engine = Engine(quiet, archive, Terminal(None), threading.Event(), headless=True, cluster=None, is_batch=True)
        with contextlib.closing(engine):
            now = time.time()
            engine.submit_fetched(Due(record, now, now), fetched)
            while engine.is_busy:
                for result in engine.step(0.1):
                    if result.error and result.location == job.location:
                        raise CheckError(result.error)
            engine.commit()
