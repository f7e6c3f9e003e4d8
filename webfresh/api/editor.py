"""Edits to job files and the config file, with the history that goes with them."""

import contextlib
import os
import threading
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from webfresh.api import Path, find, is_page, path_or_none, record_of
from webfresh.config import allowlist, cache, editing
from webfresh.config.cache import Excerpt
from webfresh.config.editing import Changes, Conflict, Keys, Written
from webfresh.config.load import JobList, read_jobs
from webfresh.config.nodes import Source
from webfresh.config.spans import Uneditable
from webfresh.errors import CheckError, ConfigError
from webfresh.model.job import Job
from webfresh.model.responses import Fetched
from webfresh.store import matching, upkeep
from webfresh.store.archive import Archive
from webfresh.store.records import Record
from webfresh.util.redaction import safe_url

_FAR = 200  # jobs: to parse so many takes longer than to make one more edit


class Duplicate(Conflict):
    """The job file has that job."""


class Draft(NamedTuple):
    """An edit to one file that has been checked, and not yet saved."""

    old: Source
    new: Source
    moves: list[tuple[Job, Job]]  # each job whose location changes, before and after
    removed: Sequence[Job] = ()
    edited: Sequence[Job] = ()  # as they will be


class _Target(NamedTuple):
    """A job that is to be edited, and the lines that it stands among."""

    job: Job
    written: Written
    excerpt: Excerpt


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
        self.job_file = os.fspath(job_file)
        self.config = path_or_none(config)
        self._hooks = [os.fspath(path) for path in hooks]
        self._database = path_or_none(database)
        self.restricted = restricted
        self.lock = threading.RLock()

    def read(self, *sources: Source, config: Source | None = None) -> JobList:
        """These job files, under this editor's config unless another is given."""
        if not config and self.config and os.path.exists(self.config):
            config = Source.open(self.config)
        return read_jobs(sources, config, self._hooks, self._database)

    def job(self, keys: Changes, name: str = "the new job") -> Job:
        """What these keys would make in the job file."""
        keys = self._checked(keys)
        job = self._alone(keys, self.job_file, name)
        self._check_result(job, keys, keys, self.job_file)
        _refuse_unfit_limit(job, None)
        return job

    def add(self, keys: Changes, fetched: Fetched | None = None) -> Job:
        """Append a job. What was `fetched` for it becomes its first version; if its filters fail, nothing is added."""
        keys = self._checked(keys)
        self.job(keys)
        with self.lock:
            old = Source.open_or_new(self.job_file)
            count = len(self.read(old).jobs)
            end = cache.excerpt(old, count - 1, count - 1)
            new = end.replaced(editing.with_jobs(end.part, [keys]))
            listed = self.read(new)
            job = listed.jobs[-1]
            self._check_result(job, keys, keys, self.job_file)
            for other in listed.jobs[:-1]:
                if _watches_the_same(other, job):
                    raise Duplicate(f"job {other.index} watches this already")
            if fetched:  # first, or a running watch would fetch it again
                from webfresh.engine.run import store_first_version

                store_first_version(listed, job, fetched)
            editing.save(old, new.data)
        return job

    def change(self, listed: JobList, jobs: Iterable[Job], keys: Changes) -> None:
        """Set these keys in each job, and remove those that are None. A job keeps its history."""
        with self.lock:
            self.save(listed, self.draft(listed, jobs, keys))

    def delete(self, listed: JobList, jobs: Iterable[Job]) -> None:
        """Their history stays for 30 days, and comes back if they are added again."""
        with self.lock:
            self.save(listed, self.draft(listed, jobs, None))

    def erase(self, listed: JobList, job: Job | str | int) -> None:
        """All history of a job or a page, or of a deleted job by its name, id or URL. The job file stays as it is."""
        with Archive(listed.jobs, listed.databases, "shared") as archive:
            upkeep.erase(histories_of(listed, archive, job))

    def draft(self, listed: JobList, jobs: Iterable[Job], keys: Changes | None) -> list[Draft]:
        """Check an edit, or for None a removal, and save nothing."""
        by_file: dict[str, list[Job]] = {}
        for job in jobs:
            if is_page(listed, job):
                raise ConfigError(f"{job.location} is a page of job {job.index}; its keys go under that job's `each`")
            by_file.setdefault(job.source, []).append(job)
        by_home: dict[str | None, list[_Target]] = {}  # the file that has a job's lines may be an included one
        for path, own in by_file.items():
            for target in self._targets(listed, path, own, keys or {}):
                by_home.setdefault(target.written.source.path, []).append(target)
        drafts = [self._draft(listed, targets, keys) for targets in by_home.values()]
        if keys and keys.get("alert_if"):
            before = (target.job for targets in by_home.values() for target in targets)
            _refuse_unfit_limits(listed, list(before), [job for draft in drafts for job in draft.edited])
        return drafts

    def save(self, listed: JobList, drafts: Sequence[Draft]) -> None:
        moves = [move for draft in drafts for move in draft.moves]
        removed = [job for draft in drafts for job in draft.removed]
        if not (moves or removed):
            _write(drafts)
            return
        with Archive(listed.jobs, listed.databases, "shared") as archive, contextlib.ExitStack() as stack:
            for database in archive.databases:  # so that a watch sees the file and the rows change together
                stack.enter_context(database.transaction())
            for job in removed:
                upkeep.mark_deleted(archive.records[job.index], time.time())
            for job, moved in moves:
                record = archive.records[job.index]
                neighbours = [each for each in archive.records.values() if each.job.location == moved.location]
                matching.relocate(record, moved, [each for each in neighbours if each.database is record.database])
            _write(drafts)

    def restore(self, drafts: Sequence[Draft]) -> None:
        """Put back the jobs that these drafts removed. Edits that have been made since stay."""
        with self.lock:
            reverts = []
            for draft in drafts:
                now = Source.open_or_new(draft.old.name)
                try:
                    restored = editing.reverted(draft.old, draft.new, now)
                except Uneditable as error:
                    raise Conflict(f"the job cannot be put back into {now.name}: {error}") from None
                self.read(restored)
                reverts.append(Draft(now, restored, []))
            _write(reverts)

    def _targets(self, listed: JobList, path: str, jobs: list[Job], keys: Changes) -> list[_Target]:
        """Each job in its file as that is now."""
        source = Source.open(path)
        now = self.read(source).jobs
        first = first_index(listed, path)
        places = [job.index - first for job in jobs]
        for job, at in zip(jobs, places, strict=True):
            if at >= len(now) or _essence(now[at]) != _essence(job):
                raise Conflict(f"{source.name} was changed meanwhile, so nothing was saved")
        keys = editing.as_read(keys)
        around = _written_around(source, places)
        targets = []
        for job, at in zip(jobs, places, strict=True):
            own, excerpt = around[at]
            if self.restricted:
                allowlist.check_keys(keys, now[at])
                for name in sorted(own.included & keys.keys()):
                    raise allowlist.Forbidden(f"{name} comes from an !include, so it can be changed only there")
            if own.source is excerpt.part:
                targets.append(_Target(job, own, excerpt))
            else:
                targets.append(_Target(job, own, Excerpt(own.source, own.source)))
        return targets

    def _draft(self, listed: JobList, targets: list[_Target], keys: Changes | None) -> Draft:
        """For jobs whose lines are in one file."""
        old = targets[0].excerpt.whole
        runs: dict[int, list[_Target]] = {}
        for target in targets:
            runs.setdefault(target.excerpt.start, []).append(target)
        draft = Draft(old, old, [])
        for start in sorted(runs, reverse=True):  # from the end, so that the others stay where they are
            draft = self._with_run(listed, draft, runs[start], keys)
        return draft

    def _with_run(self, listed: JobList, draft: Draft, targets: list[_Target], keys: Changes | None) -> Draft:
        """The draft, with the edit also made to these jobs of one excerpt."""
        old = draft.old
        excerpt = targets[0].excerpt._replace(whole=draft.new)
        edits = {target.written.place: _respelt(keys, target.written) for target in targets}
        try:
            if listed.files.count(old.path or "") > 1:
                raise Uneditable("that file is included in several places")
            new = excerpt.replaced(editing.edited(excerpt.part, edits))
        except Uneditable as error:
            which = f"job {targets[0].job.index}" if len(targets) == 1 else "one of these jobs"
            raise ConfigError(f"{which} must be edited by hand, in {old.name}: {error}") from None
        after = self.read(new).jobs
        if keys is None:
            return Draft(old, new, [], [*draft.removed, *(target.job for target in targets)])
        changes = editing.as_read(keys)
        places = {written.place: at for at, written in enumerate(editing.written_jobs(excerpt.part), excerpt.skipped)}
        moves = list(draft.moves)
        edited = list(draft.edited)
        for job, written, _ in targets:
            result = after[places[written.place]]
            self._check_result(result, changes, written.keys | changes, old.name)
            edited.append(result)
            if result.location != job.location:
                moves.append((job, result))
        return Draft(old, new, moves, edited=edited)

    def _checked(self, keys: Changes) -> Keys:
        keys = editing.as_read(keys)
        if self.restricted:
            allowlist.check_keys(keys)
        return keys

    def _check_result(self, job: Job, changes: Changes, keys: Changes, path: str) -> None:
        if self.restricted:
            allowlist.check_result(job, changes, lambda url: self._alone({**keys, "url": url}, path, "the job"))

    def _alone(self, keys: Changes, path: str, name: str) -> Job:
        jobs = self.read(Source(name, os.path.abspath(path), editing.dump(keys).encode())).jobs
        if not jobs:
            raise ConfigError("a job needs a url")
        return jobs[0]


def _refuse_unfit_limits(listed: JobList, before: list[Job], after: list[Job]) -> None:
    """The last text tells whether a job gives a figure, unless the edit makes it read another."""
    limited = [job for job in after if job.alerts.alert_if and job.alerts.alert_if.numeric]
    if not limited:
        return
    readers = {(job.location, job.filter_fingerprint()): job for job in before}
    with Archive(listed.jobs, listed.databases, "read") as archive:
        for job in limited:
            old = readers.get((job.location, job.filter_fingerprint()))
            text = None
            if old and archive.records[old.index].state.origin.filters == job.filter_fingerprint():
                text = archive.records[old.index].text()
            _refuse_unfit_limit(job, text)


def _refuse_unfit_limit(job: Job, last_text: str | None) -> None:
    from webfresh.compare.reading import refuse_unfit_limit

    try:
        refuse_unfit_limit(job, last_text)
    except CheckError as error:
        raise ConfigError(str(error)) from None


def histories_of(listed: JobList, archive: Archive, job: Job | str | int) -> Sequence[Record | upkeep.Unlisted]:
    """What `erase` takes. A name that deleted jobs had stands for those, and not for a job that has it now."""
    if isinstance(job, Job):
        return [record_of(listed, archive, job)]
    unlisted = upkeep.unlisted(archive, safe_url(str(job)))
    if unlisted:
        return unlisted
    found = find(listed, job)
    if not found:
        raise ConfigError(f"no job, listed or deleted, has the name, id or URL {safe_url(str(job))}")
    if len(found) > 1:
        raise ConfigError(f"that fits jobs {', '.join(str(each.index) for each in found)}; choose one by its index")
    return [record_of(listed, archive, found[0])]


def first_index(listed: JobList, path: str) -> int:
    """Of the jobs of one job file."""
    return next(job.index for job in listed.jobs if job.source == path)


def _written_around(source: Source, places: list[int]) -> dict[int, tuple[Written, Excerpt]]:
    """What is written at these places. Jobs that are far apart get an excerpt each, so the rest is not parsed."""
    runs: list[list[int]] = []
    for at in sorted(places):
        if not runs or at - runs[-1][-1] > _FAR:
            runs.append([])
        runs[-1].append(at)
    found: dict[int, tuple[Written, Excerpt]] = {}
    for run in runs:
        if run[0] in found:  # the file can only be read whole
            break
        excerpt = cache.excerpt(source, run[0], run[-1])
        for at, written in enumerate(editing.written_jobs(excerpt.part), excerpt.skipped):
            found[at] = written, excerpt
    return found


def _write(drafts: Iterable[Draft]) -> None:
    for draft in drafts:
        editing.save(draft.old, draft.new.data)


def _respelt(keys: Changes | None, written: Written) -> Changes | None:
    """`url` is the job's location, under whichever key it has that."""
    for own in ("navigate", "command"):
        if keys and "url" in keys and own in written.keys:
            return {own: keys["url"]} | {name: value for name, value in keys.items() if name != "url"}
    return keys


def _essence(job: Job) -> tuple[str, ...]:
    return job.written, job.name, job.id, job.filter_fingerprint()


def _watches_the_same(one: Job, other: Job) -> bool:
    same = (one.url, one.command, one.file) == (other.url, other.command, other.file)
    return same and one.filter_fingerprint() == other.filter_fingerprint()
