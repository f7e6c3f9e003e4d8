"""Draws one job's page: opens it, acts, waits, reads it, and records what it was made from."""

import asyncio
import contextlib
import json
import math
import re
import time
from typing import Any, NamedTuple

from msgspec.structs import replace
from playwright.async_api import Error, Response
from playwright.async_api import Page as Tab

from webfresh import conditional
from webfresh.errors import Cause, CheckError
from webfresh.fetch import bodies
from webfresh.fetch.browser import actions, settle
from webfresh.fetch.browser.copies import copy_of, located
from webfresh.fetch.browser.shaping import Shaper
from webfresh.fetch.browser.traffic import Traffic, first_of
from webfresh.fetch.causes import http_error
from webfresh.job import Job
from webfresh.model import Body, Page, Receipt
from webfresh.secrets import safe_url
from webfresh.text import encode, one_line
from webfresh.urls import without_login, without_login_and_query

_READ = """() => [
    (document.doctype ? new XMLSerializer().serializeToString(document.doctype) : "")
        + document.documentElement.outerHTML,
    document.characterSet,
]"""


class Crash(CheckError):
    """The browser, not the page, is at fault."""


class Drawing(NamedTuple):
    receipt: Receipt  # its page is not yet dated or judged
    body: Body


class Artist:
    """`known` holds the document to draw from, if it need not be downloaded, and the data to wait for."""

    def __init__(self, job: Job, tab: Tab, known: Page) -> None:
        assert job.browser
        self._job, self._wanted, self._tab, self._known = job, job.browser, tab, known
        self._stage = "loading the page"
        self._end = time.monotonic() + (job.timeout or math.inf)

    async def draw(self, screenshot: str | None) -> Drawing:
        try:
            async with asyncio.timeout(self._job.timeout or None):
                return await self._draw()
        except TimeoutError:
            raise CheckError(f"timed out after {self._job.timeout:g} s, at {self._stage}", "timeout") from None
        except Error as error:
            raise self._explain(error) from None
        finally:
            if screenshot:  # of a failure too, which is when it is wanted most
                with contextlib.suppress(Error):
                    await self._tab.screenshot(path=screenshot, full_page=True, timeout=10_000)

    async def _draw(self) -> Drawing:
        job, wanted, tab = self._job, self._wanted, self._tab
        tab.set_default_timeout(0)
        shaper = Shaper(job, tab, self._known.copy)
        await asyncio.gather(shaper.install(), tab.add_init_script(settle.SCRIPT))
        if wanted.init_script:
            await tab.add_init_script(wanted.init_script)
        await self._initialise()
        traffic = Traffic(job, tab)
        shaper.is_next_the_document = True
        document = await self._open()
        # A document's body is gone once the page moves on, so it is asked for at once.
        saved = asyncio.create_task(self._save(document))
        try:
            settled = await self._act_and_wait(traffic)
            self._check(traffic)
            body, charset = await self._read()
            page = await self._record(traffic, document, await saved, charset, settled)
        finally:
            saved.cancel()
        doubt = traffic.missing(set(self._known.awaited), pending_too=not settled)
        receipt = Receipt(document.status if document else None, moved_to=self._moved(document), page=page, doubt=doubt)
        if document and page.document:
            fresh_for = 0 if page.inputs or page.obstacle else conditional.fresh_for(document.headers, time.time())
            receipt = replace(receipt, validators=page.document.validators, fresh_for=fresh_for)
        return Drawing(receipt, body)

    async def _initialise(self) -> None:
        if url := self._job.request.initialization_url:
            self._stage = "initialization_url"
            _refuse_errors(await self._tab.goto(without_login(url)))
        if self._wanted.initialization_js:
            self._stage = "initialization_js"
            await self._tab.evaluate(self._wanted.initialization_js)
        if url:
            await self._settle(Traffic(self._job, self._tab), needs_content=False)
            await self._tab.goto("about:blank")  # else a URL that differs only in its #fragment would not load

    async def _open(self) -> Response | None:
        self._stage = "loading the page"
        url, mark, fragment = without_login(self._job.url).partition("#")
        if copy := self._known.copy:
            url = copy.url
        wait_until: Any = (self._wanted.wait_until or "domcontentloaded").rstrip("02")
        referer = self._wanted.referer
        return _refuse_errors(
            await self._tab.goto(url if "#" in url else url + mark + fragment, wait_until=wait_until, referer=referer)
        )

    async def _act_and_wait(self, traffic: Traffic) -> bool:
        """Returns whether the page came to rest."""
        for number, action in enumerate(self._wanted.steps, 1):
            if action.kind in ("evaluate", "scroll", "press", "goto"):  # the others wait for their element
                await self._settle(traffic, needs_content=False)
            self._stage = actions.label(action, number)
            try:
                await actions.perform(self._tab, action)
            except Error:
                if not action.optional:
                    raise
        waits = list(actions.waits(self._tab, self._wanted))
        for self._stage, wait in waits:
            await wait()
        if waits or self._wanted.wait_until:
            return True
        self._stage = "waiting for the page to come to rest"
        needs_content = not (self._job.comparison.allow_empty or self._wanted.evaluate)
        calm = await self._settle(traffic, needs_content=needs_content)
        if calm.blank and needs_content:
            self._check(traffic)
            raise CheckError("the page stayed blank (if that may happen, set allow_empty: true)")
        return calm.settled

    async def _settle(self, traffic: Traffic, *, needs_content: bool) -> settle.Calm:
        seconds = (self._end - time.monotonic()) * 0.8
        return await settle.settle(
            self._tab, traffic, seconds, frozenset(self._known.awaited), needs_content=needs_content
        )

    def _check(self, traffic: Traffic) -> None:
        _refuse_errors(traffic.document)
        if self._tab.url.startswith("chrome-error:"):
            raise CheckError("the page led on to one that could not be loaded", "connection", transient=True)

    async def _read(self) -> tuple[Body, str]:
        self._stage = "reading the page"
        text, charset = await self._tab.evaluate(_READ)
        kind = "text/html"
        if self._wanted.evaluate:
            self._stage = "evaluate"
            value = await self._tab.evaluate(self._wanted.evaluate)
            if value is None and not self._job.comparison.allow_empty:
                raise CheckError("evaluate gave nothing (if that may happen, set allow_empty: true)")
            text = (
                value
                if isinstance(value, str)
                else ""
                if value is None
                else json.dumps(value, indent=2, ensure_ascii=False, default=str)
            )
            kind = "text/plain"
        return bodies.collect(
            [encode(text)], self._job, None, f"{kind}; charset=utf-8", without_login_and_query(self._tab.url)
        ), charset

    async def _save(self, document: Response | None) -> bytes | None:
        """The document's text as UTF-8, unless there is a reason to download it every time."""
        if document is None or self._known.copy or self._job.request.no_conditional_request:
            return None
        with contextlib.suppress(Error):
            hop: Any = document.request
            while hop:
                if (response := await hop.response()) and await response.header_value("set-cookie"):
                    return None
                hop = hop.redirected_from
            return await document.body()
        return None

    async def _record(
        self, traffic: Traffic, document: Response | None, text: bytes | None, charset: str, settled: bool
    ) -> Page:
        job, known = self._job, self._known
        awaited = sorted(traffic.delivered())
        if document is None or job.request.verb != "GET":
            return Page(obstacle="it is not fetched with GET over HTTP", awaited=awaited)
        source = known.document if known.copy else traffic.record(job.url, first_of(document.request), document)
        copy = known.copy
        if text is not None and source and traffic.document == document:
            server = None if job.request.proxy_for(job.url) else await document.server_addr()
            copy = located(
                copy_of(job, document.url, document.headers, text, charset), server["ipAddress"] if server else ""
            )
        inputs, obstacle = traffic.inputs(document)
        if not settled:
            obstacle = obstacle or "it never came to rest"
        if not source:
            obstacle = "its document has no validator"
        elif not obstacle and inputs:
            cookies = {(cookie.get("name"), cookie.get("value")) for cookie in await self._tab.context.cookies()}
            obstacle = (
                "its inputs may depend on a cookie that it set" if cookies - set(job.request.cookies.items()) else ""
            )
        return Page(source, copy, [] if obstacle else inputs, obstacle, awaited)

    def _moved(self, document: Response | None) -> str:
        hop, target = first_of(document.request) if document else None, ""
        while hop and hop.redirected_to and (answer := hop.existing_response) and answer.status in (301, 308):
            hop = hop.redirected_to
            target = hop.url
        return one_line(self._job.secrets.hide(safe_url(target)))

    def _explain(self, error: Error) -> CheckError:
        said = re.sub(r"^\w+\.\w+: (Error: )?| at https?://\S+", "", error.message.partition("\n")[0])
        if "has been closed" in said or "crashed" in said:
            return Crash("the browser crashed")
        if code := re.search(r"net::ERR_(\w+)", said):
            cause: Cause = (
                "redirects" if "REDIRECTS" in code[1] else "timeout" if "TIMED_OUT" in code[1] else "connection"
            )
            words = code[1].lower().replace("cert_", "certificate ").replace("_", " ")
            return CheckError(
                f"{self._stage} failed: {words}", cause, transient=code[1] in ("CONNECTION_RESET", "EMPTY_RESPONSE")
            )
        return CheckError(f"{self._stage} failed: {said}", "timeout" if said.startswith("Timeout") else "other")


def _refuse_errors(response: Response | None) -> Response | None:
    if response and response.status >= 400:
        raise http_error(response.status, conditional.retry_after(response.headers, time.time()))
    return response
