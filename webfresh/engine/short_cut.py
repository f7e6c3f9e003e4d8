"""When a page need not be rendered: every input gives 304, the short cut is verified, and it was rendered today."""

import time
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from webfresh.engine.scheduler import is_settled
from webfresh.engine.steps import Failed, Steps, Turn, download_now, together, wait_for
from webfresh.engine.tasks import Download
from webfresh.fetch import conditional
from webfresh.fetch.browser import copies
from webfresh.model.browser import OWN, Input, RenderHints, RenderRecord
from webfresh.model.job import Job
from webfresh.model.responses import Fetched, ResponseInfo
from webfresh.model.results import Compared, Unchanged
from webfresh.model.state import State
from webfresh.store.records import Record
from webfresh.util.urls import basic_auth, host_of, is_same_site

_TIMEOUT = 15  # the short cut must not take longer than the way round
_FAILURES_BEFORE_TRUST = 3  # a third party that stays away must not hold the job in error


class ShortCut:
    """Finds out, for the jobs that watch one page, whether it must be rendered, and what a rendering can start from.

    `expect_rendering` is called as soon as that is certain, so that the browser can start meanwhile.
    """

    def __init__(self, records: Sequence[Record], expect_rendering: Callable[[Job], None]) -> None:
        self._job = records[0].job
        self._expect_rendering = expect_rendering
        self._today = time.strftime("%Y-%m-%d")
        self._renderings = {id(record.job): _last_rendering(record) for record in records}
        self._last = self._renderings[id(self._job)]
        self._document = ResponseInfo()
        self._renewed: dict[str, Input] = {}
        self.hints = RenderHints()
        if self._last:
            self.hints = _hints(self._last, records[0].state)
        self.why = ""  # it must be rendered
        for record in records:
            last = self._renderings[id(record.job)]
            self.why = self.why or _why_render(record, last, self._last, self._today)
            if record.state.digest and not (last and last.is_whole):
                self.hints = replace(self.hints, wants_first_sight=True)

    def revalidate(self) -> Steps[bool]:
        """Whether nothing has changed. The document is asked for in any case, as a rendering can start from it."""
        last = self._last
        if self.why:
            self._expect_rendering(self._job)
        if not (last and last.copy and last.document) or self._job.request.no_conditional_request:
            return False
        fetched = yield from self._ask_for(last.document, is_document=True)
        if fetched:
            self._take_document(last.document, fetched)
        if not self.why:
            yield from together(self._ask_for(each, is_document=False) for each in last.inputs)
        return not self.why

    def unchanged(self, job: Job) -> Unchanged:
        """The observation of a page that was not rendered, with the validators that its inputs have renewed."""
        assert self._last
        inputs = [self._renewed[each.url] for each in self._last.inputs]
        info = self._document
        if inputs:
            info = replace(info, fresh_for=0)
        page = replace(self._last, document=self.hints.document, inputs=inputs)
        if page != self._renderings[id(job)]:
            info = replace(info, page=page)
        return Unchanged(info)

    def judged(self, job: Job, observation: Compared | Unchanged) -> Compared | Unchanged:
        """With the rendering's record dated, and marked as verified if the same inputs gave the same result."""
        last = self._renderings[id(job)]
        info = observation.info
        assert info.page
        is_same = True
        if isinstance(observation, Compared):
            is_same = not (observation.snapshot or observation.refiltered or job.comparison.compared_versions > 1)
        verified = is_same and last is not None and not last.obstacle and _editions(last) == _editions(info.page)
        page = replace(info.page, copy=copies.redacted(job, info.page.copy), day=self._today, verified=verified)
        return replace(observation, info=replace(info, page=page, moved_to=info.moved_to or self._document.moved_to))

    def _must_render(self, why: str) -> None:
        self.why = self.why or why
        self._expect_rendering(self._job)

    def _ask_for(self, wanted: Input, *, is_document: bool) -> Steps[Fetched | None]:
        job = self._job
        task = _request_like_the_browsers(job, wanted, wants_body=is_document)
        name = "its document" if is_document else wanted.url.partition("?")[0]
        try:
            yield from wait_for(Turn("plain", host_of(task.url), job.request.same_site_delay))
            if self.why and not is_document:
                return None
            fetched = yield from download_now(task)
        except Failed as error:
            self._must_render(f"{name} could not be revalidated: {job.secrets.redact(error.failure.message)}")
            return None
        if not fetched.info.not_modified:
            self._must_render(f"{name} has changed")
        self._renewed[wanted.url] = replace(wanted, validators=fetched.info.validators or wanted.validators)
        return fetched

    def _take_document(self, asked: Input, fetched: Fetched) -> None:
        """A rendering can start from the stored copy if that is current, or from the body that has just come."""
        assert self._last and self._last.copy
        job = self._job
        stored = self._last.copy
        renewed = self._renewed[asked.url]
        info = fetched.info
        self._document = info
        if fetched.got_cookie:
            self._must_render("its document set a cookie")
            return
        if info.not_modified:
            self.hints = replace(self.hints, document=renewed, copy=copies.expanded(job, stored))
            return
        if not (fetched.body and fetched.body.data) or info.http_status != 200 or _has_session(job):
            return
        if not conditional.usable(info.validators) or renewed.validators.scope != asked.validators.scope:
            return
        copy = copies.copy_of(job, fetched.url, fetched.headers, fetched.body.data)
        if copy:
            self.hints = replace(self.hints, document=renewed, copy=replace(copy, is_local=stored.is_local))


def _last_rendering(record: Record) -> RenderRecord | None:
    if record.state.request != record.request_fingerprint:
        return None
    return record.last_rendering()


def _request_like_the_browsers(job: Job, wanted: Input, *, wants_body: bool) -> Download:
    url = job.secrets.expand(wanted.url)
    if is_same_site(job.url, url):
        headers = dict(wanted.headers)
        if job.login:
            headers["Authorization"] = basic_auth(job.login)
        request = replace(job.request, headers=headers | job.request.headers)
    else:
        request = replace(job.request.without_credentials(), headers=wanted.headers)
    request = replace(request, initialization_url=None, timeout=min(job.timeout or _TIMEOUT, _TIMEOUT))
    return Download(url, request, wanted.validators, wants_body=wants_body, uses_netrc=False)


def _hints(last: RenderRecord, state: State) -> RenderHints:
    is_wary = state.failures < _FAILURES_BEFORE_TRUST
    awaited = [name for name in last.awaited if is_wary or name.startswith(OWN)]
    return RenderHints(awaited=awaited, is_first=False, is_restless=last.is_restless, is_wary=is_wary)


def _editions(page: RenderRecord) -> list[object]:
    return [(each.url, conditional.edition(each.validators)) for each in (page.document, *page.inputs) if each]


def _why_render(record: Record, last: RenderRecord | None, shared: RenderRecord | None, today: str) -> str:
    """What rules out the short cut before anything is asked. `shared` is the last rendering of the group's first."""
    job = record.job
    state = record.state
    assert job.browser
    if job.request.no_conditional_request:
        return "no_conditional_request is set"
    if last is None or not last.is_whole:
        return "it has not been rendered with these settings before"
    reasons = (
        ("it has steps", job.browser.steps or job.browser.initialization_js),
        ("its list has further pages", job.comparison.reads_pages),
        ("it uses a stored profile or a session", _has_session(job)),
        (last.obstacle, last.obstacle),
        ("its document set a cookie, led on to another, or cannot be stored", last.copy is None),
        ("its last check failed", state.error),
        ("its filters or its mirror have changed", not is_settled(record, state)),
        ("two renderings from the same inputs have not yet agreed", not last.verified),
        ("another job saw it at another time", shared and _editions(shared) != _editions(last)),
        ("it has not been rendered today", last.day != today),
    )
    return next((reason for reason, holds in reasons if holds), "")


def _has_session(job: Job) -> bool:
    """Whether the browser may hold cookies that a plain request would lack."""
    assert job.browser
    return bool(
        job.browser.user_data_dir
        or job.browser.connect_over_cdp
        or job.request.initialization_url
        or job.request.cookie_file
    )
