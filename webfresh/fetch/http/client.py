"""One fetch over HTTP: its redirects hop by hop, its logins and cookies, and its validators."""

import time

from msgspec import Struct
from msgspec.structs import replace

from webfresh.errors import CheckError
from webfresh.extract import stubs
from webfresh.fetch import bodies, conditional
from webfresh.fetch.http import compression, digest, errors
from webfresh.fetch.http.cookies import Jar
from webfresh.fetch.http.redirects import REDIRECTS, RedirectState
from webfresh.fetch.http.response import RawResponse, content_type
from webfresh.fetch.http.transport import Transport, target_of
from webfresh.model.request import Request, Validators
from webfresh.model.responses import Body, ResponseInfo, Staging
from webfresh.util import deadline
from webfresh.util.redaction import Secrets
from webfresh.util.text import encode
from webfresh.util.urls import basic_auth, host_of, is_same_site, login_of, without_login_and_query
from webfresh.version import __version__

USER_AGENT = f"webfresh/{__version__}"
_USUAL_HEADERS = {"User-Agent": USER_AGENT, "Accept": "*/*", "Accept-Encoding": compression.ACCEPTED}
_FOR_ANY_HOST = ("User-Agent", "Accept", "Accept-Language")
_SEE_OTHER = 303
_GZIP_FILES = (".gz", ".tgz", ".svgz")


class Response(Struct, frozen=True):
    """The end of a fetch."""

    info: ResponseInfo
    body: Body | None  # None on a 304, or if it was not wanted
    redirects: RedirectState
    headers: dict[str, str]


class Fetch(Struct):
    """Gets what a URL leads to, within the request's deadline and size limit."""

    transport: Transport
    url: str
    request: Request
    validators: Validators | None = None
    staging: Staging | None = None
    wants_body: bool = True
    stays_on_host: bool = False  # a redirect to another host is handed back, to wait for its turn there
    stops_at_redirects: bool = False  # so is any other, to be held against robots.txt
    passes_stubs: bool = False  # a page that only refreshes to another, or frames it, counts as a redirect
    uses_netrc: bool = True
    keeps_cookies: bool = False  # also those of the last response
    reads_errors: bool = False  # an error status is a response too, for an API that explains it in the body

    def run(self, redirects: RedirectState | None = None) -> Response | RedirectState:
        """From the start, or from where an earlier call handed `redirects` back."""
        if not (self.request.auth or self.request.adapters):
            return self._run(redirects)
        # A user's class may block where no deadline reaches, and is then left behind.
        with deadline.Deadline(self.request.seconds, redirects.spent if redirects else 0) as limit:
            return limit.wait_for(lambda: self._run(redirects))

    def _run(self, redirects: RedirectState | None) -> Response | RedirectState:
        began = time.monotonic()
        is_start = redirects is None
        redirects = redirects or self._start()
        with deadline.Deadline(self.request.seconds, redirects.spent):
            if is_start and self.request.initialization_url:
                redirects.jar = self._initialise(self.request.initialization_url, redirects.jar)
            while True:
                asked = redirects.url
                response = self._hop(redirects)
                if response:
                    return self._without_passing_secrets(response)
                leaves_host = self.stays_on_host and host_of(redirects.url) != host_of(asked)
                if leaves_host or (self.stops_at_redirects and redirects.url != asked):
                    redirects.spent += time.monotonic() - began
                    return redirects

    def _start(self) -> RedirectState:
        redirects = RedirectState(self.url, self.request.verb, None)
        if self.request.data is not None:
            redirects.body = encode(self.request.data)
        if self.request.cookie_file:
            redirects.jar = Jar(self.url, self.request.cookie_file)
        return redirects

    def _initialise(self, url: str, jar: Jar | None) -> Jar | None:
        """Visit a page for the sake of its cookies."""
        request = replace(self.request, no_redirects=False)
        visit = Fetch(self.transport, self.url, request, wants_body=False, keeps_cookies=True)
        redirects = RedirectState(url, "GET", None, jar=jar)
        try:
            while not visit._hop(redirects):
                pass
        except CheckError as error:
            error.args = (f"initialization_url: {error}",)
            raise
        return redirects.jar

    def _hop(self, redirects: RedirectState, authorization: str = "") -> Response | None:
        """One request, or two if the first is challenged. None if the fetch must go on."""
        preconditions = {}
        if not redirects.claimed_unchanged:
            preconditions = conditional.request_headers(self.validators, redirects.method, redirects.url, time.time())
        headers = self._headers(redirects) | preconditions
        if authorization:
            headers["Authorization"] = authorization
        options = self.request
        if options.auth and not is_same_site(self.url, redirects.url):
            options = replace(options, auth=None)
        try:
            with self.transport.send(redirects.method, redirects.url, headers, redirects.body, options) as raw:
                if options.auth:
                    redirects.token = raw.authorization.rpartition(" ")[2]
                redirects.got_cookie |= "set-cookie" in raw.headers
                if _is_redirect(raw) or raw.status == 401 or self.keeps_cookies or self.request.cookie_file:
                    self._take_cookies(redirects, raw)
                if _is_redirect(raw) and not self.request.no_redirects:
                    redirects.follow(raw.status, raw.location(), self.url)
                    return None
                answer = ""
                if raw.status == 401 and not authorization:
                    answer = self._answer_challenge(redirects, raw)
                if not answer:
                    return self._response(redirects, raw, is_conditional=bool(preconditions))
        finally:
            deadline.current().abort = None  # the connection may be another thread's by now
        return self._hop(redirects, answer)

    def _headers(self, redirects: RedirectState) -> dict[str, str]:
        """What is secret goes to the job's own origin only."""
        request = self.request
        headers = dict(_USUAL_HEADERS)
        login = self._login(redirects.url)
        if login:
            headers["Authorization"] = basic_auth(login)
        cookies = {}
        if is_same_site(self.url, redirects.url):
            headers |= request.headers
            cookies = request.cookies
            if redirects.body is None and request.data is not None:
                del headers["Content-Type"]
        else:
            headers |= {name: request.headers[name] for name in _FOR_ANY_HOST if name in request.headers}
        cookie = _cookie_header(cookies, redirects)
        if cookie:
            headers["Cookie"] = cookie
        # http.client writes Latin-1, so this puts UTF-8 on the wire.
        return {name: value if value.isascii() else encode(value).decode("latin-1") for name, value in headers.items()}

    def _login(self, url: str) -> tuple[str, str] | None:
        """netrc is asked only for a site that the job names, or a redirect could choose among its logins."""
        is_home = is_same_site(self.url, url)
        own = login_of(self.url)
        if is_home and self.request.auth:
            return None
        if own and is_home:
            return own
        if self.uses_netrc and (is_home or is_same_site(self.request.initialization_url or self.url, url)):
            return self.transport.netrc_login(url)
        return None

    def _answer_challenge(self, redirects: RedirectState, raw: RawResponse) -> str:
        """The Authorization for a 401 that asks for Digest, if there is a login for this host."""
        login = self._login(redirects.url)
        if not login:
            return ""
        challenges = raw.headers.get("www-authenticate", "")
        return digest.authorization(challenges, login, redirects.method, target_of(raw.url))

    def _take_cookies(self, redirects: RedirectState, raw: RawResponse) -> None:
        if "set-cookie" in raw.headers:
            redirects.jar = redirects.jar or Jar(self.url, self.request.cookie_file)
            redirects.jar.take(redirects.url, raw.values("set-cookie"))

    def _response(self, redirects: RedirectState, raw: RawResponse, *, is_conditional: bool) -> Response | None:
        """None if it is a stub, or a 304 that is not believed."""
        now = time.time()
        info = ResponseInfo(
            raw.status, fresh_for=conditional.fresh_for(raw.headers, now), claimed_unchanged=redirects.claimed_unchanged
        )
        if redirects.moved_to not in ("", self.url):
            info = replace(info, moved_to=redirects.moved_to)

        if raw.status in REDIRECTS and self.request.no_redirects:
            shown = f"HTTP {raw.status}\nLocation: {raw.headers.get('location', '')}\n"
            body = bodies.collect([encode(shown)], self.request.size_limit, None, "text/plain")
            return Response(info, body, redirects, raw.headers)

        confirmed = None
        if raw.status == 304 and is_conditional:
            assert self.validators
            if not conditional.is_contradicted(self.validators, raw.headers):
                confirmed = self.validators
            if self.wants_body and (not confirmed or conditional.needs_confirming(confirmed, now)):
                redirects.claimed_unchanged = True
                return None
        elif not self.reads_errors:
            self._refuse_errors(raw, redirects.method)
        validators = conditional.received(redirects.url, raw.headers, now, self.validators, is_304=bool(confirmed))
        info = replace(info, not_modified=confirmed is not None, validators=validators)
        if confirmed or not self.wants_body:
            return Response(info, None, redirects, raw.headers)
        body = self._body(raw, redirects.url)
        if self._passes(redirects, raw, body):
            return None
        return Response(info, replace(body, first_sight=redirects.stub), redirects, raw.headers)

    def _passes(self, redirects: RedirectState, raw: RawResponse, body: Body) -> bool:
        """Go on from a page that only leads to another, as after a 303."""
        if not (self.passes_stubs and body.data) or self.request.no_redirects:
            return False
        target = stubs.leads_to(body.data, redirects.url, raw.headers)
        if not target:
            return False
        self._take_cookies(redirects, raw)
        redirects.stub = redirects.stub or body
        redirects.follow(_SEE_OTHER, target, self.url)
        return True

    def _refuse_errors(self, raw: RawResponse, method: str) -> None:
        status = raw.status
        if not 200 <= status < 300:
            raise errors.http_error(status, conditional.retry_after(raw.headers, time.time()))
        if status == 202 and method == "GET":
            raise CheckError("HTTP 202 Accepted: the content is not ready", "http", http_status=status, transient=True)
        if status == 206 and "Range" not in self.request.headers:
            raise CheckError("the server sent only a part of the body (HTTP 206)", "incomplete", http_status=status)

    def _body(self, raw: RawResponse, url: str) -> Body:
        limit = self.request.size_limit
        is_gzip_file = self.staging is not None and self.staging.target.lower().endswith(_GZIP_FILES)
        chunks = raw.content(limit, is_gzip_file=is_gzip_file)
        kind = content_type(raw.headers.get("content-type", ""))
        return bodies.collect(chunks, limit, self.staging, kind, without_login_and_query(url))

    def _without_passing_secrets(self, response: Response) -> Response:
        """The cookies of the job's `cookie_file` and the token of its `auth`, wherever the site has echoed them."""
        redirects = response.redirects
        pairs = Secrets.of([("auth", redirects.token)]).pairs if redirects.token else ()
        if self.request.cookie_file:
            assert redirects.jar
            pairs += redirects.jar.secrets().pairs
        if not pairs:
            return response
        secrets = Secrets(pairs)
        info = replace(response.info, moved_to=secrets.redact(response.info.moved_to))
        if info.validators and secrets.redact(info.validators.etag) != info.validators.etag:
            info = replace(info, validators=None)
        if response.body:
            response = replace(response, body=bodies.redacted(response.body, secrets, self.staging))
        return replace(response, info=info)


def exchange(
    transport: Transport, method: str, url: str, body: bytes | None, headers: dict[str, str], *, wants_body: bool
) -> bytes:
    """A request of webfresh's own, to a channel or a heartbeat. Raises unless the status is 2xx."""
    if body:
        headers = {"Content-Type": "application/json"} | headers
    # A POST that is redirected becomes a GET, and the message would be lost with a 200.
    options = Request(method=method, headers=headers, timeout=30, max_size=1_000_000, no_redirects=body is not None)
    response = Fetch(transport, url, options, wants_body=wants_body).run(RedirectState(url, method, body))
    assert isinstance(response, Response)
    status = response.info.http_status or 0
    if status >= 300:
        raise errors.http_error(status, None)
    if response.body is None:
        return b""
    return response.body.data or b""


def _is_redirect(raw: RawResponse) -> bool:
    return raw.status in REDIRECTS and "location" in raw.headers


def _cookie_header(given: dict[str, str], redirects: RedirectState) -> str:
    """The job's own cookies, unless the site has renewed them, and then the jar's."""
    from_jar = []
    if redirects.jar:
        from_jar = redirects.jar.pairs(redirects.url)
    renewed = {pair.partition("=")[0] for pair in from_jar}
    own = [f"{name}={value}" for name, value in given.items() if name not in renewed]
    return "; ".join(own + from_jar)
