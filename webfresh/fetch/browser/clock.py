"""Whether a page depends on the time of day, and so could change while its inputs do not.

Frameworks read the clock too, so that alone says nothing. A page depends on it if it asks for the hour, if it
knows of a moment later today, or if it looks different with the clock set to the end of the day.
"""

import asyncio
import contextlib
import re
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from playwright.async_api import Error, Frame, Response

from webfresh.model.responses import Body

OBSTACLE = "it depends on the time of day"
Use = Literal["none", "reads", "depends"]

_SCRIPT = Path(__file__).with_name("clock.js").read_text(encoding="utf-8")
_TIMESTAMP = re.compile(rb"(?<![\w.])[0-9]{10}(?=(?:[0-9]{3})?\b)")
# Frameworks make up ids from the clock.
_IDS = re.compile(rb' (?:id|for|nonce|aria-(?:controls|owns|labelledby|describedby))="[^"]*"')


def script(*, is_late: bool) -> str:
    return f"({_SCRIPT})({str(is_late).lower()});"


async def use_by(frames: Iterable[Frame], responses: Iterable[Response], body: Body) -> Use:
    """What a rendered page has done with the clock."""
    asked = (frame.evaluate("window[Symbol.for('webfresh.clock')]") for frame in frames)
    uses = [use for use in await asyncio.gather(*asked, return_exceptions=True) if isinstance(use, dict)]
    if not any(use["isRead"] for use in uses):
        return "none"
    if any(use["tellsTime"] or use["hasDeadline"] for use in uses):
        return "depends"
    # A comparison of plain numbers leaves no trace, but the numbers must have come from somewhere.
    now = time.time()
    midnight = uses[0]["midnight"] / 1000
    sources = [body.data or b"", *await asyncio.gather(*map(_body, responses))]
    moments = (int(digits) for source in sources for digits in _TIMESTAMP.findall(source))
    if any(now < moment < midnight for moment in moments):
        return "depends"
    return "reads"


def is_same(now: Body, late: Body) -> bool:
    return _IDS.sub(b"", now.data or b"") == _IDS.sub(b"", late.data or b"")


async def _body(response: Response) -> bytes:
    with contextlib.suppress(Error):  # a redirect has none
        return await response.body()
    return b""
