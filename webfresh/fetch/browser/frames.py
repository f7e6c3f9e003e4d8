"""Reads a page together with those of its frames that hold content."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import NamedTuple

from playwright.async_api import ElementHandle, Error, Frame, Page

from webfresh.extract.frames import END
from webfresh.fetch.browser import settle
from webfresh.fetch.browser.traffic import Traffic

_READ = Path(__file__).with_name("read.js").read_text(encoding="utf-8")
_KIND = Path(__file__).with_name("frames.js").read_text(encoding="utf-8")
PATIENCE = 3  # for a frame in another process, which can freeze by itself


class Embedded(NamedTuple):
    """A frame that holds content, with its element in the page around it."""

    frame: Frame
    element: ElementHandle
    runs_scripts: bool
    children: list["Embedded"]


class Frames:
    """The frames of one page."""

    def __init__(self, page: Page, traffic: Traffic) -> None:
        self._page = page
        self._traffic = traffic
        self._found: list[Embedded] = []
        self.unread: set[Frame] = set()

    @property
    def shown(self) -> list[Frame]:
        return [each.frame for each in _flat(self._found)]

    @property
    def scripted(self) -> list[Frame]:
        return [
            each.frame
            for each in _flat(self._found)
            if each.runs_scripts and each.frame.url and each.frame not in self.unread
        ]

    async def settle(self, seconds: float) -> bool:
        """Find the frames, and wait for them. False if they did not come to rest."""
        end = time.monotonic() + min(seconds, settle.CAP)
        while True:
            before = set(self._page.frames)
            self._found = await self._within(self._page.main_frame, runs_scripts=True)
            if not self._found:
                return True
            quiet = await asyncio.gather(*(self._is_quiet(each, end) for each in _flat(self._found)))
            is_loading = any(request.frame in self.shown for request in self._traffic.pending)
            if all(quiet) and not is_loading and before == set(self._page.frames):
                return True
            if time.monotonic() >= end:
                return False
            await asyncio.sleep(0.05)

    async def read(self) -> str:
        return await self._read(self._page.main_frame, self._found)

    async def _within(self, parent: Frame, *, runs_scripts: bool) -> list[Embedded]:
        async def inspect(frame: Frame) -> Embedded | None:
            async with self._tolerating(frame):
                element = await frame.frame_element()
                kind = await element.evaluate(_KIND, frame.url in ("", "about:blank"))
                if kind:
                    runs = runs_scripts and kind == "scripts"
                    return Embedded(frame, element, runs, await self._within(frame, runs_scripts=runs))
            return None

        frames = [frame for frame in parent.child_frames if frame not in self.unread]
        return list(filter(None, await asyncio.gather(*map(inspect, frames))))

    async def _is_quiet(self, each: Embedded, end: float) -> bool:
        if not each.frame.url:  # nothing has come yet that could answer
            return True
        with contextlib.suppress(Error, TimeoutError):
            async with asyncio.timeout(max(end - time.monotonic(), 0.1)):
                if each.runs_scripts:
                    return await settle.is_quiet(each.frame, end - time.monotonic())
                return bool(await each.frame.evaluate("document.readyState === 'complete'"))
        return False

    async def _read(self, frame: Frame, children: list[Embedded]) -> str:
        contents = await asyncio.gather(*map(self._content, children))
        kept = [(child.element, content) for child, content in zip(children, contents, strict=True) if content.strip()]
        parts = {"elements": [element for element, _ in kept], "contents": [content for _, content in kept]}
        return str(await frame.evaluate(_READ, parts | {"isFrame": frame.parent_frame is not None, "end": END}))

    async def _content(self, each: Embedded) -> str:
        """Nothing of an error page, be it the server's or the browser's."""
        response = self._traffic.documents.get(each.frame)
        if each.frame.url.partition(":")[0] not in ("", "chrome-error") and (response is None or response.ok):
            async with self._tolerating(each.frame):
                return await self._read(each.frame, each.children)
            self.unread.add(each.frame)
        return ""

    @contextlib.asynccontextmanager
    async def _tolerating(self, frame: Frame) -> AsyncIterator[None]:
        """A frame may go away or freeze at any time, and the page is read without it."""
        try:
            async with asyncio.timeout(PATIENCE * (1 + 1 / _depth(frame))):  # the innermost gives up first
                yield
        except TimeoutError:
            self.unread.add(frame)
        except Error:
            pass


def _depth(frame: Frame) -> int:
    if frame.parent_frame is None:
        return 0
    return 1 + _depth(frame.parent_frame)


def _flat(found: list[Embedded]) -> Iterator[Embedded]:
    for each in found:
        yield each
        yield from _flat(each.children)
