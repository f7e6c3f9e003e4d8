"""The cookies of one fetch: those that its responses set, and those of the job's `cookie_file`."""

from http import cookiejar
from types import SimpleNamespace
from typing import Any

import requests
from msgspec.structs import replace

from webfresh import mirror
from webfresh.fetch.http import cookie_file, errors
from webfresh.fetch.http.cookie_file import Cookie
from webfresh.model.responses import Body, Staged, Staging
from webfresh.util.redaction import Secrets
from webfresh.util.text import digest
from webfresh.util.urls import without_login_and_query

_LOCAL = ".local"  # cookiejar's ending for a host without a dot


class Jar:
    def __init__(self, home: str, path: str | None) -> None:
        self._home, self._path = home, path
        policy = cookiejar.DefaultCookiePolicy(
            strict_domain=True, strict_ns_domain=cookiejar.DefaultCookiePolicy.DomainStrictNonDomain
        )
        self._jar: Any = requests.cookies.RequestsCookieJar(policy)
        self._seen = set(cookie_file.load(path, home) if path else ())
        for cookie in sorted(self._seen):
            self._jar.set_cookie(_for_jar(cookie))

    def pairs(self, url: str) -> list[str]:
        """`name=value` for each cookie that this URL gets."""
        header = requests.cookies.get_cookie_header(self._jar, _request(url))
        return header.split("; ") if header else []

    def take(self, url: str, set_cookies: list[str]) -> None:
        before = self._held(url)
        texts = [text.encode("latin-1").decode(errors="replace") for text in set_cookies]
        headers = SimpleNamespace(get_all=lambda name, default: texts if name == "Set-Cookie" else default)
        self._jar.extract_cookies(SimpleNamespace(info=lambda: headers), requests.cookies.MockRequest(_request(url)))
        if self._path:
            self._seen.update(after := self._held(url))
            cookie_file.save(self._path, self._home, before, after)

    def secrets(self) -> Secrets:
        return cookie_file.secrets(sorted(self._seen))

    def _held(self, url: str) -> list[Cookie]:
        def domain(name: str) -> str:
            bare = name.removesuffix(_LOCAL)
            return bare if "." not in bare and name not in url.lower() else name

        return [
            Cookie(
                domain(each.domain.lstrip(".")), each.domain_specified, each.path, each.name, each.value or "",
                each.secure, each.expires or 0, any(flag.lower() == "httponly" for flag in each._rest),
            )
            for each in self._jar
        ]  # fmt: skip


def redacted(body: Body, secrets: Secrets, staging: Staging | None) -> Body:
    """The body as it is compared and stored. A mirror still gets the server's own bytes."""
    body = replace(body, url=secrets.redact(body.url), secrets=secrets.pairs)
    given = body.loaded().data if secrets.pairs else None
    if given is None or (data := secrets.redact_bytes(given)) == given:
        return body
    if staging and not body.staged:
        try:
            with mirror.open_staging(staging.path, staging.target) as file:
                file.write(given)
        except OSError as error:
            raise mirror.cannot_write(staging.target, error) from None
        body = replace(body, staged=Staged(staging.path, body.digest))
    return replace(body, data=data, digest=digest(data), size=len(data), spool=None)


def _for_jar(cookie: Cookie) -> cookiejar.Cookie:
    domain = "." * cookie.subdomains + cookie.domain + _LOCAL * ("." not in cookie.domain)
    return cookiejar.Cookie(
        0, cookie.name, cookie.value, None, False, domain, cookie.subdomains, cookie.subdomains, cookie.path, True,
        cookie.secure, cookie.expires or None, False, None, None, {"HttpOnly": ""} if cookie.http_only else {},
    )  # fmt: skip


def _request(url: str) -> Any:
    try:
        return requests.Request("GET", without_login_and_query(url)).prepare()
    except ValueError as error:
        raise errors.explain(error) from None
