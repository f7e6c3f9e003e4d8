"""Takes the screenshot that a job watches, so that the same page gives the same pixels."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from playwright.async_api import Error, Frame, Locator, Page

from webfresh.compare import images
from webfresh.errors import CheckError
from webfresh.model.browser import Browser

_PREPARE = Path(__file__).with_name("screenshot.js").read_text(encoding="utf-8")
_INVALID = "all => all.find((each) => { try { document.querySelector(each) } catch { return true } })"
_PAGE_SIZE = """() => {
    const { scrollWidth, scrollHeight } = document.scrollingElement ?? document.documentElement;
    return [scrollWidth, scrollHeight];
}"""
_ELEMENT_SIZE = "(element) => [element.getBoundingClientRect().width, element.getBoundingClientRect().height]"


async def take(page: Page, wanted: Browser, frames: list[Frame], settle: Callable[[], Awaitable[object]]) -> bytes:
    """Of the page or the job's element, as PNG. `frames` are those that hold content."""
    invalid = await page.evaluate(_INVALID, list(wanted.mask))
    if invalid:
        raise CheckError(f"mask: {invalid!r} is not a CSS selector")
    element = None
    if isinstance(wanted.screenshot, str):
        element = page.locator(wanted.screenshot).filter(visible=True).first
    if not element or await element.count():
        await _check_size(page, element)
    await _prepare(page, frames, "load", wanted)
    await settle()
    await _prepare(page, frames, "stop", wanted)
    if element and not await element.count():
        raise CheckError(f"screenshot: nothing visible matches {wanted.screenshot!r}")
    await _check_size(page, element)
    options: dict[str, Any] = {"animations": "disabled", "caret": "hide", "scale": "css"}
    if element:
        return await element.screenshot(**options)
    return await page.screenshot(full_page=True, **options)


async def _check_size(page: Page, element: Locator | None) -> None:
    if element:
        width, height = await element.evaluate(_ELEMENT_SIZE)
    else:
        width, height = await page.evaluate(_PAGE_SIZE)
    images.check_size(round(width), round(height))


async def _prepare(page: Page, frames: list[Frame], step: str, wanted: Browser) -> None:
    argument = {"step": step, "mask": list(wanted.mask)}

    async def in_frame(frame: Frame) -> None:
        with contextlib.suppress(Error, TimeoutError):
            await asyncio.wait_for(frame.evaluate(_PREPARE, argument), 10)

    await asyncio.gather(page.evaluate(_PREPARE, argument), *map(in_frame, frames))
