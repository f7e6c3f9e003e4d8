"""Who gets in: a request for one of our own hosts, with the token, that no other web page has made."""

import contextlib
import hmac
import os
import re
import secrets
from typing import NamedTuple

from flask import abort, redirect, request, url_for
from werkzeug import Response

from webfresh.util.ownership import is_private
from webfresh.util.text import digest, encode
from webfresh.util.urls import host_of, origin_of

_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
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
    public_url: str = ""  # of a proxy in front

    def admit(self) -> Response | None:
        """Runs before each request."""
        is_safe = request.method in ("GET", "HEAD")
        origin = request.headers.get("Origin")
        own_origins = self._own_origins(request.headers.get("Host", "").lower())
        is_link = is_safe and request.headers.get("Sec-Fetch-Dest") == "document" and not is_for_the_api()
        is_foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and not is_link
        if is_foreign or origin not in {None, *own_origins}:
            abort(403, "Another site cannot use the app.")
        scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer" and _same(bearer.strip(), self.token):
            return None
        if is_safe and request.path == "/" and _same(request.args.get("token", ""), self.token):
            return self._signed_in()
        if not _same(request.cookies.get(self._cookie_name, ""), self._cookie):
            abort(401, "Open the link that webfresh printed when it started, or send its token as a bearer token.")
        if not is_safe and origin is None:
            abort(403, "This request does not say which page made it.")
        return None

    def _own_origins(self, host: str) -> set[str]:
        """Those of the app's pages, for a request to this host. Any port will do, since a tunnel may have another."""
        origins = set()
        if self.public_url:
            origins.add(origin_of(self.public_url))
        if host and _name(host) in (*_LOOPBACK, self.host):
            origins.add(f"http://{host}")
        elif not self.public_url or _name(host) != _name(host_of(self.public_url)):
            abort(421, "This is not the app's address. Behind a proxy, start it with --public-url.")
        return origins

    @property
    def _cookie(self) -> str:
        return hmac.new(encode(self.token), b"cookie", "sha256").hexdigest()

    @property
    def _cookie_name(self) -> str:
        return f"webfresh-{digest(encode(self._cookie))[:8]}"  # cookies know no ports, and two apps may run

    def _signed_in(self) -> Response:
        response = redirect(url_for("history.timeline"), 303)
        is_secure = self.public_url.startswith("https:")
        response.set_cookie(self._cookie_name, self._cookie, _YEAR, secure=is_secure, httponly=True, samesite="Lax")
        return response


def protect(response: Response) -> Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def is_for_the_api() -> bool:
    return request.path.startswith("/api/")


def _name(host: str) -> str:
    return re.sub(r":[0-9]+\Z", "", host)


def _same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(encode(given), encode(wanted))
