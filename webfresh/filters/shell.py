"""Filters that pass the content through a command."""

import codecs
import json
from collections.abc import Sequence

from webfresh.extract.payload import Payload
from webfresh.model.job import Job
from webfresh.model.values import Program, ShellLine, words
from webfresh.util import process
from webfresh.util.text import decode, encode


def shellpipe(payload: Payload, command: ShellLine, *, escape_characters: bool = False) -> str:
    if escape_characters:
        command = _unescaped(command)
    return pipe(payload, command)


def execute(payload: Payload, command: Program, *, escape_characters: bool = False) -> str:
    arguments = words(command)
    if escape_characters:
        arguments = list(map(_unescaped, arguments))
    return pipe(payload, arguments)


def pipe(payload: Payload, command: str | Sequence[str]) -> str:
    job = payload.job
    stdin = payload.data
    if not payload.is_binary:
        stdin = encode(payload.text)  # in UTF-8, whatever it came in
    finished = process.run(command, stdin=stdin, env=environment(job), timeout=job.timeout, max_size=job.max_size)
    return decode(finished.output())


def environment(job: Job) -> dict[str, str]:
    facts = {
        "NAME": job.name,
        "LOCATION": job.location,
        "INDEX_NUMBER": str(job.index),
        "JSON": json.dumps({"name": job.name, "url" if job.url else "command": job.location, "tags": job.tags}),
    }
    return {
        f"{tool}_JOB_{key}": value for tool in ("WEBFRESH", "WEBCHANGES", "URLWATCH") for key, value in facts.items()
    }


def _unescaped(text: str) -> str:
    return codecs.decode(text.encode("latin-1", "backslashreplace"), "unicode_escape")
