"""The browsers of a run. Playwright lives on a thread of its own, which the pool's threads call into."""

import asyncio
import contextlib
import threading
from collections import defaultdict
from collections.abc import AsyncIterator, Coroutine
from concurrent.futures import CancelledError
from functools import partial
from typing import Any

from playwright.async_api import Error, Page, async_playwright

from webfresh.errors import CheckError
from webfresh.fetch.browser import launch
from webfresh.fetch.browser.interception import context_options
from webfresh.fetch.browser.renderer import Crash, Renderer, Rendering
from webfresh.model.browser import Browser, RenderHints
from webfresh.model.job import Job
from webfresh.util import deadline

_CLOSING_TIME = 10
_STARTING_TIME = 120


class Browsers:
    def __init__(self, *, headless: bool) -> None:
        self._headless = headless
        self._driver: asyncio.Task[Any] | None = None
        self._browsers: dict[object, asyncio.Task[Any]] = {}
        self._profiles: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._closing: set[asyncio.Task[None]] = set()
        self._loop = asyncio.new_event_loop()
        # Playwright leaves errors unread when a page is closed under it; each job reports its own.
        self._loop.set_exception_handler(lambda *_: None)
        self._thread = threading.Thread(target=self._loop.run_forever, name="webfresh-playwright", daemon=True)
        self._thread.start()

    def render(self, job: Job, hints: RenderHints, screenshot: str | None = None) -> Rendering:
        # The job's own deadline starts once it has a page; this one only lets a run be called off.
        with deadline.Deadline(0) as limit:
            future = asyncio.run_coroutine_threadsafe(self._render(job, hints, screenshot), self._loop)
            limit.abort = future.cancel
            try:
                return future.result()
            except CancelledError:
                raise CheckError("the run was stopped") from None

    def prepare(self, wanted: Browser) -> None:
        """Start the browser in the background. If that fails, each job that needs it will say so."""
        asyncio.run_coroutine_threadsafe(
            self._kind(wanted) if wanted.user_data_dir else self._browser(wanted), self._loop
        )

    def close(self) -> None:
        with contextlib.suppress(Exception):  # whatever is left dies with its pipe to this process
            asyncio.run_coroutine_threadsafe(self._shut_down(), self._loop).result(2 * _CLOSING_TIME)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _render(self, job: Job, hints: RenderHints, screenshot: str | None) -> Rendering:
        try:
            return await self._attempt(job, hints, screenshot)
        except Crash:  # most likely another page's doing, so this one gets a new browser
            if not job.request.idempotent:
                raise
            return await self._attempt(job, hints, screenshot)

    async def _attempt(self, job: Job, hints: RenderHints, screenshot: str | None) -> Rendering:
        driver = self._driver
        try:
            async with self._page(job) as page:
                return await Renderer(job, page, hints).render(screenshot)
        except CheckError:
            raise
        except Exception as error:
            # Playwright raises a bare Exception once its driver process has gone.
            if not isinstance(error, Error | TimeoutError) and driver in (None, self._driver):
                self._driver = None
                self._browsers.clear()
            raise Crash(f"the browser failed: {str(error).partition(chr(10))[0] or 'no response'}") from None

    @contextlib.asynccontextmanager
    async def _page(self, job: Job) -> AsyncIterator[Page]:
        """A page in a context of its own, or in the job's stored profile."""
        wanted, options = job.browser, context_options(job)
        assert wanted
        if wanted.user_data_dir:
            async with self._profiles[wanted.user_data_dir]:  # one browser at a time may hold a profile
                launcher = partial(
                    (await self._kind(wanted)).launch_persistent_context, wanted.user_data_dir, **options
                )
                context = await launch.start(launcher, wanted, headless=self._headless)
                try:
                    yield await context.new_page()
                finally:
                    await _quietly(context.close())
            return
        async with asyncio.timeout(_STARTING_TIME):
            context = await (await self._browser(wanted)).new_context(**options)
        try:
            yield await asyncio.wait_for(context.new_page(), _STARTING_TIME)
        finally:
            closing = asyncio.create_task(_quietly(context.close()))  # the next page need not wait
            self._closing.add(closing)
            closing.add_done_callback(self._closing.discard)

    async def _kind(self, wanted: Browser) -> Any:
        self._driver = self._driver or asyncio.create_task(async_playwright().start())
        return getattr(await asyncio.shield(self._driver), "chromium" if wanted.is_chromium else wanted.browser)

    async def _browser(self, wanted: Browser) -> Any:
        """One browser serves all the jobs that would start it alike."""
        key = wanted.browser, wanted.switches, wanted.ignore_default_args, wanted.connect_over_cdp
        known = self._browsers.get(key)
        if known is None or (known.done() and not known.exception() and not known.result().is_connected()):
            self._browsers[key] = asyncio.create_task(self._start(wanted))
        return await asyncio.shield(self._browsers[key])

    async def _start(self, wanted: Browser) -> Any:
        kind = await self._kind(wanted)
        if not wanted.connect_over_cdp:
            return await launch.start(kind.launch, wanted, headless=self._headless)
        try:
            return await kind.connect_over_cdp(wanted.connect_over_cdp)
        except Error:
            raise CheckError("no browser answers at connect_over_cdp", "connection") from None

    async def _shut_down(self) -> None:
        async def close_browser(starting: "asyncio.Task[Any]") -> None:
            await (await starting).close()

        await asyncio.gather(*(_quietly(close_browser(each)) for each in self._browsers.values()))
        if self._driver:
            await _quietly((await self._driver).stop())
        for task in asyncio.all_tasks() - {asyncio.current_task()}:
            task.cancel()
        await asyncio.sleep(0)


async def _quietly(closing: Coroutine[Any, Any, None]) -> None:
    with contextlib.suppress(Exception):
        await asyncio.wait_for(closing, _CLOSING_TIME)
