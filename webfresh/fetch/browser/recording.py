"""What a rendering was made from, so that a later run can tell whether to render again."""

import contextlib
import time

from msgspec.structs import replace
from playwright.async_api import Error, Page, Request, Response

from webfresh.fetch import conditional
from webfresh.fetch.browser.copies import copy_of, located
from webfresh.fetch.browser.frames import Frames
from webfresh.fetch.browser.settle import Calm
from webfresh.fetch.browser.traffic import Traffic, first_of
from webfresh.model.browser import Copy, RenderHints, RenderRecord
from webfresh.model.job import Job
from webfresh.model.responses import ResponseInfo


class Recorder:
    def __init__(self, job: Job, tab: Page, traffic: Traffic, hints: RenderHints) -> None:
        self._job, self._tab, self._traffic, self._hints = job, tab, traffic, hints

    async def save(self, document: Response | None) -> Copy | None:
        """The document's copy. Ask at once: its body is gone when the page moves on."""
        job = self._job
        if self._hints.copy or document is None or job.request.no_conditional_request or job.request.cookie_file:
            return self._hints.copy
        with contextlib.suppress(Error):
            hop: Request | None = document.request
            while hop:
                if (response := await hop.response()) and await response.header_value("set-cookie"):
                    return None
                hop = hop.redirected_from
            body, charset = await document.body(), await self._tab.evaluate("document.characterSet")
            server = None if job.request.proxy_for(job.url) else await document.server_addr()
            if self._traffic.document == document:
                copy = copy_of(job, document.url, document.headers, body, charset)
                return located(copy, server["ipAddress"] if server else "")
        return None

    async def info(self, document: Response | None, copy: Copy | None, calm: Calm, frames: Frames) -> ResponseInfo:
        doubt = self._traffic.missing(self._hints, pending_too=not calm.settled)
        if frames.unread and self._hints.is_wary:
            doubt = doubt or "a frame could not be read"
        page = RenderRecord(obstacle="it is not fetched with GET over HTTP")
        if self._job.request.cookie_file:  # whose cookies its URLs and its document may echo
            page = RenderRecord(obstacle="it has a cookie_file")
        elif document and self._job.request.verb == "GET":
            page = await self._page(document, copy, calm.settled and not frames.unread)
        is_restless = self._hints.is_restless or calm.went_on
        page = replace(page, awaited=sorted(self._traffic.delivered(frames.shown)), is_restless=is_restless)
        if document is None:
            return ResponseInfo(page=page, doubt=doubt)
        # The document's lifetime says nothing of its inputs'.
        fresh_for = 0 if page.inputs or page.obstacle else conditional.fresh_for(document.headers, time.time())
        validators = page.document.validators if page.document else None
        return ResponseInfo(document.status, False, validators, fresh_for, self._moved_to(document), page, doubt)

    async def _page(self, document: Response, copy: Copy | None, settled: bool) -> RenderRecord:
        job, traffic = self._job, self._traffic
        source = self._hints.document or traffic.record(job.url, first_of(document.request), document)
        if source is None:
            return RenderRecord(obstacle="its document has no validator")
        inputs, obstacle = traffic.inputs(document)
        if not (obstacle or settled):
            obstacle = "it never came to rest"
        elif inputs:
            cookies = {(cookie.get("name"), cookie.get("value")) for cookie in await self._tab.context.cookies()}
            if cookies - set(job.request.cookies.items()):
                obstacle = "its inputs may depend on a cookie that it set"
        return RenderRecord(source, copy, [] if obstacle else inputs, obstacle)

    def _moved_to(self, document: Response) -> str:
        hop, target = first_of(document.request), ""
        while hop.redirected_to and (response := hop.existing_response) and response.status in (301, 308):
            hop = hop.redirected_to
            target = hop.url
        return target
