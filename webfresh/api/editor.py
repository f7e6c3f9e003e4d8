"""Edits to job files and the config file, with the history that goes with them."""

import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from webfresh.api import Path
from webfresh.config import allowlist, editing
from webfresh.config.editing import Changes, Conflict, Written
from webfresh.config.load import JobList, read_jobs
from webfresh.config.nodes import Source
from webfresh.config.spans import Uneditable
from webfresh.errors import ConfigError
from webfresh.model.job import Job
from webfresh.model.responses import Fetched
from webfresh.store import upkeep
from webfresh.store.archive import Archive


class Duplicate(Conflict):
    """The job file has that job."""


class Draft(NamedTuple):
    """An edit to one file that has been checked, and not yet saved."""

    old: Source
    new: Source
    moves: list[tuple[Job, str]]  # each job whose location changes, and the new one


class Editor:
    """Edits keep comments, and leave other jobs byte for byte. What is refused raises `ConfigError`.

    With `restricted`, only what the app allows is accepted: nothing that reaches a command, a file or a secret.
    """

    def __init__(
        self,
        job_file: Path = "jobs.yaml",
        *,
        config: Path | None = None,
        hooks: Iterable[Path] = (),
        database: Path | None = None,
        restricted: bool = False,
    ) -> None:
        """New jobs go to `job_file`. Neither that nor `config` need exist yet."""
        self.job_file, self.config = os.fspath(job_file), config and os.fspath(config)
        self._hooks, self._database = [os.fspath(path) for path in hooks], database and os.fspath(database)
        self.restricted = restricted
        self.lock = threading.RLock()

    def read(self, *sources: Source, config: Source | None = None) -> JobList:
        if not config and self.config and os.path.exists(self.config):
            config = Source.open(self.config)
        return read_jobs(sources, config, self._hooks, self._database or None)

    def job(self, keys: Changes, name: str = "the new job") -> Job:
        """What these keys would make in the job file."""
        keys = self._checked(keys)
        return self._allowed(self._alone(keys, self.job_file, name), keys, keys, self.job_file)

    def add(self, keys: Changes, fetched: Fetched | None = None) -> Job:
        """Append a job. What was `fetched` for it becomes its first version; if its filters fail, nothing is added."""
        self.job(keys := self._checked(keys))
        with self.lock:
            old = Source.open_or_new(self.job_file)
            new = editing.with_jobs(old, [dict(keys)])
            listed = self.read(new)
            job = self._allowed(listed.jobs[-1], keys, keys, self.job_file)
            for twin in (each for each in listed.jobs[:-1] if _watches_the_same(each, job)):
                raise Duplicate(f"job {twin.index} watches this already")
            if fetched:  # first, or a running watch would fetch it again
                from webfresh.engine import first_version

                first_version.store(listed, job, fetched)
            editing.save(old, new.data)
        return job

    def change(self, listed: JobList, jobs: Iterable[Job], keys: Changes) -> None:
        """Set these keys in each job, and remove those that are None. A job keeps its history."""
        with self.lock:
            self.save(listed, self.draft(listed, jobs, keys))

    def delete(self, listed: JobList, jobs: Iterable[Job]) -> None:
        """With their history."""
        jobs = list(jobs)
        with self.lock:
            drafts = self.draft(listed, jobs, None)
            with Archive(listed.jobs, listed.databases, "shared") as archive:
                self.save(listed, drafts)
                for job in jobs:
                    upkeep.forget(archive.records[job.index])

    def draft(self, listed: JobList, jobs: Iterable[Job], keys: Changes | None) -> list[Draft]:
        """Check an edit, or for None a removal, and save nothing."""
        jobs = list(jobs)
        homes: dict[str | None, list[tuple[Job, Written]]] = {}
        for path in dict.fromkeys(job.source for job in jobs):
            for job, written in self._find(listed, path, [job for job in jobs if job.source == path], keys):
                homes.setdefault(written.source.path, []).append((job, written))
        return [self._draft(listed, found, keys) for found in homes.values()]

    def save(self, listed: JobList, drafts: Sequence[Draft]) -> None:
        if not (moves := [move for draft in drafts for move in draft.moves]):
            for draft in drafts:
                editing.save(draft.old, draft.new.data)
            return
        with Archive(listed.jobs, listed.databases, "shared") as archive:
            self.save(listed, [draft._replace(moves=[]) for draft in drafts])
            for job, location in moves:
                upkeep.relocate(archive.records[job.index], location)

    def _find(self, listed: JobList, path: str, jobs: list[Job], keys: Changes | None) -> list[tuple[Job, Written]]:
        """Each job in its file as that is now."""
        source = Source.open(path)
        now, written = self.read(source).jobs, editing.written_jobs(source)
        first, found = next(job.index for job in listed.jobs if job.source == path), []
        for job in jobs:
            at = job.index - first
            if at >= len(now) or _essence(now[at]) != _essence(job):
                raise Conflict(f"{source.name} was changed meanwhile, so nothing was saved")
            self._checked(keys or {}, now[at])
            if self.restricted and (included := written[at].included & editing.as_read(keys or {}).keys()):
                raise allowlist.Forbidden(f"{min(included)} comes from an !include, so it can be changed only there")
            found.append((job, written[at]))
        return found

    def _draft(self, listed: JobList, found: list[tuple[Job, Written]], keys: Changes | None) -> Draft:
        old = found[0][1].source
        try:
            if listed.files.count(old.path or "") > 1:
                raise Uneditable("that file is included in several places")
            new = editing.edited(old, {written.place: _respelt(keys, written) for _, written in found})
        except Uneditable as error:
            which = f"job {found[0][0].index}" if len(found) == 1 else "one of these jobs"
            raise ConfigError(f"{which} must be edited by hand, in {old.name}: {error}") from None
        after, moves = self.read(new).jobs, []
        if keys is not None:
            places = {written.place: at for at, written in enumerate(editing.written_jobs(old))}
            for job, written in found:
                changes = self._checked(keys)
                result = self._allowed(after[places[written.place]], changes, written.keys | dict(changes), old.name)
                moves += [(job, result.location)] * (result.location != job.location)
        return Draft(old, new, moves)

    def _checked(self, keys: Changes, job: Job | None = None) -> Mapping[str, Any]:
        keys = editing.as_read(keys)
        if self.restricted:
            allowlist.check_keys(keys, job)
        return keys

    def _allowed(self, job: Job, changes: Changes, keys: Changes, path: str) -> Job:
        if self.restricted:
            allowlist.check_result(job, changes, lambda url: self._alone({**keys, "url": url}, path, "the job"))
        return job

    def _alone(self, keys: Changes, path: str, name: str) -> Job:
        if not (jobs := self.read(Source(name, os.path.abspath(path), editing.dump(keys).encode())).jobs):
            raise ConfigError("a job needs a url")
        return jobs[0]


def _respelt(keys: Changes | None, written: Written) -> Changes | None:
    """`url` is the job's location, under whichever key it has that."""
    own = next((name for name in ("navigate", "command") if name in written.keys), "url")
    return keys and {own if name == "url" else name: value for name, value in keys.items()}


def _essence(job: Job) -> tuple[str, ...]:
    return job.written, job.name, job.id, job.filter_fingerprint()


def _watches_the_same(one: Job, other: Job) -> bool:
    same = (one.url, one.command, one.file) == (other.url, other.command, other.file)
    return same and one.filter_fingerprint() == other.filter_fingerprint()
