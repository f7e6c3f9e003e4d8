"""One fetch over HTTP: its redirects hop by hop, its cookies, and its validators."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any
from urllib.parse import urljoin, urlsplit

import urllib3
from msgspec import Struct
from msgspec.structs import replace

from webfresh.errors import CheckError
from webfresh.fetch import bodies, conditional
from webfresh.fetch.http import compression, errors
from webfresh.fetch.http.headers import content_type, digest_authorization, location
from webfresh.fetch.http.redirects import RedirectState
from webfresh.fetch.http.transport import Transport
from webfresh.model.request import Request
from webfresh.model.responses import Body, ResponseInfo, Staging
from webfresh.model.validators import Validators
from webfresh.util.deadline import Deadline
from webfresh.util.text import encode
from webfresh.util.urls import basic_auth, host_of, is_same_site, login_of, without_login_and_query
from webfresh.version import __version__

if TYPE_CHECKING:
    from webfresh.fetch.http.cookies import Jar

USER_AGENT = f"webfresh/{__version__}"
MAX_REDIRECTS = 20
_USUAL_HEADERS = {"User-Agent": USER_AGENT, "Accept": "*/*", "Accept-Encoding": compression.ACCEPTED}
_REDIRECTS = (301, 302, 303, 307, 308)
_FOR_ANY_HOST = ("User-Agent", "Accept", "Accept-Language")
_GZIP_FILES = (".gz", ".tgz", ".svgz")


class Response(Struct, frozen=True):
    info: ResponseInfo
    body: Body | None  # None on a 304, or if it was not wanted
    redirects: RedirectState
    headers: dict[str, str]


class Fetch(Struct):
    transport: Transport
    url: str
    request: Request
    validators: Validators | None = None
    staging: Staging | None = None
    wants_body: bool = True
    stays_on_host: bool = False

    def run(self, redirects: RedirectState | None = None) -> Response | RedirectState:
        """With `stays_on_host`, a redirect to another host is returned, to wait for its turn there."""
        began = time.monotonic()
        with Deadline(self.request.seconds, redirects.spent if redirects else 0) as limit:
            redirects = redirects or self._set_out(limit)
            while True:
                asked = redirects.url
                if result := self._hop(redirects, limit):
                    return self._redacted(result) if self.request.cookie_file else result
                if self.stays_on_host and host_of(redirects.url) != host_of(asked):
                    redirects.spent += time.monotonic() - began
                    return redirects

    def _set_out(self, limit: Deadline) -> RedirectState:
        request = self.request
        redirects = RedirectState(self.url, request.verb, None if request.data is None else encode(request.data))
        if request.cookie_file:
            redirects.jar = self._jar()
        if request.initialization_url:
            visit, first = (
                Fetch(self.transport, self.url, request, wants_body=False),
                RedirectState(request.initialization_url, "GET", None, jar=redirects.jar),
            )
            try:
                while not visit._hop(first, limit, follows=True):
                    pass
            except CheckError as error:
                error.args = (f"initialization_url: {error}",)
                raise
            redirects.jar = first.jar
        return redirects

    def _hop(
        self, redirects: RedirectState, limit: Deadline, *, follows: bool = False, answer: str = ""
    ) -> Response | None:
        """One request, with the `answer` to a challenge, if any. None if it led on to another."""
        validators = None if redirects.claimed_unchanged else self.validators
        preconditions = conditional.request_headers(validators, redirects.method, redirects.url, time.time())
        sent = self._headers(redirects, answer) | preconditions
        response = self.transport.send(redirects.method, redirects.url, sent, redirects.body, self.request)
        try:
            headers = {name.lower(): value for name, value in response.headers.itermerged()}
            is_redirect = response.status in _REDIRECTS and "location" in headers
            if "set-cookie" in headers:
                redirects.got_cookie = True
                if is_redirect or follows or self.request.cookie_file or response.status == 401:
                    redirects.jar = redirects.jar or self._jar()
                    redirects.jar.take(redirects.url, response.headers.getlist("set-cookie"))
            if is_redirect and (follows or not self.request.no_redirects):
                self._follow(redirects, response.status, location(response.headers.getlist("location")))
                return None
            if response.status != 401 or answer or not (answer := self._answer(redirects, response)):
                return self._response(redirects, response, headers, validators if preconditions else None)
        finally:
            _finish(response)
            limit.abort = None
        return self._hop(redirects, limit, follows=follows, answer=answer)

    def _jar(self) -> "Jar":
        from webfresh.fetch.http.cookies import Jar

        return Jar(self.url, self.request.cookie_file)

    def _headers(self, redirects: RedirectState, authorization: str) -> dict[str, str]:
        request = self.request
        headers, given = dict(_USUAL_HEADERS), {}
        if is_same_site(self.url, redirects.url):
            if login := login_of(self.url):
                headers["Authorization"] = basic_auth(login)
            headers |= request.headers
            given = request.cookies
            if redirects.body is None and request.data is not None:
                del headers["Content-Type"]
        else:
            headers |= {name: request.headers[name] for name in _FOR_ANY_HOST if name in request.headers}
        if authorization:
            headers["Authorization"] = authorization
        pairs = redirects.jar.pairs(redirects.url) if redirects.jar else []
        renewed = {pair.partition("=")[0] for pair in pairs}
        if pairs := [f"{name}={value}" for name, value in given.items() if name not in renewed] + pairs:
            headers["Cookie"] = "; ".join(pairs)
        # http.client writes Latin-1, so this puts UTF-8 on the wire.
        return {name: value if value.isascii() else encode(value).decode("latin-1") for name, value in headers.items()}

    def _answer(self, redirects: RedirectState, response: Any) -> str:
        """To a 401 that asks for Digest, if there is a login for this host."""
        login = login_of(self.url) if is_same_site(self.url, redirects.url) else None
        if not (login := login or self.transport.netrc_login(redirects.url)):
            return ""
        return digest_authorization(response.headers.get("www-authenticate", ""), login, redirects.method, response.url)

    def _follow(self, redirects: RedirectState, status: int, target: str) -> None:
        if (hops := redirects.hops + 1) > MAX_REDIRECTS:
            raise CheckError(
                f"too many redirects: a loop, or more than {MAX_REDIRECTS}", "redirects", http_status=status
            )
        try:
            url = urljoin(redirects.url, target)
            is_web = urlsplit(url).scheme in ("http", "https") and bool(host_of(url))
        except ValueError:
            is_web = False
        if not is_web:
            raise CheckError("the redirect leads to something that is not an http or https URL", http_status=status)
        if (status == 303 and redirects.method != "HEAD") or (status in (301, 302) and redirects.method == "POST"):
            redirects.method, redirects.body = "GET", None
        if redirects.body and not is_same_site(self.url, url):
            raise CheckError("the redirect would send the job's data to another host", http_status=status)
        if status in (301, 308) and redirects.permanent_hops == redirects.hops:
            redirects.permanent_hops, redirects.moved_to = hops, url
        redirects.url, redirects.hops = url, hops

    def _response(
        self, redirects: RedirectState, response: Any, headers: dict[str, str], sent: Validators | None
    ) -> Response | None:
        """None if it is a 304 that is not believed."""
        limit, status, now = self.request.size_limit, response.status, time.time()
        not_modified = False
        if status == 304 and sent:
            not_modified = not conditional.is_contradicted(sent, headers)
            if self.wants_body and (not not_modified or conditional.needs_confirming(sent, now)):
                redirects.claimed_unchanged = True
                return None
        is_shown_redirect = status in _REDIRECTS and self.request.no_redirects
        if not (200 <= status < 300 or (status == 304 and sent) or is_shown_redirect):
            raise errors.http_error(status, conditional.retry_after(headers, now))
        if status == 202 and redirects.method == "GET":
            raise CheckError("HTTP 202 Accepted: the content is not ready", "http", http_status=status, transient=True)
        if status == 206 and "Range" not in self.request.headers:
            raise CheckError("the server sent only a part of the body (HTTP 206)", "incomplete", http_status=status)
        body = None
        if is_shown_redirect:
            shown = f"HTTP {status}\nLocation: {headers.get('location', '')}\n"
            body = bodies.collect([encode(shown)], limit, None, "text/plain")
        elif self.wants_body and not not_modified:
            if (response.length_remaining or 0) > limit:
                raise bodies.too_large(limit)
            is_gzip_file = self.staging and self.staging.target.lower().endswith(_GZIP_FILES)
            unpack = compression.as_gzip_file if is_gzip_file else compression.decompressed
            chunks = unpack(bodies.limited(_chunks(response), limit), headers.get("content-encoding", ""))
            kind = content_type(headers.get("content-type", ""))
            body = bodies.collect(chunks, limit, self.staging, kind, without_login_and_query(redirects.url))
        validators = conditional.received(redirects.url, headers, now, self.validators if not_modified else None)
        moved_to = redirects.moved_to if redirects.moved_to != self.url else ""
        info = ResponseInfo(
            status,
            not_modified,
            None if is_shown_redirect else validators,
            conditional.fresh_for(headers, now),
            moved_to,
            claimed_unchanged=redirects.claimed_unchanged,
        )
        return Response(info, body, redirects, headers)

    def _redacted(self, response: Response) -> Response:
        """Without the values of the file's cookies, wherever the site has echoed them."""
        from webfresh.fetch.http import cookies

        assert response.redirects.jar
        secrets, info = response.redirects.jar.secrets(), response.info
        if info.validators and secrets.redact(info.validators.etag) != info.validators.etag:
            info = replace(info, validators=None)
        body = response.body and cookies.redacted(response.body, secrets, self.staging)
        return replace(response, info=replace(info, moved_to=secrets.redact(info.moved_to)), body=body)


def exchange(
    transport: Transport, method: str, url: str, body: bytes | None, headers: dict[str, str], *, wants_body: bool
) -> bytes:
    """A request of webfresh's own, to a channel or a heartbeat. Raises unless the status is 2xx."""
    headers = ({"Content-Type": "application/json"} if body else {}) | headers
    # A POST that is redirected becomes a GET, and the message would be lost with a 200.
    options = Request(method=method, headers=headers, timeout=30, max_size=1_000_000, no_redirects=body is not None)
    result = Fetch(transport, url, options, wants_body=wants_body).run(RedirectState(url, method, body))
    assert isinstance(result, Response)
    if (status := result.info.http_status or 0) >= 300:
        raise errors.http_error(status, None)
    return (result.body and result.body.data) or b""


def _chunks(response: Any) -> Iterator[bytes]:
    try:
        while chunk := response.read(bodies.CHUNK, decode_content=False):
            yield chunk
    except (OSError, urllib3.exceptions.HTTPError) as error:
        raise errors.explain(error) from None


def _finish(response: Any) -> None:
    """Keep the connection if little is left to read on it."""
    if not response.isclosed():
        if response.length_remaining is not None and response.length_remaining <= 16384:
            response.drain_conn()
        else:
            response.close()
    response.release_conn()
