"""A job's keys as the app shows them: those that it may change, and of the others only the names."""

import os
from typing import NamedTuple

import yaml

from webfresh.api.editor import Editor, first_index
from webfresh.config import allowlist, cache, editing, spans
from webfresh.config.editing import Conflict, Keys
from webfresh.config.keys import canonical
from webfresh.config.load import JobList
from webfresh.config.nodes import BOM, LINE_BREAK, Parser, Source, explain
from webfresh.errors import ConfigError
from webfresh.model.job import Job
from webfresh.util.text import encode, fingerprint

TYPED = "line"  # mistakes in typed YAML begin with `line:3:`


class Settings(NamedTuple):
    """What is written in one job."""

    keys: Keys
    kept: Keys  # the others, which must never be shown
    closed_by: list[str]

    @property
    def revision(self) -> str:
        return fingerprint(self.keys)


def settings_of(editor: Editor, listed: JobList, job: Job) -> Settings:
    """Raises `Conflict` if the job is not the list's, or a file that the list includes has changed since."""
    at = job.index - first_index(listed, job.source)
    excerpt = cache.excerpt(Source(job.source, job.source, listed.contents[job.source]), at, at)
    written = next(iter(editing.written_jobs(excerpt.part)[at - excerpt.skipped :]), None)
    now = None  # the job that these very keys make, which alone decides what may be shown
    if written:
        now = _read(editor, written.source.path or "", editing.dump(written.keys))
    if not (written and now) or (now.written, now.name) != (job.written, job.name):
        raise Conflict("the job file has just been changed; try again")
    allowed = allowlist.editable(now) - written.included
    shown = {}
    kept = {}
    for name, value in written.keys.items():
        if name in allowed and now.secrets.redact(repr(value)) == repr(value):
            shown[name] = value
        else:
            kept[name] = value
    return Settings(shown, kept, allowlist.closed_by(now))


def difference(old: Keys, new: Keys) -> Keys:
    """The changes that make the one from the other."""
    return {name: new.get(name) for name in old | new if new.get(name) != old.get(name)}


def keys_in(editor: Editor, job: Job | None, old: Settings, text: str) -> Keys:
    """Those that someone has typed as YAML, in place of `old.keys`. A mistake is reported with its line."""
    text = text.replace(BOM, "")
    mapping = _plain_mapping(text)
    if mapping is None:
        return {}
    path = job.source if job else editor.job_file
    typed = editing.as_read(editing.plain(Parser().documents(_source(path, text))[0]))
    for key, _ in mapping.pairs:
        name = canonical(key.value)
        try:
            if typed.get(name) != old.keys.get(name):
                allowlist.check_keys({name: typed.get(name)}, job)
        except ConfigError as error:
            raise type(error)(f"{_line(text, key)}: {error}") from None
    if not mapping.is_flow:  # so that the other keys can go below it
        rest = "".join(editing.dump({name: value}) for name, value in old.kept.items() if name not in typed)
        _read(editor, path, f"{text}\n{rest}")
    return typed


def _plain_mapping(text: str) -> spans.Span | None:
    """In which each key and value is what it seems to be. None for a text that is empty."""
    try:
        documents = spans.parse(text)
    except yaml.YAMLError as error:
        raise ConfigError(explain(error, _source("", text))) from None
    except spans.Uneditable as error:
        raise ConfigError(str(error)) from None
    if not documents:
        return None
    if len(documents) > 1 or documents[0].kind != "mapping":
        raise ConfigError(f"{_line(text, documents[-1])}: expected the `key: value` lines of one job")
    _check_plain(text, documents[0])
    return documents[0]


def _check_plain(text: str, span: spans.Span) -> None:
    if span.tag or span.anchor or span.kind == "alias":
        raise allowlist.Forbidden(f"{_line(text, span)}: tags, anchors and aliases can be used only in the job file")
    if span.kind == "mapping":
        seen = {"<<"}
        for key, _ in span.pairs:
            if key.kind != "scalar" or canonical(key.value) in seen:
                raise ConfigError(f"{_line(text, key)}: expected a key that is not there already")
            seen.add(canonical(key.value))
    for child in span.children:
        _check_plain(text, child)


def _line(text: str, span: spans.Span) -> str:
    return f"{TYPED}:{len(LINE_BREAK.findall(text, 0, span.start)) + 1}"


def _source(path: str, text: str) -> Source:
    return Source(TYPED, os.path.abspath(path), encode(text))


def _read(editor: Editor, path: str, text: str) -> Job | None:
    return next(iter(editor.read(_source(path, text)).jobs), None)
