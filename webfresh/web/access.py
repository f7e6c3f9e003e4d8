"""Who gets in: a request for one of our own hosts, with the token, that no other web page has made."""

import contextlib
import hmac
import os
import re
import secrets
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import quote

from flask import abort, redirect, request, url_for
from werkzeug import Response

from webfresh.errors import ConfigError
from webfresh.util.ownership import is_private
from webfresh.util.text import decode, digest, encode
from webfresh.util.urls import host_of, origin_of

_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_SHORTEST_TOKEN = 20
_YEAR = 365 * 86400
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src data:; connect-src 'self'; frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # under no-referrer, our own forms would send `Origin: null`
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}
# The picker reads the copy of a page from outside, so it keeps our origin. It can run nothing there.
COPY_POLICY = "sandbox allow-same-origin; default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'self'"


def new_token() -> str:
    return secrets.token_urlsafe(32)


def given_token() -> str:
    """The user's own, from the environment or from a file that the environment names. Empty if there is none."""
    name = "WEBFRESH_TOKEN"
    token = os.environ.get(name, "").strip()
    path = os.environ.get("WEBFRESH_TOKEN_FILE", "").strip()
    if not (token or path):
        return ""
    if token and path:
        raise ConfigError("set either WEBFRESH_TOKEN or WEBFRESH_TOKEN_FILE")
    if path:
        name = path
        try:
            with open(path, "rb") as file:
                token = decode(file.read(4096), "text/plain").strip()
        except OSError as error:
            raise ConfigError(f"WEBFRESH_TOKEN_FILE: cannot read {path}: {error.strerror}") from None
    if len(token) < _SHORTEST_TOKEN or not re.fullmatch("[!-~]+", token):
        raise ConfigError(f"{name}: a token is {_SHORTEST_TOKEN} or more ASCII characters, with no space among them")
    return token


def stored_token(path: str) -> str:
    """One that others could have read is replaced."""
    with contextlib.suppress(FileNotFoundError):
        with open(path, encoding="ascii", errors="replace") as file:
            token = file.read(200).strip()
            is_own = is_private(file.fileno())
        if is_own and re.fullmatch(r"[\w-]{32,}", token):
            return token
        os.unlink(path)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    token = new_token()
    with open(path, "x", encoding="ascii", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(token)
    return token


class Gate(NamedTuple):
    """Admits a request, or refuses it with the reason."""

    token: str
    host: str  # the one that is listened on, as a URL has it
    public_url: Callable[[], str] = str  # of a proxy in front, as the config has it at present

    def admit(self) -> Response | None:
        """Runs before each request."""
        scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
        has_token = scheme.lower() == "bearer" and _same(bearer.strip(), self.token)
        if request.path == "/healthz" or (request.path == "/metrics" and has_token):
            return None  # a monitor knows the app by whatever name its network has for it
        is_safe = request.method in ("GET", "HEAD")
        origin = request.headers.get("Origin")
        own_origins = self._own_origins(request.headers.get("Host", "").lower())
        is_link = is_safe and request.headers.get("Sec-Fetch-Dest") == "document" and not is_for_the_api()
        is_foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and not is_link
        if is_foreign or origin not in {None, *own_origins}:
            abort(403, "Another site cannot use the app. If this is a proxy's address for it, set public_url to that.")
        if has_token:
            return None
        if is_safe and request.path == "/" and _same(request.args.get("token", ""), self.token):
            return self._signed_in(url_for("history.timeline"))
        if origin and not is_for_the_api() and "sign-in" in request.form:
            return self._sign_in(request.form["sign-in"])
        if not _same(request.cookies.get(self._cookie_name, ""), self._cookie):
            abort(401, "This needs the token: WEBFRESH_TOKEN, or else the one in the link that webfresh printed.")
        if not is_safe and origin is None:
            abort(403, "This request does not say which page made it.")
        return None

    def _own_origins(self, host: str) -> set[str]:
        """Those of the app's pages, for a request to this host. Any port will do, since a tunnel may have another."""
        origins = set()
        public_url = self.public_url()
        if public_url:
            origins.add(origin_of(public_url))
        if host and _name(host) in (*_LOOPBACK, self.host):
            origins.add(f"http://{host}")
        elif not public_url:
            abort(421, "This is not the app's address. Behind a proxy, set public_url to the one that readers use.")
        elif _name(host) != _name(host_of(public_url)):
            abort(421, "This is not the host in public_url. Correct that, or have the proxy pass on the Host header.")
        return origins

    @property
    def _cookie(self) -> str:
        return hmac.new(encode(self.token), b"cookie", "sha256").hexdigest()

    @property
    def _cookie_name(self) -> str:
        return f"webfresh-{digest(encode(self._cookie))[:8]}"  # cookies know no ports, and two apps may run

    def _sign_in(self, typed: str) -> Response:
        """The form posts to the page that was wanted, so the browser keeps the address, with its fragment."""
        if not _same(typed.strip().rpartition("/?token=")[2], self.token):  # the whole link will do
            abort(401, "That is not the token.")
        page = f"{request.script_root}/{quote(request.path.lstrip('/'))}"
        if request.query_string:
            page += f"?{request.query_string.decode('latin-1')}"
        return self._signed_in(page)

    def _signed_in(self, page: str) -> Response:
        response = redirect(page, 303)
        response.set_cookie(
            self._cookie_name,
            self._cookie,
            _YEAR,
            path=request.script_root or "/",
            secure=self.public_url().startswith("https:"),
            httponly=True,
            samesite="Lax",
        )
        return response


def protect(response: Response) -> Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def is_for_the_api() -> bool:
    return request.path.startswith("/api/") or request.path == "/metrics"


def _name(host: str) -> str:
    return re.sub(r":[0-9]+\Z", "", host)


def _same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(encode(given), encode(wanted))
