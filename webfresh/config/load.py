"""Reads job files with their config and hooks, and checks them as a whole."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

from msgspec import Struct

from webfresh.config import cache
from webfresh.config.cache import Reading
from webfresh.config.config_file import config_document, read_config
from webfresh.config.hooks import hooks_beside, job_class_refusal, load_hooks, with_adapters, with_automatic_filters
from webfresh.config.jobs import ROLES, build_job, job_nodes
from webfresh.config.nodes import Node, Parser, Source, from_python
from webfresh.config.places import database_for
from webfresh.config.reader import Reader
from webfresh.errors import ConfigError
from webfresh.model.job import Job
from webfresh.model.settings import Settings, Style
from webfresh.notify.channel import Channel
from webfresh.util.text import digest


class JobList(Struct, frozen=True):
    """Checked jobs, with their settings and the place of their history."""

    jobs: list[Job]
    databases: dict[str, str]  # for each job's source
    settings: Settings = Settings()
    style: Style = Style()
    channels: tuple[Channel, ...] = ()
    files: tuple[str, ...] = ()  # all that were read
    is_ad_hoc: bool = False  # URLs given in passing, whose runs share a database and never wait for each other
    contents: dict[str, bytes] = {}  # of each job's source, as it was read

    def __repr__(self) -> str:
        return f"<JobList of {len(self.jobs)}>"

    def find(self, name: str | int) -> list[Job]:
        """The jobs with this index (from 1, or from -1 backwards), name, id or URL."""
        name = str(name).strip()
        if re.fullmatch(r"-?[0-9]{1,9}", name):
            index = int(name)
            if 0 < index <= len(self.jobs):
                return [self.jobs[index - 1]]
            if 0 < -index <= len(self.jobs):
                return [self.jobs[index]]
        if not name:
            return []
        exact = [job for job in self.jobs if name in _names(job)]
        return exact or [job for job in self.jobs if name.casefold() in map(str.casefold, _names(job))]


def _names(job: Job) -> tuple[str, ...]:
    return job.name, job.id, job.location, job.url, job.written, job.link


def read_jobs(sources: Iterable[Source], config: Source | None, hooks: Iterable[str], database: str | None) -> JobList:
    sources = list(sources)
    loader = _Loader(config, list(hooks) or hooks_beside([*sources, config]))
    return loader.job_list([loader.read_file(source) for source in sources], database)


def make_jobs(values: Iterable[Any], config: Any, hooks: Iterable[str], database: str, source: str = "jobs") -> JobList:
    """From values shaped as a job file's. `config` is a mapping or a `Source`."""
    hooks = list(hooks)
    if not hooks and isinstance(config, Source):
        hooks = hooks_beside([config])
    loader = _Loader(config, hooks)
    return loader.job_list([loader.read_values(values, Source(source))], database)


class _Loader:
    """Reads jobs under one config, and gathers the mistakes of all the files."""

    def __init__(self, config: Any, hooks: list[str]) -> None:
        parser = Parser()
        if isinstance(config, Source):
            node = config_document(parser, config)
        else:
            node = from_python(config, Source("config"), 1)
        self._plugins = load_hooks(hooks)
        reader = Reader(ROLES, self._plugins)
        self._config = read_config(reader, node)
        self._problems = reader.problems
        self._config_files = parser.files
        self._hooks_files = list(map(Source.open, hooks))

    def read_file(self, source: Source) -> Reading:
        context = "".join(digest(each.data) for each in (*self._config_files, *self._hooks_files))
        try:
            if self._problems:  # what comes of a faulty config must not be kept
                return self._parse(source)
            return cache.reading_of(source, context, self._parse)
        except ConfigError as error:
            self._problems += error.problems
            return Reading(source, [], [], False)

    def read_values(self, values: Iterable[Any], source: Source) -> Reading:
        try:
            return self._read((from_python(value, source, place) for place, value in enumerate(values, 1)), source)
        except ConfigError as error:
            self._problems += error.problems
            return Reading(source, [], [], False)

    def job_list(self, readings: list[Reading], database: str | None) -> JobList:
        sources = [each for reading in readings for each in (reading.source, *reading.includes)]
        files = tuple(each.path for each in (*self._config_files, *sources, *self._hooks_files) if each.path)
        problems = [*self._problems, *_clashes(readings, files)]
        if problems:
            raise ConfigError(*dict.fromkeys(problems))
        jobs: list[Job] = []
        databases = {}
        contents = {}
        for reading in readings:
            if jobs:
                jobs += cache.renumbered(reading.jobs, len(jobs) + 1)
            else:
                jobs += reading.jobs
            name = reading.source.path or reading.source.name
            databases[name] = os.path.abspath(database or database_for(name))
            contents[name] = reading.source.data
        config = self._config
        return JobList(jobs, databases, config.settings, config.style, config.channels, files, contents=contents)

    def _parse(self, source: Source) -> Reading:
        parser = Parser()
        reading = self._read(parser.items(source), source)
        has_own_lines = all(one < other for one, other in pairwise(reading.starts))
        includes = [each for each in parser.files if each is not source]
        return reading._replace(is_divisible=parser.is_divisible and has_own_lines, includes=includes)

    def _read(self, nodes: Iterable[Node], source: Source) -> Reading:
        reader = Reader(ROLES, self._plugins)
        jobs: list[Job] = []
        starts = []
        homes = {}
        try:
            for node in job_nodes(nodes, reader.problems):
                job = self._job(reader, node, len(jobs) + 1, source.path or source.name)
                if job is None:
                    continue
                if node.source is not source:
                    homes[len(jobs)] = node.source.name
                jobs.append(job)
                starts.append(node.line)
        except ConfigError as error:
            reader.problems += error.problems
        reading = Reading(source, jobs, starts, False, homes=homes)
        if reader.problems:
            raise ConfigError(*reader.problems, *_clashes([reading], ()))
        return reading

    def _job(self, reader: Reader, node: Node, index: int, source: str) -> Job | None:
        refusal = job_class_refusal(self._plugins, node)
        if refusal:
            reader.complain(node, refusal)
            return None
        job = build_job(reader, node, index, source, self._config.defaults)
        if job is None:
            return None
        if self._config.settings.model is None and _asks_a_model(job):
            reader.complain(node, "about, summarize and ai_google need a `model` in the config")
        return with_automatic_filters(reader, node, with_adapters(reader.plugins, job))


def _asks_a_model(job: Job) -> bool:
    if job.each and _asks_a_model(job.each.page):
        return True
    return job.wants_summary or bool(job.alerts.alert_if and job.alerts.alert_if.subjects)


def _clashes(readings: list[Reading], files: Iterable[str]) -> Iterator[str]:
    """Jobs with the same id or mirror, and mirrors that would overwrite one of these files."""
    ids: dict[str, str] = {}
    mirrors: dict[str, str] = {}
    for reading in readings:
        for at, job in enumerate(reading.jobs):
            if job.id in ids:
                yield f"{reading.where(at)}: the job at {ids[job.id]} has the same id: {job.id}"
            elif job.id:
                ids[job.id] = reading.where(at)
            if not (job.file and job.enabled):
                continue
            path = _identity(job.file)
            if path in mirrors:
                yield f"{reading.where(at)}: the job at {mirrors[path]} has the same file: {job.file}"
            else:
                mirrors[path] = reading.where(at)
    for path in files:
        if mirrors and _identity(path) in mirrors:
            yield f"{mirrors[_identity(path)]}: the mirror would overwrite {path}"


def _identity(path: str) -> str:
    return os.path.normcase(os.path.realpath(path))
