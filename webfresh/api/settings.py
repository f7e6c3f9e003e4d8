"""A job's keys as the app shows them: those that it may change, and of the others only the names."""

import os
from functools import lru_cache
from typing import NamedTuple

import yaml

from webfresh import mirror
from webfresh.api.editor import Editor
from webfresh.config import allowlist, editing, spans
from webfresh.config.editing import Conflict, Keys, Written
from webfresh.config.load import JobList
from webfresh.config.nodes import Parser, Source, explain
from webfresh.errors import ConfigError
from webfresh.model.job import Job
from webfresh.util.text import encode, fingerprint

TYPED = "line"  # mistakes in typed YAML begin with `line:3:`


class Settings(NamedTuple):
    keys: Keys
    kept: Keys  # the others, which must never be shown
    closed_by: list[str]

    @property
    def revision(self) -> str:
        return fingerprint(self.keys)


def settings_of(editor: Editor, listed: JobList, job: Job) -> Settings:
    """From the file as it is now, which alone decides what may be shown."""
    at = job.index - next(each.index for each in listed.jobs if each.source == job.source)
    found = written_jobs(listed, job.source)[at : at + 1]
    now = _read(editor, found[0].source, editing.dump(found[0].keys)) if found else None
    if not now or (now.written, now.name) != (job.written, job.name):
        raise Conflict("the job file has just been changed; try again")
    written, allowed = found[0], allowlist.editable(now)
    shown = {
        name: value
        for name, value in written.keys.items()
        if name in allowed and name not in written.included and now.secrets.redact(repr(value)) == repr(value)
    }
    kept = {name: value for name, value in written.keys.items() if name not in shown}
    return Settings(shown, kept, allowlist.closed_by(now))


def written_jobs(listed: JobList, path: str) -> list[Written]:
    known = _known(tuple(map(mirror.stamp, listed.files)))
    if path not in known:
        known[path] = editing.written_jobs(Source.open_or_new(path))
    return known[path]


@lru_cache(maxsize=1)
def _known(_stamps: tuple[str, ...]) -> dict[str, list[Written]]:
    """By job file, for as long as no file changes."""
    return {}


def changes_in(editor: Editor, job: Job, old: Settings, text: str) -> Keys:
    """What someone has changed who was given `old.keys` as YAML, and has sent this text back."""
    documents = _plain_yaml(text := text.replace("\ufeff", ""))
    typed = editing.as_read(editing.plain(Parser().documents(_source(job.source, text))[0]) if documents else {})
    changes = {name: typed.get(name) for name in old.keys | typed if typed.get(name) != old.keys.get(name)}
    for key, _ in documents[0].pairs if documents else ():
        try:
            if (name := spans.canonical(key.value)) in changes:
                allowlist.check_keys({name: changes[name]}, job)
        except ConfigError as error:
            raise type(error)(f"{_line(text, key)}: {error}") from None
    if not (documents and documents[0].is_flow):  # as typed, for the line of each mistake
        kept = {name: value for name, value in old.kept.items() if name not in typed}
        _read(editor, _source(job.source, ""), f"{text}\n{editing.dump(kept) if kept else ''}")
    return changes


def _plain_yaml(text: str) -> list[spans.Span]:
    """At most one mapping, in which each key and value is what it seems to be."""
    try:
        documents = spans.parse(text)
    except yaml.YAMLError as error:
        raise ConfigError(explain(error, _source("", text))) from None
    except spans.Uneditable as error:
        raise ConfigError(str(error)) from None
    if documents[1:] or any(span.kind != "mapping" for span in documents):
        raise ConfigError(f"{_line(text, documents[-1])}: expected the `key: value` lines of one job")
    pending = list(documents)
    while pending:
        pending += (span := pending.pop()).children
        if span.tag or span.anchor or span.kind == "alias":
            raise allowlist.Forbidden(
                f"{_line(text, span)}: tags, anchors and aliases can be used only in the job file"
            )
        seen = {"<<"}
        for key, _ in span.pairs if span.kind == "mapping" else ():
            if key.kind != "scalar" or (name := spans.canonical(key.value)) in seen:
                raise ConfigError(f"{_line(text, key)}: expected a key that is not there already")
            seen.add(name)
    return documents


def _line(text: str, span: spans.Span) -> str:
    return f"{TYPED}:{len(spans.BREAK.findall(text, 0, span.start)) + 1}"


def _source(path: str, text: str) -> Source:
    return Source(TYPED, os.path.abspath(path), encode(text))


def _read(editor: Editor, home: Source, text: str) -> Job | None:
    return next(iter(editor.read(_source(home.path or "", text)).jobs), None)
