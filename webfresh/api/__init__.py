"""The library, which the command uses too. It prints nothing and installs no signal handlers."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from webfresh.config import places
from webfresh.config.load import JobList, make_jobs, read_jobs
from webfresh.config.nodes import Source
from webfresh.config.reader import unknown
from webfresh.engine import stages
from webfresh.engine.run import Run
from webfresh.engine.tasks import Download, Process, ReadLocal, Render, Task
from webfresh.engine.terminal import Terminal
from webfresh.engine.worker import Worker
from webfresh.errors import ConfigError
from webfresh.model.events import Event
from webfresh.model.job import Job
from webfresh.model.responses import Body, Fetched
from webfresh.model.results import TimelineEntry
from webfresh.model.state import MinorChange, Standing, Version
from webfresh.store import timeline
from webfresh.store.archive import Archive
from webfresh.store.records import Record
from webfresh.util.redaction import safe_url
from webfresh.util.text import plural

Path = str | os.PathLike[str]


def load(
    *job_files: Path, config: Path | None = None, hooks: Iterable[Path] = (), database: Path | None = None
) -> JobList:
    """Read and check job files, or patterns for them; with none, the usual one. Raises `ConfigError`."""
    sources = map(Source.open, places.job_files(_paths(job_files)))
    settings = None
    if config is not None:
        settings = Source.open(os.fspath(config))
    return read_jobs(sources, settings, _paths(hooks), path_or_none(database))


def build(
    jobs: Iterable[str | Mapping[str, Any]],
    *,
    database: Path,
    config: Mapping[str, Any] | Path | None = None,
    hooks: Iterable[Path] = (),
) -> JobList:
    """Check jobs that are given as URLs, or as mappings with the keys of a job file."""
    settings: object = config
    if isinstance(config, str | os.PathLike):
        settings = Source.open(os.fspath(config))
    return make_jobs(jobs, settings, _paths(hooks), os.fspath(database))


def select(listed: JobList, names: Iterable[Job | str | int]) -> list[Job]:
    """The jobs with these indexes, names, ids or URLs, in the order of the list."""
    chosen: dict[int, Job] = {}
    for name in names:
        if isinstance(name, Job):
            chosen[name.index] = name
            continue
        found = listed.find(name)
        if not found:
            raise ConfigError(_no_such_job(str(name), listed))
        chosen |= {job.index: job for job in found}
    return [chosen[index] for index in sorted(chosen)]


def run(
    listed: JobList,
    only: Iterable[Job | str | int] | None = None,
    *,
    force: bool = False,
    headless: bool = True,
    cluster: str | None = None,
    report: Callable[[list[Event]], None] | None = None,
    stop: threading.Event | None = None,
) -> Run:
    """Check the jobs that are due. Iterate over what this returns, for a `Result` as each finishes.

    A result is committed once the next is asked for. After the last, `report` gets the events that
    are pending to it, and the channels get theirs; if one of those fails, `DeliveryError` is raised and
    its events stay pending. Setting `stop`, from any thread, ends the run early and keeps what is done.
    """
    jobs = listed.jobs
    if only is not None:
        jobs = select(listed, only)
    return Run(
        listed=listed,
        jobs=jobs,
        terminal=Terminal(report),
        stop=stop or threading.Event(),
        force=force,
        headless=headless,
        cluster=cluster,
    )


def preview(job: Job, *, headless: bool = True, screenshot: Path | None = None) -> str:
    """Fetch a job and return its filtered text, without touching history or mirror."""
    with Bench(headless=headless) as bench:
        return bench.text(job, bench.fetch(job, screenshot).body)


class Bench:
    """Fetches and filters outside a run. It keeps its connections and processes until it is closed.

    Each method raises `CheckError`.
    """

    def __init__(self, *, headless: bool = True) -> None:
        self._worker = Worker(4, headless=headless)

    def __enter__(self) -> "Bench":
        return self

    def __exit__(self, *_: object) -> None:
        self._worker.close()

    def fetch(self, job: Job, screenshot: Path | None = None) -> Fetched:
        task: Task
        if job.browser:
            task = Render(job, screenshot=path_or_none(screenshot))
        elif job.is_remote:
            task = Download(job.url, job.request)
        else:
            task = ReadLocal(job)
        fetched: Fetched = self._worker.call(task, job)
        if fetched.body is None:
            return fetched
        return replace(fetched, body=fetched.body.loaded())

    def process(self, function: Callable[..., Any], job: Job, *arguments: Any) -> Any:
        """`function(job, *arguments)`, in a worker process and under the job's timeout."""
        size = sum(each.size for each in arguments if isinstance(each, Body))
        return self._worker.call(Process(function, job, arguments, size), job)

    def text(self, job: Job, body: Body | None) -> str:
        text: str = self.process(stages.text_of, job, body)
        return text


def _no_such_job(name: str, listed: JobList) -> str:
    if name.lstrip("-").isdecimal():
        return f"there is no job {name}; the list has {plural(len(listed.jobs), 'job')}, counted from 1"
    if os.path.isfile(name):
        return f"{name} is a file, not a job; write: --jobs {name}"
    return unknown("job", safe_url(name), (job.name for job in listed.jobs))


def _paths(paths: Iterable[Path]) -> list[str]:
    return [os.fspath(path) for path in paths]


def path_or_none(path: Path | None) -> str | None:
    if not path:
        return None
    return os.fspath(path)


class History:
    """What is stored for a job list, as it stood when this was opened. It never waits for a run."""

    def __init__(self, listed: JobList) -> None:
        self._listed = listed
        self._archive = Archive(listed.jobs, listed.databases, "read")

    def __enter__(self) -> "History":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._archive.close()

    def standing(self, job: Job | str | int) -> Standing:
        return self._archive.standing(self._record(job), time.time())

    def versions(self, job: Job | str | int) -> list[Version]:
        """Oldest first."""
        return self._record(job).versions()

    def minor_changes(self, job: Job | str | int) -> list[MinorChange]:
        """The last few, oldest first."""
        return self._record(job).minor_changes()

    def changes(self, since: float = 0, only: Iterable[Job | str | int] | None = None) -> Iterator[TimelineEntry]:
        """Every change to these jobs, or to all, newest first."""
        indexes = None
        if only is not None:
            indexes = {job.index for job in select(self._listed, only)}
        return (entry for _, entry in timeline.changes(self._archive, since=since, only=indexes))

    def _record(self, job: Job | str | int) -> Record:
        return self._archive.records[select(self._listed, [job])[0].index]
