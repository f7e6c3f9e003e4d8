"""Watches what a page loads: to know when it is done, and to record its inputs."""

import asyncio
import time
from collections.abc import Container

from playwright.async_api import Frame, Page, Request, Response

from webfresh.fetch import conditional
from webfresh.model.browser import OWN, Input, RenderHints
from webfresh.model.job import Job
from webfresh.util.text import fingerprint
from webfresh.util.urls import is_same_site, without_login, without_login_and_query

MAX_INPUTS = 200
_PARTS = ("script", "fetch", "xhr", "other")  # the last is preloaded data, or a worker's import
_TRIMMINGS = ("stylesheet", "image")  # a script may wait for these, but they hold no text
_LOOKS = (*_TRIMMINGS, "font", "media")  # inputs too, of a screenshot
# A response may vary with these, and they hold nothing of a session.
_REPLAYED = ("accept", "accept-language", "user-agent", "x-requested-with", "content-type")
_HARMLESS = (
    "referer",
    "origin",
    "upgrade-insecure-requests",
    "cache-control",
    "pragma",
    "priority",
    "purpose",
    "cookie",
    "accept-encoding",
)


class Traffic:
    def __init__(self, job: Job, page: Page) -> None:
        assert job.browser
        self._job, self._page, self._blocked = job, page, job.browser.blocked
        self._parts = _PARTS + (_LOOKS if job.browser.screenshot else ())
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
        if request.resource_type == "eventsource":
            self.opened("an event stream")
        elif request.resource_type in ("document", *self._parts, *_TRIMMINGS) and request.url.startswith("http"):
            is_input = request.resource_type in ("document", *self._parts)
            (self.pending if is_input else self._trimmings).add(request)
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
        # A page needs its own scripts and data, while an image or a frame of its own may well be gone.
        is_own = is_same_site(self._page.url, first.url) and request.resource_type in _PARTS
        return OWN * is_own + fingerprint(first.method, first.url.partition("?")[0])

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
        troubles |= {request: "no response in time" for request in self.pending if pending_too}
        needed = set(hints.awaited) - self.delivered() if troubles else set()
        for request, trouble in troubles.items():
            name = self.name(request)
            # Each release of a site renames its scripts. A 4xx may have been there all along.
            is_own_script = name.startswith(OWN) and request.resource_type == "script"
            if name in needed or (needed and hints.is_wary and is_own_script and statuses.get(request, 500) >= 500):
                return f"{trouble} from {without_login_and_query(request.url)}"
        return ""

    def _unfinished(self) -> str:
        if self.stream:
            return f"it opened {self.stream}"
        return "a request was still in flight" if self.pending else "a request failed" if self.failed else ""

    def inputs(self, document: Response) -> tuple[list[Input], str]:
        """What to revalidate besides the document, or else why that would prove nothing."""
        if obstacle := self._unfinished():
            return [], obstacle
        found: dict[str, Input] = {}
        for request, response in self.responses.items():
            if request.redirected_to or response == document:
                continue
            first = first_of(request)
            if first.method != "GET":
                return [], f"it sent a {first.method}"
            if not self._has_usual_headers(first):
                return [], "a script sent headers of its own"
            if not (recorded := self.record(first.url, first, response)):
                return [], "an input has no validator"
            earlier = found.setdefault(recorded.url, recorded)
            if conditional.edition(earlier.validators) != conditional.edition(recorded.validators):
                return [], "an input changed while the page was rendered"
        if len(found) > MAX_INPUTS:
            return [], f"it has more than {MAX_INPUTS} inputs"
        return [found[url] for url in sorted(found)], ""

    def record(self, url: str, first: Request, response: Response) -> Input | None:
        secrets = self._job.secrets
        final = response.url if response.request.redirected_from else url
        validators = conditional.received(final, response.headers, time.time())
        hidden = secrets.redact(without_login(url))
        if not (
            validators
            and conditional.usable(validators)
            and response.status == 200
            and secrets.expand(hidden) == without_login(url)
        ):
            return None
        own = self._job.request.headers
        return Input(
            hidden,
            {
                name.title(): value
                for name, value in first.headers.items()
                if name in _REPLAYED and name.title() not in own
            },
            validators,
        )

    def _has_usual_headers(self, request: Request) -> bool:
        own = self._job.request.headers
        return all(
            name in _REPLAYED or name in _HARMLESS or name.startswith("sec-") or name.title() in own
            for name in request.headers
        )


def first_of(request: Request) -> Request:
    while request.redirected_from:
        request = request.redirected_from
    return request
