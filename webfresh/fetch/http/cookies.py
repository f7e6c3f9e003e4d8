"""The cookies of one fetch: those that its responses set, and those of the job's `cookie_file`."""

import re
from http import cookiejar
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlsplit

import requests

from webfresh.fetch.http import cookie_file, errors
from webfresh.fetch.http.cookie_file import Cookie
from webfresh.util.redaction import Secrets
from webfresh.util.urls import is_ip_address, without_login_and_query

_LOCAL = ".local"  # cookiejar's ending for a host without a dot
# A browser passes over any other attribute (RFC 6265, section 5.2), where cookiejar may drop the whole cookie.
_VALID_ATTRIBUTE = re.compile(r"(?:expires|domain|path)\s*=.+|max-age\s*=\s*-?[0-9]+|(?:secure|httponly)\b.*", re.I)


class Jar:
    """A requests cookie jar that writes what the site renews back to the cookie file, if there is one."""

    def __init__(self, home: str, path: str | None) -> None:
        self._home = home
        self._path = path
        policy = cookiejar.DefaultCookiePolicy(
            strict_domain=True, strict_ns_domain=cookiejar.DefaultCookiePolicy.DomainStrictNonDomain
        )
        self._jar: Any = requests.cookies.RequestsCookieJar(policy)
        self._seen: set[Cookie] = set()
        if path:
            self._seen.update(cookie_file.load(path, home))
        for cookie in sorted(self._seen):
            self._jar.set_cookie(_for_jar(cookie))

    def pairs(self, url: str) -> list[str]:
        """`name=value` for each cookie that this URL gets."""
        header = requests.cookies.get_cookie_header(self._jar, _request(url))
        if not header:
            return []
        return header.split("; ")

    def take(self, url: str, set_cookies: list[str]) -> None:
        before = self._held(url)
        lines = {"Set-Cookie": [_as_browsers_read(each, urlsplit(url).hostname or "") for each in set_cookies]}
        response = SimpleNamespace(info=lambda: SimpleNamespace(get_all=lines.get))
        self._jar.extract_cookies(response, requests.cookies.MockRequest(_request(url)))
        if self._path:
            after = self._held(url)
            self._seen.update(after)
            cookie_file.save(self._path, self._home, before, after)

    def secrets(self) -> Secrets:
        return cookie_file.secrets(sorted(self._seen))

    def _held(self, url: str) -> list[Cookie]:
        return [_from_jar(each, url) for each in self._jar]


def _as_browsers_read(set_cookie: str, host: str) -> str:
    pair, *attributes = (each.strip() for each in set_cookie.encode("latin-1").decode(errors="replace").split(";"))
    attributes = [each for each in attributes if _VALID_ATTRIBUTE.fullmatch(each)]
    if is_ip_address(host):  # it has no subdomains, so naming it adds nothing
        attributes = [each for each in attributes if not re.fullmatch(rf"(?i)domain\s*=\s*\.?{re.escape(host)}", each)]
    return "; ".join([pair, *attributes])


def _for_jar(cookie: Cookie) -> cookiejar.Cookie:
    domain = cookie.domain
    if ":" in domain:
        domain = f"[{domain}]"
    if "." not in domain:
        domain += _LOCAL
    if cookie.subdomains:
        domain = f".{domain}"
    flags = {}
    if cookie.http_only:
        flags["HttpOnly"] = ""
    return cookiejar.Cookie(
        0, cookie.name, cookie.value, None, False, domain, cookie.subdomains, cookie.subdomains, cookie.path, True,
        cookie.secure, cookie.expires or None, False, None, None, flags,
    )  # fmt: skip


def _from_jar(cookie: Any, url: str) -> Cookie:
    domain = cookie.domain.lstrip(".")
    bare = domain.removesuffix(_LOCAL)
    if "." not in bare and domain not in url.lower():
        domain = bare.strip("[]")
    http_only = any(flag.lower() == "httponly" for flag in cookie._rest)
    return Cookie(
        domain, cookie.domain_specified, cookie.path, cookie.name, cookie.value or "",
        cookie.secure, cookie.expires or 0, http_only,
    )  # fmt: skip


def _request(url: str) -> Any:
    try:
        return requests.Request("GET", without_login_and_query(url)).prepare()
    except ValueError as error:
        raise errors.explain(error) from None
