"""When a page need not be rendered: every input gives 304, the short cut is verified, and it was rendered today."""

import enum
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from webfresh.fetch import conditional
from webfresh.fetch.browser import copies
from webfresh.model.browser import OWN, Input, RenderHints, RenderRecord
from webfresh.model.job import Job
from webfresh.model.request import Request
from webfresh.model.responses import Fetched, ResponseInfo
from webfresh.model.results import Compared, Failure, Unchanged
from webfresh.model.state import State
from webfresh.util.urls import basic_auth, is_same_site

_TIMEOUT = 15  # the short cut must not take longer than the way round


class Phase(enum.Enum):
    DOCUMENT = "its document is being revalidated"
    INPUTS = "its other inputs are"
    RENDER = "it must be rendered"
    UNCHANGED = "nothing that it loads has changed"


class Watcher(NamedTuple):
    """One of the jobs that watch the page."""

    job: Job
    last: RenderRecord | None
    state: State
    is_settled: bool  # its baseline and its mirror are as today's filters would leave them


class Revalidation:
    """One page's way from its last rendering to `RENDER` or `UNCHANGED`.

    The document is asked for even when a rendering is certain, since that can then start from its copy.
    """

    def __init__(self, watchers: Sequence[Watcher], today: str) -> None:
        self._job, self._last, state, _ = watchers[0]
        self._today, self._records = today, {id(each.job): each.last for each in watchers}
        self.why = next(filter(None, (_why_render(each, self._last, today) for each in watchers)), "")
        self.hints = _hints(self._last, state) if self._last else RenderHints()
        self._document = ResponseInfo()
        self._renewed: dict[str, Input] = {}
        self._outstanding = 0
        self.phase = Phase.RENDER

    def begin(self) -> list[Input]:
        """What to ask for first."""
        last = self._last
        if not (last and last.copy and last.document) or self._job.request.no_conditional_request:
            return []
        return self._enter(Phase.DOCUMENT, [last.document])

    def request_for(self, wanted: Input) -> tuple[str, Request] | None:
        """The URL and a request like the browser's; or None if there is no longer any point."""
        if self.phase is Phase.INPUTS and self.why:
            return None
        job = self._job
        url = job.secrets.expand(wanted.url)
        request = replace(
            job.request, headers=wanted.headers, cookies={}, cookie_file=None, client_cert=None, client_key=None
        )
        if is_same_site(job.url, url):
            login = {"Authorization": basic_auth(job.login)} if job.login else {}
            request = replace(job.request, headers=wanted.headers | login | job.request.headers)
        return url, replace(request, initialization_url=None, timeout=min(job.timeout or _TIMEOUT, _TIMEOUT))

    def take(self, asked: Input, reply: Fetched | Failure) -> list[Input]:
        """Note a reply. Returns what to ask for next."""
        assert self._last
        self._outstanding -= 1
        what = "its document" if self.phase is Phase.DOCUMENT else asked.url.partition("?")[0]
        if isinstance(reply, Failure):
            self.why = self.why or f"{what} could not be revalidated: {self._job.secrets.redact(reply.message)}"
        else:
            self.why = self.why or ("" if reply.info.not_modified else f"{what} has changed")
            self._renewed[asked.url] = renewed = replace(asked, validators=reply.info.validators or asked.validators)
            if self.phase is Phase.DOCUMENT:
                self._take_document(asked, renewed, reply)
        if self.phase is Phase.DOCUMENT and not self.why and self._last.inputs:
            return self._enter(Phase.INPUTS, self._last.inputs)
        return [] if self._outstanding else self._enter(Phase.RENDER if self.why else Phase.UNCHANGED, [])

    def unchanged(self, job: Job) -> Unchanged:
        assert self._last
        inputs = [self._renewed[each.url] for each in self._last.inputs]
        page = replace(self._last, document=self.hints.document, inputs=inputs)
        fresh_for = 0 if inputs else self._document.fresh_for
        return Unchanged(
            replace(self._document, fresh_for=fresh_for, page=None if page == self._records[id(job)] else page)
        )

    def judged(self, job: Job, seen: Compared | Unchanged) -> Compared | Unchanged:
        """The rendering's record, dated, and marked as verified if the same inputs gave the same result."""
        last, page = self._records[id(job)], seen.info.page
        assert page
        is_same = isinstance(seen, Unchanged) or not (
            seen.snapshot or seen.refiltered or job.comparison.compared_versions > 1
        )
        verified = is_same and last is not None and not last.obstacle and _editions(last) == _editions(page)
        page = replace(page, copy=copies.redacted(job, page.copy), day=self._today, verified=verified)
        return replace(seen, info=replace(seen.info, page=page, moved_to=seen.info.moved_to or self._document.moved_to))

    def _enter(self, phase: Phase, wanted: list[Input]) -> list[Input]:
        self.phase, self._outstanding = phase, len(wanted)
        return wanted

    def _take_document(self, asked: Input, renewed: Input, reply: Fetched) -> None:
        """A rendering can start from the stored copy if that is current, or from the body that has just come."""
        assert self._last and self._last.copy
        self._document, job, stored, info = reply.info, self._job, self._last.copy, reply.info
        if reply.got_cookie:
            self.why = self.why or "its document set a cookie"
        elif info.not_modified:
            self.hints = replace(self.hints, document=renewed, copy=copies.expanded(job, stored))
        elif (
            reply.body and reply.body.data and info.http_status == 200 and conditional.usable(info.validators)
            and not _has_session(job) and renewed.validators.scope == asked.validators.scope
            and (copy := copies.copy_of(job, reply.url, reply.headers, reply.body.data))
        ):  # fmt: skip
            self.hints = replace(self.hints, document=renewed, copy=replace(copy, is_local=stored.is_local))


def _hints(last: RenderRecord, state: State) -> RenderHints:
    is_wary = state.failures < 3  # a third party that stays away must not hold the job in error
    awaited = [name for name in last.awaited if is_wary or name.startswith(OWN)]
    return RenderHints(awaited=awaited, is_first=False, is_restless=last.is_restless, is_wary=is_wary)


def _editions(page: RenderRecord) -> list[object]:
    return [(each.url, conditional.edition(each.validators)) for each in (page.document, *page.inputs) if each]


def _why_render(watcher: Watcher, shared: RenderRecord | None, today: str) -> str:
    job, last, state, is_settled = watcher
    assert job.browser
    if job.request.no_conditional_request:
        return "no_conditional_request is set"
    if last is None:
        return "it has not been rendered with these settings before"
    reasons = (
        ("it has steps", job.browser.steps or job.browser.initialization_js),
        ("it uses a stored profile or a session", _has_session(job)),
        (last.obstacle, last.obstacle),
        ("its document set a cookie, led on to another, or cannot be stored", last.copy is None),
        ("its last check failed", state.error),
        ("its filters or its mirror have changed", not is_settled),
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
