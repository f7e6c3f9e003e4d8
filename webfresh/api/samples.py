"""Pages that have been fetched for the app, while someone chooses what to watch in them."""

import contextlib
import secrets
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from webfresh.api import Bench, adding
from webfresh.api.adding import Sample
from webfresh.api.editor import Editor
from webfresh.config import allowlist
from webfresh.errors import CheckError, ConfigError
from webfresh.extract import replica
from webfresh.model.job import Job
from webfresh.util.text import decode
from webfresh.util.urls import host_of, is_web

_KEPT = 6
_SHEETS, _SHEET_SIZE, _SHEET_TIME = 12, 2_000_000, 5


class NotFound(ConfigError):
    """There is no such job, version, sample or channel."""


class Choice(Struct, forbid_unknown_fields=True):
    """What to watch in a sample."""

    filter: str | None = None  # one of its choices; None for the first
    only: list[str] = []  # CSS selectors
    without: list[str] = []


class Preview(NamedTuple):
    text: str
    filters: list[Any]
    elements: list[list[int]]  # for each selector, the numbers that its elements have in the replica


class Samples:
    """The last few, by id."""

    def __init__(self, editor: Editor, bench: Bench) -> None:
        self._editor, self._bench = editor, bench
        self._kept: dict[str, Sample] = {}
        self._lock = threading.Lock()

    def take(self, url: str, *, use_browser: bool = False) -> str:
        keys = {"url": adding.as_url(url)} | ({"use_browser": True} if use_browser else {})
        return self._keep(secrets.token_hex(8), adding.sample(self._editor, self._bench, keys))

    def take_of(self, job: Job) -> str:
        allowlist.check_keys({"filters": None}, job)
        return self._keep(secrets.token_hex(8), adding.sample_of(self._bench, job, {}))

    def get(self, id: str) -> Sample:
        if not (found := self._kept.get(id)):
            raise NotFound("this copy of the page is no longer kept; fetch it again")
        return found

    def choices(self, id: str) -> list[str]:
        """The filters that suit it. The first misses nothing of its subject."""
        found = self.get(id)
        if not (seen := found.suggestion).is_page:
            return [seen.filter]
        return [seen.filter, *filter(None, [seen.offer, "feed" * bool(seen.feed and found.keys)]), "html2text"]

    def chosen(self, id: str, choice: Choice) -> tuple[Sample, list[Any]]:
        """The sample that the choice is about, which may be the page's feed, and its filters."""
        found, last = self.get(id), self.choices(id)[0] if choice.filter is None else choice.filter
        if last == "feed" and found.suggestion.feed and found.keys:
            if f"{id}-feed" not in self._kept:
                self._keep(f"{id}-feed", adding.sample(self._editor, self._bench, {"url": found.suggestion.feed}))
            return self.get(f"{id}-feed"), [last]
        return found, [last] if last == "price" else adding.filters_for(last, choice.only, choice.without)

    def preview(self, id: str, choice: Choice) -> Preview:
        found, filters = self.chosen(id, choice)
        calls = self._editor.job({"url": found.job.url, "filters": filters}, "the selection").comparison.filters
        job = replace(found.job, comparison=replace(found.job.comparison, filters=calls))
        text, selectors = self._bench.text(job, found.body), [*choice.only, *choice.without] * (len(filters) > 1)
        elements = self._bench.process(replica.numbers_of, job, found.body, selectors) if selectors else []
        return Preview(text, filters, elements)

    def selector(self, id: str, where: int | str) -> str:
        """For an element of the replica by its number, or for the part that shows a text."""
        found = self.get(id)
        if isinstance(where, str):
            return adding.selector_containing(self._bench, found, where)
        selector: str = self._bench.process(replica.selector_at, found.job, found.body, where)
        return selector

    def replica(self, id: str) -> str:
        """With the style sheets that the page's own site serves."""
        found = self.get(id)
        job, site = found.job, host_of(found.body.url or found.job.url).removeprefix("www.")
        linked = self._bench.process(replica.style_sheets, job, found.body)
        urls = [url for url in linked if is_web(url) and f".{host_of(url)}".endswith(f".{site}")][:_SHEETS]
        with ThreadPoolExecutor(4) as pool:
            sheets = dict(zip(urls, pool.map(lambda url: self._sheet(job, url), urls), strict=True))
        return job.secrets.redact(self._bench.process(replica.replica, job, found.body, sheets))

    def _sheet(self, job: Job, url: str) -> str:
        request = replace(job.request, timeout=_SHEET_TIME, max_size=_SHEET_SIZE, retries=0)
        with contextlib.suppress(CheckError):
            body = self._bench.fetch(replace(job, url=url, request=request, browser=None)).body
            if body and body.data and "css" in body.content_type:
                return decode(body.data, body.content_type)
        return ""

    def _keep(self, id: str, sample: Sample) -> str:
        with self._lock:
            self._kept = dict([*self._kept.items(), (id, sample)][-_KEPT:])
        return id
