"""Brings out what a visitor sees only by scrolling: lazy sections, and panes that scroll in the page's place."""

import asyncio
import contextlib
import time
from pathlib import Path
from typing import Any

from playwright.async_api import Error, Frame, Page, Request

from webfresh.fetch.browser import settle
from webfresh.fetch.browser.traffic import Traffic

FARTHEST = 80_000  # pixels
_SCRIPT = Path(__file__).with_name("scrolling.js").read_text(encoding="utf-8")
_RESTLESS_PATIENCE = 0.5  # seconds for a page that did not come to rest before it was scrolled either


async def is_lazy(frame: Frame) -> bool:
    """Whether there is more to scroll to, and a script that would notice. A small frame does not count."""
    with contextlib.suppress(Error, TimeoutError):  # it has gone, or is frozen
        async with asyncio.timeout(settle.CAP):
            outer = frame.parent_frame
            if outer and not await _step(outer, "fillsWindow", await frame.frame_element()):
                return False
            return bool(await _step(frame, "isLazy"))
    return False


async def scroll_through(frame: Frame, traffic: Traffic, rounds: int, seconds: float, *, is_restless: bool) -> bool:
    """Scroll to the end and wait for what that loads, again while the page grows, and then back.

    `rounds` is the limit that an endless page meets, so that it is read equally far each time.
    False if `seconds` were over before that.
    """
    end = time.monotonic() + seconds
    for _ in range(rounds):
        in_flight = set(traffic.pending)
        if not await _step(frame, "onward", FARTHEST, (end - time.monotonic()) * 1000):
            break
        await _wait_for_new(frame, traffic, in_flight, min(end, time.monotonic() + settle.BLANK_CAP), is_restless)
    is_in_time = time.monotonic() < end
    await _step(frame, "back", (end - time.monotonic()) * 1000)
    return is_in_time


async def _wait_for_new(frame: Frame, traffic: Traffic, old: set[Request], end: float, is_restless: bool) -> None:
    """Until the requests besides the `old` ones, which may be long polls, have come and been shown."""
    patience = _RESTLESS_PATIENCE if is_restless else settle.CAP
    while True:
        events = traffic.events
        is_quiet = await settle.is_quiet(frame, min(patience, end - time.monotonic()))
        is_done = not traffic.pending - old and (traffic.events == events or not is_quiet)
        if is_done or time.monotonic() >= end:
            return
        await asyncio.sleep(0.02)


async def unfold(page: Page, frames: list[Frame]) -> None:
    """For a picture of the whole page. `frames` are those that hold content, the outer ones first."""
    for frame in reversed(frames):
        with contextlib.suppress(Error, TimeoutError):
            async with asyncio.timeout(settle.CAP):
                assert frame.parent_frame
                height = await _step(frame, "unfold")
                await _step(frame.parent_frame, "unfoldFrame", await frame.frame_element(), height)
    await _step(page.main_frame, "unfold")


async def _step(frame: Frame, name: str, *values: object) -> Any:
    return await frame.evaluate(_SCRIPT, [name, *values])
