"""Keeps a long job list as it was read, so that an unchanged file need not be parsed and checked at each run.

Only jobs that can hold no secret and run no command are kept. Of each other job, the cache has its lines'
numbers, and those lines are read again.
"""

import contextlib
import os
import pickle
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from webfresh.config.nodes import Source
from webfresh.errors import WebfreshError
from webfresh.mirror import stamp
from webfresh.model.job import Call, Job
from webfresh.model.request import Request
from webfresh.util.ownership import is_private
from webfresh.util.text import digest
from webfresh.version import __version__

SMALLEST = 50_000  # bytes; a shorter file is read about as fast as its cache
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


class Lines(NamedTuple):
    """Where a job stands in its file."""

    job: int  # its index
    first: int
    last: int | None


class Cache:
    """For one job file under one config. `rebuild` makes a job anew from its lines."""

    def __init__(self, source: Source, others: Sequence[bytes], rebuild: Callable[[Lines], Job | None]) -> None:
        from webfresh.config.places import cache_folder

        self._rebuild = rebuild
        self._path = os.path.join(cache_folder(), "jobs", digest(os.fsencode(source.path or ""))[:32])
        code = os.path.dirname(os.path.dirname(__file__))
        # The code's own folders are stamped too, since an upgrade replaces their files.
        facts = (
            sys.version,
            __version__,
            source.path,
            os.path.expanduser("~"),
            *(stamp(f"{code}/{each}") for each in ("model", "config")),
        )
        self._key = "".join(digest(data) for data in (ascii(facts).encode(), source.data, *others)).encode()

    def read(self) -> list[Job] | None:
        try:
            with open(self._path, "rb") as file:
                if not is_private(file.fileno()) or file.read(len(self._key)) != self._key:  # a pickle is code
                    return None
                kept: list[Job | Lines] = pickle.load(file)
            jobs = [self._rebuild(each) if isinstance(each, Lines) else each for each in kept]
        except Exception:  # it is absent or damaged, or a variable is no longer set: the file itself will tell
            return None
        return None if None in jobs else jobs  # type: ignore[return-value]

    def write(self, jobs: Sequence[Job], starts: Sequence[int]) -> None:
        """`starts` has the first line of each job."""
        shared: dict[Any, Any] = {}
        kept: list[Job | Lines] = []
        harmless = list(map(_is_harmless, jobs))
        if harmless.count(False) > len(jobs) / 4:  # there is little to gain
            return
        with contextlib.suppress(OSError, WebfreshError):
            for job, is_harmless, first, after in zip(jobs, harmless, starts, [*starts[1:], 0], strict=True):
                if is_harmless:
                    kept.append(replace(job, **{name: _shared(getattr(job, name), shared) for name in _GROUPS}))
                elif self._rebuild(lines := Lines(job.index, first, after - 1 if after else None)) == job:
                    kept.append(lines)
                else:  # its lines need an anchor from elsewhere, or hold other jobs too
                    return
            os.makedirs(os.path.dirname(self._path), mode=0o700, exist_ok=True)
            import tempfile

            with tempfile.NamedTemporaryFile(dir=os.path.dirname(self._path), delete=False) as file:
                file.write(self._key)
                pickle.dump(kept, file, pickle.HIGHEST_PROTOCOL)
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
    how, request = job.comparison, job.request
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


_PLAIN = Request()
