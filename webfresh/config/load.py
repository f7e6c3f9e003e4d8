"""Finds and reads job files, and checks them as a whole."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct

from webfresh.config.build import build_job
from webfresh.config.config import read_config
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
    return _collect(entries, node, list(hooks) or hooks_beside([*sources, config]), database, parser)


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
    entries: dict[str, Any], node: Node | None, hooks: list[str], database: str | None, parser: Parser
) -> JobList:
    reader = Reader(ROLES, Plugins(hooks))
    config = read_config(reader, node)
    jobs: list[Job] = []
    claimed: dict[tuple[str, str], str] = {}
    for source, nodes in entries.items():
        try:
            for entry in _flattened(reader, nodes):
                if needs_a_job_class(reader, entry):
                    continue
                if job := build_job(reader, entry, len(jobs) + 1, source, config.defaults):
                    jobs.append(with_automatic_filters(reader, entry, job))
                    _claim(reader, entry, job, claimed)
        except ConfigError as error:
            reader.problems += error.problems
    files = (*parser.paths, *map(os.path.abspath, hooks))
    for path in files:
        if where := claimed.get(("file", _identity(path))):
            reader.problems.append(f"{where}: the mirror would overwrite {path}")
    if reader.problems:
        raise ConfigError(*dict.fromkeys(reader.problems))
    databases = {source: os.path.abspath(database or database_for(source)) for source in entries}
    return JobList(jobs, databases, config.settings, config.style, config.channels, files)


def _flattened(reader: Reader, nodes: Iterable[Node]) -> Iterator[Node]:
    """Each job as a mapping: lists are opened, and a bare URL is a job."""
    for node in nodes:
        if isinstance(node.value, Pairs):
            if node.value:
                yield node
        elif isinstance(node.value, list):
            yield from _flattened(reader, node.value)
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
