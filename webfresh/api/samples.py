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
from webfresh.extract import lists, preview
from webfresh.model.job import Job
from webfresh.util.text import decode
from webfresh.util.urls import host_of, is_web

_KEPT = 6  # samples
_MOST_SHEETS = 12
_SHEET_SIZE = 2_000_000
_SHEET_TIME = 5


class NotFound(ConfigError):
    """There is no such job, version, sample or channel."""


class Choice(Struct, forbid_unknown_fields=True):
    """What to watch in a sample."""

    filter: str | None = None  # one of its choices; None for the first
    only: list[str] = []  # CSS selectors
    without: list[str] = []


class Outcome(NamedTuple):
    """What a choice would watch."""

    text: str
    filters: list[Any]
    elements: list[list[int]]  # for each selector, the numbers that its elements have in the copy of the page


class Samples:
    """The last few, by id."""

    def __init__(self, editor: Editor, bench: Bench) -> None:
        self._editor = editor
        self._bench = bench
        self._kept: dict[str, Sample] = {}
        self._lock = threading.Lock()

    def take(self, url: str, *, use_browser: bool = False) -> str:
        keys: dict[str, Any] = {"url": adding.as_url(url)}
        if use_browser:
            keys["use_browser"] = True
        return self._keep(secrets.token_hex(8), adding.sample(self._editor, self._bench, keys))

    def take_of(self, job: Job) -> str:
        allowlist.check_keys({"filters": None}, job)
        return self._keep(secrets.token_hex(8), adding.sample_of(self._bench, job, {}))

    def get(self, id: str) -> Sample:
        found = self._kept.get(id)
        if not found:
            raise NotFound("this copy of the page is no longer kept; fetch it again")
        return found

    def choices(self, id: str) -> list[str]:
        """The filters that suit it. The first misses nothing of its subject."""
        found = self.get(id)
        choices = [found.suggestion.filter, *found.suggestion.offers]
        choices += [name for name in self.lists(id) if name not in choices]
        if _offers_a_feed(found):
            choices.append("feed")
        if found.suggestion.is_page:
            choices.append("html2text")
        return choices

    def lists(self, id: str) -> dict[str, lists.Choice]:
        """Those that it may be watched for, by their names among its choices."""
        found = self.get(id).suggestion.lists
        names = ["items", *(f"items-{number}" for number in range(2, len(found) + 1))]
        return dict(zip(names, found, strict=False))

    def chosen(self, id: str, choice: Choice) -> tuple[Sample, list[Any]]:
        """The sample that the choice is about, which may be the page's feed, and its filters."""
        found = self.get(id)
        last = choice.filter
        if last is None:
            last = found.suggestion.filter
        if last == "feed" and _offers_a_feed(found):
            if f"{id}-feed" not in self._kept:
                self._keep(f"{id}-feed", adding.sample(self._editor, self._bench, {"url": found.suggestion.feed}))
            return self.get(f"{id}-feed"), [last]
        if last != "items" and last in self.lists(id):
            return found, [self.lists(id)[last].filter]
        if last == "price":
            return found, [last]
        if last == "html2text":  # the whole page, whatever was picked before
            return found, adding.filters_for(last, (), choice.without)
        return found, adding.filters_for(last, choice.only, choice.without)

    def outcome(self, id: str, choice: Choice) -> Outcome:
        found, filters = self.chosen(id, choice)
        calls = self._editor.job({"url": found.job.url, "filters": filters}, "the selection").comparison.filters
        job = replace(found.job, comparison=replace(found.job.comparison, filters=calls))
        text = self._bench.text(job, found.body)
        elements = []
        if calls and calls[0].name == "css":
            elements = self._bench.process(preview.numbers_of, job, found.body, [*choice.only, *choice.without])
        return Outcome(text, filters, elements)

    def selector(self, id: str, where: int | str) -> str:
        """For an element of the copy by its number, or for the part that shows a text."""
        found = self.get(id)
        if isinstance(where, str):
            return adding.selector_containing(self._bench, found, where)
        selector: str = self._bench.process(preview.selector_at, found.job, found.body, where)
        return selector

    def copy(self, id: str) -> str:
        """The page as HTML to click on, with the style sheets that its own site serves."""
        found = self.get(id)
        job = found.job
        site = host_of(found.body.url or job.url).removeprefix("www.")
        linked = self._bench.process(preview.style_sheets, job, found.body)
        urls = [url for url in linked if is_web(url) and f".{host_of(url)}".endswith(f".{site}")][:_MOST_SHEETS]
        with ThreadPoolExecutor(4) as pool:
            sheets = dict(zip(urls, pool.map(lambda url: self._sheet(job, url), urls), strict=True))
        return job.secrets.redact(self._bench.process(preview.preview, job, found.body, sheets))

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


def _offers_a_feed(found: Sample) -> bool:
    """Not for a job that exists, whose URL it would change."""
    return bool(found.suggestion.feed and found.keys)
