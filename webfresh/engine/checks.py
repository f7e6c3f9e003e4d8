"""A due job's way to an observation."""

import logging
import time
from collections import deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from webfresh import schedule
from webfresh.engine.pools import Pools
from webfresh.engine.tickets import Check, PageLoad, Paused, PlainFetch, WarmUp
from webfresh.engine.triage import is_safe, is_settled
from webfresh.fetch.browser.revalidation import Revalidation, Watcher
from webfresh.model.responses import Fetched
from webfresh.model.results import Observation
from webfresh.store.archive import Archive
from webfresh.store.records import Record
from webfresh.util.urls import host_of

log = logging.getLogger("webfresh")


class Ready(NamedTuple):
    """A check that can be concluded."""

    check: Check
    seen: Observation | Paused
    pages: Sequence[Record] = ()  # those that `each` has found, to be checked next
    remark: str = ""
    notice: str = ""


class Checks:
    """Jobs go in with `add`, and come out in `done` as the pools are stepped."""

    def __init__(self, archive: Archive, pools: Pools, *, plain_first: bool) -> None:
        self.archive, self.pools = archive, pools
        self.done: deque[tuple[Check, Observation | Paused]] = deque()
        self.stagings: set[str] = set()  # partial downloads, to be removed if the checks are broken off
        self._held: list[PageLoad] | None = [] if plain_first else None
        self._has_renderings = self._is_warm = self._is_browser_starting = False

    def take(self, check: Check, fetched: Fetched) -> None:
        """For a job whose body is at hand."""
        if check.record.job.browser:
            PageLoad(self, [check], "", revalidation=_revalidation([check])).take(check, fetched)
        else:
            PlainFetch(self, [check], "").take(check, fetched)

    def add(self, checks: Iterable[Check]) -> None:
        for group in _sharing(checks):
            job = group[0].record.job
            self._warm_up(group[0].record)
            if job.browser:
                self._has_renderings = True
                page = PageLoad(self, group, host_of(job.url), revalidation=_revalidation(group))
                page.advance(page.revalidation.begin())
            else:
                PlainFetch(self, group, host_of(job.url) if job.is_remote else "").enqueue()

    @property
    def holds_renderings(self) -> bool:
        return self._has_renderings and self._held is not None

    def release_renderings(self) -> None:
        """A batch has finished its plain jobs."""
        if self._has_renderings and self._held is not None:
            held, self._held = self._held, None
            self.pools.open_browser_pool()
            for page in sorted(held, key=lambda page: page.job.index):
                self.render(page)

    def render(self, page: PageLoad) -> None:
        if self._held is None:
            log.debug("%s: rendered, because %s", page.job.name, page.revalidation.why)
            page.enqueue()
        else:
            self._held.append(page)

    def expect_rendering(self, page: PageLoad) -> None:
        """Start the browser as soon as a page is sure to need it, while the plain pool is still at work."""
        if page.job.browser and not (self._is_browser_starting or self.pools.is_remote or self.pause(page.host)):
            self._is_browser_starting = True
            self.pools.worker.browsers().prepare(page.job.browser)

    def pause(self, host: str) -> float:
        until = self.archive.host_pause(host)
        return until and schedule.paused_until(until, time.time())

    def _warm_up(self, record: Record) -> None:
        """A new job's body is sure to be filtered, so a process starts while it is fetched."""
        if not (self._is_warm or record.encoded or self.pools.is_remote or is_safe(record.job)):
            self._is_warm = True
            self.pools.process(WarmUp(record.job), 0, 0)


def _revalidation(checks: list[Check]) -> Revalidation:
    watchers = []
    for record in (check.record for check in checks):
        state = record.state
        last = record.last_rendering() if state.request == record.request_fingerprint else None
        watchers.append(Watcher(record.job, last, state, is_settled(record, state)))
    return Revalidation(watchers, time.strftime("%Y-%m-%d"))


def _sharing(checks: Iterable[Check]) -> Iterable[list[Check]]:
    """The checks in groups that one fetch serves. A mirror comes first in its group, as the body goes to its file."""
    groups: list[list[Check]] = []
    by_request: dict[str, list[Check]] = {}
    for check in checks:
        job, key = check.record.job, check.record.request_fingerprint
        while (group := by_request.get(key)) and not job.fetches_like(group[0].record.job):
            key += "+"
        if group is None:
            groups.append(group := [])
            if job.is_remote:
                by_request[key] = group
        group.insert(0 if job.streams else len(group), check)
    return groups
