"""The default wait: until the page has loaded, has nothing in flight, and has been quiet briefly."""

import asyncio
import contextlib
import math
import time
from pathlib import Path
from typing import NamedTuple

from playwright.async_api import Error, Frame, Page

from webfresh.fetch.browser.traffic import Traffic
from webfresh.model.browser import OWN, RenderHints

SCRIPT = Path(__file__).with_name("settle.js").read_text(encoding="utf-8")
CAP = 5
BLANK_CAP = 15
_QUIET = 0.03
_QUIET_WITH_STREAM = 1  # a socket or a worker gives no sign that more is coming
_LINGER = 0.3  # for work that settle.js cannot see
_ASK = "(times) => window[Symbol.for('webfresh')]?.(...times) ?? {quiet: true, blank: false}"


class Calm(NamedTuple):
    """How a wait ended."""

    settled: bool = True
    blank: bool = False
    went_on: bool = False  # after it had looked finished
    unscrolled: bool = False  # there was no time to scroll to its end


async def settle(page: Page, traffic: Traffic, seconds: float, hints: RenderHints, *, needs_content: bool) -> Calm:
    """Linger and look again, unless earlier renderings say that a page like this is complete."""
    wait = _Wait(page, traffic, seconds, hints, needs_content)
    calm = await wait.until_calm()
    if not (calm.settled and (hints.is_restless or wait.lacks_something())):
        return calm
    before = wait.activity
    await asyncio.sleep(min(_LINGER, wait.left()))
    return (await wait.until_calm())._replace(went_on=wait.activity != before)


async def is_quiet(frame: Frame, seconds: float) -> bool:
    """Whether it comes to rest within `seconds`, as far as its own scripts can tell."""
    return bool((await frame.evaluate(_ASK, [_QUIET * 1000, seconds * 1000, 0]))["quiet"])


async def loaded(page: Page, traffic: Traffic, seconds: float) -> None:
    """Wait for what scrolling has asked for. A page that keeps moving is given little time."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(min(seconds, CAP)):
            await traffic.idle.wait()
            await is_quiet(page.main_frame, 0.5)
            await traffic.idle.wait()


class _Wait:
    """Looks at a page again and again, until it is calm or its time is up."""

    def __init__(self, page: Page, traffic: Traffic, seconds: float, hints: RenderHints, needs_content: bool) -> None:
        self._page = page
        self._traffic = traffic
        self._hints = hints
        self._needs_content = needs_content
        self._seconds = seconds
        self._began = time.monotonic()
        self.activity: object = None  # differs from look to look if the page has done anything

    def left(self, cap: float = math.inf) -> float:
        return min(cap, self._seconds) - (time.monotonic() - self._began)

    def lacks_something(self) -> bool:
        return self._hints.is_first or not self._traffic.delivered().issuperset(self._hints.awaited)

    async def until_calm(self) -> Calm:
        """Past the cap, wait on only for a blank page, and for inputs that are likely to matter."""
        while True:
            calm = await self._look()
            if calm is None:
                continue
            if calm.blank and self._needs_content and self.left(BLANK_CAP) > 0:
                await asyncio.sleep(0.1)
            elif calm.settled or (self.left(CAP) <= 0 and not self._is_awaiting()):
                return calm

    async def _look(self) -> Calm | None:
        """None if the page has moved on meanwhile."""
        traffic = self._traffic
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(traffic.idle.wait(), max(self.left(CAP), 0.05))
        events = traffic.events
        quiet = _QUIET
        if traffic.stream or self._page.workers:
            quiet = _QUIET_WITH_STREAM
        # The quiet is counted from the last event, also if that came during the look before this one.
        since = time.monotonic() - max(traffic.last_event, self._began)
        try:
            state = await self._page.evaluate(_ASK, [quiet * 1000, self.left(CAP) * 1000, since * 1000])
        except Error as error:
            if "navigat" not in error.message and "destroyed" not in error.message:
                raise
            return None
        if state.get("hasSharedWorker") and not traffic.stream:
            traffic.opened("a SharedWorker")
        self.activity = traffic.events, state.get("mutations")
        return Calm(state["quiet"] and traffic.idle.is_set() and traffic.events == events, state["blank"])

    def _is_awaiting(self) -> bool:
        """Whether something that is likely to matter is still in flight."""
        traffic = self._traffic
        awaited = set(self._hints.awaited)
        missing = {traffic.name(request) for request in traffic.pending} - traffic.delivered()
        own = {name for name in missing if name.startswith(OWN)}
        if self.left(BLANK_CAP) <= 0:
            return self.left() > 0 and bool(own & awaited)
        if not awaited:
            return bool(missing)
        # While something is lacking, what is in flight is more likely that than a long poll.
        return bool(missing & awaited or (own and self.lacks_something()))
