"""Spares a long job file from being parsed and checked again.

A process remembers what it has read, and after an edit reads only the lines that differ. Between runs, a file in
the cache folder has the jobs that can hold no secret and run no command. Of each other job it has only the place,
and those lines are read again.
"""

import contextlib
import os
import pickle
import re
import sys
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from webfresh.config import places
from webfresh.config.nodes import Source
from webfresh.errors import ConfigError, WebfreshError
from webfresh.mirror import stamp
from webfresh.model.job import Call, Job
from webfresh.model.request import Request
from webfresh.util.ownership import is_private
from webfresh.util.text import digest
from webfresh.version import __version__

SMALLEST = 50_000  # bytes; a shorter file is read about as fast as its cache
_MOST_REMEMBERED = 16  # files
_MOST_PRIVATE = 0.25  # of the jobs; with more there is little to gain
_HARMLESS_HEADERS = frozenset(("User-Agent", "Accept", "Accept-Language"))
_HARMLESS_REQUEST = (
    "headers",
    "timeout",
    "max_size",
    "retries",
    "same_site_delay",
    "no_conditional_request",
    "encoding",
)
_UNCACHED_CALLS = frozenset(("shellpipe", "execute", "command", "pypdf", "pdf2text", "ocr", "ical2text", "image"))
_GROUPS = ("tags", "request", "comparison", "schedule", "alerts", "secrets")
_PLAIN = Request()
_OPENS_A_JOB = re.compile(r" *- |\S")


class Reading(NamedTuple):
    """The jobs of one file, numbered from 1, and the line on which each starts."""

    source: Source
    jobs: list[Job]
    starts: list[int]
    is_divisible: bool  # whether a job's lines can be read without the others
    includes: Sequence[Source] = ()
    homes: Mapping[int, str] = {}  # the files of the jobs that are included, by their place in `jobs`

    def where(self, at: int) -> str:
        return f"{self.homes.get(at, self.source.name)}:{self.starts[at]}"


class Excerpt(NamedTuple):
    """Some lines of a file that can be read, and edited, on their own."""

    whole: Source
    part: Source
    start: int = 0  # in the text of the whole
    skipped: int = 0  # jobs before it

    def replaced(self, part: Source) -> Source:
        """The whole file, with other lines in place of these."""
        text = self.whole.text
        return self.whole.with_text(text[: self.start] + part.text + text[self.start + len(self.part.text) :])


Read = Callable[[Source], Reading]  # raises ConfigError
_remembered: dict[str | None, tuple[object, Reading]] = {}  # by path, with all else that it depended on


def reading_of(source: Source, context: str, read: Read) -> Reading:
    """What `read` gives for this file. `context` is a digest of the config and the hooks."""
    if len(source.data) < SMALLEST:
        return read(source)
    depends_on = context, source.others_can_write, dict(os.environ)
    depended_on, before = _remembered.get(source.path, (None, None))
    reading = None
    if before and depended_on == depends_on:
        reading = _updated(before, source, read)
    if reading is None:
        reading = _CacheFile(source, context, read).reading()
    if reading.is_divisible:
        if len(_remembered) >= _MOST_REMEMBERED:
            _remembered.clear()
        bare = Source(source.name, source.path, source.data)  # without its text and lines, which take memory
        _remembered[source.path] = depends_on, reading._replace(source=bare)
    return reading


def excerpt(source: Source, first: int, last: int) -> Excerpt:
    """Of a file that has just been read: the jobs at these places, with a neighbour on each side. It may be all."""
    _, reading = _remembered.get(source.path, (None, None))
    if reading is None or reading.source.data != source.data:
        return Excerpt(source, source)
    first = max(first - 1, 0)
    return _excerpt(source, reading.starts, first, last + 2) or Excerpt(source, source)


def renumbered(jobs: Iterable[Job], first: int) -> list[Job]:
    return [_numbered(job, index) for index, job in enumerate(jobs, first)]


def _numbered(job: Job, index: int) -> Job:
    if job.index == index:
        return job
    if job.each:
        job = replace(job, each=replace(job.each, page=replace(job.each.page, index=index)))
    return replace(job, index=index)


def _excerpt(source: Source, starts: Sequence[int], first: int, end: int) -> Excerpt | None:
    """The lines of `jobs[first:end]`, and those before the file's first job and after its last."""
    start = 0
    if first > 0:
        start = source.line_starts[starts[first] - 1]
        if not _OPENS_A_JOB.match(source.text, start):  # its `-` is on a line above
            return None
    stop = len(source.text)
    if end < len(starts):
        stop = source.line_starts[starts[end] - 1]
    return Excerpt(source, source.with_text(source.text[start:stop]), start, first)


def _updated(before: Reading, source: Source, read: Read) -> Reading | None:
    """From the lines that differ. None if the whole file must be read, as it must to place a mistake."""
    if before.source.data == source.data:
        return before._replace(source=source)
    old = before.source.lines
    new = source.lines
    same_at_start = _count_same(old, new)
    same_at_end = _count_same(reversed(old[same_at_start:]), reversed(new[same_at_start:]))
    # What is read begins on an unchanged first line, and ends with a whole job that must come out as it was.
    first = max(bisect_right(before.starts, same_at_start) - 1, 0)
    end = bisect_left(before.starts, len(old) - same_at_end + 1) + 1
    shift = len(new) - len(old)
    starts = before.starts[: first + 1] + [line + shift for line in before.starts[first + 1 :]]
    found = _excerpt(source, starts, first, end)
    if found is None:
        return None
    try:
        middle = read(found.part)
    except ConfigError:
        return None
    lines_above = bisect_left(source.line_starts, found.start)
    middle_starts = [lines_above + line for line in middle.starts]
    if not middle.is_divisible:
        return None
    if end <= len(starts) and middle_starts[-1:] != [before.starts[end - 1] + shift]:
        return None
    jobs = before.jobs[:first] + renumbered(middle.jobs + before.jobs[end:], first + 1)
    return Reading(source, jobs, starts[:first] + middle_starts + starts[end:], True)


def _count_same(one: Iterable[str], other: Iterable[str]) -> int:
    count = 0
    for line, other_line in zip(one, other, strict=False):
        if line != other_line:
            break
        count += 1
    return count


class _CacheFile:
    """What is kept of one job file between runs."""

    def __init__(self, source: Source, context: str, read: Read) -> None:
        self._source = source
        self._read = read
        self._path = os.path.join(places.cache_folder(), "jobs", digest(os.fsencode(source.path or ""))[:32])
        code = os.path.dirname(os.path.dirname(__file__))
        code_stamps = [stamp(f"{code}/{each}") for each in ("model", "config")]  # an upgrade replaces their files
        facts = sys.version, __version__, source.path, os.path.expanduser("~"), code_stamps
        self._key = (digest(ascii(facts).encode()) + digest(source.data) + context).encode()

    def reading(self) -> Reading:
        # The cache may be absent or damaged, or a variable no longer set: then the file itself will tell.
        with contextlib.suppress(Exception), open(self._path, "rb") as file:
            if is_private(file.fileno()) and file.read(len(self._key)) == self._key:  # a pickle is code
                kept, starts, is_divisible = pickle.load(file)
                jobs = [job or self._read_again(starts, at) for at, job in enumerate(kept)]
                return Reading(self._source, jobs, starts, is_divisible)
        reading = self._read(self._source)
        with contextlib.suppress(OSError, WebfreshError):
            self._write(reading)
        return reading

    def _read_again(self, starts: list[int], at: int) -> Job:
        found = _excerpt(self._source, starts, at, at + 1)
        jobs = []
        if found:
            jobs = self._read(found.part).jobs
        if len(jobs) != 1:
            raise ConfigError("the job has no lines of its own")
        return _numbered(jobs[0], at + 1)

    def _write(self, reading: Reading) -> None:
        harmless = list(map(_is_harmless, reading.jobs))
        if reading.includes or harmless.count(False) > len(harmless) * _MOST_PRIVATE:
            return
        shared: dict[Any, Any] = {}
        kept: list[Job | None] = []
        for at, job in enumerate(reading.jobs):
            if harmless[at]:
                kept.append(replace(job, **{name: _shared(getattr(job, name), shared) for name in _GROUPS}))
            elif self._read_again(reading.starts, at) == job:
                kept.append(None)
            else:
                return
        import tempfile

        os.makedirs(os.path.dirname(self._path), mode=0o700, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=os.path.dirname(self._path), delete=False) as file:
            file.write(self._key)
            pickle.dump((kept, reading.starts, reading.is_divisible), file, pickle.HIGHEST_PROTOCOL)
        os.replace(file.name, self._path)


def _shared(group: Any, known: dict[Any, Any]) -> Any:
    """One object for all that are equal."""
    try:
        return known.setdefault(group, group)
    except TypeError:  # it holds a mapping
        if id(group) not in known:
            known[id(group)] = known.setdefault(pickle.dumps(group), group)
        return known[id(group)]


def _is_harmless(job: Job) -> bool:
    how = job.comparison
    request = job.request
    if job.secrets.exist or job.location != job.url or not job.is_remote or job.browser or job.each or job.file:
        return False
    if not job.enabled and "${" in ascii(job):  # a variable that is not set yet
        return False
    if job.written_link or not _HARMLESS_HEADERS.issuperset(request.headers):
        return False
    is_plain = request == _PLAIN or request == Request(**{name: getattr(request, name) for name in _HARMLESS_REQUEST})
    return is_plain and not any(map(_runs_something, (*how.filters, *how.diff_filters, *filter(None, [how.differ]))))


def _runs_something(call: Call) -> bool:
    return bool(call.source) or call.name in _UNCACHED_CALLS
