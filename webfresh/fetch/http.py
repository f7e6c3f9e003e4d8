"""One job's fetch over HTTP: its redirects hop by hop, its cookies, and its validators."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import urljoin, urlsplit

import requests
import urllib3
from msgspec import Struct

from webfresh import conditional
from webfresh.deadline import Deadline
from webfresh.errors import CheckError
from webfresh.fetch import bodies, causes, compression
from webfresh.fetch.transport import Transport
from webfresh.fetch.trip import Trip
from webfresh.fetch.trust import Contexts
from webfresh.job import Job, Request
from webfresh.model import Body, Receipt, Validators
from webfresh.secrets import safe_url
from webfresh.text import encode, one_line
from webfresh.urls import basic_auth, host_of, is_same_site, without_login_and_query
from webfresh.version import __version__

USER_AGENT = f"webfresh/{__version__}"
MAX_REDIRECTS = 20
_USUAL_HEADERS = {"User-Agent": USER_AGENT, "Accept": "*/*", "Accept-Encoding": compression.ACCEPTED}
_REDIRECTS = (301, 302, 303, 307, 308)


class Answer(Struct, frozen=True):
    receipt: Receipt
    body: Body | None  # None on a 304, or if it was not wanted
    trip: Trip
    headers: dict[str, str]


class Fetch(Struct):
    transport: Transport
    job: Job
    validators: Validators | None = None
    staging: str | None = None
    wants_body: bool = True
    stays_on_host: bool = False

    def run(self, trip: Trip | None = None) -> Answer | Trip:
        """With `stays_on_host`, a redirect to another host is returned, to wait for its turn there."""
        job, began = self.job, time.monotonic()
        with Deadline(job.timeout, trip.spent if trip else 0) as limit:
            trip = trip or self._set_out(limit)
            while True:
                asked = trip.url
                if answer := self._hop(trip, limit):
                    return answer
                if self.stays_on_host and host_of(trip.url) != host_of(asked):
                    trip.spent += time.monotonic() - began
                    return trip

    def _set_out(self, limit: Deadline) -> Trip:
        request = self.job.request
        trip = Trip(self.job.url, request.verb, None if request.data is None else encode(request.data))
        if request.initialization_url:
            visit, first = (
                Fetch(self.transport, self.job, wants_body=False),
                Trip(request.initialization_url, "GET", None),
            )
            try:
                while not visit._hop(first, limit, follows=True):
                    pass
            except CheckError as error:
                error.args = (f"initialization_url: {error}",)
                raise
            trip.jar = first.jar
        return trip

    def _hop(self, trip: Trip, limit: Deadline, *, follows: bool = False) -> Answer | None:
        """One request. None if it led on to another."""
        preconditions = conditional.request_headers(self.validators, trip.method, trip.url, time.time())
        response = self.transport.send(
            trip.method, trip.url, self._headers(trip) | preconditions, trip.body, self.job.request
        )
        try:
            headers = {name.lower(): value for name, value in response.headers.itermerged()}
            is_redirect = response.status in _REDIRECTS and "location" in headers
            if "set-cookie" in headers:
                trip.got_cookie = True
                if is_redirect or follows:
                    _keep_cookies(trip, response)
            if is_redirect and (follows or not self.job.request.no_redirects):
                self._follow(trip, response.status, headers["location"])
                return None
            return self._answer(trip, response, headers, bool(preconditions))
        finally:
            _finish(response)
            limit.abort = None

    def _headers(self, trip: Trip) -> dict[str, str]:
        request = self.job.request
        headers, cookies = dict(_USUAL_HEADERS), {}
        if is_same_site(self.job.url, trip.url):
            if login := self.job.login:
                headers["Authorization"] = basic_auth(login)
            headers |= request.headers
            cookies = request.cookies
            if trip.body is None and request.data is not None:
                del headers["Content-Type"]
        pairs = []
        if trip.jar and (given := requests.cookies.get_cookie_header(trip.jar, _for_cookies(trip))):
            pairs = given.split("; ")
        renewed = {pair.partition("=")[0] for pair in pairs}
        if pairs := [f"{name}={value}" for name, value in cookies.items() if name not in renewed] + pairs:
            headers["Cookie"] = "; ".join(pairs)
        # http.client writes Latin-1, so this puts UTF-8 on the wire.
        return {name: value if value.isascii() else encode(value).decode("latin-1") for name, value in headers.items()}

    def _follow(self, trip: Trip, status: int, location: str) -> None:
        if (hops := trip.hops + 1) > MAX_REDIRECTS:
            raise CheckError(
                f"too many redirects: a loop, or more than {MAX_REDIRECTS}", "redirects", http_status=status
            )
        try:
            url = urljoin(trip.url, location.encode("latin-1", "replace").decode("utf-8", "replace").strip())
            is_web = urlsplit(url).scheme in ("http", "https") and bool(host_of(url))
        except ValueError:
            is_web = False
        if not is_web:
            raise CheckError("the redirect leads to something that is not an http or https URL", http_status=status)
        if (status == 303 and trip.method != "HEAD") or (status in (301, 302) and trip.method == "POST"):
            trip.method, trip.body = "GET", None
        if trip.body and not is_same_site(self.job.url, url):
            raise CheckError("the redirect would send the job's data to another host", http_status=status)
        if status in (301, 308) and trip.permanent_hops == trip.hops:
            trip.permanent_hops, trip.moved_to = hops, url
        trip.url, trip.hops = url, hops

    def _answer(self, trip: Trip, response: Any, headers: dict[str, str], was_conditional: bool) -> Answer:
        job, status, now = self.job, response.status, time.time()
        not_modified = status == 304 and was_conditional
        is_shown_redirect = status in _REDIRECTS and job.request.no_redirects
        if not (200 <= status < 300 or not_modified or is_shown_redirect):
            raise causes.http_error(status, conditional.retry_after(headers, now))
        if status == 202 and trip.method == "GET":
            raise CheckError("HTTP 202 Accepted: the content is not ready", "http", http_status=status, transient=True)
        if status == 206 and "Range" not in job.request.headers:
            raise CheckError("the server sent only a part of the body (HTTP 206)", "incomplete", http_status=status)
        body = None
        if is_shown_redirect:
            shown = f"HTTP {status}\nLocation: {headers.get('location', '')}\n"
            body = bodies.collect([encode(shown)], job, None, "text/plain")
        elif self.wants_body and not not_modified:
            if (response.length_remaining or 0) > job.max_size:
                raise bodies.too_large(job)
            chunks = compression.decompressed(
                bodies.limited(_chunks(response), job), headers.get("content-encoding", "")
            )
            body = bodies.collect(
                chunks, job, self.staging, headers.get("content-type", ""), without_login_and_query(trip.url)
            )
        validators = conditional.received(trip.url, headers, now, self.validators if not_modified else None)
        moved_to = one_line(job.secrets.hide(safe_url(trip.moved_to))) if trip.moved_to not in ("", job.url) else ""
        receipt = Receipt(
            status,
            not_modified,
            None if is_shown_redirect else validators,
            conditional.fresh_for(headers, now),
            moved_to,
        )
        return Answer(receipt, body, trip, headers)


def request(method: str, url: str, body: str | None = None) -> None:
    """A request of webfresh's own, to a webhook or a heartbeat. Raises unless it is answered with 2xx."""
    headers = {"Content-Type": "application/json"} if body else {}
    # A POST that is redirected becomes a GET, and the message would be lost with a 200.
    options = Request(method=method, headers=headers, data=body, timeout=30, no_redirects=bool(body))
    with contextlib.closing(Transport(Contexts())) as transport:
        answer = Fetch(transport, Job(index=0, name="", location="", url=url, request=options), wants_body=False).run()
    if isinstance(answer, Answer) and (status := answer.receipt.http_status or 0) >= 300:
        raise causes.http_error(status, None)


def _chunks(response: Any) -> Iterator[bytes]:
    try:
        while chunk := response.read(bodies.CHUNK, decode_content=False):
            yield chunk
    except (OSError, urllib3.exceptions.HTTPError) as error:
        raise causes.explain(error) from None


def _finish(response: Any) -> None:
    """Keep the connection if little is left to read on it."""
    if not response.isclosed():
        if response.length_remaining is not None and response.length_remaining <= 16384:
            response.drain_conn()
        else:
            response.close()
    response.release_conn()


def _keep_cookies(trip: Trip, response: Any) -> None:
    trip.jar = trip.jar or requests.cookies.RequestsCookieJar()
    requests.cookies.extract_cookies_to_jar(trip.jar, _for_cookies(trip), response)


def _for_cookies(trip: Trip) -> Any:
    try:
        return requests.Request("GET", without_login_and_query(trip.url)).prepare()
    except ValueError as error:
        raise causes.explain(error) from None
