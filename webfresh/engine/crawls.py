"""`each`: from a job's entries, through sitemap indexes and robots.txt, to the pages that are checked under it."""

import time
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from webfresh import schedule
from webfresh.engine.checks import Checks, Ready
from webfresh.engine.tasks import Download, Task
from webfresh.engine.tickets import Check, Paused, Redirectable
from webfresh.fetch.http.redirects import RedirectState
from webfresh.model.entries import Entry
from webfresh.model.job import Job
from webfresh.model.responses import Fetched
from webfresh.model.results import Compared, Failure, Observation, Unchanged
from webfresh.model.state import Listing
from webfresh.store import pages
from webfresh.store.records import Record
from webfresh.util.redaction import safe_url
from webfresh.util.text import decode, fingerprint, plural
from webfresh.util.tracking import without_tracking
from webfresh.util.urls import host_of, is_same_site, origin_of, without_login

_AGENT = "webfresh"
_MOST_SITEMAPS = 1000
_LONGEST_DELAY = 60
_LARGEST_ROBOTS = 2_000_000


class Crawl:
    """One check of a job with `each`. The job's own result waits here, as too many pages are its error."""

    def __init__(self, flow: Checks, check: Check, seen: Compared | Unchanged, then: Callable[[Ready], None]) -> None:
        self._flow, self._check, self._seen, self._then = flow, check, seen, then
        self._job = job = check.record.job
        assert job.each
        self._each = job.each
        self._links: dict[str, str] = {}  # each page's title, by its URL
        self._sitemaps: set[str] = {job.location}
        self._rows: set[int | None] = set()
        self._foreign = 0
        self._origins: set[str] = set()
        self._robots: dict[str, Any] = {}  # by origin: its rules, or None if it has none, or why it is unknown
        self._waiting: set[int | None] = set()  # the rows of the sitemaps that are being checked
        self._taken: list[Ready] = []  # the others, which wait for those
        self._listed: set[str] = set()  # every link in them

    def begin(self) -> None:
        self._follow(self._check.record, self._seen)

    def take_sitemap(self, check: Check, seen: Observation | Paused) -> None:
        self._waiting.remove(check.record.row)
        self._taken.append(Ready(check, seen))
        self._follow(check.record, seen)

    def take_robots(self, origin: str, reply: Fetched | Failure) -> None:
        """RFC 9309, 2.3.1: no file allows everything, and a server that cannot say allows nothing."""
        if isinstance(reply, Fetched):
            from protego import Protego

            self._robots[origin] = Protego.parse(decode((reply.body and reply.body.data) or b"", "; charset=utf-8"))
        else:
            is_absent = reply.cause == "redirects" or (reply.cause == "http" and not reply.may_pass)
            self._robots[origin] = None if is_absent else replace(reply, message=f"robots.txt: {reply.message}")
        if len(self._robots) == len(self._origins):
            self._finish()

    def _follow(self, record: Record, seen: Observation | Paused) -> None:
        """A list that is unchanged or has failed counts as it last stood."""
        listing = (seen.listing if isinstance(seen, Compared) else pages.listing(record)) or Listing([])
        links = self._own(listing.links)
        self._listed.update(link for link, _ in listing.links)
        if listing.is_index:
            self._check_sitemaps({at: url for url, at in self._locations(links).items() if at not in self._sitemaps})
        else:
            self._links |= links
        if not self._waiting:
            self._conclude_sitemaps()
            self._ask_robots()

    def _conclude_sitemaps(self) -> None:
        """A URL that has only moved from one sitemap to another is no news."""
        known = cache(partial(pages.links_under, self._check.record))
        for ready in self._taken:
            seen = ready.seen
            if isinstance(seen, Compared) and seen.change and (entries := seen.change.entries):
                news = [
                    each
                    for each in entries
                    if each.updated or each.link not in (self._listed if each.removed else known())
                ]
                if len(news) < len(entries):
                    ready = ready._replace(seen=_only(news, seen))
            self._then(ready)

    def _check_sitemaps(self, links: dict[str, str]) -> None:
        self._sitemaps.update(links)
        if len(self._sitemaps) <= _MOST_SITEMAPS and len(self._links) <= self._each.max_pages:
            jobs = [(replace(self._job.linked(url, "", is_list=True), location=at), "") for at, url in links.items()]
            records = pages.attach(self._check.record, jobs)
            self._rows.update(record.row for record in records)
            self._waiting.update(record.row for record in records)
            self._flow.add(replace(self._check, record=record) for record in records)

    def _own(self, links: Iterable[tuple[str, str]]) -> dict[str, str]:
        job, allowed = self._job, self._each.other_sites
        sites = {_site(host) for host in (host_of(job.url), *allowed)}
        found: dict[str, str] = {}
        for link, title in links:
            # A secret goes back only into a URL of the job's own origin, whatever a page has written.
            url = expanded if is_same_site(job.url, expanded := job.secrets.expand(link)) else link
            if "*" in allowed or _site(host_of(url)) in sites:
                found.setdefault(without_login(without_tracking(url).partition("#")[0]), title)
            else:
                self._foreign += 1
        return found

    def _locations(self, urls: Iterable[str]) -> dict[str, str]:
        """A token in a link is masked, and may change. But where links differ in nothing else, it names the page."""
        masked = {url: safe_url(self._job.secrets.redact(url)) for url in urls}
        counts = Counter(masked.values())
        return {url: at if counts[at] == 1 else f"{at}#{fingerprint(url)[:8]}" for url, at in masked.items()}

    def _ask_robots(self) -> None:
        most = self._each.max_pages
        if len(self._sitemaps) > _MOST_SITEMAPS:
            return self._refuse(f"the index names more than {_MOST_SITEMAPS:,} sitemaps; watch some of them instead")
        if len(self._links) > most:
            hint = "narrow the list with include or exclude, or raise max_pages"
            return self._refuse(f"there are {len(self._links):,} pages, more than max_pages ({most:,}); {hint}")
        self._origins = {origin_of(url) for url in self._links}
        for origin in self._origins:
            _Robots(self._flow, self, self._job.linked(f"{origin}/robots.txt", ""), host_of(origin)).enqueue()
        return None if self._origins else self._finish()

    def _finish(self) -> None:
        allowed, barred, unknown = [], set(), dict[str, Failure]()
        for url, location in self._locations(self._links).items():
            rules, title = self._robots[origin_of(url)], self._links[url]
            if isinstance(rules, Failure):
                unknown[location] = rules
            elif rules and not rules.can_fetch(url, _AGENT):
                barred.add(location)
            elif location not in self._sitemaps:
                allowed.append((_paced(replace(self._job.linked(url, title), location=location), rules), title))
        if unknown and not allowed:
            return self._then(Ready(self._check, next(iter(unknown.values()))))
        parent, now = self._check.record, time.time()
        records = pages.attach(parent, allowed)
        if not unknown:
            pages.forget_absent(parent, self._rows | {record.row for record in records}, now)
        left = (
            (len(barred), "barred by robots.txt"),
            (len(unknown), "whose robots.txt cannot be read"),
            (self._foreign, "on other sites (see other_sites)"),
        )
        remark = ", ".join(
            [f"watching {plural(len(records), 'page')}", *(f"not {count:,} {why}" for count, why in left if count)]
        )
        due = [record for record in records if not schedule.paused_until(record.state.paused_until, now)]
        due.sort(key=lambda record: record.state.checked)  # so that a rate limit does not always hit the same ones
        pages.expect(parent, due)
        lost = pages.give_up(parent, barred)
        notice = f"robots.txt now bars {plural(lost, 'page')} that had been watched; {remark}" if lost else ""
        return self._then(Ready(self._check, self._seen, due, remark, notice))

    def _refuse(self, why: str) -> None:
        self._then(Ready(self._check, Failure(f"each: {why}", http_status=self._seen.info.http_status)))


class _Robots(Struct, Redirectable):
    flow: Checks
    crawl: Crawl
    job: Job
    host: str
    redirects: RedirectState | None = None

    def enqueue(self) -> None:
        self.flow.pools.fetch(self.host, self, gap=self.job.request.same_site_delay)

    def task(self) -> Task | None:
        if self.flow.pause(self.host):
            self.receive(Failure("its host is paused"))
            return None
        request = replace(self.job.request, method="", data=None, max_size=_LARGEST_ROBOTS, initialization_url=None)
        return Download(self.job.url, replace(request, no_redirects=False), redirects=self.redirects)

    def receive(self, reply: Fetched | Failure) -> None:
        self.crawl.take_robots(origin_of(self.job.url), reply)


def _only(entries: list[Entry], seen: Compared) -> Compared:
    from webfresh.compare.diff.summary import summary_of
    from webfresh.compare.entries.memory import as_change

    if not entries:
        return replace(seen, change=None, snapshot=None)
    return replace(seen, change=replace(change := as_change(entries), summary=summary_of(change)))


def _site(host: str) -> str:
    return host.lower().removeprefix("www.")


def _paced(job: Job, rules: Any) -> Job:
    delay = min(rules.crawl_delay(_AGENT) or 0, _LONGEST_DELAY) if rules else 0
    return (
        replace(job, request=replace(job.request, same_site_delay=delay))
        if delay > job.request.same_site_delay
        else job
    )
