"""Renders one job's page: opens it, acts, waits and reads it."""

import asyncio
import contextlib
import json
import re
import time
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import replace
from playwright.async_api import Error, Page, Response

from webfresh.errors import Cause, CheckError
from webfresh.fetch import bodies, conditional
from webfresh.fetch.browser import clock, settle, steps
from webfresh.fetch.browser.cookies import CookieFile
from webfresh.fetch.browser.driver import Crash
from webfresh.fetch.browser.frames import Frames
from webfresh.fetch.browser.interception import Interceptor
from webfresh.fetch.browser.recording import Recorder
from webfresh.fetch.browser.traffic import Traffic
from webfresh.fetch.http.errors import http_error
from webfresh.model.browser import RenderHints
from webfresh.model.job import Job
from webfresh.model.responses import Body, ResponseInfo
from webfresh.util.text import digest, encode
from webfresh.util.urls import without_login, without_login_and_query


class Rendering(NamedTuple):
    info: ResponseInfo  # its page is not yet dated or judged
    body: Body

    def barred(self, obstacle: str) -> "Rendering":
        """The same, but with the short cut closed."""
        assert self.info.page
        page = replace(self.info.page, inputs=[], obstacle=obstacle)
        return Rendering(replace(self.info, page=page, fresh_for=0), self.body)


class Renderer:
    def __init__(self, job: Job, tab: Page, hints: RenderHints, end: float, *, is_late: bool = False) -> None:
        """`is_late` sets the page's clock to the end of the day."""
        assert job.browser
        self._job, self._wanted, self._tab, self._hints = job, job.browser, tab, hints
        self._stage = "loading the page"
        self._end, self._is_late = end, is_late
        self._cookies = CookieFile(job, tab) if job.request.cookie_file else None
        self.clock_use: clock.Use = "none"  # found out only if nothing else bars the short cut

    async def render(self, screenshot: str | None) -> Rendering:
        if self._cookies is None:
            return await self._within_deadline(screenshot)
        try:
            info, body = await self._within_deadline(screenshot)
        except CheckError as error:
            error.args = ((await self._cookies.save()).redact(str(error)),)
            raise
        secrets = await self._cookies.save()
        data = body.data or b""
        data = data if self._wanted.screenshot else secrets.redact_bytes(data)
        info = replace(info, moved_to=secrets.redact(info.moved_to), doubt=secrets.redact(info.doubt))
        return Rendering(
            info,
            replace(
                body,
                data=data,
                digest=digest(data),
                size=len(data),
                url=secrets.redact(body.url),
                secrets=secrets.pairs,
            ),
        )

    async def _within_deadline(self, screenshot: str | None) -> Rendering:
        try:
            async with asyncio.timeout(self._end - time.monotonic() if self._job.timeout else None):
                return await self._render()
        except TimeoutError:
            raise CheckError(f"timed out after {self._job.timeout:g} s, at {self._stage}", "timeout") from None
        except Error as error:
            raise self._explain(error) from None
        finally:
            if screenshot:  # of a failure too, which is when it is wanted most
                with contextlib.suppress(Error):
                    await self._tab.screenshot(path=screenshot, full_page=True, timeout=10_000)

    async def _render(self) -> Rendering:
        job, wanted, tab = self._job, self._wanted, self._tab
        tab.set_default_timeout(0)
        interceptor = Interceptor(job, tab, self._hints.copy)
        await asyncio.gather(
            interceptor.install(), tab.add_init_script(clock.script(is_late=self._is_late) + settle.SCRIPT)
        )
        if self._cookies:  # after the job's own cookies, which are not to be saved
            await self._cookies.load()
        if wanted.init_script:
            await tab.add_init_script(wanted.init_script)
        await self._initialise()
        traffic = Traffic(job, tab)
        interceptor.is_next_the_document = True
        document = await self._open()
        recorder = Recorder(job, tab, traffic, self._hints)
        saving = asyncio.create_task(recorder.save(document))
        try:
            if wanted.steps:  # which may leave the page
                await saving
            calm = await self._act_and_wait(traffic)
            self._check(traffic)
            self._stage = "waiting for its frames"
            frames = Frames(tab, traffic)
            if not (wanted.evaluate or await frames.settle(self._time_to_wait())):
                calm = calm._replace(settled=False)
            body = await self._read(traffic, frames)
            if wanted.screenshot and traffic.pending:
                calm = calm._replace(settled=False)
            info = await recorder.info(document, await saving, calm, frames)
            if info.page and not (
                info.page.obstacle or wanted.is_interactive or job.request.initialization_url or self._is_late
            ):
                self.clock_use = await clock.use_by(
                    [tab.main_frame, *frames.scripted], traffic.responses.values(), body
                )
            return Rendering(info, body)
        finally:
            saving.cancel()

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
        if copy := self._hints.copy:
            url = copy.url
        wait_until: Any = (self._wanted.wait_until or "domcontentloaded").rstrip("02")
        referer = self._wanted.referer
        return _refuse_errors(
            await self._tab.goto(url if "#" in url else url + mark + fragment, wait_until=wait_until, referer=referer)
        )

    async def _act_and_wait(self, traffic: Traffic) -> settle.Calm:
        for number, action in enumerate(self._wanted.steps, 1):
            if action.kind in ("evaluate", "scroll", "press", "goto"):  # the others wait for their element
                await self._settle(traffic, needs_content=False)
            self._stage = steps.label(action, number)
            try:
                await steps.perform(self._tab, action)
            except Error:
                if not action.optional:
                    raise
        waits = list(steps.waits(self._tab, self._wanted))
        for self._stage, wait in waits:
            await wait()
        if waits or self._wanted.wait_until:
            return settle.Calm()
        self._stage = "waiting for the page to come to rest"
        needs_content = not (self._job.comparison.allow_empty or self._wanted.evaluate)
        calm = await self._settle(traffic, needs_content=needs_content)
        if calm.blank and needs_content:
            self._check(traffic)
            raise CheckError("the page stayed blank (if that may happen, set allow_empty: true)")
        return calm

    async def _settle(self, traffic: Traffic, *, needs_content: bool) -> settle.Calm:
        return await settle.settle(self._tab, traffic, self._time_to_wait(), self._hints, needs_content=needs_content)

    def _time_to_wait(self) -> float:
        return (self._end - time.monotonic()) * 0.8

    def _check(self, traffic: Traffic) -> None:
        _refuse_errors(traffic.document)
        if self._tab.url.startswith("chrome-error:"):
            raise CheckError("the page led on to one that could not be loaded", "connection", transient=True)

    async def _read(self, traffic: Traffic, frames: Frames) -> Body:
        if self._wanted.screenshot:
            from webfresh.fetch.browser import screenshot

            self._stage = "the screenshot"
            wait = partial(settle.loaded, self._tab, traffic, self._time_to_wait())
            data, kind = await screenshot.take(self._tab, self._wanted, frames.scripted, wait), "image/png"
        elif self._wanted.evaluate:
            self._stage = "evaluate"
            data, kind = encode(await self._evaluate(self._wanted.evaluate)), "text/plain; charset=utf-8"
        else:
            self._stage = "reading the page"
            data, kind = encode(await frames.read()), "text/html; charset=utf-8"
        return bodies.collect([data], self._job.max_size, None, kind, without_login_and_query(self._tab.url))

    async def _evaluate(self, script: str) -> str:
        value = await self._tab.evaluate(script)
        if value is None and not self._job.comparison.allow_empty:
            raise CheckError("evaluate gave nothing (if that may happen, set allow_empty: true)")
        if isinstance(value, str | None):
            return value or ""
        return json.dumps(value, indent=2, ensure_ascii=False, default=str)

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
