"""The browsers of a process. Playwright lives on a thread of its own, which the pool's threads call into."""

import asyncio
import contextlib
import math
import threading
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import CancelledError
from functools import partial
from typing import Any

from msgspec.structs import replace
from playwright.async_api import BrowserContext, Error, Page

from webfresh.errors import CheckError
from webfresh.fetch.browser import clock, launch
from webfresh.fetch.browser.driver import Crash, Driver, Loop
from webfresh.fetch.browser.interception import context_options, visitors_agent
from webfresh.fetch.browser.renderer import Renderer, Rendering
from webfresh.model.browser import Browser, RenderHints
from webfresh.model.job import Job
from webfresh.util import deadline

IDLE = 180  # seconds without a page, after which the browsers are shut down
RETRY_START = 10  # seconds for which a failed start stands for the next
_HEARTBEAT = 1
_CLOSING = 10


class Browsers:
    """Starts browsers as jobs need them, gives each job a page, and replaces what crashes."""

    def __init__(self, *, headless: bool) -> None:
        self._headless = headless
        self._driver: Driver | None = None
        self._browsers: dict[object, asyncio.Task[Any]] = {}
        self._agents: dict[object, str] = {}  # the user agent for each browser's contexts
        self._profiles: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._users: set[asyncio.Task[Any] | None] = set()
        self._closing: set[asyncio.Task[None]] = set()
        self._idle: asyncio.TimerHandle | None = None
        self._loop = Loop()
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
        asyncio.run_coroutine_threadsafe(self._prepare(wanted), self._loop)

    def close(self) -> None:
        with contextlib.suppress(Exception):  # whatever is left dies with its pipe to this process
            asyncio.run_coroutine_threadsafe(self._shut_down(), self._loop).result(_CLOSING)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _prepare(self, wanted: Browser) -> None:
        with self._in_use() as driver:
            await driver.playwright()
            if not wanted.user_data_dir:
                await self._browser(driver, wanted)

    async def _render(self, job: Job, hints: RenderHints, screenshot: str | None) -> Rendering:
        end = 0.0

        async def render(page: Page) -> Rendering:
            nonlocal end
            end = end or time.monotonic() + (job.timeout or math.inf)
            return await Renderer(job, page, hints, end).render(screenshot)

        try:
            rendering = await self._attempt(job, render)
        except Crash:  # most likely another page's doing, so this one gets a new browser
            if end and not job.request.idempotent:
                raise
            rendering = await self._attempt(job, render)
        if rendering.clock_use == "depends":
            return rendering.barred(clock.OBSTACLE)
        if rendering.clock_use == "reads" and not hints.is_first:  # at first there is no short cut to protect
            return await self._check_clock(job, hints, rendering, end)
        return rendering

    async def _check_clock(self, job: Job, hints: RenderHints, rendering: Rendering, end: float) -> Rendering:
        """Close the short cut if the page comes out otherwise at the end of the day."""
        record = rendering.info.page
        if not (record and record.copy):
            return rendering
        hints = replace(hints, document=record.document, copy=record.copy)
        try:
            late = await self._attempt(job, lambda page: Renderer(job, page, hints, end, is_late=True).render(None))
        except CheckError:
            return rendering.barred("it reads the clock, and failed with the clock set ahead")
        if clock.is_same(rendering.body, late.body):
            return rendering
        return rendering.barred(clock.OBSTACLE)

    async def _attempt(self, job: Job, render: Callable[[Page], Awaitable[Rendering]]) -> Rendering:
        assert job.browser
        opened = self._page
        if job.browser.user_data_dir:
            opened = self._profile_page
        elif job.browser.connect_over_cdp:
            opened = self._remote_page
        try:
            with self._in_use() as driver:
                async with opened(driver, job) as page:
                    return await driver.watch(render(page))
        except (Error, OSError) as error:
            first_line = str(error).partition("\n")[0]
            raise Crash(f"the browser failed: {first_line or 'no response'}") from None

    @contextlib.contextmanager
    def _in_use(self) -> Iterator[Driver]:
        if self._idle:
            self._idle.cancel()
        if self._driver and not self._driver.is_alive:
            self._retire()
        driver = self._driver = self._driver or Driver(self._loop)
        user = asyncio.current_task()
        self._users.add(user)
        try:
            yield driver
        finally:
            self._users.discard(user)
            if not self._users:
                self._idle = self._loop.call_later(IDLE, self._retire)

    def _retire(self) -> None:
        if self._driver:
            self._close_later(self._driver.close())
        self._driver = None
        self._browsers = {}

    def _close_later(self, closing: Coroutine[Any, Any, None]) -> None:
        task = self._loop.create_task(closing)
        self._closing.add(task)
        task.add_done_callback(self._closing.discard)

    @contextlib.asynccontextmanager
    async def _page(self, driver: Driver, job: Job) -> AsyncIterator[Page]:
        """A page in a context of its own."""
        assert job.browser
        browser = await self._browser(driver, job.browser)
        options = context_options(job, self._agents.get(_key(job.browser), ""))
        context = await driver.promptly(browser.new_context(**options))
        try:
            with _heartbeat(driver, context):
                yield await driver.promptly(context.new_page())
        finally:  # the next page need not wait
            self._close_later(_quietly(driver.promptly(context.close())))

    @contextlib.asynccontextmanager
    async def _profile_page(self, driver: Driver, job: Job) -> AsyncIterator[Page]:
        """A page in the job's stored profile, which only one browser may hold."""
        wanted = job.browser
        assert wanted and wanted.user_data_dir
        async with self._profiles[wanted.user_data_dir]:
            kind = await _kind(driver, wanted)
            launcher = partial(kind.launch_persistent_context, wanted.user_data_dir, **context_options(job))
            context = await driver.starting(launch.start(launcher, wanted, headless=self._headless))
            try:
                with _heartbeat(driver, context):
                    yield await driver.promptly(context.new_page())
            finally:
                await _quietly(driver.promptly(context.close()))

    @contextlib.asynccontextmanager
    async def _remote_page(self, driver: Driver, job: Job) -> AsyncIterator[Page]:
        """Another's browser cannot be replaced, and its silence is no reason to end our own."""
        assert job.browser
        try:
            async with asyncio.timeout(job.timeout or None):
                browser = await self._browser(driver, job.browser)
                context = await driver.watch(browser.new_context(**context_options(job)))
                page = await driver.watch(context.new_page())
        except TimeoutError:
            self._browsers.pop(_key(job.browser), None)
            raise CheckError("the browser at connect_over_cdp does not respond", "timeout") from None
        try:
            yield page
        finally:
            self._close_later(_quietly(driver.watch(context.close())))

    async def _browser(self, driver: Driver, wanted: Browser) -> Any:
        """One browser serves all the jobs that would start it alike."""
        known = self._browsers.get(_key(wanted))
        if known is None or (known.done() and not known.exception() and not known.result().is_connected()):
            known = self._browsers[_key(wanted)] = asyncio.create_task(self._start(driver, wanted))
        return await asyncio.shield(known)

    async def _start(self, driver: Driver, wanted: Browser) -> Any:
        forget = partial(self._browsers.pop, _key(wanted), None)
        try:
            kind = await _kind(driver, wanted)
            if not wanted.connect_over_cdp:
                browser = await driver.starting(launch.start(kind.launch, wanted, headless=self._headless))
                if wanted.is_chromium:
                    session = await driver.promptly(browser.new_browser_cdp_session())
                    self._agents[_key(wanted)] = await driver.promptly(visitors_agent(session))
                return browser
            try:
                return await driver.starting(kind.connect_over_cdp(wanted.connect_over_cdp, timeout=30_000))
            except Error:
                raise CheckError("no browser answers at connect_over_cdp", "connection") from None
        except Exception:
            self._loop.call_later(RETRY_START, forget)
            raise

    async def _shut_down(self) -> None:
        users = [user for user in self._users if user and user.cancel()]
        if users:
            await asyncio.wait(users, timeout=2)  # in which a profile is saved
        self._retire()
        await asyncio.gather(*self._closing)
        for task in asyncio.all_tasks() - {asyncio.current_task()}:
            task.cancel()
        await asyncio.sleep(0)


def _key(wanted: Browser) -> object:
    return wanted.browser, wanted.switches, wanted.ignore_default_args, wanted.connect_over_cdp


async def _kind(driver: Driver, wanted: Browser) -> Any:
    """Playwright's `BrowserType`."""
    playwright = await driver.playwright()
    if wanted.is_chromium:
        return playwright.chromium
    return playwright[wanted.browser]


@contextlib.contextmanager
def _heartbeat(driver: Driver, context: BrowserContext) -> Iterator[None]:
    """Tells a frozen browser from a slow page: cookies are kept by the browser itself."""

    async def beat() -> None:
        while True:
            await asyncio.sleep(_HEARTBEAT)
            await driver.promptly(context.cookies("http://heartbeat.invalid"))

    beating = asyncio.create_task(beat())
    try:
        yield
    finally:
        beating.cancel()


async def _quietly(closing: Awaitable[None]) -> None:
    with contextlib.suppress(Exception):
        await closing
