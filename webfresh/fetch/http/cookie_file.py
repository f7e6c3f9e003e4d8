"""A Netscape cookies.txt: gives a job the cookies of its site, and takes back those that the site renews."""

import contextlib
import logging
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, lru_cache
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from webfresh.errors import CheckError
from webfresh.util.redaction import SENSITIVE_NAME, Secrets
from webfresh.util.text import decode, encode, human_size, read_at_most

MAX_BYTES = 10_000_000
MOST_PER_SITE = 180  # as in browsers; past it, only known cookies are renewed
_HTTP_ONLY = "#HttpOnly_"
_FLAGS = {"TRUE": True, "FALSE": False}
_LOCK_WAIT = 10


class Cookie(NamedTuple):
    domain: str  # without a leading dot
    subdomains: bool
    path: str
    name: str
    value: str
    secure: bool = False
    expires: int = 0  # 0 for a session cookie
    http_only: bool = False

    @property
    def key(self) -> tuple[object, ...]:
        return self[:4]

    def is_for_site(self, host: str) -> bool:
        """For this host, its twin with or without `www`, or a host beneath it."""
        return f".{self.domain}".endswith(f".{host.removeprefix('www.')}") or (
            self.subdomains and host.endswith(f".{self.domain}")
        )

    def line(self) -> str:
        domain = _HTTP_ONLY * self.http_only + "." * self.subdomains + self.domain
        fields = (str(self.subdomains).upper(), self.path, str(self.secure).upper(), str(self.expires))
        return "\t".join((domain, *fields, self.name, self.value))


def load(path: str, url: str) -> list[Cookie]:
    """The cookies for the site of this URL that have not expired."""
    host, now = _host(url), time.time()
    found = {cookie.key: cookie for _, cookie in _read(path) if cookie and cookie.is_for_site(host)}
    return [cookie for cookie in found.values() if not 0 < cookie.expires <= now]


def save(path: str, url: str, before: Iterable[Cookie], after: Iterable[Cookie]) -> None:
    """Write what the site of this URL changed. The rest stays, as others may have renewed it meanwhile."""
    host = _host(url)
    old, new = ({each.key: each for each in cookies if each.is_for_site(host)} for cookies in (before, after))
    changes = {key: new.get(key) for key in old | new if old.get(key) != new.get(key)}
    if not changes:
        return
    path = os.path.realpath(path)
    try:
        with _locked(path):
            _replace(path, _merged(_read(path), changes, host))
    except OSError as error:  # the page itself has come, and may hold a change
        _warn_once(f"cookie_file: cannot write {path} ({error.strerror}), so the login may not last")


def is_secret(name: str, value: str) -> bool:
    """A short one, as in region=eu-west-1, is a preference; to redact it would garble the page's text."""
    return len(value) >= 12 or bool(SENSITIVE_NAME.search(name))


def secrets(cookies: Iterable[Cookie]) -> Secrets:
    """Each cookie has one placeholder, so that a page that echoes it does not change when it is renewed."""
    pairs = {
        form: f"${{cookie {cookie.name}}}"
        for cookie in cookies
        if is_secret(cookie.name, cookie.value)
        for value in (cookie.value.strip('"'), unquote(cookie.value.strip('"')))
        for form, _ in Secrets.of([("", value)]).pairs
    }
    return Secrets(tuple(sorted(pairs.items(), key=lambda pair: -len(pair[0]))))


def for_browser(path: str, url: str) -> list[dict[str, Any]]:
    """For Playwright's `add_cookies`."""
    return [
        {
            "name": each.name, "value": each.value, "domain": "." * each.subdomains + each.domain, "path": each.path,
            "expires": each.expires or -1, "secure": each.secure, "httpOnly": each.http_only,
        }
        for each in load(path, url)
    ]  # fmt: skip


def from_browser(path: str, url: str, given: Iterable[Mapping[str, Any]], held: Iterable[Mapping[str, Any]]) -> Secrets:
    """Save what differs between two results of Playwright's `cookies`. Returns the secrets of both."""
    before, after = (
        [
            Cookie(
                each["domain"].lstrip("."), each["domain"].startswith("."), each["path"], each["name"], each["value"],
                each["secure"], max(int(each["expires"]), 0), each["httpOnly"],
            )
            for each in cookies
        ]
        for cookies in (given, held)
    )  # fmt: skip
    save(path, url, before, after)
    return secrets(each for each in (*before, *after) if each.is_for_site(_host(url)))


def _host(url: str) -> str:
    host = urlsplit(url).hostname or ""
    if host.isascii():
        return host
    import idna

    return idna.encode(host, uts46=True).decode()


Lines = tuple[tuple[str, Cookie | None], ...]


def _read(path: str) -> Lines:
    try:
        with open(path, "rb") as file:
            data = read_at_most(file, MAX_BYTES + 1)
    except OSError as error:
        raise CheckError(f"cookie_file: cannot read {path}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise CheckError(f"cookie_file: {path} is larger than the limit of {human_size(MAX_BYTES)}")
    return _parsed(path, data)


@lru_cache(maxsize=4)
def _parsed(path: str, data: bytes) -> Lines:
    lines = []
    for number, line in enumerate(re.split("[\r\n]", decode(data, "text/plain; charset=utf-8").rstrip("\r\n")), 1):
        try:
            lines.append((line, _cookie(line.strip())))
        except (ValueError, KeyError, OverflowError):  # the line is not shown, since it may hold a secret
            raise CheckError(
                f"cookie_file: {path}:{number} is not a cookie in the Netscape format (domain, subdomains, path,"
                " secure, expiry, name and value, between tabs); export the cookies in that format"
            ) from None
    return tuple(lines)


def _cookie(line: str) -> Cookie | None:
    http_only = line.lower().startswith(_HTTP_ONLY.lower())
    if not line or (line.startswith("#") and not http_only):
        return None
    line = line[len(_HTTP_ONLY) * http_only :]
    fields = [field.strip() for field in (line.split("\t") if "\t" in line else line.split(None, 6))]
    domain, subdomains, path, secure, expires, name, value = fields + [""] * (len(fields) == 6)
    return Cookie(
        domain.lower().lstrip("."), _FLAGS[subdomains.upper()] or domain.startswith("."), path or "/", name, value,
        _FLAGS[secure.upper()], max(int(float(expires or 0)), 0), http_only,
    )  # fmt: skip


def _merged(lines: Lines, changes: Mapping[tuple[object, ...], Cookie | None], host: str) -> Iterator[str]:
    now, count, unwritten = time.time(), 0, dict(changes)
    for line, cookie in lines:
        if cookie is None or not cookie.is_for_site(host):
            yield line
        elif (kept := unwritten.pop(cookie.key, None) if cookie.key in changes else cookie) and _lasts(kept, now):
            count += 1
            yield kept.line()
    added = [cookie.line() for cookie in unwritten.values() if cookie and _lasts(cookie, now)]
    yield from added[: max(MOST_PER_SITE - count, 0)]


def _lasts(cookie: Cookie, now: float) -> bool:
    """A tab or a line break from the site would make another line, for any domain."""
    return not 0 < cookie.expires <= now and f"{cookie.domain}{cookie.path}{cookie.name}{cookie.value}".isprintable()


def _replace(path: str, lines: Iterable[str]) -> None:
    import tempfile

    data = encode("".join(f"{line}\n" for line in lines))
    handle, staging = tempfile.mkstemp(".part", ".webfresh-", os.path.dirname(path))  # for its owner alone
    try:
        with open(handle, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(handle)
        os.replace(staging, path)
    except BaseException:
        os.unlink(staging)
        raise


@contextlib.contextmanager
def _locked(path: str) -> Iterator[None]:
    """Against other threads and processes. The lock is a file beside it, since this one is replaced."""
    folder, name = os.path.split(path)
    handle = os.open(os.path.join(folder, f".{name}.lock"), os.O_RDWR | os.O_CREAT, 0o600)
    try:
        end = time.monotonic() + _LOCK_WAIT
        while True:
            try:
                _lock(handle)
                break
            except (BlockingIOError, PermissionError):
                if time.monotonic() > end:
                    raise
                time.sleep(0.005)
        yield
    finally:
        os.close(handle)


def _lock(handle: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(handle, msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)


@cache
def _warn_once(message: str) -> None:
    logging.getLogger("webfresh").warning("%s", message)
