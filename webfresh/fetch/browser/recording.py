"""What a rendering was made from, so that a later run can tell whether to render again."""

import contextlib
import time

from msgspec.structs import replace
from playwright.async_api import Error, Page, Request, Response

from webfresh.fetch import conditional
from webfresh.fetch.browser.copies import copy_of, located
from webfresh.fetch.browser.frames import Frames
from webfresh.fetch.browser.served import Served
from webfresh.fetch.browser.settle import Calm
from webfresh.fetch.browser.traffic import Traffic, first_of
from webfresh.model.browser import Copy, Input, RenderHints, RenderRecord
from webfresh.model.job import Job
from webfresh.model.responses import ResponseInfo
from webfresh.util.urls import without_login

MAX_INPUTS = 200
# A response may vary with these, and they hold nothing of a session.
_REPLAYED = ("accept", "accept-language", "user-agent", "x-requested-with", "content-type")
_HARMLESS = (
    "referer", "origin", "upgrade-insecure-requests", "cache-control", "pragma", "priority", "purpose", "cookie",
    "accept-encoding",
)  # fmt: skip


class _Obstacle(Exception):
    """Why asking for a rendering's inputs again would prove nothing."""


class Recorder:
    """Makes the record of one rendering from its traffic."""

    def __init__(self, job: Job, tab: Page, traffic: Traffic, hints: RenderHints) -> None:
        self._job = job
        self._tab = tab
        self._traffic = traffic
        self._hints = hints

    async def save(self, document: Response | None, served: Served | None) -> Copy | None:
        """The document's copy. Ask at once: its body is gone when the page moves on."""
        job = self._job
        if self._hints.copy or document is None or job.request.no_conditional_request or job.request.cookie_file:
            return self._hints.copy
        with contextlib.suppress(Error):
            if await _set_a_cookie(document):
                return None
            if served:
                copy = copy_of(job, document.url, served.headers, served.data)
            else:
                body = await document.body()
                charset = await self._tab.evaluate("document.characterSet")
                copy = copy_of(job, document.url, document.headers, body, charset)
            server = await document.server_addr()
            if self._traffic.document != document:
                return None
            if copy and server and not job.request.proxy_for(job.url):
                return located(copy, server["ipAddress"])
            return copy
        return None

    async def info(self, document: Response | None, copy: Copy | None, calm: Calm, frames: Frames) -> ResponseInfo:
        doubt = self._traffic.missing(self._hints, pending_too=not calm.settled)
        if frames.unread and self._hints.is_wary:
            doubt = doubt or "a frame could not be read"
        if calm.unscrolled and self._hints.is_wary:
            doubt = doubt or "there was no time to scroll through it; raise timeout"
        page = await self._record(document, copy, is_settled=calm.settled and not frames.unread)
        is_restless = self._hints.is_restless or calm.went_on
        awaited = sorted(self._traffic.delivered(frames.shown))
        page = replace(page, awaited=awaited, is_restless=is_restless, is_whole=True)
        info = ResponseInfo(page=page, doubt=doubt)
        if document:
            info = replace(info, http_status=document.status, moved_to=_moved_to(document))
        if page.document:
            info = replace(info, validators=page.document.validators)
        if document and not (page.inputs or page.obstacle):  # its lifetime says nothing of its inputs'
            info = replace(info, fresh_for=conditional.fresh_for(document.headers, time.time()))
        return info

    async def _record(self, document: Response | None, copy: Copy | None, *, is_settled: bool) -> RenderRecord:
        job = self._job
        if job.request.cookie_file:  # whose cookies its URLs and its document may echo
            return RenderRecord(obstacle="it has a cookie_file")
        if document is None or job.request.verb != "GET":
            return RenderRecord(obstacle="it is not fetched with GET over HTTP")
        source = self._hints.document or self._input(job.url, document)
        if source is None:
            return RenderRecord(obstacle="its document has no validator")
        try:
            self._require_rest(is_settled)
            inputs = self._inputs(document)
            if inputs and await self._holds_new_cookies():
                raise _Obstacle("its inputs may depend on a cookie that it set")
        except _Obstacle as obstacle:
            return RenderRecord(source, copy, obstacle=str(obstacle))
        return RenderRecord(source, copy, inputs)

    def _require_rest(self, is_settled: bool) -> None:
        if self._traffic.stream:
            raise _Obstacle(f"it opened {self._traffic.stream}")
        if self._traffic.pending:
            raise _Obstacle("a request was still in flight")
        if self._traffic.failed:
            raise _Obstacle("a request failed")
        if not is_settled:
            raise _Obstacle("it never came to rest")

    def _inputs(self, document: Response) -> list[Input]:
        """What to revalidate besides the document."""
        found: dict[str, Input] = {}
        for request, response in self._traffic.responses.items():
            if request.redirected_to or response == document:
                continue
            first = first_of(request)
            if first.method != "GET":
                raise _Obstacle(f"it sent a {first.method}")
            if not self._has_usual_headers(first):
                raise _Obstacle("a script sent headers of its own")
            recorded = self._input(first.url, response)
            if not recorded:
                raise _Obstacle("an input has no validator")
            earlier = found.setdefault(recorded.url, recorded)
            if conditional.edition(earlier.validators) != conditional.edition(recorded.validators):
                raise _Obstacle("an input changed while the page was rendered")
        if len(found) > MAX_INPUTS:
            raise _Obstacle(f"it has more than {MAX_INPUTS} inputs")
        return [found[url] for url in sorted(found)]

    def _input(self, url: str, response: Response) -> Input | None:
        """How to ask for `url` again. None if no answer could show that it is unchanged."""
        final_url = response.url if response.request.redirected_from else url
        validators = conditional.received(final_url, response.headers, time.time())
        if response.status != 200 or not validators or not conditional.usable(validators):
            return None
        secrets = self._job.secrets
        redacted_url = secrets.redact(without_login(url))
        if secrets.expand(redacted_url) != without_login(url):
            return None
        headers = {
            name.title(): value
            for name, value in first_of(response.request).headers.items()
            if name in _REPLAYED and name.title() not in self._job.request.headers
        }
        return Input(redacted_url, headers, validators)

    def _has_usual_headers(self, request: Request) -> bool:
        own = self._job.request.headers
        return all(
            name in _REPLAYED or name in _HARMLESS or name.startswith("sec-") or name.title() in own
            for name in request.headers
        )

    async def _holds_new_cookies(self) -> bool:
        cookies = {(cookie.get("name"), cookie.get("value")) for cookie in await self._tab.context.cookies()}
        return bool(cookies - set(self._job.request.cookies.items()))


async def _set_a_cookie(document: Response) -> bool:
    """It, or a redirect that led to it."""
    hop: Request | None = document.request
    while hop:
        response = await hop.response()
        if response and await response.header_value("set-cookie"):
            return True
        hop = hop.redirected_from
    return False


def _moved_to(document: Response) -> str:
    """Where the permanent redirects at its start lead."""
    hop = first_of(document.request)
    target = ""
    while hop.redirected_to and hop.existing_response and hop.existing_response.status in (301, 308):
        hop = hop.redirected_to
        target = hop.url
    return target
