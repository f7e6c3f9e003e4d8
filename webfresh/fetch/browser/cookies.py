"""Gives a browser the cookies of a job's `cookie_file`, and takes back those that the site renews."""

import asyncio
import contextlib
from typing import Any
from urllib.parse import urlsplit

from playwright.async_api import Error, Page

from webfresh.fetch.http import cookie_file
from webfresh.model.job import Job
from webfresh.util.redaction import Secrets


class CookieFile:
    def __init__(self, job: Job, page: Page) -> None:
        assert job.browser and job.request.cookie_file
        self._path, self._url, self._is_chromium = job.request.cookie_file, job.url, job.browser.is_chromium
        self._page, self._context = page, page.context
        self._given: list[Any] | None = None

    async def load(self) -> None:
        # Playwright's own call would bind a cookie that is not secure to port 80, wherever the site is.
        session = await self._context.new_cdp_session(self._page) if self._is_chromium else None
        url = urlsplit(self._url)

        async def add(cookie: Any) -> None:
            port = {"sourcePort": url.port or (443 if cookie["secure"] or url.scheme == "https" else 80)}
            with contextlib.suppress(Error):  # one that is invalid would spoil a whole batch
                await (
                    session.send("Network.setCookie", cookie | port) if session else self._context.add_cookies([cookie])
                )

        await asyncio.gather(*map(add, await asyncio.to_thread(cookie_file.for_browser, self._path, self._url)))
        self._given = await self._context.cookies()

    async def save(self) -> Secrets:
        """Returns the values, old and new, that must not be shown."""
        if self._given is None:
            return Secrets()
        held = self._given
        with contextlib.suppress(Error):  # the browser has crashed
            held = await self._context.cookies()
        return await asyncio.to_thread(cookie_file.from_browser, self._path, self._url, self._given, held)
