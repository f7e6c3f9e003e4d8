"""Watches what a page loads: to know when it is done, and what did not come."""

import asyncio
import time
from collections.abc import Container

from playwright.async_api import Frame, Page, Request, Response

from webfresh.model.browser import OWN, RenderHints
from webfresh.model.job import Job
from webfresh.util.text import fingerprint
from webfresh.util.urls import is_same_site, without_login_and_query

_PARTS = ("script", "fetch", "xhr", "other")  # the last is preloaded data, or a worker's import
_TRIMMINGS = ("stylesheet", "image")  # a script may wait for these, but they hold no text
_LOOKS = (*_TRIMMINGS, "font", "media")  # inputs too, of a screenshot


class Traffic:
    """The requests of one page, as Playwright tells of them."""

    def __init__(self, job: Job, page: Page) -> None:
        assert job.browser
        self._page = page
        self._blocked = job.browser.blocked
        self._parts: tuple[str, ...] = _PARTS
        if job.browser.screenshot:
            self._parts += _LOOKS
        self.pending: set[Request] = set()
        self._trimmings: set[Request] = set()
        self.responses: dict[Request, Response] = {}
        self.failed: list[Request] = []
        self.documents: dict[Frame, Response] = {}  # the last one in each frame
        self.stream = ""
        self.events = 0
        self.last_event = 0.0
        self.idle = asyncio.Event()
        self.idle.set()
        page.on("request", self._started)
        page.on("response", self._responded)
        page.on("requestfinished", self._ended)
        page.on("requestfailed", self._broke)
        page.on("websocket", lambda _: self.opened("a WebSocket"))

    @property
    def document(self) -> Response | None:
        return self.documents.get(self._page.main_frame)

    def opened(self, stream: str) -> None:
        self.stream = stream
        self._count()

    def _count(self) -> None:
        self.events += 1
        self.last_event = time.monotonic()

    def _started(self, request: Request) -> None:
        kind = request.resource_type
        if kind == "eventsource":
            self.opened("an event stream")
        if not request.url.startswith("http"):
            return
        if kind == "document" or kind in self._parts:
            self.pending.add(request)
        elif kind in _TRIMMINGS:
            self._trimmings.add(request)
        else:
            return
        self._count()
        self.idle.clear()

    def _responded(self, response: Response) -> None:
        request = response.request
        if request in self.pending:
            self.responses[request] = response
            if request.is_navigation_request():
                self.documents[request.frame] = response

    def _broke(self, request: Request) -> None:
        if request in self.pending and request not in self.responses and request.resource_type not in self._blocked:
            self.failed.append(request)
        self._ended(request)

    def _ended(self, request: Request) -> None:
        if request in self.pending or request in self._trimmings:
            self.pending.discard(request)
            self._trimmings.discard(request)
            self._count()
            if not (self.pending or self._trimmings):
                self.idle.set()

    def name(self, request: Request) -> str:
        """What a request is known by from one rendering to the next."""
        first = first_of(request)
        name = fingerprint(first.method, first.url.partition("?")[0])
        # A page needs its own scripts and data, while an image or a frame of its own may well be gone.
        if is_same_site(self._page.url, first.url) and request.resource_type in _PARTS:
            return OWN + name
        return name

    def delivered(self, shown: Container[Frame] | None = None) -> set[str]:
        """The names of the inputs that have come whole; of the frames' documents, only those `shown` if given."""
        frames = (frame for frame in self.documents if frame.parent_frame and (shown is None or frame in shown))
        responses = [self.documents[frame] for frame in frames]
        responses += (response for request, response in self.responses.items() if request.resource_type in self._parts)
        return {self.name(each.request) for each in responses if each.ok and each.request not in self.pending}

    def missing(self, hints: RenderHints, *, pending_too: bool) -> str:
        """Says which input of the last rendering, or which that has taken the place of one, did not come."""
        statuses = {request: response.status for request, response in self.responses.items() if response.status >= 400}
        troubles = {request: "no response" for request in self.failed if "ABORTED" not in (request.failure or "")}
        troubles |= {request: f"HTTP {status}" for request, status in statuses.items()}
        if pending_too:
            troubles |= dict.fromkeys(self.pending, "no response in time")
        if not troubles:
            return ""
        needed = set(hints.awaited) - self.delivered()
        for request, trouble in troubles.items():
            name = self.name(request)
            # Each release of a site renames its scripts. A 4xx may have been there all along.
            is_own_script = name.startswith(OWN) and request.resource_type == "script"
            if name in needed or (needed and hints.is_wary and is_own_script and statuses.get(request, 500) >= 500):
                return f"{trouble} from {without_login_and_query(request.url)}"
        return ""


def first_of(request: Request) -> Request:
    """The request whose redirects led to this one."""
    while request.redirected_from:
        request = request.redirected_from
    return request
