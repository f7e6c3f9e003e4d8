"""The default wait: until the page has loaded, has nothing in flight, and has been quiet briefly."""

import asyncio
import contextlib
import time
from pathlib import Path
from typing import NamedTuple

from playwright.async_api import Error, Page

from webfresh.fetch.browser.traffic import DATA, Traffic
from webfresh.model import OWN

SCRIPT = Path(__file__).with_name("settle.js").read_text(encoding="utf-8")
CAP = 5
BLANK_CAP = 15
_QUIET = 0.03
_QUIET_IN_DOUBT = 0.3  # for work that settle.js cannot see, where no earlier drawing says that all has come
_QUIET_WITH_STREAM = 1  # a socket or a worker gives no sign that more is coming
_ASK = "([quiet, patience]) => window[Symbol.for('webfresh')]?.(quiet, patience) ?? {quiet: true, blank: false}"


class Calm(NamedTuple):
    settled: bool
    blank: bool


async def settle(
    page: Page, traffic: Traffic, seconds: float, awaited: set[str] | None, *, needs_content: bool
) -> Calm:
    """Past the cap, wait on only for a blank page, and for `awaited`: the inputs of the last drawing, if any."""
    began, quiet = time.monotonic(), _QUIET
    while True:
        spent = time.monotonic() - began
        left = min(CAP, seconds) - spent
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(traffic.idle.wait(), max(left, 0.05))
        events, left = traffic.events, min(CAP, seconds) - (time.monotonic() - began)
        try:
            state = await page.evaluate(_ASK, [quiet * 1000, left * 1000])
        except Error as error:
            if "navigat" not in error.message and "destroyed" not in error.message:
                raise
            continue
        is_still = state["quiet"] and not traffic.pending and traffic.events == events
        # Only now is it known what has come, and so how long a quiet is enough.
        enough = _quiet(page, traffic, awaited)
        settled, quiet = is_still and quiet >= enough, enough if is_still else _QUIET
        spent = time.monotonic() - began
        if state["blank"] and needs_content and spent < min(BLANK_CAP, seconds):
            await asyncio.sleep(0.1)
        elif settled or not (
            is_still or spent < min(CAP, seconds) or _is_owed(traffic, awaited or set(), spent, seconds)
        ):
            return Calm(settled, state["blank"])


def _quiet(page: Page, traffic: Traffic, awaited: set[str] | None) -> float:
    if traffic.stream or page.workers:
        return _QUIET_WITH_STREAM
    return _QUIET_IN_DOUBT if awaited is None or awaited - traffic.delivered() else _QUIET


def _is_owed(traffic: Traffic, awaited: set[str], spent: float, seconds: float) -> bool:
    missing = {traffic.name(request) for request in traffic.pending} - traffic.delivered()
    if spent >= min(BLANK_CAP, seconds):
        return spent < seconds and any(name.startswith(OWN) for name in missing & awaited)
    # On a first drawing with no data at all, what is in flight is more likely the content than a long poll.
    return bool(missing & awaited if awaited else missing and not traffic.delivered(DATA))
