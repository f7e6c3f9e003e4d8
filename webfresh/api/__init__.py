"""The library, which the command uses too. It prints nothing and installs no signal handlers."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from msgspec.structs import replace

from webfresh.config import places
from webfresh.config.load import JobList, make_jobs, read_jobs
from webfresh.config.nodes import Source
from webfresh.config.reader import unknown
from webfresh.engine import stages
from webfresh.engine.paging import Pager
from webfresh.engine.run import Run
from webfresh.engine.steps import Failed, Steps, Turn
from webfresh.engine.tasks import Download, Process, ReadLocal, Render, Task
from webfresh.engine.terminal import Terminal
from webfresh.engine.worker import Worker, redacted
from webfresh.errors import CheckError, ConfigError, DatabaseError
from webfresh.model.changes import Event
from webfresh.model.job import Job
from webfresh.model.responses import Body, Fetched
from webfresh.model.results import MinorEntry, SearchHit, TimelineEntry
from webfresh.model.state import MinorChange, Standing, Version
from webfresh.report.times import iso
from webfresh.store import pages, search, timeline, upkeep
from webfresh.store.archive import Archive
from webfresh.store.database import Database
from webfresh.store.records import Record
from webfresh.util.redaction import safe_url
from webfresh.util.text import plural

Path = str | os.PathLike[str]
Found = TypeVar("Found")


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
    """The jobs with these indexes, names, ids or URLs, in the order of the list. A page stands for its `each` job."""
    indexes = {job.index for job in jobs_or_pages(listed, names)}
    return [listed.jobs[index - 1] for index in sorted(indexes)]


def jobs_or_pages(listed: JobList, names: Iterable[Job | str | int]) -> list[Job]:
    """The same, but a page is itself. It has the index of its job."""
    chosen: dict[tuple[int, str], Job] = {}
    for name in names:
        found = [name] if isinstance(name, Job) else find(listed, name)
        if not found:
            raise ConfigError(_no_such_job(str(name), listed))
        chosen |= {(job.index, job.location): job for job in found}
    return [chosen[key] for key in sorted(chosen)]


def find(listed: JobList, name: str | int) -> list[Job]:
    """The jobs that have this name, or else the pages."""
    found = listed.find(name)
    lists = [] if found else [job for job in listed.jobs if job.each]
    if not lists:
        return found
    with Archive(listed.jobs, listed.databases, "read") as archive:
        return [page.job for job in lists for page in pages.named(archive.records[job.index], str(name))]


def is_page(listed: JobList, job: Job) -> bool:
    owner = listed.jobs[job.index - 1]
    return bool(owner.each) and (job.name, job.location) != (owner.name, owner.location)


def record_of(listed: JobList, archive: Archive, job: Job) -> Record:
    record = archive.records[job.index]
    if not is_page(listed, job):
        return record
    page = pages.at(record, job.location)
    if page is None:
        raise ConfigError(f"{record.job.name} has no page {job.location}")
    return page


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


def preview(job: Job, *, headless: bool = True, screenshot: Path | None = None, minor: bool = False) -> str:
    """Fetch a job and return its filtered text, or with `minor` what it sets aside and why. Nothing is stored."""
    with Bench(headless=headless) as bench:
        if minor:
            return str(bench.process(stages.set_aside, job, bench.body(job, screenshot)))
        return bench.text(job, bench.body(job, screenshot))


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
            task = Download(job.url, job.request, passes_stubs=not job.streams)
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
        text: str = self.process(stages.preview, job, body)
        return text

    def body(self, job: Job, screenshot: Path | None = None) -> Body | None:
        """What a check would filter: with `paginate`, that is all its pages."""
        fetched = self.fetch(job, screenshot)
        if job.comparison.reads_pages:
            fetched = self._take(Pager(job, fetched).read_all(), job)
        return fetched.body

    def _take(self, steps: Steps[Fetched], job: Job) -> Fetched:
        """Take the steps of a check one after another, without the engine."""
        reply = None
        try:
            while True:
                step = steps.send(reply)
                reply = None
                if isinstance(step, Turn):
                    time.sleep(step.gap)
                elif isinstance(step, Task):
                    reply = self._worker.perform(step)
        except StopIteration as end:
            fetched: Fetched = end.value
            return fetched
        except Failed as error:
            raise CheckError(redacted(error.failure, job).message) from None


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

    def version(self, job: Job | str | int, number: int = 0, *, at: float | None = None) -> Version:
        """By its number, counted back from the newest if that is 0 or less; or the one that stood `at` a time."""
        record = self._record(job)
        marks = record.outline()
        if not marks:
            raise CheckError(f"{record.job.name} has no history yet; run webfresh first")
        wanted = number
        if at is not None:
            wanted = record.number_at(at) or 0
            if not wanted:
                raise ConfigError(f"the history of {record.job.name} begins later, at {iso(marks[0].time)}")
        elif number <= 0:
            wanted += marks[-1].number
        found = record.version(wanted) if 0 < wanted <= marks[-1].number else None
        if not found:
            kept = f"{plural(len(marks), 'version')} from {marks[0].number} to {marks[-1].number}"
            raise ConfigError(f"there is no version {number}; {record.job.name} has {kept}")
        return found

    def original(self, job: Job | str | int, number: int = 0) -> bytes | None:
        """The body that a version was made from, as it was served but for its secrets. None if it is not kept."""
        return self._record(job).original(self.version(job, number).number)

    def pages(self, job: Job | str | int) -> list[Job]:
        """Those that a job with `each` watches, or did."""
        return [page.job for page in pages.under(self._record(job))]

    def minor_changes(self, job: Job | str | int) -> list[MinorChange]:
        """Oldest first."""
        return self._record(job).minor_changes()

    def changes(self, since: float = 0, only: Iterable[Job | str | int] | None = None) -> Iterator[TimelineEntry]:
        """Every change to these jobs, or to all, newest first."""
        return self._newest_first(timeline.changes, since, only)

    def all_minor_changes(
        self, since: float = 0, only: Iterable[Job | str | int] | None = None
    ) -> Iterator[MinorEntry]:
        """As `changes`, for those that were minor."""
        return self._newest_first(timeline.minor_entries, since, only)

    def search(self, text: str, only: Iterable[Job | str | int] | None = None) -> Iterator[SearchHit]:
        """Every version in which the text appeared or disappeared, newest first.

        If the index is far behind, it is first brought up to date, and so is what this history shows.
        """
        for database in self._archive.databases:
            if not database.is_copy and search.is_behind(database):
                with (
                    database.without_view(),
                    contextlib.suppress(DatabaseError),
                    contextlib.closing(Database(database.path, "shared")) as own,
                ):
                    search.index(own)
        records = None if only is None else self._records(only)
        return (hit for _, hit in search.find(self._archive, text, records))

    def export(self, folder: Path, only: Iterable[Job | str | int] | None = None) -> None:
        """Write these jobs' histories, or all, as plain files."""
        from webfresh.report import export

        records = self._records(self._listed.jobs if only is None else only)
        export.write_folder(os.fspath(folder), export.files(self._archive, records))

    def backup(self, file: Path) -> None:
        """Write the whole database, as it is now."""
        if len(self._archive.databases) != 1:
            raise ConfigError("each job file has its own database; back up one at a time")
        upkeep.back_up(self._archive.databases[0], os.fspath(file))

    def _newest_first(
        self,
        source: Callable[..., Iterator[tuple[Record, Found]]],
        since: float,
        only: Iterable[Job | str | int] | None,
    ) -> Iterator[Found]:
        if only is None:
            return (found for _, found in source(self._archive, since=since))
        records = self._records(only)
        rows = {(record.database, record.row) for record in records}
        pairs = source(self._archive, since=since, only={record.job.index for record in records})
        return (
            found
            for record, found in pairs
            if any((each.database, each.row) in rows for each in (record, record.parent or record))
        )

    def _records(self, names: Iterable[Job | str | int]) -> list[Record]:
        return [record_of(self._listed, self._archive, job) for job in jobs_or_pages(self._listed, names)]

    def _record(self, job: Job | str | int) -> Record:
        if not isinstance(job, Job):
            job = jobs_or_pages(self._listed, [job])[0]
        return record_of(self._listed, self._archive, job)
