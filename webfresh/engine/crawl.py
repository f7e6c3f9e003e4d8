"""`each`: from a job's entries, through sitemap indexes and robots.txt, to the pages that are checked under it."""

import time
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import NamedTuple

from msgspec.structs import replace

from webfresh import schedule
from webfresh.engine.recorder import Recorder
from webfresh.engine.robots import Robots, Rules
from webfresh.engine.scheduler import Due
from webfresh.engine.steps import Failed, Steps, together
from webfresh.model.entries import Entry
from webfresh.model.job import Job
from webfresh.model.results import Compared, Failure, Observation, Unchanged
from webfresh.model.state import Listing
from webfresh.store import pages
from webfresh.store.records import Record
from webfresh.util.redaction import safe_url
from webfresh.util.text import fingerprint, plural
from webfresh.util.tracking import without_tracking
from webfresh.util.urls import host_of, is_same_site, origin_of, without_login

_MOST_SITEMAPS = 1000

Checked = list[tuple[Due, Observation]]


class Found(NamedTuple):
    """The pages to check next, and what to say of them."""

    pages: list[Record]
    remark: str
    notice: str


class Crawl:
    """Finds the pages for one check of a job with `each`."""

    def __init__(
        self,
        record: Record,
        robots: Robots,
        recorder: Recorder,
        check_sitemaps: Callable[[Iterable[Record]], Steps[Checked]],
    ) -> None:
        assert record.job.each
        self._record = record
        self._job = record.job
        self._each = record.job.each
        self._robots = robots
        self._recorder = recorder
        self._check_sitemaps = check_sitemaps
        self._links: dict[str, str] = {}  # each page's title, by its URL
        self._listed: set[str] = set()  # every link of every list, also those that are not followed
        self._sitemaps = {record.job.location}
        self._sitemap_rows: set[int | None] = set()
        self._foreign = 0

    def find_pages(self, observation: Compared | Unchanged) -> Steps[Found]:
        """Raises `Failed` if there are too many, or if no site's robots.txt can be read."""
        checked: Checked = []
        sitemaps = self._take_list(self._record, observation)
        while sitemaps:
            level = yield from self._check_sitemaps(sitemaps)
            checked += level
            sitemaps = [found for due, each in level for found in self._take_list(due.record, each)]
        yield from self._conclude_sitemaps(checked)

        excess = self._excess()
        if excess:
            raise Failed(Failure(f"each: {excess}", http_status=observation.info.http_status))
        origins = list({origin_of(url) for url in self._links})
        robots = yield from together(map(self._robots.rules_for, origins))
        return self._choose_pages(dict(zip(origins, robots, strict=True)))

    def _take_list(self, record: Record, observation: Observation) -> list[Record]:
        """Note a list's links. Returns the sitemaps to check, if it is an index.

        A list that is unchanged or has failed counts as it last stood.
        """
        listing = observation.listing if isinstance(observation, Compared) else pages.listing(record)
        listing = listing or Listing([])
        links = self._own_links(listing.links)
        self._listed.update(link for link, _ in listing.links)
        if not listing.is_index:
            self._links |= links
            return []

        urls = {location: url for url, location in self._locations(links).items() if location not in self._sitemaps}
        self._sitemaps.update(urls)
        if self._excess():
            return []
        jobs = [replace(self._job.linked(url, "", is_list=True), location=location) for location, url in urls.items()]
        records = pages.attach(self._record, [(job, "") for job in jobs])
        self._sitemap_rows.update(record.row for record in records)
        return records

    def _conclude_sitemaps(self, checked: Checked) -> Steps[None]:
        """A URL that has only moved from one sitemap to another is no news."""
        known_links = cache(partial(pages.links_under, self._record))

        def is_news(entry: Entry) -> bool:
            if entry.updated:
                return True
            if entry.removed:
                return entry.link not in self._listed
            return entry.link not in known_links()

        # All are judged before any is concluded, since a commit changes what is known.
        judged = [(due, _only_entries(observation, is_news)) for due, observation in checked]
        for due, observation in judged:
            yield from self._recorder.conclude(due, observation)

    def _own_links(self, links: Iterable[tuple[str, str]]) -> dict[str, str]:
        """Those on the job's site or on `other_sites`, each with its title."""
        job = self._job
        other_sites = self._each.other_sites
        sites = {_site(host) for host in (host_of(job.url), *other_sites)}
        found: dict[str, str] = {}
        for link, title in links:
            # A secret goes back only into a URL of the job's own origin, whatever a page has written.
            url = job.secrets.expand(link)
            if not is_same_site(job.url, url):
                url = link
            if "*" in other_sites or _site(host_of(url)) in sites:
                found.setdefault(without_login(url.partition("#")[0]), title)
            else:
                self._foreign += 1
        return found

    def _locations(self, urls: Iterable[str]) -> dict[str, str]:
        """What names each URL in the history.

        A token or a session in a link may change. But where links differ in nothing else, it names the page.
        """
        locations = {url: safe_url(self._job.secrets.redact(without_tracking(url))) for url in urls}
        counts = Counter(locations.values())
        for url, location in locations.items():
            if counts[location] > 1:
                locations[url] = f"{location}#{fingerprint(url)[:8]}"
        return locations

    def _excess(self) -> str:
        """Which limit has been passed, if any."""
        most = self._each.max_pages
        if len(self._sitemaps) > _MOST_SITEMAPS:
            return f"the index names more than {_MOST_SITEMAPS:,} sitemaps; watch some of them instead"
        if len(self._links) > most:
            hint = "narrow the list with include or exclude, or raise max_pages"
            return f"there are {len(self._links):,} pages, more than max_pages ({most:,}); {hint}"
        return ""

    def _choose_pages(self, robots: dict[str, Rules | Failure]) -> Found:
        allowed: list[tuple[Job, str]] = []
        barred: set[str] = set()
        unknown: list[Failure] = []
        for url, location in self._locations(self._links).items():
            rules = robots[origin_of(url)]
            title = self._links[url]
            if isinstance(rules, Failure):
                unknown.append(rules)
            elif not rules.allows(url):
                barred.add(location)
            elif location not in self._sitemaps:
                job = replace(self._job.linked(url, title), location=location)
                allowed.append((_paced(job, rules), title))
        if unknown and not allowed:
            raise Failed(unknown[0])

        parent = self._record
        now = time.time()
        records = pages.attach(parent, allowed)
        if not unknown:
            pages.forget_absent(parent, self._sitemap_rows | {record.row for record in records}, now)
        due = [record for record in records if not schedule.paused_until(record.state.paused_until, now)]
        due.sort(key=lambda record: record.state.checked)  # so that a rate limit does not always hit the same ones
        pages.expect(parent, due)

        remark = self._remark(len(records), len(barred), len(unknown))
        lost = pages.give_up(parent, barred)
        if not lost:
            return Found(due, remark, "")
        return Found(due, remark, f"robots.txt now bars {plural(lost, 'page')} that had been watched; {remark}")

    def _remark(self, watched: int, barred: int, unknown: int) -> str:
        left_out = (
            (barred, "barred by robots.txt"),
            (unknown, "whose robots.txt cannot be read"),
            (self._foreign, "on other sites (see other_sites)"),
        )
        parts = [f"watching {plural(watched, 'page')}"]
        parts += [f"not {count:,} {why}" for count, why in left_out if count]
        return ", ".join(parts)


def _only_entries(observation: Observation, is_news: Callable[[Entry], bool]) -> Observation:
    if not isinstance(observation, Compared) or observation.change is None:
        return observation
    entries = [entry for entry in observation.change.entries if is_news(entry)]
    if len(entries) == len(observation.change.entries):
        return observation
    if not entries:
        return replace(observation, change=None, snapshot=None)

    from webfresh.compare.diff.summary import summary_of
    from webfresh.compare.entries.memory import as_change

    change = as_change(entries)
    return replace(observation, change=replace(change, summary=summary_of(change)))


def _site(host: str) -> str:
    return host.lower().removeprefix("www.")


def _paced(job: Job, rules: Rules) -> Job:
    if rules.delay <= job.request.same_site_delay:
        return job
    return replace(job, request=replace(job.request, same_site_delay=rules.delay))
