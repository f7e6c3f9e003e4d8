"""What a drawing was made from, so that a later run can tell whether to draw again."""

import contextlib
import time

from msgspec.structs import replace
from playwright.async_api import Error, Request, Response
from playwright.async_api import Page as Tab

from webfresh import conditional
from webfresh.fetch.browser.copies import copy_of, located
from webfresh.fetch.browser.settle import Calm
from webfresh.fetch.browser.traffic import Traffic, first_of
from webfresh.job import Job
from webfresh.model import Brief, Copy, Page, Receipt
from webfresh.secrets import safe_url
from webfresh.text import one_line


class Recorder:
    def __init__(self, job: Job, tab: Tab, traffic: Traffic, brief: Brief) -> None:
        self._job, self._tab, self._traffic, self._brief = job, tab, traffic, brief

    async def save(self, document: Response | None) -> Copy | None:
        """The document's copy. Ask at once: its body is gone when the page moves on."""
        job = self._job
        if self._brief.copy or document is None or job.request.no_conditional_request:
            return self._brief.copy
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

    async def receipt(self, document: Response | None, copy: Copy | None, calm: Calm) -> Receipt:
        doubt = self._traffic.missing(self._brief, pending_too=not calm.settled)
        page = Page(obstacle="it is not fetched with GET over HTTP")
        if document and self._job.request.verb == "GET":
            page = await self._page(document, copy, calm.settled)
        is_restless = self._brief.is_restless or calm.went_on
        page = replace(page, awaited=sorted(self._traffic.delivered()), is_restless=is_restless)
        if document is None:
            return Receipt(page=page, doubt=doubt)
        # The document's lifetime says nothing of its inputs'.
        fresh_for = 0 if page.inputs or page.obstacle else conditional.fresh_for(document.headers, time.time())
        validators = page.document.validators if page.document else None
        return Receipt(document.status, False, validators, fresh_for, self._moved_to(document), page, doubt)

    async def _page(self, document: Response, copy: Copy | None, settled: bool) -> Page:
        job, traffic = self._job, self._traffic
        source = self._brief.document or traffic.record(job.url, first_of(document.request), document)
        if source is None:
            return Page(obstacle="its document has no validator")
        inputs, obstacle = traffic.inputs(document)
        if not (obstacle or settled):
            obstacle = "it never came to rest"
        elif inputs:
            cookies = {(cookie.get("name"), cookie.get("value")) for cookie in await self._tab.context.cookies()}
            if cookies - set(job.request.cookies.items()):
                obstacle = "its inputs may depend on a cookie that it set"
        return Page(source, copy, [] if obstacle else inputs, obstacle)

    def _moved_to(self, document: Response) -> str:
        hop, target = first_of(document.request), ""
        while hop.redirected_to and (answer := hop.existing_response) and answer.status in (301, 308):
            hop = hop.redirected_to
            target = hop.url
        return one_line(self._job.secrets.hide(safe_url(target)))
