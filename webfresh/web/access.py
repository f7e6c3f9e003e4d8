"""Who gets in: a request for one of our own hosts, with the token, that no other web page has made."""

import contextlib
import hmac
import os
import re
import secrets
from typing import NamedTuple

from flask import abort, redirect, request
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
# The picker reads the replica from outside, so it keeps our origin. It can run nothing there.
REPLICA_POLICY = "sandbox allow-same-origin; default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'self'"


def new_token() -> str:
    return secrets.token_urlsafe(32)


def stored_token(path: str) -> str:
    """One that others could have read is replaced."""
    with contextlib.suppress(FileNotFoundError):
        with open(path, encoding="ascii", errors="replace") as file:
            token, is_own = file.read(200).strip(), is_private(file.fileno())
        if is_own and re.fullmatch(r"[\w-]{32,}", token):
            return token
        os.unlink(path)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "x", encoding="ascii", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(token := new_token())
    return token


class Gate(NamedTuple):
    token: str
    host: str  # the one that is listened on, as a URL has it
    public_url: str = ""  # of a proxy in front

    def admit(self) -> Response | None:
        """Runs before each request. Any port will do in `Host`, since a tunnel may have another."""
        host = request.headers.get("Host", "").lower()
        if _name(host) not in {*_LOOPBACK, self.host, _name(host_of(self.public_url))} - {""}:
            abort(421, "This is not the app's address. Behind a proxy, start it with --public-url.")
        public = {origin_of(self.public_url)} if self.public_url else set()
        origins = public if _name(host) not in (*_LOOPBACK, self.host) else {f"http://{host}", *public}
        origin, is_safe = request.headers.get("Origin"), request.method in ("GET", "HEAD")
        is_link = is_safe and request.headers.get("Sec-Fetch-Dest") == "document" and not _is_api()
        is_foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and not is_link
        if is_foreign or origin not in {None, *origins}:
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

    @property
    def _cookie(self) -> str:
        return hmac.new(encode(self.token), b"cookie", "sha256").hexdigest()

    @property
    def _cookie_name(self) -> str:
        return f"webfresh-{digest(encode(self._cookie))[:8]}"  # cookies know no ports, and two apps may run

    def _signed_in(self) -> Response:
        response, is_secure = redirect("/", 303), self.public_url.startswith("https:")
        response.set_cookie(self._cookie_name, self._cookie, _YEAR, secure=is_secure, httponly=True, samesite="Lax")
        return response


def protect(response: Response) -> Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def _is_api() -> bool:
    return request.path.startswith("/api/")


def _name(host: str) -> str:
    return re.sub(r":[0-9]+\Z", "", host)


def _same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(encode(given), encode(wanted))
