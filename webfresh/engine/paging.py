"""Follows a list from page to page: after a burst of new entries, or as far as `paginate` says."""

import time
from collections.abc import Callable

from msgspec.structs import replace

from webfresh.engine import stages
from webfresh.engine.steps import Failed, Guard, ProcessTurn, Steps, Turn, download_now, perform, wait_for
from webfresh.engine.tasks import Download, Process, Render
from webfresh.fetch.bodies import too_large
from webfresh.model.bundles import bundled
from webfresh.model.job import Job
from webfresh.model.responses import Body, Fetched
from webfresh.model.results import Compared, Failure
from webfresh.util.redaction import safe_url
from webfresh.util.urls import host_of, is_same_site, is_web, without_login, without_login_and_query

LONGEST_BURST = 10  # pages


class Pager:
    """The pages of one list in one check. If any of them fails, `Failed` is raised."""

    def __init__(self, job: Job, first: Fetched, guard: Guard | None = None) -> None:
        assert first.body
        self._job = job
        self._guard = guard
        self._first = first
        self._last = first
        self._pages = [first.body]
        self._url = _address_of(first, job.url)  # of the last page
        self._homes = (job.url, self._url)
        self._asked = set(map(without_login, self._homes))
        self._seconds = 0.0  # that the later pages have taken

    def read_all(self) -> Steps[Fetched]:
        """The first response, with as many pages as `paginate` allows for its body."""
        while True:
            url = yield from self._next_address()
            if not url or len(self._pages) == self._job.comparison.paginate:
                return replace(self._first, body=bundled(self._pages, is_cut=bool(url)))
            yield from self._turn_to(url)

    def follow_burst(self, compared: Compared, examine: Callable[[Fetched], Steps[Compared]]) -> Steps[Compared]:
        """Go on from a page that is all new, until a known entry appears."""
        obstacle = ""
        while compared.is_burst:
            url = yield from self._next_address()
            if not url:
                break
            obstacle = self._obstacle(url)
            if obstacle:
                break
            yield from self._turn_to(url)
            compared = yield from examine(replace(self._first, body=bundled(self._ends())))
        if len(self._pages) > len(self._ends()):
            compared = yield from examine(replace(self._first, body=bundled(self._pages)))
        if obstacle:
            return replace(compared, notice=f"All entries are new, and {obstacle}; older ones may have been missed")
        return compared

    def _ends(self) -> list[Body]:
        """The first page says which list is meant, and the last whether to go on."""
        return self._pages[:1] + self._pages[1:][-1:]

    def _obstacle(self, url: str) -> str:
        """Why a burst is not followed to this page, if it is not."""
        if not self._is_own(url):
            return "the next page is on another site"
        if self._job.request.verb != "GET":
            return f"the next page cannot be asked for by {self._job.request.verb}"
        if len(self._pages) >= LONGEST_BURST:
            return f"no more than {LONGEST_BURST} pages are read"
        return ""

    def _is_own(self, url: str) -> bool:
        return is_web(url) and any(is_same_site(home, url) for home in self._homes)

    def _next_address(self) -> Steps[str]:
        """Empty at the end of the list."""
        body = self._last.body
        if body is None:
            return ""
        yield ProcessTurn(body.size, self._job.index, is_on_disk=bool(body.spool))
        arguments = (body, self._url, self._last.headers.get("link", ""))
        address = yield from perform(Process(stages.next_page, self._job, arguments, body.size))
        url = without_login(address)
        if url in self._asked:
            return ""
        return url

    def _turn_to(self, url: str) -> Steps[None]:
        try:
            page = yield from self._fetch(url)
        except Failed as error:
            message = f"a later page of the list, {safe_url(self._job.secrets.redact(url))}: {error.failure.message}"
            if not self._job.comparison.paginate:
                message += " (all entries before it are new; paginate: 1 keeps to the first page)"
            raise Failed(replace(error.failure, message=message), error.host) from None
        assert page.body
        if any(page.body.digest == earlier.digest for earlier in self._pages):  # some sites repeat their last page
            self._last = replace(page, body=None)
            return
        self._last = page
        self._pages.append(page.body)
        self._url = _address_of(page, url)
        self._asked |= {url, self._url}

    def _fetch(self, url: str) -> Steps[Fetched]:
        """The later pages share one timeout, and all pages one `max_size`."""
        yield from self._refuse_if_barred(url)
        job = self._job.leading_to(self._job, url)
        request = replace(job.request, method="", data=None)
        if job.timeout:
            if self._seconds >= job.timeout:
                raise Failed(Failure(f"the pages took more than {job.timeout:g} s", "timeout", transient=True))
            request = replace(request, timeout=round(job.timeout - self._seconds, 2) or job.timeout / 100)

        host = host_of(url)
        yield from wait_for(Turn("browser" if job.browser else "plain", host, request.same_site_delay, rank=job.index))
        began = time.monotonic()
        if job.browser:
            page: Fetched = yield from perform(Render(replace(job, request=request)), host)
        else:
            page = yield from download_now(Download(job.url, request), self._refuse_if_barred)
        self._seconds += time.monotonic() - began

        assert page.body
        if job.browser:  # it follows redirects by itself
            yield from self._refuse_if_barred(page.body.url or url)
        if sum(each.size for each in (*self._pages, page.body)) > job.max_size:
            raise Failed(Failure.of(too_large(job.max_size)))
        return page

    def _refuse_if_barred(self, url: str) -> Steps[None]:
        if not self._is_own(url):
            raise Failed(Failure("it is on another site"))
        if self._guard:
            yield from self._guard(url)


def _address_of(page: Fetched, asked: str) -> str:
    """Where a request has led. Of a rendering, that is known only without its query."""
    assert page.body
    if page.url or page.body.url in ("", without_login_and_query(asked)):
        return page.url or asked
    return page.body.url
