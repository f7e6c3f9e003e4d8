"""Finds and reads job files, and checks them as a whole."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from msgspec import Struct

from webfresh.config.build import build_job
from webfresh.config.cache import SMALLEST, Cache, Lines
from webfresh.config.config import Config, read_config
from webfresh.config.nodes import Node, Pairs, Parser, Source, from_python
from webfresh.config.peer_hooks import needs_a_job_class, with_automatic_filters
from webfresh.config.places import database_for
from webfresh.config.plugins import Plugins, hooks_beside
from webfresh.config.reader import Reader
from webfresh.config.rules import ROLES
from webfresh.errors import ConfigError
from webfresh.model.job import Job
from webfresh.model.settings import Settings, Style
from webfresh.notify.channel import Channel
from webfresh.util.text import encode

SCHEMES = ("http://", "https://", "file:")


class JobList(Struct, frozen=True):
    """Checked jobs, with their settings and the place of their history."""

    jobs: list[Job]
    databases: dict[str, str]  # for each job's source
    settings: Settings = Settings()
    style: Style = Style()
    channels: tuple[Channel, ...] = ()
    files: tuple[str, ...] = ()  # all that were read
    is_ad_hoc: bool = False  # URLs given in passing, whose runs share a database and never wait for each other

    def __repr__(self) -> str:
        return f"<JobList of {len(self.jobs)}>"

    def find(self, name: str | int) -> list[Job]:
        """The jobs with this index (from 1, or from -1 backwards), name, id or URL."""
        name = str(name).strip()
        if name.removeprefix("-").isdecimal() and len(name) < 10 and 0 < abs(place := int(name)) <= len(self.jobs):
            return [self.jobs[place - (place > 0)]]
        for fold in (str, str.casefold):
            wanted = fold(name)
            if found := [
                job
                for job in self.jobs
                if wanted and wanted in map(fold, (job.name, job.id, job.location, job.url, job.written, job.link))
            ]:
                return found
        return []


def read_jobs(sources: Iterable[Source], config: Source | None, hooks: Iterable[str], database: str | None) -> JobList:
    parser, sources = Parser(), list(sources)
    node = _config_document(parser, config) if config else None
    entries = {source.path or source.name: parser.items(source) for source in sources}
    hooks = list(hooks) or hooks_beside([*sources, config])
    cached = None
    if len(sources) == 1 and len(sources[0].data) >= SMALLEST and not hooks and not parser.paths[1:]:
        cached = sources[0], config.data if config else b""
    return _collect(entries, node, hooks, database, parser, cached)


def make_jobs(values: Iterable[Any], config: Any, hooks: Iterable[str], database: str, source: str = "jobs") -> JobList:
    """From values shaped as a job file's. `config` is a mapping or a `Source`."""
    parser, origin = Parser(), Source(source)
    node = _config_document(parser, config) if isinstance(config, Source) else from_python(config, Source("config"), 1)
    entries = {source: (from_python(value, origin, place) for place, value in enumerate(values, 1))}
    hooks = list(hooks) or hooks_beside([config] if isinstance(config, Source) else [])
    return _collect(entries, node, hooks, database, parser)


def _config_document(parser: Parser, config: Source) -> Node | None:
    documents = [node for node in parser.documents(config) if node.value is not None]
    if documents[1:]:
        raise ConfigError(f"{documents[1].where}: a config file holds one document; remove the `---` above")
    return documents[0] if documents else None


def _collect(
    entries: dict[str, Any],
    node: Node | None,
    hooks: list[str],
    database: str | None,
    parser: Parser,
    cached: tuple[Source, bytes] | None = None,
) -> JobList:
    """`cached` is the one job file and the config's text, if a cache may stand in for reading it."""
    reader = Reader(ROLES, Plugins(hooks))
    config = read_config(reader, node)
    cache = jobs = None
    if cached and not reader.problems:
        cache = Cache(cached[0], [cached[1]], partial(_rebuilt, reader, config, cached[0]))
        if jobs := cache.read():
            parser.paths += entries
    if not jobs:
        reader.problems, known = [] if cache else reader.problems, len(parser.paths)
        jobs, starts = _read_all(reader, config, entries, lambda: (*parser.paths, *map(os.path.abspath, hooks)))
        if cache and len(parser.paths) == known + 1:  # it includes no other file
            cache.write(jobs, starts)
    databases = {source: os.path.abspath(database or database_for(source)) for source in entries}
    files = (*parser.paths, *map(os.path.abspath, hooks))
    return JobList(jobs, databases, config.settings, config.style, config.channels, files)


def _read_all(
    reader: Reader, config: Config, entries: dict[str, Any], files: Callable[[], Iterable[str]]
) -> tuple[list[Job], list[int]]:
    """The jobs, and the line on which each starts."""
    jobs: list[Job] = []
    starts: list[int] = []
    claimed: dict[tuple[str, str], str] = {}
    for source, nodes in entries.items():
        try:
            for entry in flattened(reader, nodes):
                if job := _job(reader, config, entry, len(jobs) + 1, source):
                    jobs.append(job)
                    starts.append(entry.line)
                    _claim(reader, entry, job, claimed)
        except ConfigError as error:
            reader.problems += error.problems
    for path in files():
        if where := claimed.get(("file", _identity(path))):
            reader.problems.append(f"{where}: the mirror would overwrite {path}")
    if reader.problems:
        raise ConfigError(*dict.fromkeys(reader.problems))
    return jobs, starts


def _job(reader: Reader, config: Config, entry: Node, index: int, source: str) -> Job | None:
    if needs_a_job_class(reader, entry) or not (job := build_job(reader, entry, index, source, config.defaults)):
        return None
    if config.settings.model is None and any(map(_asks_a_model, (job, job.each.page) if job.each else (job,))):
        reader.complain(entry, "about, summarize and ai_google need a `model` in the config")
    return with_automatic_filters(reader, entry, job)


def _asks_a_model(job: Job) -> bool:
    return job.wants_summary or bool(job.alerts.alert_if and job.alerts.alert_if.subjects)


def _rebuilt(reader: Reader, config: Config, source: Source, lines: Lines) -> Job | None:
    part = Source(source.name, source.path, encode("\n".join(source.lines[lines.first - 1 : lines.last]) + "\n"))
    found = list(flattened(reader, Parser().items(part)))
    return _job(reader, config, found[0], lines.job, source.path or source.name) if len(found) == 1 else None


def flattened(reader: Reader, nodes: Iterable[Node]) -> Iterator[Node]:
    """Each job as a mapping: lists are opened, and a bare URL is a job."""
    for node in nodes:
        if isinstance(node.value, Pairs):
            if node.value:
                yield node
        elif isinstance(node.value, list):
            yield from flattened(reader, node.value)
        elif node.value and node.value.strip():
            # YAML folds the lines of a plain list of URLs into one text.
            urls = node.value.split()
            if not urls[0].lower().startswith((*SCHEMES, "${")):
                reader.complain(node, "expected a URL, or `key: value` lines with a space after the colon")
                continue
            for url in urls if all(url.lower().startswith(SCHEMES) for url in urls) else [node.value]:
                pair = Node("url", node.source, node.line), Node(url, node.source, node.line)
                yield Node(Pairs([pair]), node.source, node.line)


def _claim(reader: Reader, node: Node, job: Job, claimed: dict[tuple[str, str], str]) -> None:
    for what, value in (("id", job.id), ("file", job.enabled and job.file and _identity(job.file))):
        if value and (what, value) in claimed:
            reader.complain(
                node, f"the job at {claimed[what, value]} has the same {what}: {job.id if what == 'id' else job.file}"
            )
        elif value:
            claimed[what, value] = node.where


def _identity(path: str) -> str:
    return os.path.normcase(os.path.realpath(path))
