"""A job's steps and explicit waits. Each finds its element in the page, or else in a frame."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import Any
from urllib.parse import urljoin, urlsplit

from msgspec.structs import replace
from playwright.async_api import Error, Frame, Locator, Page

from webfresh.errors import CheckError
from webfresh.fetch.browser import settle
from webfresh.model.browser import SelectorWait, Step
from webfresh.model.job import Job

REQUIRED_TIMEOUT = 15
OPTIONAL_TIMEOUT = 2
_FRAME_PATIENCE = 0.5  # seconds for a frame to answer, since one may be frozen
_IS_SOON_VISIBLE = """async (selector) => {
    for (let tries = 30; tries--; await new Promise((wake) => setTimeout(wake, 10))) {
        const found = document.querySelector(selector), box = found?.getBoundingClientRect();
        if (box?.width && box.height && found.checkVisibility({ visibilityProperty: true })) return true;
    }
}"""


def label(action: Step, number: int) -> str:
    """Names a step without its value, which may be a password."""
    return f"step {number} ({f'{action.kind} {action.target}'.strip()})"


async def perform(page: Page, job: Job, action: Step) -> None:
    seconds = action.timeout or (OPTIONAL_TIMEOUT if action.optional else REQUIRED_TIMEOUT)
    match action.kind:
        case "press" if not action.target:
            await page.keyboard.press(action.value)
        case "scroll" if action.target in ("", "bottom"):
            await page.evaluate("window.scrollBy(0, document.documentElement.scrollHeight)")
        case "scroll" if action.target.isdecimal():
            await page.evaluate("pixels => window.scrollBy(0, pixels)", int(action.target))
        case "wait" if not action.target:
            await asyncio.sleep(float(action.value))
        case "goto":
            url = urljoin(page.url, action.value)
            if not url.startswith(("http://", "https://")):
                raise CheckError("goto needs an http or https URL")
            await page.goto(url, timeout=seconds * 1000)
        case "evaluate":
            await page.evaluate(action.value)
        case _:
            await _act_on_element(page, job, action, seconds)


async def _act_on_element(page: Page, job: Job, action: Step, seconds: float) -> None:
    end = time.monotonic() + seconds
    wanted = SelectorWait(action.target, timeout=seconds * 1000)
    if action.kind in ("press", "scroll"):  # these need no box on the screen
        wanted = replace(wanted, state="attached")
    element = (await _find(page, wanted)).first
    limit: dict[str, Any] = {"timeout": max(end - time.monotonic(), _FRAME_PATIENCE) * 1000}
    match action.kind:
        case "click":
            await element.click(**limit)
        case "fill":
            await _refuse_leak(element, job, action.value, limit)
            await element.fill(action.value, **limit)
        case "select":
            await element.select_option(action.value, **limit)
        case "press":
            await element.press(action.value, **limit)
        case "scroll":
            await element.scroll_into_view_if_needed(**limit)


async def _refuse_leak(element: Locator, job: Job, value: str, limit: dict[str, Any]) -> None:
    """An advert's frame may have a field that matches too."""
    handle = await element.element_handle(**limit)
    frame = await handle.owner_frame()
    if frame is None or _is_own(frame):
        return
    is_password = (await handle.get_attribute("type") or "").lower() == "password"
    if is_password or job.secrets.redact(value) != value:
        host = urlsplit(frame.url).hostname
        raise CheckError(f"a secret is not typed into another site's frame ({host}); goto that frame's URL first")


def waits(page: Page, job: Job) -> Iterator[tuple[str, Callable[[], Awaitable[Any]]]]:
    """Each explicit wait, with its name."""
    wanted = job.browser
    assert wanted
    url = wanted.wait_for_url
    if url:
        yield ("wait_for_url", partial(page.wait_for_url, url.url, wait_until=url.wait_until, timeout=url.timeout))
    for each in wanted.wait_for_selector:
        yield f"wait_for_selector {each.selector!r}", partial(_wait_for_selector, page, each)
    test = wanted.wait_for_function
    if test:
        yield (
            "wait_for_function",
            partial(page.wait_for_function, test.expression, arg=test.arg, polling=test.polling, timeout=test.timeout),
        )
    if wanted.wait_for_timeout is not None:
        yield "wait_for_timeout", partial(asyncio.sleep, wanted.wait_for_timeout)


async def _wait_for_selector(page: Page, wanted: SelectorWait) -> None:
    if wanted == SelectorWait(wanted.selector):
        # Loading Playwright's selector engine is a sixth of a small page's cost, and plain CSS can do without.
        with contextlib.suppress(Error, TimeoutError):
            if await asyncio.wait_for(page.evaluate(_IS_SOON_VISIBLE, wanted.selector), 1):
                return
    if wanted.state in ("attached", "visible"):
        await _find(page, wanted)
        return
    await _wait_in(page.main_frame, wanted)
    for frame in filter(_is_own, page.frames[1:]):
        try:
            await _wait_in(frame, wanted)
        except Error:
            if not frame.is_detached():
                raise


async def _find(page: Page, wanted: SelectorWait) -> Locator:
    """Wait for an element, in the page or in any frame. It is the page's wait that times out."""
    in_page = asyncio.create_task(_wait_in(page.main_frame, wanted))
    in_frames = asyncio.create_task(_search_frames(page, wanted))
    try:
        await asyncio.wait([in_page, in_frames], return_when=asyncio.FIRST_COMPLETED)
        if in_page.done():
            return in_page.result()
        return in_frames.result()
    finally:
        in_page.cancel()
        in_frames.cancel()


async def _wait_in(frame: Frame, wanted: SelectorWait) -> Locator:
    found = frame.locator(wanted.selector)
    if not wanted.strict:
        found = found.first
    await found.wait_for(state=wanted.state, timeout=wanted.timeout)
    return found


async def _search_frames(page: Page, wanted: SelectorWait) -> Locator:
    """A frame's match counts only once the page has had the time to show its own."""
    patience: float = settle.CAP
    if wanted.timeout:
        patience = min(patience, wanted.timeout / 1000 / 2)
    end = time.monotonic() + patience
    while True:
        await asyncio.sleep(0.05)
        for frame in page.frames[1:]:
            with contextlib.suppress(Error, TimeoutError):
                if await asyncio.wait_for(_has(frame, wanted), _FRAME_PATIENCE):
                    await settle.is_quiet(page.main_frame, end - time.monotonic())
                    if not await _has(page.main_frame, wanted):
                        return frame.locator(wanted.selector)


async def _has(frame: Frame, wanted: SelectorWait) -> bool:
    found = frame.locator(wanted.selector).first
    if wanted.state == "attached":
        return await found.count() > 0
    if frame.parent_frame and not await (await frame.frame_element()).is_visible():
        return False
    return await found.is_visible()


def _is_own(frame: Frame) -> bool:
    """Whether it is from the page's host, or from one beneath it."""
    host = urlsplit(frame.url).hostname
    if not host:  # it was written by the frame around it
        return frame.parent_frame is None or _is_own(frame.parent_frame)
    site = (urlsplit(frame.page.url).hostname or "").removeprefix("www.")
    return f".{host}".endswith(f".{site}")
