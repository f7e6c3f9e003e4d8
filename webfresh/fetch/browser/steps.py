"""A job's steps and explicit waits."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import Any
from urllib.parse import urljoin

from playwright.async_api import Error, Page

from webfresh.errors import CheckError
from webfresh.model.browser import Browser, SelectorWait, Step

REQUIRED_TIMEOUT = 15
OPTIONAL_TIMEOUT = 2
_IS_SOON_VISIBLE = """async (selector) => {
    for (let tries = 30; tries--; await new Promise((wake) => setTimeout(wake, 10))) {
        const found = document.querySelector(selector), box = found?.getBoundingClientRect();
        if (box?.width && box.height && found.checkVisibility({ visibilityProperty: true })) return true;
    }
}"""


def label(action: Step, number: int) -> str:
    """Names a step without its value, which may be a password."""
    return f"step {number} ({f'{action.kind} {action.target}'.strip()})"


async def perform(page: Page, action: Step) -> None:
    seconds = action.timeout or (OPTIONAL_TIMEOUT if action.optional else REQUIRED_TIMEOUT)
    limit: dict[str, Any] = {"timeout": seconds * 1000}
    target = page.locator(action.target or ":root").first
    match action.kind:
        case "click":
            await target.click(**limit)
        case "fill":
            await target.fill(action.value, **limit)
        case "select":
            await target.select_option(action.value, **limit)
        case "press" if action.target:
            await target.press(action.value, **limit)
        case "press":
            await page.keyboard.press(action.value)
        case "scroll" if action.target in ("", "bottom"):
            await page.evaluate("window.scrollBy(0, document.documentElement.scrollHeight)")
        case "scroll" if action.target.isdecimal():
            await page.evaluate("pixels => window.scrollBy(0, pixels)", int(action.target))
        case "scroll":
            await target.scroll_into_view_if_needed(**limit)
        case "wait" if action.target:
            await target.wait_for(**limit)
        case "wait":
            await asyncio.sleep(float(action.value))
        case "goto":
            url = urljoin(page.url, action.value)
            if not url.startswith(("http://", "https://")):
                raise CheckError("goto needs an http or https URL")
            await page.goto(url, **limit)
        case "evaluate":
            await page.evaluate(action.value)


def waits(page: Page, wanted: Browser) -> Iterator[tuple[str, Callable[[], Awaitable[Any]]]]:
    """Each explicit wait, with its name."""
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
    found = page.locator(wanted.selector)
    if not wanted.strict:
        found = found.first
    await found.wait_for(state=wanted.state, timeout=wanted.timeout)
