"""When a page need not be rendered: every input answers 304, it has earned it, and it was rendered today."""

from msgspec import Struct
from msgspec.structs import replace

from webfresh.fetch import conditional
from webfresh.fetch.browser import copies
from webfresh.model.browser import OWN, Copy, Input, RenderHints, RenderRecord
from webfresh.model.job import Job
from webfresh.model.responses import ResponseInfo
from webfresh.model.results import Compared, Failure, Unchanged
from webfresh.model.state import State


class Probed(Struct, frozen=True):
    info: ResponseInfo
    got_cookie: bool
    copy: Copy | None  # of a document that has changed


class Revalidation:
    """One browser job's way through a run: its document is asked for first, then its other inputs."""

    def __init__(self, job: Job, last: RenderRecord | None, state: State, *, is_settled: bool, today: str) -> None:
        self._job, self._last, self._today = job, last, today
        self.why = _why_render(job, last, state, is_settled, today)  # empty while the short cut is open
        self.hints = _hints(last, state) if last else RenderHints()
        self.unanswered = 0
        self._receipt = ResponseInfo()
        self._renewed: dict[str, Input] = {}

    def document(self) -> Input | None:
        last = self._last
        if last is None or last.copy is None or self._job.request.no_conditional_request:
            return None
        self.unanswered = 1
        return last.document

    def is_document(self, asked: Input) -> bool:
        return self._last is not None and asked is self._last.document

    def take(self, asked: Input, reply: Probed | Failure | None) -> list[Input]:
        """Note a response, or that it was not sought. Returns what to ask for next."""
        assert self._last and self._last.copy
        self.unanswered -= 1
        is_document = self.is_document(asked)
        what = "its document" if is_document else asked.url.partition("?")[0]
        if not isinstance(reply, Probed):
            self.why = (
                self.why or f"{what} could not be revalidated: {reply.message if reply else 'its host is paused'}"
            )
            return []
        renewed = replace(asked, validators=reply.info.validators or asked.validators)
        if not reply.info.not_modified:
            self.why = self.why or f"{what} has changed"
        if not is_document:
            self._renewed[asked.url] = renewed
            return []
        self._receipt = reply.info
        if reply.got_cookie:
            self.why = self.why or "its document set a cookie"
        elif reply.info.not_modified:
            self.hints = replace(self.hints, document=renewed, copy=copies.expanded(self._job, self._last.copy))
        elif reply.copy and not _has_session(self._job) and renewed.validators.scope == asked.validators.scope:
            self.hints = replace(
                self.hints, document=renewed, copy=replace(reply.copy, is_local=self._last.copy.is_local)
            )
        inputs = [] if self.why else self._last.inputs
        self.unanswered += len(inputs)
        return inputs

    def spared(self) -> Unchanged:
        assert self._last
        page = replace(
            self._last, document=self.hints.document, inputs=[self._renewed[each.url] for each in self._last.inputs]
        )
        fresh_for = 0 if page.inputs else self._receipt.fresh_for
        return Unchanged(replace(self._receipt, fresh_for=fresh_for, page=None if page == self._last else page))

    def judged(self, seen: Compared | Unchanged) -> Compared | Unchanged:
        """The rendering's record, dated, and marked as earned if the same inputs gave the same result."""
        job, last, page = self._job, self._last, seen.info.page
        assert page
        is_same = isinstance(seen, Unchanged) or not (
            seen.snapshot or seen.refiltered or job.comparison.compared_versions > 1
        )
        earned = is_same and last is not None and not last.obstacle and _editions(last) == _editions(page)
        page = replace(page, copy=copies.hidden(job, page.copy), day=self._today, earned=earned)
        moved_to = seen.info.moved_to or self._receipt.moved_to
        return replace(seen, info=replace(seen.info, page=page, moved_to=moved_to))


def _hints(last: RenderRecord, state: State) -> RenderHints:
    is_wary = state.failures < 3  # a third party that stays away must not hold the job in error
    awaited = [name for name in last.awaited if is_wary or name.startswith(OWN)]
    return RenderHints(awaited=awaited, is_first=False, is_restless=last.is_restless, is_wary=is_wary)


def _editions(page: RenderRecord) -> list[object]:
    return [(each.url, conditional.edition(each.validators)) for each in (page.document, *page.inputs) if each]


def _why_render(job: Job, last: RenderRecord | None, state: State, is_settled: bool, today: str) -> str:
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
        ("its last check failed", state.failures),
        ("its filters or its mirror have changed", not is_settled),
        ("two renderings from the same inputs have not yet agreed", not last.earned),
        ("it has not been rendered today", last.day != today),
    )
    return next((reason for reason, holds in reasons if holds), "")


def _has_session(job: Job) -> bool:
    """Whether the browser may hold cookies that a plain request would lack."""
    assert job.browser
    return bool(job.browser.user_data_dir or job.browser.connect_over_cdp or job.request.initialization_url)
