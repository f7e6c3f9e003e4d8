"""Watches what a page loads: to know when it is done, and to record its inputs."""

import asyncio
import time
from collections.abc import Iterator

from playwright.async_api import Page, Request, Response

from webfresh import conditional
from webfresh.job import Job
from webfresh.model import Input
from webfresh.text import fingerprint
from webfresh.urls import is_same_site, without_login

MAX_INPUTS = 200
_INPUT_TYPES = ("document", "script", "fetch", "xhr")
# An answer may vary with these, and they hold nothing of a session.
_REPLAYED = ("accept", "accept-language", "user-agent", "x-requested-with", "content-type")
_HARMLESS = (
    "referer",
    "origin",
    "upgrade-insecure-requests",
    "cache-control",
    "pragma",
    "priority",
    "cookie",
    "accept-encoding",
)


class Traffic:
    def __init__(self, job: Job, page: Page) -> None:
        assert job.browser
        self._job, self._page, self._blocked = job, page, job.browser.block_elements
        self.pending: set[Request] = set()
        self.answers: dict[Request, Response] = {}
        self.failed: list[Request] = []
        self.document: Response | None = None  # the last one in the top frame
        self.stream = ""
        self.events = 0
        self.idle = asyncio.Event()
        self.idle.set()
        page.on("request", self._started)
        page.on("response", self._answered)
        page.on("requestfinished", self._ended)
        page.on("requestfailed", self._broke)
        page.on("websocket", lambda _: self._opened("a WebSocket"))

    def _opened(self, stream: str) -> None:
        self.stream = stream
        self.events += 1

    def _started(self, request: Request) -> None:
        if request.resource_type == "eventsource":
            self._opened("an event stream")
        elif request.resource_type in _INPUT_TYPES and request.url.startswith("http"):
            self.pending.add(request)
            self.events += 1
            self.idle.clear()

    def _answered(self, response: Response) -> None:
        request = response.request
        if request in self.pending:
            self.answers[request] = response
            if request.is_navigation_request() and request.frame == self._page.main_frame:
                self.document = response

    def _broke(self, request: Request) -> None:
        if request in self.pending and request not in self.answers and request.resource_type not in self._blocked:
            self.failed.append(request)
        self._ended(request)

    def _ended(self, request: Request) -> None:
        if request in self.pending:
            self.pending.remove(request)
            self.events += 1
            if not self.pending:
                self.idle.set()

    def own_data(self) -> set[str]:
        """Fingerprints of the requests for data that the job's own site has answered well."""
        return {name for request, response in self.answers.items() if response.ok and (name := self.data_name(request))}

    def data_name(self, request: Request) -> str:
        is_own_data = request.resource_type in ("fetch", "xhr") and is_same_site(self._page.url, request.url)
        return fingerprint(request.method, request.url.partition("?")[0]) if is_own_data else ""

    def outages(self) -> Iterator[tuple[Request, str]]:
        """The requests that met trouble which is likely to pass."""
        yield from ((request, "no answer") for request in self.failed if "ABORTED" not in (request.failure or ""))
        for request, response in self.answers.items():
            if response.status >= 500 or response.status == 429:
                yield request, f"HTTP {response.status}"

    def inputs(self, document: Response) -> tuple[list[Input], str]:
        """What to revalidate besides the document, or else why that would prove nothing."""
        if self.stream or self.pending or self.failed:
            return (
                [],
                f"it opened {self.stream}"
                if self.stream
                else "a request was still in flight"
                if self.pending
                else "a request failed",
            )
        found: dict[str, Input] = {}
        for request, response in self.answers.items():
            if request.redirected_to or response == document:
                continue
            first = first_of(request)
            if first.method != "GET":
                return [], f"it sent a {first.method}"
            if not self._has_usual_headers(first):
                return [], "a script sent headers of its own"
            if not (recorded := self.record(first.url, first, response)):
                return [], "an input has no validator"
            if found.setdefault(recorded.url, recorded).validators != recorded.validators:
                return [], "an input changed while the page was drawn"
        if len(found) > MAX_INPUTS:
            return [], f"it has more than {MAX_INPUTS} inputs"
        return [found[url] for url in sorted(found)], ""

    def record(self, url: str, first: Request, response: Response) -> Input | None:
        secrets = self._job.secrets
        final = response.url if response.request.redirected_from else url
        validators = conditional.received(final, response.headers, time.time())
        hidden = secrets.hide(without_login(url))
        if not (
            validators
            and conditional.usable(validators)
            and response.status == 200
            and secrets.reveal(hidden) == without_login(url)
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
