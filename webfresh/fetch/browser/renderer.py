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

from webfresh.errors import CheckError
from webfresh.fetch import bodies, conditional
from webfresh.fetch.browser import clock, scrolling, settle, steps
from webfresh.fetch.browser.driver import Crash
from webfresh.fetch.browser.frames import Frames
from webfresh.fetch.browser.interception import CookieFile, Interceptor
from webfresh.fetch.browser.recording import Recorder
from webfresh.fetch.browser.traffic import Traffic
from webfresh.fetch.http.errors import http_error
from webfresh.model.browser import RenderHints
from webfresh.model.job import Job
from webfresh.model.responses import Body, ResponseInfo
from webfresh.util.text import encode
from webfresh.util.urls import without_login, without_login_and_query

_SHARE_FOR_WAITING = 0.8  # of the time that is left; the rest is for reading the page


class Rendering(NamedTuple):
    """What came of a page."""

    info: ResponseInfo  # its page is not yet dated or judged
    body: Body
    clock_use: clock.Use = "none"  # found out only if nothing else bars the short cut

    def barred(self, obstacle: str) -> "Rendering":
        """The same, but with the short cut closed."""
        assert self.info.page
        page = replace(self.info.page, inputs=[], obstacle=obstacle)
        return Rendering(replace(self.info, page=page, fresh_for=0), self.body)


class Renderer:
    """Takes one tab from blank to read, by the time `end` of the monotonic clock."""

    def __init__(self, job: Job, tab: Page, hints: RenderHints, end: float, *, is_late: bool = False) -> None:
        """`is_late` sets the page's clock to the end of the day."""
        assert job.browser
        self._job = job
        self._wanted = job.browser
        self._tab = tab
        self._hints = hints
        self._end = end
        self._is_late = is_late
        self._stage = "loading the page"
        self._interceptor = Interceptor(job, tab, hints.copy)
        self._cookies = None
        if job.request.cookie_file:
            self._cookies = CookieFile(job, tab)

    async def render(self, screenshot: str | None) -> Rendering:
        """`screenshot` is a file in which to show what the browser saw."""
        if self._cookies is None:
            return await self._within_deadline(screenshot)
        try:
            info, body, _ = await self._within_deadline(screenshot)
        except CheckError as error:
            error.args = ((await self._cookies.save()).redact(str(error)),)
            raise
        secrets = await self._cookies.save()
        info = replace(info, moved_to=secrets.redact(info.moved_to), doubt=secrets.redact(info.doubt))
        if self._wanted.screenshot:  # whose bytes are no text
            return Rendering(info, replace(body, url=secrets.redact(body.url), secrets=secrets.pairs))
        return Rendering(info, bodies.redacted(body, secrets))

    async def _within_deadline(self, screenshot: str | None) -> Rendering:
        try:
            async with asyncio.timeout(self._end - time.monotonic() if self._job.timeout else None):
                return await self._render()
        except TimeoutError:
            raise CheckError(f"timed out after {self._job.timeout:g} s, at {self._stage}", "timeout") from None
        except Error as error:
            await self._interceptor.document()  # which knows why it broke a download off
            raise self._explain(error) from None
        finally:
            if screenshot:  # of a failure too, which is when it is wanted most
                with contextlib.suppress(Error):
                    await self._tab.screenshot(path=screenshot, full_page=True, timeout=10_000)

    async def _render(self) -> Rendering:
        await self._prepare()
        await self._initialise()
        traffic = Traffic(self._job, self._tab)
        self._interceptor.is_next_the_document = True
        document = await self._open()
        recorder = Recorder(self._job, self._tab, traffic, self._hints)
        saving = asyncio.create_task(recorder.save(document, await self._interceptor.document()))
        try:
            if self._wanted.steps:  # which may leave the page
                await saving
            calm = await self._act_and_wait(traffic)
            self._check(traffic)
            frames = Frames(self._tab, traffic)
            body, calm = await self._see_all(traffic, frames, calm)
            info = await recorder.info(document, await saving, calm, frames)
        finally:
            saving.cancel()
        if not self._may_be_skipped(info):
            return Rendering(info, body)
        use = await clock.use_by([self._tab.main_frame, *frames.scripted], traffic.responses.values(), body)
        return Rendering(info, body, use)

    def _may_be_skipped(self, info: ResponseInfo) -> bool:
        """Whether the short cut could stand in for a rendering like this one."""
        assert info.page
        needs_session = self._wanted.is_interactive or self._job.request.initialization_url
        return not (info.page.obstacle or needs_session or self._is_late)

    async def _prepare(self) -> None:
        self._tab.set_default_timeout(0)
        script = clock.script(is_late=self._is_late) + settle.SCRIPT
        await asyncio.gather(self._interceptor.install(), self._tab.add_init_script(script))
        if self._cookies:  # after the job's own cookies, which are not to be saved
            await self._cookies.load()
        if self._wanted.init_script:
            await self._tab.add_init_script(self._wanted.init_script)

    async def _initialise(self) -> None:
        url = self._job.request.initialization_url
        if url:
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
        if self._hints.copy:
            url = self._hints.copy.url
        if "#" not in url:
            url += mark + fragment
        wait_until: Any = (self._wanted.wait_until or "domcontentloaded").rstrip("02")  # Puppeteer's networkidle0 and 2
        document = await self._tab.goto(url, wait_until=wait_until, referer=self._wanted.referer)
        _refuse_errors(document)
        return document

    async def _act_and_wait(self, traffic: Traffic) -> settle.Calm:
        for number, action in enumerate(self._wanted.steps, 1):
            if action.kind in ("evaluate", "scroll", "press", "goto"):  # the others wait for their element
                await self._settle(traffic, needs_content=False)
            self._stage = steps.label(action, number)
            try:
                await steps.perform(self._tab, self._job, action)
            except Error:
                if not action.optional:
                    raise
        waits = list(steps.waits(self._tab, self._job))
        for name, wait in waits:
            self._stage = name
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

    async def _see_all(self, traffic: Traffic, frames: Frames, calm: settle.Calm) -> tuple[Body, settle.Calm]:
        """Read the page with all that a visitor would scroll to."""
        is_picture = bool(self._wanted.screenshot)
        first_sight = None
        calm = await self._wait_for_frames(frames, calm)
        if self._hints.wants_first_sight and not is_picture:
            first_sight = await self._read(traffic, frames)
        calm = await self._scroll(traffic, frames, calm)
        if self._hints.wants_first_sight and is_picture:
            first_sight = await self._read(traffic, frames)
        if self._wanted.screenshot is True:
            await scrolling.unfold(self._tab, frames.scripted)

        served = await self._interceptor.document()
        if served and not (is_picture or self._wanted.evaluate):
            body = self._body(served.data, served.content_type)
        else:
            body = await self._read(traffic, frames)
        if is_picture and traffic.pending:
            calm = calm._replace(settled=False)
        if first_sight and first_sight.digest != body.digest:
            body = replace(body, first_sight=first_sight.loaded())
        return body, calm

    async def _wait_for_frames(self, frames: Frames, calm: settle.Calm) -> settle.Calm:
        self._stage = "waiting for its frames"
        if self._wanted.evaluate or await frames.settle(self._time_to_wait()):
            return calm
        return calm._replace(settled=False)

    async def _scroll(self, traffic: Traffic, frames: Frames, calm: settle.Calm) -> settle.Calm:
        """Bring out the sections that load as they come into view."""
        rounds = self._wanted.max_scrolls
        if not rounds:
            return calm
        if self._wanted.screenshot:
            rounds = 1  # a picture has a limit on its size
        self._stage = "scrolling through the page"
        lazy = [frame for frame in (self._tab.main_frame, *frames.scripted) if await scrolling.is_lazy(frame)]
        if not lazy:
            return calm
        for frame in lazy:
            seconds = self._time_to_wait()
            if not await scrolling.scroll_through(frame, traffic, rounds, seconds, is_restless=not calm.settled):
                calm = calm._replace(settled=False, unscrolled=True)
        self._check(traffic)
        if traffic.pending:
            calm = calm._replace(settled=False)
        return await self._wait_for_frames(frames, calm)  # it may have new ones

    async def _settle(self, traffic: Traffic, *, needs_content: bool) -> settle.Calm:
        return await settle.settle(self._tab, traffic, self._time_to_wait(), self._hints, needs_content=needs_content)

    def _time_to_wait(self) -> float:
        return (self._end - time.monotonic()) * _SHARE_FOR_WAITING

    def _check(self, traffic: Traffic) -> None:
        _refuse_errors(traffic.document)
        if self._tab.url.startswith("chrome-error:"):
            raise CheckError("the page led on to one that could not be loaded", "connection", transient=True)

    async def _read(self, traffic: Traffic, frames: Frames) -> Body:
        """What the browser shows at present."""
        if self._wanted.screenshot:
            from webfresh.fetch.browser import screenshot

            self._stage = "the screenshot"
            wait = partial(settle.loaded, self._tab, traffic, self._time_to_wait())
            data = await screenshot.take(self._tab, self._wanted, frames.scripted, wait)
            kind = "image/png"
        elif self._wanted.evaluate:
            self._stage = "evaluate"
            data = encode(await self._evaluate(self._wanted.evaluate))
            kind = "text/plain; charset=utf-8"
        else:
            self._stage = "reading the page"
            data = encode(await frames.read())
            kind = "text/html; charset=utf-8"
        return self._body(data, kind)

    def _body(self, data: bytes, kind: str) -> Body:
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
        code = re.search(r"net::ERR_(\w+)", said)
        if code:
            return _network_error(self._stage, code[1])
        if said.startswith("Timeout"):
            return CheckError(f"{self._stage} failed: {said}", "timeout")
        return CheckError(f"{self._stage} failed: {said}")


def _network_error(stage: str, code: str) -> CheckError:
    """From one of Chromium's codes, such as CERT_DATE_INVALID."""
    message = f"{stage} failed: " + code.lower().replace("cert_", "certificate ").replace("_", " ")
    if "REDIRECTS" in code:
        return CheckError(message, "redirects")
    if "TIMED_OUT" in code:
        return CheckError(message, "timeout")
    return CheckError(message, "connection", transient=code in ("CONNECTION_RESET", "EMPTY_RESPONSE"))


def _refuse_errors(response: Response | None) -> None:
    if response and response.status >= 400:
        raise http_error(response.status, conditional.retry_after(response.headers, time.time()))
